"""Which rows belong to one ad, and what that ad is called."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from typing import NamedTuple

from gittins.errors import InputError
from gittins.reports.cells import clean
from gittins.reports.columns import Columns
from gittins.reports.report import Omission

_AD_LEVEL = ("ad", "ad_id", "title", "id", "text")


class Identity(NamedTuple):
    """The cells that say which ad a row is about."""

    name: str  # "" if neither the name's columns nor an id nor the ad's text gives one
    parts: tuple[str, ...]  # of the name
    borrowed: bool  # the name's cell is empty, so the id or the text stands in
    ids: tuple[str, ...]
    plain_id: str  # under the heading ID, which may only number the rows
    groups: tuple[str, ...]
    texts: tuple[str, ...]
    tests: tuple[str, ...]


def identifier(columns: Columns, named: bool) -> tuple[list[int], Callable[[tuple[str, ...]], Identity]]:
    """The columns that identify an ad, and a function from their cells to the identity."""
    log = columns.kind == "log"
    sets = [
        columns.names,
        columns.of_kind("ad_id"),
        [] if log else columns.of_kind("id")[:1],
        columns.groups,
        columns.of_kind("text body"),
        [] if log else columns.of_kind("title detail"),
        columns.of_kind("test"),
    ]
    levels = [columns.kinds[at] for at in columns.names]
    # The part of the name that is the ad's own, and not its campaign's or its segment's.
    own = [place for place, kind in enumerate(levels) if kind in _AD_LEVEL or not named or levels == [""]][-1:]

    def identify(cells: tuple[str, ...]) -> Identity:
        cleaned = iter(map(clean, cells))
        parts, ids, plain, groups, texts, details, tests = (tuple(next(cleaned) for _ in each) for each in sets)
        borrowed = any(not parts[place] for place in own)
        if borrowed:
            stand_in = next(filter(None, ids + plain + texts + details), "")
            parts = tuple(stand_in if place in own else part for place, part in enumerate(parts))
        name = " / ".join(parts) if any(parts) and all(parts[place] for place in own) else ""
        texts += details if borrowed or "text" in levels else ("",) * len(details)
        return Identity(name, parts if name else (), borrowed, ids, "".join(plain), groups, texts, tests)

    return [at for each in sets for at in each], identify


def name_ads(
    first_rows: dict[Identity, int], columns: Columns, named: bool, numbered: bool, warnings: list[str]
) -> dict[Identity, str]:
    """The arm of each identity in `first_rows`, which gives the row where each first appears.

    `named` says that the caller chose the name's columns, and `numbered` that the column ID numbers the rows.
    """
    levels = {columns.kinds[at] for at in columns.names}
    summing = named and "text" not in levels and columns.kind != "posteriors"  # two ads can share a first headline

    def ids(identity: Identity) -> tuple[str, ...]:
        return *identity.ids, "" if numbered else identity.plain_id

    def marks(identity: Identity) -> tuple[str, ...]:
        """The cells that tell this ad from others of its name. Where it has an id, nothing else is needed."""
        rest = identity.groups + identity.texts
        if columns.kind == "posteriors":
            return ids(identity) + rest
        if (summing or "ad_id" in levels) and not identity.borrowed:
            return ("",) * len(ids(identity) + rest)
        return ids(identity) + (("",) * len(rest) if any(ids(identity)) else rest)

    # Where only some ads have a name but all have an id, the ids name them all.
    by_id = not named and any(each.borrowed for each in first_rows) and all(any(ids(each)) for each in first_rows)
    namesakes: dict[str, list[Identity]] = defaultdict(list)
    for identity in first_rows:
        namesakes[next(filter(None, ids(identity))) if by_id else identity.name].append(identity)

    arms: dict[Identity, str] = {}
    taken, split, merged = set(namesakes), [], []
    for name, identities in namesakes.items():
        first = identities[0]
        if re.fullmatch(r"\d[.,]\d+E\+\d+", name):
            raise InputError(
                f"row {first_rows[first]}: a spreadsheet has rounded the id {name}; export again or give --id-column"
            )
        if other := next((identity for identity in identities if identity.tests != first.tests), None):
            test = next(
                at for at, a, b in zip(columns.of_kind("test"), first.tests, other.tests, strict=True) if a != b
            )
            joined = "+".join(columns.header[at] for at in (test, *columns.names))
            raise InputError(
                f"row {first_rows[other]}: {name!r} is also in row {first_rows[first]}, under another "
                f"{columns.header[test]!r}; keep them apart with --id-column {joined!r}, or delete that column"
            )
        ads = dict.fromkeys(map(marks, identities), name)
        if len(ads) > 1:
            split.append(name)
            for number, (cells, suffix) in enumerate(zip(ads, _suffixes(ads), strict=True), 1):
                ads[cells] = f"{name} ({suffix or number})"
                while ads[cells] in taken:
                    ads[cells] += f" ({number})"
                taken.add(ads[cells])
        elif summing and not levels.isdisjoint(_AD_LEVEL) and len({(ids(e), e.texts) for e in identities}) > 1:
            merged.append(name)
        arms |= {identity: ads[marks(identity)] for identity in identities}
    spellings = {name: unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in namesakes}
    spelt = Counter(spellings.values())
    if alike := [name for name, spelling in spellings.items() if spelt[spelling] > 1]:
        warnings.append(f"names that are spelt almost alike are read as different ads: {some(alike)}")
    if gaps := list(dict.fromkeys(identity.name for identity in first_rows if not all(identity.parts))):
        warnings.append(Omission(f"a part of the name is empty, so different ads may be summed: {some(gaps)}"))
    if split:
        warnings.append(f"ads that share a name are kept apart by their id, group or text: {some(split)}")
    if merged:
        warnings.append(f"--id-column sums ads with different ids or texts: {some(merged)}; leave it out to part them")
    return arms


def _suffixes(ads: Collection[tuple[str, ...]]) -> list[str]:
    """For each ad, its cells in the first columns that are needed to tell the ads apart."""
    suffixes: list[tuple[str, ...]] = [()] * len(ads)
    for column in zip(*ads, strict=True):
        longer = [(*suffix, cell) for suffix, cell in zip(suffixes, column, strict=True)]
        suffixes = longer if len(set(longer)) > len(set(suffixes)) else suffixes
    return [", ".join(filter(None, suffix))[:120] for suffix in suffixes]


def some(names: list[str]) -> str:
    """The first few names, for a message."""
    return ", ".join(repr(name[:60]) for name in names[:3]) + f" and {len(names) - 3:,} more" * (len(names) > 3)
