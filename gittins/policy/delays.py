"""Late clicks: the share of a bucket's clicks that have come by now, which is its *ripeness*.

Delays are tallied in bins, three to each doubling, with no assumption about their shape. A bin's weight is its
recent clicks over the impressions that reached its delay in the same time, which allows for the long delays that
young impressions have not had time to show. Only the last two blocks of clicks count, so the estimate follows
delays that change. Delays longer than any yet seen get no weight: they scale every arm alike.
"""

import math
from typing import Any

import numpy as np

from gittins._base.arrays import Floats, Records
from gittins._base.jit import inlined, kernel
from gittins.policy.records import DELAY_BINS

_INSTANT_SECONDS = 0.25  # a shorter delay counts as none
_BINS_PER_DOUBLING = 3
EDGES = np.append(0.0, _INSTANT_SECONDS * 2.0 ** (np.arange(DELAY_BINS - 1) / _BINS_PER_DOUBLING))
_SLACK_SECONDS = 0.002  # for times that are rounded to a millisecond
_BLOCK_CLICKS = 300.0
_LEAST_REACHED = 0.1  # as a share of the best-observed bin, so that one early click cannot decide the tail


@inlined
def note_click(totals: Any, bins: Records, clicks: float, time: float, delay: float) -> None:
    """Tally clicks on impressions made at `time`. A block lasts for at least its own mean delay."""
    lasted = abs(time + delay - totals.delay_start)
    if totals.delay_clicks >= _BLOCK_CLICKS and lasted * totals.delay_clicks > totals.delay_seconds:
        for each in bins:
            each.earlier_clicks, each.clicks = each.clicks, 0.0
        totals.earlier_delay_start, totals.delay_start = totals.delay_start, time + delay
        totals.delay_clicks = totals.delay_seconds = 0.0
    place = 0 if delay < _INSTANT_SECONDS else 1 + int(_BINS_PER_DOUBLING * math.log2(delay / _INSTANT_SECONDS))
    own = bins[min(place, DELAY_BINS - 1)]
    own.shortest = min(own.shortest, delay) if own.clicks + own.earlier_clicks else delay
    own.clicks += clicks
    totals.delay_clicks += clicks
    totals.delay_seconds += clicks * delay


@inlined
def _due_after(bins: Records, place: int) -> float:
    """A bin's clicks are taken to come after its shortest delay, which is exact where all delays are alike."""
    return float(max(bins[place].shortest - _SLACK_SECONDS, EDGES[place])) if place else 0.0


@inlined
def _made_by(start: float, end: float, time: float) -> float:
    """The share of a bucket's impressions, taken as evenly spread, that were made by `time`."""
    return 1.0 if end <= time else 0.0 if time <= start else (time - start) / (end - start)


@kernel
def delay_weights(totals: Any, bins: Records, buckets: Records, now: float) -> Floats:
    """The chance that a click's delay lies in each bin; all 0 before the first click."""
    weights, reached = np.zeros(DELAY_BINS), np.zeros(DELAY_BINS)
    most = total = 1e-300
    for d in range(DELAY_BINS):
        weights[d] = bins[d].clicks + bins[d].earlier_clicks
        if weights[d] > 0.0:
            for b in buckets:
                before = _made_by(b.start, b.end, totals.earlier_delay_start - _due_after(bins, d))
                reached[d] += b.decided * (_made_by(b.start, b.end, now - _due_after(bins, d)) - before)
            most = max(most, reached[d])
    for d in range(DELAY_BINS):
        weights[d] /= max(reached[d] / most, _LEAST_REACHED) if reached[d] > 0.0 else 1.0
        total += weights[d]
    for d in range(DELAY_BINS):
        weights[d] /= total
    return weights


@kernel
def ripeness(weights: Floats, bins: Records, buckets: Records, now: float) -> Floats:
    """For each bucket, the share of its decisions' clicks that have come."""
    ripe = np.ones(len(buckets))
    for d in range(1, DELAY_BINS):
        if weights[d] > 0.0:
            for b in range(len(buckets)):
                waiting = 1.0 - _made_by(buckets[b].start, buckets[b].end, now - _due_after(bins, d))
                ripe[b] = max(ripe[b] - weights[d] * waiting, 0.0)
    return ripe


def mean_delay(weights: Floats) -> float | None:
    """In seconds; None before the first click."""
    middles = np.maximum(EDGES * 2.0 ** (0.5 / _BINS_PER_DOUBLING), 0.4 * _INSTANT_SECONDS)
    return float(weights @ middles) if weights.any() else None
