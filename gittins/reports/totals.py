"""Tells total rows from ads, by whether their figures add up, by their shape and by their place.

A row is *plain* if its text does not suggest a total (see signs.py). A row is *hollow* if it leaves empty a cell of
text that every plain row fills.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import reduce
from itertools import takewhile
from operator import and_

from gittins.errors import InputError
from gittins.reports.entries import Entry
from gittins.reports.report import Omission
from gittins.reports.signs import Sign

Counts = tuple[int, int]  # clicks and impressions


def find_totals(entries: list[Entry], warnings: list[str]) -> set[Entry]:
    """The entries that are totals. A row that could be either a total or an ad is an InputError."""
    totals = {entry for entry in entries if entry.shape.sign is Sign.CERTAIN}
    totals |= _unworded_subtotals([entry for entry in entries if not entry.shape.sign], warnings)
    for inward in (entries[::-1], entries):
        totals |= _unworded_totals([entry for entry in inward if entry not in totals], warnings)
    doubtful = {entry for entry in entries if entry.shape.sign and entry not in totals}
    # Rows that turn out to be ads are part of the sums that the other rows are then held against.
    for stage in range(3):
        if doubtful:
            plain = [entry for entry in entries if entry not in totals and entry not in doubtful]
            spans = _spans(entries, plain, doubtful)
            totals |= {entry for entry in _adding_up(spans, plain) if stage or entry.shape.sign is not Sign.QUALIFIED}
            if stage == 0:
                doubtful = {entry for entry in doubtful if entry.shape.sign > Sign.WEAK or entry.shape.prefix} - totals
            else:
                totals |= set(_footer_totals(entries, plain, doubtful, totals, warnings))
                doubtful -= totals | set(_ads_among(doubtful, plain, spans))
    if doubtful:
        entry = min(doubtful, key=lambda entry: entry.row)
        label = repr(entry.shape.caption[:60]) if entry.identity.name else "a row with no ad name"
        raise InputError(
            f"row {entry.row}: cannot tell whether {label} is a total or an ad; "
            "delete the row if it is a total, or give the ad another name"
        )
    _check_halves([entry for entry in entries if entry not in totals], warnings)
    return totals


def _unworded_subtotals(plain: list[Entry], warnings: list[str]) -> set[Entry]:
    """The rows of a name that comes again and again, each time as the sum of the rows since it last came."""
    running = (0, 0)
    since: dict[str, tuple[Counts, int]] = {}  # the running sum and the place just below each name's last row
    spans: dict[str, list[int]] = defaultdict(list)
    for place, entry in enumerate(plain):
        (clicks, impressions), start = since.get(entry.identity.name, ((0, 0), 0))
        adds_up = running == (clicks + entry.clicks, impressions + entry.impressions)
        spans[entry.identity.name].append((place - start) * (adds_up and entry.impressions > 0))
        running = running[0] + entry.clicks, running[1] + entry.impressions
        since[entry.identity.name] = running, place + 1
    names = {name for name, own in spans.items() if all(own) and sum(span > 1 for span in own) > 1}
    warnings += [f"{name[:60]!r} is skipped as a subtotal, since it always sums the rows above" for name in names]
    return {entry for entry in plain if entry.identity.name in names}


def _unworded_totals(entries: list[Entry], warnings: list[str]) -> set[Entry]:
    """Totals in a language that the vocabulary lacks. They stand first in `entries`, and share a prefix or a name."""
    if not entries:
        return set()
    edge = entries[0].shape
    run = list(takewhile(lambda e: (e.shape.prefix or e.shape.caption) == (edge.prefix or edge.caption), entries))
    others = [entry for entry in entries[len(run) :] if not entry.shape.sign]
    worded = edge.sign and (entries[0].identity.name or not edge.prefix)
    if worded or not others or any(entry.shape.caption == edge.caption for entry in others):
        return set()
    whole, shown = _sum(others), sum(entry.impressions > 0 for entry in others)
    sums = _sums_by(run, lambda entry: entry.shape.caption)
    prefixed = bool(edge.prefix) and all(entry.shape.prefix != edge.prefix for entry in others)
    hollow = all(map(_hollow_beside(others), run)) and (shown > 1 or not all(entry.identity.name for entry in run))
    exact = whole in sums.values() or (hollow and whole == _sum(run))
    if exact and whole[1] and prefixed + hollow + (shown > 1) >= 2:
        return set(run)
    large = [entry for entry in run if prefixed and _covers(sums[entry.shape.caption], whole)]
    # Such a row has no name, or no text but its caption.
    empty = hollow and any(not entry.identity.name or entry.shape.filled == 1 for entry in large)
    if empty or (exact and whole[0] and len(run) == 1 and shown > 2):
        warnings.append(_skipped_for_its_size(large[0] if large else run[0]))
        return set(run)
    if large and large[0].identity.name == large[0].shape.caption:
        warnings.append(f"{_place(large[0])} is read as an ad, but outweighs all others; delete it if it is a total")
    return set()


def _spans(entries: list[Entry], plain: list[Entry], doubtful: set[Entry]) -> dict[Entry, int]:
    """The most plain rows that each doubtful row is the sum of: all, those just above or below, or those of its ad.

    The rows of its own ad count as at least two, since no chance makes them agree.
    """
    running, is_plain = (0, 0, 0), set(plain)
    stops: dict[Entry, tuple[int, int, int]] = {}  # the clicks, impressions and number of the plain rows above
    for entry in entries:
        if entry in is_plain:
            running = running[0] + entry.clicks, running[1] + entry.impressions, running[2] + 1
        else:
            stops[entry] = running
    most_rows = {stop[:2]: stop[2] for stop in (*stops.values(), running)}
    least_rows = {stop[:2]: stop[2] for stop in (running, *reversed(stops.values()), (0, 0, 0))}
    by_name, by_ad = _sums_by(plain, lambda e: e.identity.name), _sums_by(plain, lambda e: e.identity)
    by_caption = _sums_by(doubtful, lambda entry: entry.shape.caption)  # as with a total for each day
    spans = {}
    for entry in doubtful:
        counts, (clicks, impressions, rows) = (entry.clicks, entry.impressions), stops[entry]
        above = rows - least_rows.get((clicks - entry.clicks, impressions - entry.impressions), rows)
        below = most_rows.get((clicks + entry.clicks, impressions + entry.impressions), rows) - rows
        overall = len(plain) * (running[:2] in (counts, by_caption[entry.shape.caption]))
        name = entry.identity.name
        own = counts in (by_ad.get(entry.identity), by_name.get(name), by_name.get(name.rpartition(" ")[0]))
        spans[entry] = max(above, below, overall, 2 * own) if entry.impressions or entry.shape.sign is Sign.BARE else 0
    return spans


def _adding_up(spans: dict[Entry, int], plain: list[Entry]) -> Iterator[Entry]:
    """The rows that are a sum.

    Two ads can have equal counts. So where the caption could be an ad's, all rows with that caption must be sums,
    and one of them the sum of two rows or hollow. A lone row with no name must be the sum of two rows, or of all.
    """
    alike = defaultdict(list)
    for entry in spans:
        alike[entry.shape.sign, entry.shape.caption, entry.identity.name == entry.shape.caption].append(entry)
    hollow, unnamed = _hollow_beside(plain), sum(not entry.identity.name for entry in spans)
    for (sign, _, _), rows in alike.items():
        if sign is Sign.BARE:
            yield from (row for row in rows if spans[row] > (not row.identity.name and unnamed == 1 < len(plain)))
        elif all(spans[row] or not row.impressions for row in rows) and any(spans[r] + hollow(r) > 1 for r in rows):
            yield from rows


def _footer_totals(
    entries: list[Entry], plain: list[Entry], doubtful: set[Entry], totals: set[Entry], warnings: list[str]
) -> Iterator[Entry]:
    """Rows such as "Total: Hotel" below the last plain row, which are hollow, outweigh all ads or follow a total."""
    hollow, whole, prefixes = _hollow_beside(plain), _sum(plain), set()
    above = {entry.shape.caption for entry in doubtful if plain and entry.row < plain[-1].row}
    for entry in (entry for entry in entries if plain and entry.row > plain[-1].row and entry.shape.prefix):
        if entry not in totals and entry.shape.caption in above:
            continue
        if entry in doubtful and entry not in totals and entry.shape.prefix not in prefixes:
            if entry.shape.sign is Sign.QUALIFIED and not hollow(entry) and _covers(_sum([entry]), whole):
                warnings.append(_skipped_for_its_size(entry))
            elif not (entry.identity.name and hollow(entry)):
                continue
        if entry in totals or entry in doubtful:
            prefixes.add(entry.shape.prefix)
            yield entry


def _ads_among(doubtful: set[Entry], plain: list[Entry], spans: dict[Entry, int]) -> Iterator[Entry]:
    """The rows that can be taken for ads, since they match no sum."""
    summing, impressions = {entry.shape.caption for entry, span in spans.items() if span}, _sum(plain)[1]
    # An ad named like a total has a plain row below it, and if it comes first it does not outweigh all the others.
    placed = {
        entry.shape.caption
        for entry in doubtful
        if plain and entry.row < plain[-1].row and (entry.row > plain[0].row or entry.impressions < impressions)
    }
    for entry in doubtful:
        sign, caption = entry.shape.sign, entry.shape.caption
        if sign is Sign.WEAK or (sign is Sign.QUALIFIED and caption in placed and caption not in summing):
            yield entry


def _check_halves(ads: list[Entry], warnings: list[str]) -> None:
    """An ad that equals all the others together may be a total that nothing else gives away."""
    whole, sums = _sum(ads), _sums_by(ads, lambda entry: entry.identity.name)
    shown = sum(impressions > 0 for _, impressions in sums.values())
    for name, (clicks, impressions) in sums.items():
        if clicks and shown > 2 and (2 * clicks, 2 * impressions) == whole:
            rows = [entry.row for entry in ads if entry.identity.name == name]
            message = (
                f"row {rows[0]}: {str(name)[:60]!r} holds the sum of all the other ads; delete it if it is a total"
            )
            if shown > 3 and len(rows) == 1:
                raise InputError(f"{message}, or split it over two rows if it is an ad")
            warnings.append(message)


def _place(entry: Entry) -> str:
    return f"row {entry.row}: {entry.shape.caption[:60]!r}"


def _skipped_for_its_size(entry: Entry) -> str:
    return Omission(f"{_place(entry)} is skipped as a total, since it holds the sum of all other rows or more")


def _hollow_beside(plain: list[Entry]) -> Callable[[Entry], bool]:
    always = reduce(and_, (entry.shape.filled for entry in plain), -1) if plain else 0
    return lambda entry: bool(always & ~entry.shape.filled)


def _covers(counts: Counts, whole: Counts) -> bool:
    return counts[0] >= whole[0] and counts[1] >= whole[1] > 0


def _sum(entries: list[Entry]) -> Counts:
    return sum(entry.clicks for entry in entries), sum(entry.impressions for entry in entries)


def _sums_by(entries: Iterable[Entry], part: Callable[[Entry], Hashable]) -> dict[Hashable, Counts]:
    parts = defaultdict(list)
    for entry in entries:
        parts[part(entry)].append(entry)
    return {name: _sum(members) for name, members in parts.items()}
