"""The serving step for a campaign whose arms have a `min_share` or a `max_share`.

Each arm gets a chance of being on the page: first its least share, and then what is left, by score, up to each
arm's greatest share. The chances add up to the number of slots. Laid end to end, best worth first, they cover that
many units, and a page takes the arm at one random offset into each unit. That is systematic sampling. It never
takes an arm twice, and an arm's chance of a rank is its overlap with that rank's unit, so propensities are exact.
"""

import heapq
from typing import NamedTuple

import numpy as np

from gittins._base import random
from gittins._base.arrays import Floats, Integers, Records
from gittins._base.jit import inlined, kernel
from gittins.policy import serving
from gittins.policy.records import PROVEN, SCORE, WORTH, Model

_ARMS_A_PAGE = 16  # a layout lasts one page for every so many arms, which bounds what a page costs


class _Layout(NamedTuple):
    """`arms` holds those with a chance, in order, and `ends` where each one's stretch ends. `stretches` has the shape
    (all arms, 2), and holds each arm's start and end.
    """

    arms: Integers
    ends: Floats
    stretches: Floats


@kernel(release_gil=False)
def serve_within_shares(
    packed_tables: Floats,
    model: Model,
    eligible: Integers,
    segment: int,
    first_slot: int,
    slots: int,
    now: float,
    out: Records,
) -> None:
    """As `serving.serve`, with each decision one impression."""
    totals, holdout, page = model.evidence.totals[0], model.rules[0].holdout, model.fit.page[:slots]
    swap = model.fit.shared[0].swap / (slots - 1) if slots > 1 else 0.0
    serving.score_all(packed_tables, model, segment)
    serving.assign_slots(model.fit.slots, first_slot, page)
    lasts = slots * max(len(eligible) // _ARMS_A_PAGE, 1)
    for start in range(0, len(out), lasts):
        layout = _lay_out(model, eligible, slots)
        for first in range(start, min(start + lasts, len(out)), slots):
            held_out = holdout > 0.0 and random.uniform(totals) < holdout
            if held_out:
                serving.fill_at_random(eligible, totals, page)
            else:
                _draw(layout, random.uniform(totals), page)
                serving.fill_by_rank(swap, totals, page)
            for rank in range(slots):
                decision, arm = out[first + page[rank].slot - first_slot], page[rank].shown
                decision.arm, decision.slot, decision.held_out = arm, page[rank].slot, held_out
                chance = _chance(layout.stretches[arm], swap, rank, slots)
                decision.propensity = holdout / len(eligible) + (1.0 - holdout) * chance
            serving.lower_scores(packed_tables, model, segment, page, 1)
    serving.count_decisions(model, segment, slots, 1, now, out)


@kernel
def _lay_out(model: Model, eligible: Integers, slots: int) -> _Layout:
    least, most = page_limits(model, eligible, slots)
    scores, size = model.fit.scores, len(eligible)
    by_score, leader_first, best, proof = np.empty(size), np.empty(size), eligible[0], -np.inf
    for i, arm in enumerate(eligible):
        by_score[i], proof = scores[SCORE, arm], max(proof, scores[PROVEN, arm])
        best = arm if scores[SCORE, arm] > scores[SCORE, best] else best
    chances, anchor = _filled(by_score, least, most, slots), model.fit.shared[0].anchor
    if slots == 1 and anchor and scores[PROVEN, best] < proof:  # the proven leader keeps a challenger company
        for i, arm in enumerate(eligible):
            leader_first[i] = np.inf if scores[PROVEN, arm] == proof else by_score[i]
        for i, chance in enumerate(_filled(leader_first, least, most, slots)):
            chances[i] = (chances[i] + anchor * chance) / (1.0 + anchor)

    waiting = [(-scores[WORTH, eligible[i]], i) for i in range(size) if chances[i] > 0.0]
    heapq.heapify(waiting)
    # The tuple is made last: beside a comprehension, numba drops stores that go through a tuple's fields.
    arms, ends, stretches = np.empty(len(waiting), np.int64), np.empty(len(waiting)), np.zeros((scores.shape[1], 2))
    end = 0.0
    for place in range(len(arms)):
        i = heapq.heappop(waiting)[1]
        arms[place], stretches[eligible[i], 0] = eligible[i], end
        end = stretches[eligible[i], 1] = ends[place] = end + chances[i]
    return _Layout(arms, ends, stretches)


@kernel
def page_limits(model: Model, eligible: Integers, slots: int) -> tuple[Floats, Floats]:
    """Each eligible arm's least and greatest chance of being on a page outside the holdout.

    Where the eligible arms cannot fill a page within their limits, all the limits give way in proportion.
    """
    holdout, size = model.rules[0].holdout, len(eligible)
    bar, contenders = serving.find_contenders(model, eligible) if slots == 1 else (0.0, 0)
    least, most, all_least, all_most = np.empty(size), np.empty(size), 0.0, 0.0
    scale = slots / max(1.0 - holdout, 1e-12)
    for i, arm in enumerate(eligible):
        limits = model.evidence.arms[arm]
        least[i] = min(max((limits.min_share - holdout / size) * scale, 0.0), 1.0)
        most[i] = min(max((limits.max_share - holdout / size) * scale, 0.0), 1.0)
        all_least, all_most = all_least + least[i], all_most + most[i]
    spare = min(serving.contenders_share(model, contenders), max(slots - all_least, 0.0))
    for i, arm in enumerate(eligible):
        if all_least > slots:
            least[i] *= slots / all_least
        if all_most < slots:
            most[i] += (1.0 - most[i]) * (slots - all_most) / (size - all_most)
        if contenders and serving.contends(model, arm, bar):
            least[i] = max(least[i], min(spare / contenders, most[i]))
    return least, most


@kernel
def _filled(scores: Floats, least: Floats, most: Floats, total: int) -> Floats:
    """Chances within the limits that add up to `total`, with the highest scores filled first. Ties fill together."""
    chances, left, tied = least.copy(), float(total), np.empty(len(scores), np.int64)
    for chance in least:
        left -= chance
    waiting = [(-scores[i], i) for i in range(len(scores))]
    heapq.heapify(waiting)
    while left > 1e-12 and waiting:
        level, count, room = waiting[0][0], 0, 0.0
        while waiting and (count == 0 or waiting[0][0] == level):
            i = tied[count] = heapq.heappop(waiting)[1]
            count, room = count + 1, room + most[i] - least[i]
        for i in tied[: count * (room > 0.0)]:
            chances[i] += (most[i] - least[i]) * min(left / room, 1.0)
        left -= room
    return chances


@inlined
def _draw(layout: _Layout, offset: float, page: Records) -> None:
    """Give each rank the arm at this offset into its unit. The search's bounds keep rounding from repeating an arm."""
    low = 0
    for rank in range(len(page)):
        high = len(layout.arms) - len(page) + rank
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if layout.ends[middle] <= rank + offset else (low, middle)
        page[rank].top = layout.arms[low]
        low += 1


@inlined
def _chance(stretch: Floats, swap: float, rank: int, slots: int) -> float:
    """The chance that the arm with this stretch ends up at this rank, after neighbours may have swapped."""
    chance = 0.0
    for drawn in range(max(rank - 1, 0), min(rank + 2, slots)):
        weight = 1.0 - swap * ((rank > 0) + (rank < slots - 1)) if drawn == rank else swap
        chance += weight * max(min(stretch[1], drawn + 1.0) - max(stretch[0], drawn), 0.0)
    return chance
