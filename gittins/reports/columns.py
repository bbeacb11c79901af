"""Which column of a report holds what."""

import difflib
import re
from dataclasses import dataclass

from gittins.errors import InputError
from gittins.reports.cells import CLICKED, is_number, is_time, strip_currency
from gittins.reports.vocabulary import key, kind_of

NO_COLUMN = "none"  # as --date-column or --segment-column, asks for none
MAX_SEGMENT_COLUMNS = 8
_MAX_LISTED = 12
_MAX_RANKED = 1_000
# Each role lists tiers of the vocabulary's kinds. The first tier that is present wins.
_TIERS = {
    "id": "ad ad_id title id version subject product product_family text group group_id campaign campaign_id",
    "clicks": "clicks+clicked all_clicks unique_clicks other_clicks interactions wins click_time",
    "impressions": "impressions impression deliveries trials",
    "losses": "losses",
    "value": "value",
    "alpha": "alpha",
    "beta": "beta",
    "date": "date period time",
}
_GROUPS = "group campaign group_id campaign_id"
SEGMENT_KINDS = (
    "device",
    "platform",
    "placement",
    "network",
    "country",
    "region",
    "age",
    "gender",
    "segment",
    "weekday",
    "hour",
)

Named = dict[str, str | None]  # the headings that the caller chose, by role


@dataclass(frozen=True, slots=True)
class Columns:
    """Positions in a row. `kind` is "counts", "log" (a row per impression) or "posteriors"."""

    header: list[str]
    kinds: list[str]  # of each heading, in the vocabulary
    kind: str
    names: list[int]  # their cells, joined, name the ad
    figures: dict[str, int]  # clicks, alone or with impressions or losses; or alpha and beta
    value: int | None
    date: int | None
    segments: dict[str, int]  # by the name of the field in a context
    timed: bool  # a click is given as its time

    def of_kind(self, kinds: str) -> list[int]:
        """The columns of these kinds, in the order of the kinds, but for those that name the ad."""
        found = (_in_order(self.header, self.kinds, kind) for kind in kinds.split())
        return [at for columns in found for at in columns if at not in self.names]

    @property
    def groups(self) -> list[int]:
        """The columns of ad groups and campaigns."""
        return self.of_kind(_GROUPS)

    @property
    def names_groups(self) -> bool:
        """Whether each arm is a whole ad group or campaign."""
        return all(self.kinds[at] in _GROUPS.split() for at in self.names)


def _in_order(header: list[str], kinds: list[str], kind: str) -> list[int]:
    """The columns of one kind, by the number in their heading: Headline 1 comes first wherever it stands."""
    columns = (at for at, own in enumerate(kinds) if own == kind)
    return sorted(columns, key=lambda at: re.sub(r"\D", "", header[at]).zfill(3))


def candidates(cells: list[str], named: Named) -> dict[str, list[int]]:
    """For each role, the columns that the caller named, or else those of the best tier."""
    kinds, found = [kind_of(cell) for cell in cells], {}
    for role, tiers in _TIERS.items():
        if (name := named.get(role)) is not None:
            found[role] = _headed(cells, name)
        else:
            best = next((tier for tier in tiers.split() if not set(tier.split("+")).isdisjoint(kinds)), None)
            found[role] = [at for at, kind in enumerate(kinds) if kind in best.split("+")] if best else []
    return found


def _headed(cells: list[str], name: str) -> list[int]:
    exact = [at for at, cell in enumerate(cells) if cell.strip() == name]
    return exact or [at for at, cell in enumerate(cells) if key(name) and key(cell) == key(name)]


def header_score(cells: list[str], named: Named) -> int:
    """How much a row looks like the header."""
    roles = {role for role, found in candidates(cells, named).items() if found}
    if "id" in roles and roles & {"clicks", "alpha"}:
        return 99
    if not roles >= {"clicks", "impressions"} and any(is_number(strip_currency(c.strip(" %"))) for c in cells):
        return 0  # a row of data, as in "Clicks,12,20"
    return 2 * len(roles & {"clicks", "impressions", "alpha"}) + ("id" in roles) + min(sum(map(bool, cells)), 3)


def find_columns(cells: list[str], sample: list[list[str]], named: Named, warnings: list[str]) -> Columns:
    """Read the header. `sample` holds the first rows below it."""
    header = [cell.strip() for cell in cells]
    while header and not header[-1]:
        header.pop()
    kinds, found = [kind_of(cell) for cell in header], candidates(header, named)
    sample = [[cell.strip() for cell in row] for row in sample if len(row) >= len(header)]

    def one(role: str, name: str | None = None, hint: str = "") -> int:
        name = name or named.get(role)
        matches = _headed(header, name) if name else found[role]
        if len(matches) == 1 or (matches and not name and role == "date"):
            return matches[0]
        if matches and not name and kinds[matches[0]] == "text":
            return _in_order(header, kinds, "text")[0]
        if matches:
            choose = f"choose one with --{role}-column, or " if role in named else ""
            raise InputError(f"the {role} column could be any of {_list(header, matches)}; {choose}rename the others")
        missing = f"column {name!r}" if name else f"{role} column"
        used = {at for other in ("id", "clicks") if other != role for at in found[other]}
        listed = _list(header, sorted(_likeliest(header, sample, role, name), key=used.__contains__))
        raise InputError(f"no {missing} among {listed}; name it with --{role}-column{hint}")

    def several(role: str) -> list[int]:
        name = named[role] or ""
        return [one(role, part) for part in ([name] if _headed(header, name) else name.split("+"))]

    names = several("id") if named["id"] else [one("id")]
    date = one("date") if named["date"] != NO_COLUMN and (found["date"] or named["date"]) else None
    value = one("value") if found["value"] or named["value"] else None
    if found["alpha"] and found["beta"] and not (named["clicks"] or named["impressions"]):
        if found["clicks"] and kinds[found["clicks"][0]] in ("clicks", "clicked", "all_clicks"):
            raise InputError("there are counts as well as alpha and beta; give --clicks-column or delete one")
        return Columns(
            header, kinds, "posteriors", names, {r: one(r) for r in ("alpha", "beta")}, value, None, {}, False
        )

    clicks = one("clicks")
    timed = kinds[clicks] == "click_time" or any(is_time(row[clicks]) for row in sample)
    binary = timed or all(row[clicks].lower() in CLICKED or not is_number(row[clicks]) for row in sample)
    flagged = kinds[clicks] in ("clicked", "click_time")
    if kinds[clicks] == "interactions" and not named["clicks"]:
        warnings.append("interactions are read as clicks; for video ads they include views")
    figures = {"clicks": clicks}
    # Beside a column of 0s and 1s headed Click, one headed Impression may only number the rows.
    shown = [at for at in found["impressions"] if kinds[at] == "impressions" or not (flagged and binary)]
    if named["impressions"] or (shown and not named["losses"]):
        figures["impressions"] = one("impressions")
    elif named["losses"] or (found["losses"] and not flagged):
        figures["losses"] = one("losses")
    elif not (named["clicks"] or (flagged and "impression" not in kinds)):
        found["impressions"] = []
        one("impressions", hint=f", or if each row is one impression give --clicks-column {header[clicks]!r}" * binary)
    taken = [*names, *figures.values(), *([] if value is None else [value])]
    if len(set(taken)) < len(taken) - len(names) + len(set(names)):
        raise InputError("one column is given two roles; check the --...-column options")

    if named["segment"]:
        chosen = [] if named["segment"] == NO_COLUMN else several("segment")
        if len(chosen) > MAX_SEGMENT_COLUMNS:
            raise InputError(f"--segment-column takes at most {MAX_SEGMENT_COLUMNS} columns")
    else:
        chosen = [at for at, kind in enumerate(kinds) if kind in SEGMENT_KINDS and at not in (*taken, date)]
    segments: dict[str, int] = {}
    for at in chosen:
        segments[kinds[at] if kinds[at] in SEGMENT_KINDS and kinds[at] not in segments else header[at]] = at
    date = None if date in (*taken, *chosen) and not named["date"] else date
    kind = "counts" if len(figures) > 1 else "log"
    columns = Columns(header, kinds, kind, names, figures, value, date, segments, timed and kind == "log")
    if kind == "log" and not timed and (cause := _why_not_a_log(columns, sample, warnings)):
        found["impressions"] = []
        one("impressions", hint=f". This is not read as a log of single impressions, since {cause}")
    return columns


def _why_not_a_log(columns: Columns, sample: list[list[str]], warnings: list[str]) -> str | None:
    """A summary's clicks can all be 0 or 1 too, but it has a column of impressions and does not repeat its rows."""
    clicks = columns.figures["clicks"]
    if not sample or any(row[clicks].isalpha() for row in sample):
        return None
    parts = [at for at in (columns.date, *columns.segments.values()) if at is not None]
    ads = [*columns.names, *columns.of_kind("ad_id text body"), *columns.groups]
    others = set(range(len(columns.header))) - {*ads, *parts, clicks, columns.value}
    counts = [at for at in sorted(others) if any(is_number(row[at]) and row[at] not in CLICKED for row in sample)]
    sizes = [at for at in counts if columns.kinds[at] in ("audience_size", "impression")]

    def distinct(chosen: list[int]) -> int:
        return len({tuple(row[at] for at in chosen) for row in sample})

    # A summary by date or segment has each ad once in each part, and most parts hold several ads. A log's times do not.
    once_in_each_part = bool(counts) and distinct(ads + parts) == len(sample) >= 1.5 * distinct(parts)
    summed = distinct(ads) == len(sample) or once_in_each_part
    if columns.kinds[clicks] == "clicked":
        return f"{columns.header[sizes[0]]!r} holds counts" if sizes and summed else None
    remedy = f"; if it is a log, rename {columns.header[clicks]!r} to 'Clicked'"
    if sizes:
        return f"{columns.header[sizes[0]]!r} holds counts{remedy}"
    if counts and not summed:
        warnings.append(f"if one of {_list(columns.header, counts)} holds the impressions, give --impressions-column")
    return f"no ad has two rows of one date and segment{remedy}" if summed else None


def _likeliest(header: list[str], sample: list[list[str]], role: str, name: str | None) -> list[int]:
    """The columns, with those first that are headed most like `name`, or whose cells suit the role."""

    def merit(at: int) -> tuple[float, ...]:
        likeness = difflib.SequenceMatcher(None, key(header[at])[:40], key(name or role)[:40]).ratio()
        cells = [row[at] for row in sample[:20]]
        numbers = sum(map(is_number, cells))
        suits = numbers if role in ("clicks", "impressions", "losses", "value") else len(set(cells)) - numbers
        free = kind_of(header[at]) in ("", "audience_size", "detail")
        return likeness * (likeness > 0.6 and bool(name or free)), free and bool(suits), suits, likeness

    columns = sorted(range(min(len(header), _MAX_RANKED)), key=merit, reverse=True)
    return [*columns, *range(len(columns), len(header))]


def _list(header: list[str], columns: list[int]) -> str:
    listed = ", ".join(repr(header[at][:40]) for at in columns[:_MAX_LISTED])
    return listed + f" and {len(columns) - _MAX_LISTED:,} more" * (len(columns) > _MAX_LISTED)
