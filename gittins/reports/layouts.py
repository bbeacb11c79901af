"""Turns a table with a column for each ad into one with a row for each ad."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, zip_longest

from gittins.arms import MAX_ARMS
from gittins.errors import InputError, LimitError
from gittins.reports.cells import BLANKS, parse_click
from gittins.reports.columns import Named, candidates
from gittins.reports.rows import Row
from gittins.reports.vocabulary import kind_of

MAX_FIGURE_ROWS = 100


def with_a_row_for_each_ad(head: list[Row], rest: Iterator[Row], named: Named, warnings: list[str]) -> Iterator[Row]:
    """The header and the rows. `head` holds the header and the first rows below it, and `rest` the others."""
    (row, header), sample = head[0], [cells for _, cells in head[1:]]
    found = candidates(header, named)
    if found["clicks"] or found["alpha"] or not sample:
        return chain(head, rest)
    if len(header) > 2 * MAX_ARMS:
        raise LimitError(f"there are more than {MAX_ARMS:,} ads")
    down = candidates([cells[0] for cells in sample], named)
    if down["clicks"] and (down["impressions"] or down["losses"]) and len(head) <= MAX_FIGURE_ROWS:
        warnings.append("each column is read as an ad, so a row's number in a message is that of a column")
        turned = [list(cells) for cells in zip_longest(header, *sample, fillvalue="")]
        turned[0][0] = named["id"] or "Ad"
        return ((number, cells) for number, cells in enumerate(turned, 1) if any(cells))
    if not any(named[role] for role in ("id", "clicks", "impressions")) and (ads := _ad_columns(header, sample)):
        warnings.append("each column of 0s and 1s is read as an ad, and each of its cells as one impression")
        return _as_log(row, header, ads, chain(head[1:], rest))
    return chain(head, rest)


def _ad_columns(header: list[str], sample: list[list[str]]) -> list[int]:
    """The columns of 0s and 1s, if there are several and any other column only dates, numbers or annotates the rows."""
    ads = []
    for at, heading in enumerate(header):
        cells = [row[at] for row in sample if at < len(row)]
        kind = kind_of(heading)
        numbering = not at and len(set(cells)) == len(cells) > 2 and all(cell.strip()[-1:].isdigit() for cell in cells)
        if kind in ("date", "period", "time", "id", "notes") or not heading.strip() or (numbering and not kind):
            continue
        if 2 * sum(map(_is_outcome, cells)) <= len(cells):  # a few bad cells are refused later, by their row
            return []
        ads.append(at)
    return ads if len(ads) > 1 else []


@lru_cache(maxsize=1 << 10)
def _is_outcome(cell: str) -> bool:
    try:
        return parse_click(cell, timed=False) <= 1
    except InputError:
        return False


def _as_log(row: int, header: list[str], ads: list[int], rows: Iterator[Row]) -> Iterator[Row]:
    """A row for each filled cell. An empty cell says that the ad was not shown."""
    if len({header[at].strip() for at in ads}) < len(ads):
        raise InputError(f"row {row}: two columns name the same ad; rename one")
    others = [at for at in sorted(set(range(len(header))) - set(ads)) if header[at].strip()]
    yield row, ["Ad", "Clicked", *(header[at] for at in others)]
    for row, cells in rows:
        if len(cells) < len(header) or any(cells[len(header) :]):
            raise InputError(f"row {row}: has {len(cells)} of {len(header)} cells; mend or delete the row")
        shared = [cells[at] for at in others]
        yield from ((row, [header[at], cells[at], *shared]) for at in ads if cells[at].strip() not in BLANKS)
