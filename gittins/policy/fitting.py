"""From counts to a posterior for each arm.

    log rate = level(time) + slot + segment + arm(time) + arm × segment

Each term's module fits it. What is left for an arm is stated as *effective counts*: the clicks and impressions
that would say as much about its rate now, in the first slot, over all segments. For steady traffic these are the
plain counts. They are added to the prior, as `choose` adds an arm's counts.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gittins._base.arrays import Floats, Records
from gittins._base.jit import kernel
from gittins.policy import amounts, buckets, delays, positions, rechecks, scores, segments, trends
from gittins.policy.defaults import campaign_look_ahead
from gittins.policy.prior import learnt_prior
from gittins.policy.records import PAGE_RANK, POSTERIOR, SHARED, Evidence, Fit, Model

_MAX_ROUNDS = 8
_SETTLED = 0.2  # a round that moves no level's logarithm further is the last
_PRESENT_CLICKS = 100.0  # the present level is averaged over about so many clicks
_REFERENCE_DECAY = 0.7  # from one bucket to the one before


class _Cells(NamedTuple):
    """For each cell, after any half-life: its clicks, and its impressions whose clicks have come, or have not."""

    clicks: Floats
    ripe: Floats
    pending: Floats


class _Arms(NamedTuple):
    """Effective counts for each arm, its recent counts at the present level, and the chances of the arms' paces."""

    clicks: Floats
    impressions: Floats
    recent_clicks: Floats
    recent_impressions: Floats
    arm_pace_weights: Floats


@kernel
def fitted(all_rules: Records, evidence: Evidence, now: float, room: int) -> Model:
    """Fold the recent counts, fit every term, and merge old buckets. The evidence given must not be used again."""
    rules, totals, arm_count = all_rules[0], evidence.totals[0], len(evidence.arms)
    evidence = buckets.folded(evidence, rules.half_life, room)
    cells, spans = evidence.cells, buckets.in_order(evidence.buckets, now)
    ripeness = delays.ripeness(delays.delay_weights(totals, evidence.delays, spans, now), evidence.delays, spans, now)
    seen = weigh_cells(rules.half_life, rules.numeric, cells, spans, ripeness, now)
    clicks = ripe = impressions = 0.0
    for c in range(len(cells)):
        clicks, ripe = clicks + seen.clicks[c], ripe + seen.ripe[c]
        impressions += seen.ripe[c] + seen.pending[c]
    clicks, impressions = max(clicks, 0.0), max(impressions, 0.0)
    rate = min((clicks + 1.0) / (max(ripe, 0.0) + 2.0), 1.0)
    unit = 2.0 * impressions + rules.pace_clicks / rate

    present = present_weights(spans, ripeness, rate)
    exposure, rounds, moved = np.empty(len(cells)), 0, math.inf
    while True:
        levels = _relative_levels(evidence.buckets, present)
        for c in range(len(cells)):
            exposure[c] = seen.ripe[c] * levels[cells[c].bucket]
        slots = positions.fit_positions(cells, seen.clicks, exposure, arm_count)
        for c in range(len(cells)):
            exposure[c] *= slots[cells[c].slot_group]
        values, effects = segments.fit_segments(rules, evidence.segments, cells, seen.clicks, exposure, arm_count)
        own, moved = _fit_arms(rules, evidence, seen.clicks, exposure, present, unit, len(slots))
        rounds += 1
        if moved < _SETTLED or rounds == _MAX_ROUNDS:
            break

    posteriors, shared = np.zeros(arm_count, POSTERIOR), np.zeros(1, SHARED)
    playing, count = np.empty(arm_count, np.int64), 0
    for arm in range(arm_count):
        playing[count] = arm
        count += evidence.arms[arm].playing
    fit = Fit(
        shared,
        posteriors,
        values,
        effects,
        slots,
        playing[:count],
        np.empty((3, arm_count)),
        np.empty(arm_count, PAGE_RANK),
    )
    _set_posteriors(rules, evidence, own, fit)
    _set_pending(Model(all_rules, evidence, fit), seen.pending)
    if not math.isnan(rules.sigma):
        _set_plain_means(cells, seen, posteriors)
    elif rules.numeric:
        amounts.fit_amounts(rules, cells, seen.clicks, posteriors)

    look_ahead = campaign_look_ahead(rules, impressions, rate, totals.spent, max(count, 1))
    summary, age = shared[0], now - spans[0].start if len(spans) else 0.0
    for j in range(len(trends.ARM_PACES)):  # what is learnt about an arm that drifts is of use for a while only
        memory = rules.memory * math.sqrt(unit / (trends.ARM_PACES[j] * rate))
        summary.log_ahead += own.arm_pace_weights[j] * math.log(max(min(look_ahead - 1.0, memory), 0.01))
    summary.anchor = rules.anchor if math.isnan(rules.sigma) else 0.0
    summary.swap = rules.swap * min(1.0, math.sqrt(rules.swap_clicks / (clicks + 1.0)))
    summary.time, summary.patience = now, min(60.0 + 0.05 * age, rules.half_life / 8.0)
    summary.rate, summary.scored_segment = rate, -1
    cost = len(cells) / 50.0 + arm_count / 4.0  # impressions over which a fit's time goes unnoticed
    due = min(rules.refit_growth * clicks, rules.refit_clicks)
    if totals.spent < rules.budget:
        due = min(due, 0.25 * (rules.budget - totals.spent) * rate)
    summary.news_due = max(2.0 * max(due, cost * rate), 1.0)
    totals.bucket_size = rules.bucket_clicks / rate
    return Model(all_rules, buckets.merged(evidence, rules.buckets, now), fit)


@kernel
def weigh_cells(
    half_life: float, numeric: bool, cells: Records, spans: Records, ripeness: Floats, now: float
) -> _Cells:
    fades = np.ones(len(spans))
    for b in range(len(spans) if half_life < math.inf else 0):
        fade = 0.5 ** ((now - 0.5 * (spans[b].start + spans[b].end)) / half_life)
        fades[b] = fade if fade > 1e-30 else 0.0
    seen = _Cells(np.empty(len(cells)), np.empty(len(cells)), np.empty(len(cells)))
    for c in range(len(cells)):
        cell, fade = cells[c], fades[cells[c].bucket]
        earned_nothing = numeric and cell.magnitude == 0
        seen.clicks[c] = 0.0 if earned_nothing else fade * cell.clicks
        seen.ripe[c] = fade * cell.exposure * (ripeness[cell.bucket] if cell.decided else 1.0)
        seen.pending[c] = fade * cell.exposure - seen.ripe[c]
    return seen


@kernel
def present_weights(spans: Records, ripeness: Floats, rate: float) -> Floats:
    """Each bucket's share in "the present level". A bucket whose clicks have mostly yet to come says little of it."""
    weights, clicks, total = np.empty(len(spans)), 0.0, 0.0
    for b in range(len(spans) - 1, -1, -1):
        expected = rate * (spans[b].impressions - spans[b].decided * (1.0 - ripeness[b] ** 4))
        weights[b] = math.exp(-clicks / _PRESENT_CLICKS) * -math.expm1(-max(expected, 1e-9) / _PRESENT_CLICKS)
        clicks, total = clicks + max(expected, 0.0), total + weights[b]
    for b in range(len(spans)):
        weights[b] /= total
    return weights


@kernel
def _relative_levels(all_buckets: Records, present: Floats) -> Floats:
    """Restate the buckets' levels so that the present one is 0, and return them as factors."""
    levels, mean = np.empty(len(all_buckets)), 0.0
    for b in range(len(levels)):
        mean += present[b] * math.exp(all_buckets[b].level)
    for b in range(len(levels)):
        all_buckets[b].level -= math.log(mean)
        levels[b] = math.exp(all_buckets[b].level)
    return levels


@kernel
def _fit_arms(
    rules: Any, evidence: Evidence, clicks: Floats, exposure: Floats, present: Floats, unit: float, slots: int
) -> tuple[_Arms, float]:
    """Effective counts, from each cell's clicks and its exposure at the present level.

    Updates the buckets' levels, and returns the largest change in one too.
    """
    arm_count, size, cells = len(evidence.arms), len(evidence.buckets), evidence.cells
    won, shown = np.zeros((arm_count, size)), np.zeros((arm_count, size))
    for c in range(len(cells)):
        won[cells[c].arm, cells[c].bucket] += clicks[c]
        shown[cells[c].arm, cells[c].bucket] += exposure[c]
    steps, recency, age = np.zeros(size), np.ones(size), 0.0
    for t in range(size - 1, 0, -1):
        steps[t] = 0.5 * (evidence.buckets[t].impressions + evidence.buckets[t - 1].impressions) / unit
        age += steps[t]
        recency[t - 1] = math.exp(-age / (rules.recheck_span * math.sqrt(slots)))
    pace_weights = np.zeros(len(trends.ARM_PACES))
    pace_weights[0] = 1.0
    own = _Arms(np.zeros(arm_count), np.zeros(arm_count), np.zeros(arm_count), np.zeros(arm_count), pace_weights)
    all_won, all_shown, reference, most = 0.0, 1.0, 0, 0.0
    for arm in range(arm_count):
        lately = 0.0
        for t in range(size):
            won[arm, t], shown[arm, t] = max(won[arm, t], 0.0), max(shown[arm, t], 0.0)
            own.clicks[arm] += won[arm, t]
            own.impressions[arm] += shown[arm, t]
            own.recent_clicks[arm] += recency[t] * won[arm, t]
            own.recent_impressions[arm] += recency[t] * shown[arm, t]
            lately = _REFERENCE_DECAY * lately + shown[arm, t] / (evidence.buckets[t].impressions + 1.0)
        all_won, all_shown = all_won + own.clicks[arm], all_shown + own.impressions[arm]
        if lately > most:
            reference, most = arm, lately
    if size < 2 or all_won < 1.0 or most == 0.0 or not math.isnan(rules.sigma):
        return own, 0.0

    # The first guess has each arm steady at its shrunk rate, and the levels as they were last fitted.
    spread, pooled, rates = (
        learnt_prior(rules, own.clicks, own.impressions).spread,
        all_won / all_shown,
        np.empty(arm_count),
    )
    for arm in range(arm_count):
        rates[arm] = (own.clicks[arm] + 1.0 / spread) / (own.impressions[arm] + 1.0 / (spread * pooled))
        guess = math.log(rates[arm] / pooled)
        for t in range(size):
            expected = shown[arm, t] = shown[arm, t] * rates[arm]
            won[arm, t] += expected * (guess + evidence.buckets[t].level - 1.0)
    found = trends.fit_trends(rules, shown, won, steps, spread, reference)

    shift = 0.0  # in the present level
    for t in range(size):
        shift += present[t] * (found.level[t] - evidence.buckets[t].level)

    # Taking the prior out of each posterior leaves what the counts say.
    for arm in range(arm_count):
        variance = min(found.variance[arm], spread)
        precision = 1.0 / variance - 1.0 / spread
        guess = math.log(rates[arm] / pooled) - shift
        effective = precision * (1.0 - guess) + found.mean[arm] / variance
        own.clicks[arm], own.impressions[arm] = max(effective, 0.0), (precision - min(effective, 0.0)) / rates[arm]

    moved = 0.0
    for t in range(size):
        change = found.level[t] - shift - evidence.buckets[t].level
        evidence.buckets[t].level += min(max(change, -1.5), 1.0)
        moved = max(moved, abs(change))
    return _Arms(*own[:4], found.arm_pace_weights), moved


@kernel
def _set_posteriors(rules: Any, evidence: Evidence, own: _Arms, fit: Fit) -> None:
    alpha, beta = rules.prior_alpha, rules.prior_beta
    if math.isnan(alpha):
        alpha, beta, _ = learnt_prior(rules, own.clicks, own.impressions)
    fit.shared[0].prior_alpha, fit.shared[0].prior_beta = alpha, beta
    for arm in range(len(fit.arms)):
        posterior, clicks = fit.arms[arm], own.clicks[arm]
        posterior.alpha, posterior.beta = alpha + clicks, beta + max(own.impressions[arm] - clicks, 0.0)
        posterior.amount = 1.0
        if len(evidence.buckets) > 1 and math.isnan(rules.prior_alpha):
            rechecks.fit_recheck(rules, own.recent_clicks[arm], own.recent_impressions[arm], alpha / beta, posterior)


@kernel(allocates=False)
def _set_pending(model: Model, pending: Floats) -> None:
    for c in range(len(pending)):
        cell = model.evidence.cells[c]
        if pending[c] > 0.0:
            scores.add_pending(model, cell.arm, cell.segment, pending[c] * model.fit.slots[cell.slot_group])


@kernel
def _set_plain_means(cells: Records, seen: _Cells, posteriors: Records) -> None:
    """With a known sigma: the mean reward of an impression, after one made-up reward at the pooled mean."""
    rewards, earned, shown = np.zeros(len(posteriors)), 0.0, 0.0
    for c in range(len(cells)):
        reward = seen.clicks[c] * cells[c].reward / cells[c].clicks if seen.clicks[c] else 0.0
        rewards[cells[c].arm] += reward
        posteriors[cells[c].arm].amount_weight += seen.ripe[c]
        earned, shown = earned + reward, shown + seen.ripe[c]
    for arm in range(len(posteriors)):
        posterior = posteriors[arm]
        posterior.amount_weight = max(posterior.amount_weight, 0.0)
        posterior.amount = (rewards[arm] + earned / max(shown, 1.0)) / (posterior.amount_weight + 1.0)
