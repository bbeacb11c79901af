"""The serving step, which campaigns, the service and the simulator all run.

`add` counts an event, and `serve` makes decisions from the last fit. Neither allocates or fits anything of size, so
their caller must first make the model ready with `prepared` wherever `is_ready` says that it is not.
"""

import math
from typing import Any

import numpy as np

from gittins._base import random
from gittins._base.arrays import Floats, Integers, Records, record_type
from gittins._base.jit import inlined, kernel
from gittins.policy import buckets, delays, scores
from gittins.policy.fitting import fitted
from gittins.policy.positions import slot_factor
from gittins.policy.records import DECIDED, PROVEN, SCORE, WORTH, Model

DECISION = record_type(
    arm=np.int32,
    slot=np.int32,
    held_out=bool,  # whether its page was filled at random
    propensity=float,  # the chance that this arm had of this slot
)
_RESCORE_GROWTH = 0.02  # between table reads, an arm's score falls along a straight line
_MOST_FOR_CONTENDERS = 0.15  # of the pages
_SPARE_BUCKETS = 4


@kernel(allocates=False)
def _is_stale(model: Model, now: float) -> bool:
    shared = model.fit.shared[0]
    crowded = len(model.evidence.buckets) > model.rules[0].buckets + _SPARE_BUCKETS
    return bool(shared.news >= shared.news_due or not -1.0 <= now - shared.time <= shared.patience or crowded)


@kernel(allocates=False)
def has_room(model: Model, room: int) -> bool:
    """Whether `room` more counts can be added."""
    return bool(model.evidence.totals[0].recent + room <= len(model.evidence.recent))


@kernel(allocates=False)
def is_ready(model: Model, now: float, room: int) -> bool:
    """Whether the fit is fresh enough to serve from, with room for so many counts."""
    return has_room(model, room) and not _is_stale(model, now)


@kernel
def prepared(model: Model, now: float, room: int) -> Model:
    """A model that `is_ready`. The one given must not be used again."""
    if _is_stale(model, now):
        return fitted(model.rules, model.evidence, now, room)
    return with_room(model, room)


@kernel
def with_room(model: Model, room: int) -> Model:
    """A model that `has_room`, with the same fit. The one given must not be used again."""
    evidence = buckets.folded(model.evidence, model.rules[0].half_life, room)
    return Model(model.rules, evidence, model.fit)


@inlined
def room_to_serve(pages: int, slots: int, arm_count: int) -> int:
    """The most counts that one call of `serve` adds."""
    return min(pages, arm_count) * slots


@kernel(release_gil=False, allocates=False)
def add(model: Model, counts: Records) -> None:
    """Count events, given as COUNT records, which `has_room` for."""
    evidence, fit = model.evidence, model.fit
    totals = evidence.totals[0]
    for count in counts:
        evidence.recent[totals.recent] = count
        _total(count, totals, evidence.arms[count.arm], fit.shared[0])
        if count.source == DECIDED and count.clicks > 0.0 and not count.restates:
            delays.note_click(totals, evidence.delays, count.clicks, count.time, count.delay)
        if count.source == DECIDED and count.impressions:
            weight = count.impressions * slot_factor(fit.slots, count.slot)
            scores.add_pending(model, count.arm, count.segment, weight)
            fit.shared[0].scored_segment = -1


@inlined
def _total(count: Any, totals: Any, arm: Any, shared: Any) -> None:
    totals.recent += 1
    arm.impressions += int(count.impressions)
    arm.clicks += int(count.clicks)
    shared.news += abs(count.clicks) + abs(count.impressions) * shared.rate
    if count.source != DECIDED:
        arm.aggregated_impressions += int(count.impressions)
        arm.aggregated_clicks += int(count.clicks)
    if not count.starting:
        totals.spent += int(count.impressions)
        totals.spent_at_click = totals.spent if count.clicks > 0.0 else min(totals.spent_at_click, totals.spent)
        if count.clicks > 0.0:
            totals.last_click_time = max(count.time + count.delay, totals.last_click_time * count.restates)


@kernel(allocates=False)
def _score(packed_tables: Floats, model: Model, segment: int, arm: int) -> None:
    """Read the arm's score from the tables."""
    fit, found = model.fit, scores.estimate(packed_tables, model, arm, segment)
    posterior, value = fit.arms[arm], model.evidence.arms[arm].value
    fit.scores[SCORE, arm] = value * (found.mean + found.bonus) if value else 0.0
    fit.scores[WORTH, arm], fit.scores[PROVEN, arm] = (
        value * found.mean,
        value * (found.mean - model.rules[0].proof * found.deviation),
    )
    posterior.slope = 0.5 * value * found.deviation / (found.weight + 1.0)
    posterior.rescore_at = posterior.pending + _RESCORE_GROWTH * found.weight


@inlined
def score_all(packed_tables: Floats, model: Model, segment: int) -> None:
    """Make `Fit.scores` those of this segment, unless they are already."""
    shared, scored = model.fit.shared[0], segment if len(model.fit.effects) else 0
    if shared.scored_segment != scored:
        shared.scored_segment = scored
        for arm in model.fit.playing:
            _score(packed_tables, model, segment, arm)


@inlined
def lower_scores(packed_tables: Floats, model: Model, segment: int, page: Records, repeats: int) -> None:
    """Note that the page's arms have been shown, so that they are less worth trying again."""
    for each in page:
        posterior = model.fit.arms[each.shown]
        scores.add_pending(model, each.shown, segment, repeats * each.factor)
        model.fit.scores[SCORE, each.shown] -= posterior.slope * repeats * each.factor
        if posterior.pending > posterior.rescore_at:
            _score(packed_tables, model, segment, each.shown)


@kernel(release_gil=False, allocates=False)
def serve(
    packed_tables: Floats,
    model: Model,
    eligible: Integers,
    segment: int,
    first_slot: int,
    slots: int,
    repeats: int,
    now: float,
    out: Records,
) -> None:
    """Fill `out` with DECISIONs, page by page, and count each as `repeats` impressions.

    A page holds `slots` different arms of `eligible`, from `first_slot` on. `eligible` must have that many, and is
    shuffled. The highest scores win, and each page lowers them before the next is filled.
    Four things depart from that.

    - A page in the holdout is filled at random.
    - With one slot, the proven leader follows a challenger, so that both meet the same traffic.
    - With several, neighbours sometimes swap, or a good slot could not be told from a good arm.
    - With one slot and amounts of unknown spread, each contender keeps a small share: its big orders may be to come.
    """
    fit, totals, shared, holdout = model.fit, model.evidence.totals[0], model.fit.shared[0], model.rules[0].holdout
    score, proven, page = fit.scores[SCORE], fit.scores[PROVEN], fit.page[:slots]
    score_all(packed_tables, model, segment)
    assign_slots(fit.slots, first_slot, page)

    leader, leader_ties, runner_up, is_current = -1, 1, 0.0, False
    swap = shared.swap / (slots - 1) if slots > 1 else 0.0
    bar, contenders = find_contenders(model, eligible) if slots == 1 else (0.0, 0)
    spare = contenders_share(model, contenders)
    for first in range(0, len(out), slots):
        if not is_current:
            runner_up = _rank_arms(score, fit.scores[WORTH], eligible, totals, page)
        if slots == 1 and shared.anchor and leader < 0:
            leader, leader_ties, _ = random.highest(proven, eligible, 0, totals)
        challenging = leader >= 0 and proven[page[0].top] < proven[leader]
        anchored = challenging and totals.anchor_debt >= 1.0
        held_out = holdout > 0.0 and random.uniform(totals) < holdout
        if held_out:
            fill_at_random(eligible, totals, page)
        elif spare and random.uniform(totals) < spare:
            page[0].shown = _contender(model, eligible, bar, int(random.uniform(totals) * contenders))
        elif anchored:
            page[0].shown, totals.anchor_debt = leader, totals.anchor_debt - 1.0
        else:
            fill_by_rank(swap, totals, page)
            totals.anchor_debt += shared.anchor * challenging

        for rank in range(slots):
            decision, arm = out[first + page[rank].slot - first_slot], page[rank].shown
            chance = (proven[arm] == proven[leader]) / leader_ties if anchored else _chance(score, page, swap, rank)
            if spare:
                chance += spare * (contends(model, arm, bar) / contenders - chance)
            decision.arm, decision.slot, decision.held_out = arm, page[rank].slot, held_out
            decision.propensity = holdout / len(eligible) + (1.0 - holdout) * chance
        lower_scores(packed_tables, model, segment, page, repeats)
        is_current, leader = True, leader if leader_ties == 1 else -1
        for each in page:
            is_current &= each.ties == 1 and score[each.top] > runner_up
    count_decisions(model, segment, slots, repeats, now, out)


@inlined
def contends(model: Model, arm: int, bar: float) -> bool:
    worth, proven = model.fit.scores[WORTH, arm], model.fit.scores[PROVEN, arm]
    return bool(worth + model.rules[0].contender_deviations * (worth - proven) / model.rules[0].proof >= bar)


@kernel(allocates=False)
def find_contenders(model: Model, eligible: Integers) -> tuple[float, int]:
    """The best worth among the arms, and how many could reach it; none unless chance and amount are modelled."""
    bar, count = -math.inf, 0
    if model.rules[0].numeric and math.isnan(model.rules[0].sigma):
        for arm in eligible:
            bar = max(bar, model.fit.scores[WORTH, arm])
        for arm in eligible:
            count += contends(model, arm, bar)
    return bar, count


@inlined
def contenders_share(model: Model, contenders: int) -> float:
    """The share of the pages that so many contenders keep between them."""
    return float(min(model.rules[0].contender_share * contenders, _MOST_FOR_CONTENDERS))


@kernel(allocates=False)
def _contender(model: Model, eligible: Integers, bar: float, number: int) -> int:
    """The contender with this number, counted from 0."""
    for arm in eligible:
        number -= contends(model, arm, bar)
        if number < 0:
            return int(arm)
    return int(eligible[0])


@inlined
def assign_slots(group_factors: Floats, first_slot: int, page: Records) -> None:
    """Give the ranks their slots, from the best to the worst."""
    for slot in range(first_slot, first_slot + len(page)):
        factor, rank = slot_factor(group_factors, slot), slot - first_slot
        while rank and page[rank - 1].factor < factor:
            page[rank], rank = page[rank - 1], rank - 1
        page[rank].slot, page[rank].factor = slot, factor


@inlined
def _rank_arms(score: Floats, worth: Floats, eligible: Integers, owner: Any, page: Records) -> float:
    """Put the arms with the highest scores on the page, and return the best score left out.

    They are ranked by worth, since a challenger costs least in a poor slot.
    """
    runner_up, last_score, ties = 0.0, math.nan, 1
    for taken in range(len(page)):
        arm, tied, runner_up = random.highest(score, eligible, taken, owner)
        ties, last_score, rank = ties if score[arm] == last_score else tied, score[arm], taken
        while rank and worth[page[rank - 1].top] < worth[arm]:
            page[rank].top, page[rank].ties = page[rank - 1].top, page[rank - 1].ties
            rank -= 1
        page[rank].top, page[rank].ties = arm, ties
    return runner_up


@inlined
def fill_at_random(eligible: Integers, owner: Any, page: Records) -> None:
    for rank in range(len(page)):
        other = rank + int(random.uniform(owner) * (len(eligible) - rank))
        eligible[rank], eligible[other] = eligible[other], eligible[rank]
        page[rank].shown = eligible[rank]


@inlined
def fill_by_rank(swap: float, owner: Any, page: Records) -> None:
    """Each pair of neighbours has the chance `swap` of being the one that swaps."""
    for each in page:
        each.shown = each.top
    rank = int(random.uniform(owner) / swap) if swap else len(page)
    if rank < len(page) - 1:
        page[rank].shown, page[rank + 1].shown = page[rank + 1].top, page[rank].top


@inlined
def _chance(score: Floats, page: Records, swap: float, rank: int) -> float:
    """The chance that `fill_by_rank` puts at this rank the arm that is shown there."""
    own, chance, stays = score[page[rank].shown], 0.0, 1.0
    for neighbour in (rank - 1, rank + 1):
        if 0 <= neighbour < len(page):
            chance += swap * (own == score[page[neighbour].top]) / page[neighbour].ties
            stays -= swap
    return float(chance + stays * (own == score[page[rank].top]) / page[rank].ties)


@kernel(allocates=False)
def count_decisions(model: Model, segment: int, slots: int, repeats: int, now: float, decisions: Records) -> None:
    """Add one count for each arm and slot among the decisions."""
    totals, recent = model.evidence.totals[0], model.evidence.recent
    first = end = totals.recent
    for slot in range(slots):
        start = end
        for d in range(slot, len(decisions), slots):
            arm, posterior = decisions[d].arm, model.fit.arms[decisions[d].arm]
            if not (start <= posterior.count < end and recent[posterior.count].arm == arm):
                count, posterior.count = recent[end], end
                count.serial, count.time, count.source, count.first = totals.decisions, now, DECIDED, end == first
                count.arm, count.segment, count.slot = arm, segment, decisions[d].slot
                end += 1
            recent[posterior.count].impressions += repeats
    for count in recent[first:end]:
        _total(count, totals, model.evidence.arms[count.arm], model.fit.shared[0])
    totals.decisions += len(decisions)
