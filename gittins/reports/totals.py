"""Tells total rows from ads whose names look like them: by the label, and by whether the figures add up."""

import re
from itertools import pairwise

from gittins.errors import InputError

WORDS = frozenset(
    case(word)
    for word in ("total", "totals", "subtotal", "grand total", "sum", "all ads", "overall", "gesamt", "summe")
    for case in (str.lower, str.upper, str.title, str.capitalize)
)
PLATFORM = re.compile(
    r"total ?[:–-] ?(account|search|display|video|shopping|(all |filtered )?(ads|campaigns?|ad groups?)"
    r"|all (but removed|enabled) .*|ads in .*)|(total of|results from) \d+ (results|ads)",
    re.IGNORECASE,
)
_QUALIFIED = re.compile(r"(grand |sub)?totals?( ?[:(]| [–-] | (for|of|all) )|.* (sub)?total$", re.IGNORECASE)

Sums = tuple[int, int, int]  # clicks, impressions, rows
Mark = tuple[int, str, tuple[int, int], Sums]  # a doubtful row's number, name and counts, and the sums above


def bare(name: str) -> bool:
    """Whether the name is missing, or says "Total" and no more."""
    return not name or name.rstrip(": ") in WORDS


def doubtful(name: str) -> bool:
    """Whether a row of this name could be a total. A row with no name could."""
    return bare(name) or bool(_QUALIFIED.match(name) or PLATFORM.fullmatch(name))


def find_totals(ads: dict[str, tuple[int, int, int]], marks: list[Mark], sums: Sums) -> set[str]:
    """The names that are totals. `ads` maps each name to its clicks, impressions and only row, or 0.

    `marks` are the doubtful rows, and `sums` covers the others.
    """
    edges = [(0, 0, 0), *(mark[3] for mark in marks), sums]
    blocks = [(b[0] - a[0], b[1] - a[1], b[2] - a[2]) for a, b in pairwise(edges)]
    unsettled: dict[str, int] = {}
    real, summing = set(), set()
    for (row, name, counts, above), around in zip(marks, pairwise(blocks), strict=True):
        spans = [span[2] for span in (*around, sums) if span[:2] == counts and (counts[1] or bare(name))]
        if spans:
            summing.add(name)
        if max(spans, default=0) < (1 if bare(name) else 2):
            unsettled.setdefault(name, row)
            if not bare(name) and above[2] < sums[2] and (above[2] or counts[1] < sums[1]):
                real.add(name)
    real -= summing
    whole = tuple(sums[at] + sum(ads[name][at] for name in real) for at in (0, 1))
    for name, row in unsettled.items():
        if name not in real and not (ads[name][:2] == whole and (bare(name) or (whole[1] and sums[2] > 1))):
            label = repr(name) if name else "a row with no ad name"
            raise InputError(
                f"row {row}: cannot tell whether {label} is a total or an ad; "
                "delete the row if it is a total, or give the ad another name"
            )
    totals = {mark[1] for mark in marks} - real
    shown = sum(ad[1] > 0 for name, ad in ads.items() if name not in totals)
    for name, (clicks, impressions, row) in ads.items():
        enough = shown > (2 if "total" in name.lower() else 3)
        if name not in totals and enough and row and clicks and (2 * clicks, 2 * impressions) == whole:
            raise InputError(
                f"row {row}: {name!r} holds the sum of all the other ads; "
                "delete the row if it is a total, or split it over two rows if it is an ad"
            )
    return totals
