"""Keeping counts by bucket of time, in bounded space.

Counts are appended to `Evidence.recent`, and folded into the cells from time to time. Recent buckets are short.
Older ones are merged, with each one's impressions weighted by its fitted level, so that an arm which ran in a bad
hour is not blamed for it afterwards. A click finds its bucket by its decision's serial, and so needs no clock.
"""

import math
from typing import Any

import numpy as np
from numba import uint64

from gittins._base.arrays import Records
from gittins._base.jit import inlined, kernel
from gittins.policy.positions import slot_group
from gittins.policy.records import BUCKET, CELL, COUNT, DATED, DECIDED, Evidence

MAX_CELLS = 100_000  # past this many, buckets are merged further, and then the smallest segments are pooled
OVERFLOW_SEGMENT = 1
MIXED_AMOUNTS = -1  # the magnitude of a total over several rewards; 0 stands for no amount
_LEAST_BUCKETS = 4
_LEAST_ROOM = 32  # records in `Evidence.recent`
_PAUSE_SECONDS = 60.0


@inlined
def _magnitude(count: Any) -> int:
    """One number for each sign and power of two."""
    if count.reward == 0.0 and count.squares == 0.0:
        return 0
    if abs(count.clicks) != 1.0:
        return MIXED_AMOUNTS
    return int(2 * (math.frexp(count.reward)[1] + 1_100) + (count.reward * count.clicks < 0.0))


@kernel
def folded(evidence: Evidence, half_life: float, room: int) -> Evidence:
    """The same evidence with its recent counts in the cells, and room for at least `room` more."""
    totals, old = evidence.totals[0], len(evidence.cells)
    buckets, size = np.zeros(len(evidence.buckets) + totals.recent, BUCKET), len(evidence.buckets)
    cells = np.zeros(old + totals.recent, CELL)
    for b in range(size):
        buckets[b] = evidence.buckets[b]
    for c in range(old):
        cells[c] = evidence.cells[c]
    for r in range(totals.recent):
        count, cell = evidence.recent[r], cells[old + r]
        place, is_new = _bucket_for(count, buckets, size, totals.bucket_size, half_life)
        if is_new:
            _insert(buckets, size, place, count)
            for c in range(old + r if place < size else 0):
                cells[c].bucket += cells[c].bucket >= place
            size += 1
        bucket = buckets[place]
        bucket.impressions = max(bucket.impressions + count.impressions, 0.0)
        if count.source == DECIDED:
            bucket.decided = max(bucket.decided + count.impressions, 0.0)
        if count.source != DATED and count.impressions > 0.0 and not count.restates:
            bucket.end = count.time
        cell.impressions = cell.exposure = count.impressions
        cell.clicks, cell.reward, cell.starting = count.clicks, count.reward, count.starting
        cell.squares, cell.magnitude, cell.decided = count.squares, _magnitude(count), count.source == DECIDED
        cell.arm, cell.bucket, cell.segment, cell.slot_group = count.arm, place, count.segment, slot_group(count.slot)
    totals.recent = 0
    cells = combined(cells)
    recent = np.zeros(max(room, _LEAST_ROOM, len(cells) // 8), COUNT)
    return Evidence(
        evidence.totals, evidence.arms, buckets[:size].copy(), cells, recent, evidence.delays, evidence.segments
    )


@inlined
def _bucket_for(count: Any, buckets: Records, size: int, bucket_size: float, half_life: float) -> tuple[int, bool]:
    """The place of the count's bucket, and whether that bucket has yet to be inserted."""
    place = size - 1
    if count.source == DATED:
        while place >= 0 and _starts_later(buckets[place], count):
            place -= 1
        return (place, False) if place >= 0 and count.time <= buckets[place].end else (place + 1, True)
    if size == 0:
        return 0, True
    if count.restates or (count.source == DECIDED and count.impressions <= 0.0):
        while place > 0 and buckets[place].first_serial > count.serial:
            place -= 1
        return place, False
    last = buckets[place]
    paused = count.time - last.end > last.end - last.start + _PAUSE_SECONDS
    ended = last.impressions >= bucket_size or paused or count.time - last.start > 0.25 * half_life
    return (size, True) if count.first and count.impressions > 0.0 and ended else (place, False)


@inlined
def _starts_later(bucket: Any, count: Any) -> bool:
    """A bucket that starts at the very time of a restated count is later if it was opened after that count."""
    opened_after = count.restates and bucket.first_serial > count.serial
    return bool(bucket.start > count.time or (bucket.start == count.time and opened_after))


@inlined
def _insert(buckets: Records, size: int, place: int, count: Any) -> None:
    for b in range(size, place, -1):
        buckets[b] = buckets[b - 1]
    bucket = buckets[place]
    if place == size:
        bucket.first_serial, bucket.level = count.serial, buckets[max(size - 1, 0)].level
    bucket.start = bucket.end = count.time
    bucket.impressions = bucket.decided = 0.0


@kernel
def combined(cells: Records) -> Records:
    """One cell for each key, leaving out those that hold nothing. It overwrites its argument."""
    bits = 4
    while 1 << bits < 2 * len(cells):
        bits += 1
    places, keys, size = np.zeros(1 << bits, np.int32), np.empty(len(cells), np.int64), 0
    for c in range(len(cells)):
        cell = cells[c]
        key = ((cell.arm * 16_384 + cell.bucket) * 2_048 + cell.segment) * 8_192 + cell.magnitude + 1
        key = ((key * 64 + cell.slot_group) * 2 + cell.decided) * 2 + cell.starting
        probe = np.int64((uint64(key) * uint64(0x9E3779B97F4A7C15)) >> uint64(64 - bits))
        while places[probe] and keys[places[probe] - 1] != key:
            probe = (probe + 1) & ((1 << bits) - 1)
        if places[probe]:
            same = cells[places[probe] - 1]
            if cell.impressions < 0.0 < same.impressions:  # taken back at the weight that merging has given them
                same.exposure *= (same.impressions + cell.impressions) / same.impressions
            else:
                same.exposure += cell.exposure
            same.impressions += cell.impressions
            same.clicks += cell.clicks
            same.reward = same.reward + cell.reward if same.clicks else 0.0
            same.squares = same.squares + cell.squares if same.clicks else 0.0
        else:
            cells[size], keys[size] = cell, key
            places[probe] = size = size + 1
    kept = 0
    for c in range(size):
        if cells[c].clicks != 0.0 or cells[c].exposure != 0.0:
            cells[kept] = cells[c]
            kept += 1
    return cells[:kept].copy()


@kernel
def in_order(buckets: Records, now: float) -> Records:
    """A copy whose times run forward and end by `now`, whatever a wrong clock once wrote."""
    ordered, latest, earliest = buckets.copy(), now, 0.0
    for b in range(len(buckets) - 1, -1, -1):
        bucket = ordered[b]
        bucket.end = bucket.end if bucket.end <= now else latest
        bucket.start = latest = bucket.start if bucket.start <= now else bucket.end
    for bucket in ordered:
        bucket.start = max(bucket.start, earliest)
        bucket.end = earliest = max(bucket.end, bucket.start)
    return ordered


@kernel
def merged(evidence: Evidence, most: int, now: float) -> Evidence:
    """The same evidence in at most `most` buckets, and fewer if it has too many cells. The levels must be fitted."""
    buckets, cells, size = evidence.buckets, evidence.cells, len(evidence.buckets)
    if len(cells) > MAX_CELLS:
        most = max(min(most, size * MAX_CELLS // len(cells)), _LEAST_BUCKETS)
    if len(cells) > 2 * MAX_CELLS:
        _pool_small_segments(cells, len(evidence.segments))
    if size <= most:
        return evidence
    ordered, homes, scales = in_order(buckets, now), np.arange(size), np.ones(size)
    while size > most:
        place = _cheapest_pair(buckets, size, evidence.totals[0].bucket_size)
        older, newer = buckets[place], buckets[place + 1]
        share = (older.impressions + 1e-9) / (older.impressions + newer.impressions + 2e-9)
        level = math.log(share * math.exp(older.level) + (1.0 - share) * math.exp(newer.level))
        for b in range(len(homes)):
            if place <= homes[b] <= place + 1:
                scales[b] *= math.exp(buckets[homes[b]].level - level)
            homes[b] -= homes[b] > place
        older.start = ordered[place].start
        older.end = ordered[place].end = ordered[place + 1].end
        older.impressions += newer.impressions
        older.decided += newer.decided
        older.level = level
        size -= 1
        for b in range(place + 1, size):
            buckets[b], ordered[b] = buckets[b + 1], ordered[b + 1]
    for cell in cells:
        cell.exposure *= scales[cell.bucket]
        cell.bucket = homes[cell.bucket]
    return Evidence(
        evidence.totals, evidence.arms, buckets[:size], cells, evidence.recent, evidence.delays, evidence.segments
    )


@inlined
def _cheapest_pair(buckets: Records, size: int, bucket_size: float) -> int:
    """The older of the two neighbours that hold the fewest impressions for their age. The last bucket stays open."""
    place, least, since = 0, math.inf, buckets[size - 1].impressions + 2.0 * bucket_size
    for b in range(size - 3, -1, -1):
        cost = (buckets[b].impressions + buckets[b + 1].impressions) / since
        if cost < least:
            place, least = b, cost
        since += buckets[b + 1].impressions
    return place


@kernel
def _pool_small_segments(cells: Records, segments: int) -> None:
    """Move the cells of the segments with the least traffic, about half of all cells, to the overflow segment."""
    traffic, held = np.zeros(segments), np.zeros(segments)
    for cell in cells:
        traffic[cell.segment] += abs(cell.exposure)
        held[cell.segment] += 1.0
    least, moved = 1.0, 0.0
    while segments > OVERFLOW_SEGMENT and moved < 0.5 * len(cells):
        least, moved = 1.1 * least, 0.0
        for segment in range(segments):
            moved += held[segment] * (traffic[segment] < least)
    for cell in cells:
        if moved and traffic[cell.segment] < least:
            cell.segment = OVERFLOW_SEGMENT
