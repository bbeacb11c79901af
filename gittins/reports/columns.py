"""Which column of a report holds what."""

import re
import unicodedata
from dataclasses import dataclass

from gittins.errors import InputError

_IDS = "adid armid creativeid variantid itemid bannerid"
_FLAGS = "click clicked isclick"
_TESTS = "test testid testname experiment experimentid experimentname"
_GROUPS = " ".join(f"{group} {group}id {group}name" for group in ("campaign", "adgroup", "adset"))
# Each role lists tiers of headings. The first tier that is present wins; two of one tier are ambiguous.
_HEADINGS = {
    "id": ("ad adname arm creative creativename variant", _IDS, "name adtitle headline title item banner", "id"),
    "clicks": (f"clicks linkclicks inlinelinkclicks clicksdestination {_FLAGS}", "clicksall"),
    "impressions": ("impressions impr imps",),
    "value": ("value",),
    "alpha": ("alpha α",),
    "beta": ("beta β",),
}
Named = dict[str, str | None]


@dataclass(frozen=True, slots=True)
class Columns:
    """Positions in a row. `kind` is "counts", "log" (a row per impression) or "posteriors"."""

    header: list[str]
    kind: str
    ids: list[int]
    figures: list[int]  # clicks and impressions, the click alone, or alpha and beta
    value: int | None
    scopes: list[int]  # rows of one ad must agree here


def key(heading: str) -> str:
    """A heading without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).casefold().replace("%", "percent"))


def _candidates(cells: list[str], named: Named) -> dict[str, list[int]]:
    keys, found = [key(cell) for cell in cells], {}
    for role, tiers in _HEADINGS.items():
        if (name := named.get(role)) is not None:
            exact = [at for at, cell in enumerate(cells) if cell.strip() == name]
            found[role] = exact or [at for at, text in enumerate(keys) if text and text == key(name)]
        else:
            matches = ([at for at, text in enumerate(keys) if text in tier] for tier in map(str.split, tiers))
            found[role] = next(filter(None, matches), [])
    return found


def header_score(cells: list[str], named: Named) -> int:
    """How much a row looks like the header."""
    roles = {role for role, found in _candidates(cells, named).items() if found}
    return 99 if "id" in roles and roles & {"clicks", "alpha"} else 2 * len(roles) + (len(cells) > 1)


def find_columns(cells: list[str], named: Named) -> Columns:
    """Read the header. `named` holds the headings that the caller chose, by role."""
    header = [cell.strip() for cell in cells]
    while header and not header[-1]:
        header.pop()
    keys, found = [key(cell) for cell in header], _candidates(header, named)

    def one(role: str, name: str | None = None, hint: str = "") -> int:
        matches = found[role] if name is None else _candidates(header, {role: name})[role]
        if len(matches) == 1:
            return matches[0]
        listed = ", ".join(repr(header[at][:40]) for at in (matches or range(len(header)))[:30])
        if matches:
            choose = f"choose one with --{role}-column, or " if role in named else ""
            raise InputError(f"the {role} column could be any of {listed}; {choose}rename the others")
        wanted = name or named.get(role)
        missing = f"column {wanted!r}" if wanted else f"{role} column"
        raise InputError(f"no {missing} among {listed}; name it with --{role}-column{hint}")

    parts = [None] if found["id"] or not named["id"] else named["id"].split("+")
    ids = [one("id", part) for part in parts]
    if found["alpha"] and found["beta"] and not (named["clicks"] or named["impressions"]):
        if found["clicks"]:
            raise InputError("there are counts as well as alpha and beta; give --clicks-column or delete one")
        kind, figures = "posteriors", [one("alpha"), one("beta")]
    else:
        clicks = one("clicks")
        flagged = named["clicks"] or (keys[clicks] in _FLAGS.split() and "impression" not in keys)
        if flagged and not (found["impressions"] or named["impressions"]):
            kind, figures = "log", [clicks]
        else:
            hint = f", or if each row is one impression give --clicks-column {header[clicks]!r}"
            kind, figures = "counts", [clicks, one("impressions", hint=hint)]
    value = one("value") if found["value"] or named["value"] else None
    if len({*ids, *figures, value}) <= len(ids) + len(figures):
        raise InputError("one column is given two roles; check the --...-column options")
    apart = _TESTS if named["id"] else _TESTS + (f" id {_IDS} {_GROUPS}" * (keys[ids[0]] not in _IDS.split()))
    apart += f" {_GROUPS}" * (kind == "posteriors")
    scopes = [at for at, text in enumerate(keys) if text in apart.split() and at not in ids]
    if kind == "log":  # here a plain id numbers the impressions
        apart += f" {_GROUPS}" * (kind == "posteriors")
    scopes = [at for at in scopes if keys[at] != "id"]
    return Columns(header, kind, ids, figures, value, scopes)
