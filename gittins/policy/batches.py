"""Splitting a campaign's next batch of impressions, when no click will be known before the batch ends.

As in `allocate`, each impression goes to the highest score and lowers it, so the served arms end at one level. Once
a campaign has counts from two periods, each arm has two posteriors from `gaps`, and scores the higher of two indices.

- The first is for its rate in the next batch. Its doubt grows while the arm is not shown beside the leader, and faster
  where the arms have been seen to drift. So close rivals keep a share.
- The second holds if the arm has jumped unnoticed, and its look-ahead shrinks with the chance of that. It earns a
  dropped arm a small second look, and a larger one in the next batch if the clicks were many.

These looks are also the overlap between batches that tells a bad day from a bad leader.
"""

import math
from typing import NamedTuple

import numpy as np

from gittins._base.arrays import Floats, Integers
from gittins._base.jit import kernel
from gittins.policy import gaps, scores, serving
from gittins.policy.allocate import growth_path, share_by_level
from gittins.policy.defaults import MAX_LOOK_AHEAD
from gittins.policy.exposures import Exposures, has_known_sigma
from gittins.policy.model import estimates, look_ahead
from gittins.policy.prior import learnt_prior
from gittins.policy.records import Model
from gittins.policy.rounding import whole_parts
from gittins.policy.shares import page_limits

# Chosen by simulation
_UNIT_PERIODS, _UNIT_SHARE = 16.0, 0.12  # the unit of pace is so many mean periods, plus this share of all of them
_AHEAD_BATCHES, _AHEAD_SHARE = 1.35, 0.1  # the look-ahead is so many batches, plus this share of all so far,
_BUDGET_SHARE = 0.57  # and at most this share of the budget that the batch will leave,
_MEMORY = 10.0  # or so many times the impressions over which an arm's drift equals its noise
_CAUTION = 0.28  # as `Tuning.caution`
_JUMP_CAUTION = 0.64
_JUMP_AHEAD = 12.0  # the second look-ahead is the first, times this, times the chance of a jump
_JUMP_MARGIN = 0.07  # the share by which the second index is lowered

_TOP_SCORE = 1e100  # stands for the infinite index of an arm with Gaussian rewards that was never shown


class _Belief(NamedTuple):
    """Beta(alpha, beta) and log(look-ahead − 1) for each arm, and how its index is discounted."""

    alpha: Floats
    beta: Floats
    log_ahead: Floats
    caution: float
    margin: float = 0.0
    rechecked: bool = False  # whether the fit's own second posterior, from `rechecks`, counts


def split_batch(packed_tables: Floats, model: Model, segment: int, count: int, now: float) -> Integers:
    """Impressions for each of `model.fit.playing`, which sum to `count`. Both must be more than none.

    The model must have been fitted at `now`. A `segment` of −1 stands for all traffic.
    """
    playing = model.fit.playing
    limits = _share_limits(packed_tables, model, segment, count)
    beliefs = [(belief, _holding(model, belief)) for belief in _beliefs(model, count, now)]
    weights = [estimates(packed_tables, held, segment)["weight"][playing] for _, held in beliefs]
    evidence = np.maximum(np.min(weights, axis=0), 1.0)
    added = evidence[:, None] * (growth_path(evidence, count) - 1.0)
    paths = np.full(added.shape, -math.inf)
    for belief, held in beliefs:
        path = np.minimum(_score_paths(packed_tables, held, segment, belief.log_ahead, added), _TOP_SCORE)
        paths = np.maximum(paths, path - belief.margin * abs(path))

    # Scores are interpolated in the logarithm of their height above a floor, which lies well below each path.
    last, first = paths.min(axis=1), np.where(paths[:, 0] < 0.5 * _TOP_SCORE, paths[:, 0], paths[:, 1])
    floors = last - np.maximum(np.minimum(first - last, abs(last)), 1e-9 * abs(last))
    counts = share_by_level(floors, paths - floors[:, None], evidence, count, np.random.default_rng(0), limits)
    arms = model.evidence.arms[playing]
    return whole_parts(counts.astype(float), count, arms["min_share"], arms["max_share"])


def _share_limits(packed_tables: Floats, model: Model, segment: int, count: int) -> tuple[Integers, Integers]:
    """Each playing arm's fewest and most impressions, rounded outwards. They are those of a one-slot page."""
    playing, holdout = model.fit.playing, model.rules[0]["holdout"]
    if model.rules[0]["numeric"]:  # contenders are told by their scores
        serving.score_all(packed_tables, model, max(segment, 0))
    least, most = (count * (holdout / len(playing) + (1.0 - holdout) * each) for each in page_limits(model, playing, 1))
    return np.floor(least).astype(np.int64), np.minimum(np.floor(most) + 1.0, count).astype(np.int64)


def _beliefs(model: Model, count: int, now: float) -> list[_Belief]:
    """With one period, a given prior or a known sigma, the one belief is that of the campaign's own fit."""
    rules, posteriors = model.rules[0], model.fit.arms
    seen = Exposures(model, now)
    clicks, exposure = seen.clicks, np.maximum(seen.ripe, seen.clicks)  # a click can be counted in a later period
    counted = np.max(exposure, axis=0) > 0.0
    if counted.sum() < 2 or not clicks.any() or not math.isnan(rules["prior_alpha"]) or has_known_sigma(model):
        log_ahead = np.full(len(posteriors), math.log(_within_budget(model, count, look_ahead(model, count) - 1.0)))
        return [_Belief(posteriors["alpha"], posteriors["beta"], log_ahead, float(rules["caution"]), rechecked=True)]

    clicks, exposure = np.compress(counted, clicks, axis=1), np.compress(counted, exposure, axis=1)
    sizes = np.maximum(model.evidence.buckets["impressions"][counted], 1.0)
    unit = _UNIT_PERIODS * sizes.mean() + _UNIT_SHARE * sizes.sum()
    steps = np.append(0.0, 0.5 * (sizes[1:] + sizes[:-1]) / unit)
    spread = learnt_prior(rules, clicks.sum(axis=1), exposure.sum(axis=1)).spread
    found = gaps.fit_gaps(clicks, exposure, steps, min(count / unit, 1.0), spread)

    leader = posteriors[found.leader]
    rate = float(leader["alpha"] / (leader["alpha"] + leader["beta"]))
    steady = _AHEAD_BATCHES * max(count, sizes.mean()) + _AHEAD_SHARE * sizes.sum() + rules["open_clicks"] / rate
    memories = _MEMORY * np.sqrt(unit / np.maximum(gaps.ARM_PACES * rate, 1e-100))
    log_ahead = found.pace_weights @ np.log(np.minimum(_within_budget(model, count, steady), memories))
    gap, chance = found.mean + 0.5 * found.variance, found.jump_chance
    jumped = _beta(rate, gap + (1.0 - chance) * found.jump_mean, found.variance + found.jump_variance)
    jump_log_ahead = np.clip(log_ahead + np.log(_JUMP_AHEAD * chance), 0.0, math.log(MAX_LOOK_AHEAD - 1.0))
    return [
        _Belief(*_beta(rate, gap, found.variance), np.full(len(gap), log_ahead), _CAUTION),
        _Belief(*jumped, jump_log_ahead, _JUMP_CAUTION, _JUMP_MARGIN),
    ]


def _within_budget(model: Model, count: int, ahead: float) -> float:
    """A look-ahead less 1, cut to suit the budget. What a batch teaches is of use only to the batches after it."""
    if (left := model.rules[0]["budget"] - model.evidence.totals[0]["spent"]) > 0.0:
        ahead = min(ahead, _BUDGET_SHARE * (left - count))
    return float(min(max(ahead, 1.0), MAX_LOOK_AHEAD - 1.0))


def _beta(rate: float, gap: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Betas whose means are `rate` × exp(`gap`), bent to stay under 1, and whose logarithms have these variances."""
    plain, room = rate * np.exp(np.clip(gap, -30.0, 30.0)), max(1.0 - rate, 1e-12)
    mean = np.minimum(plain, rate) - room * np.expm1(np.minimum(rate - plain, 0.0) / room)
    misses = np.maximum(1.0 - mean, 1e-12)
    alpha = np.maximum(misses / np.maximum(variance, 1e-15), 0.5)
    return alpha, alpha * misses / mean


def _holding(model: Model, belief: _Belief) -> Model:
    """A model with this belief, to which impressions can be added without changing the one given."""
    rules, fit = model.rules.copy(), model.fit
    fit = fit._replace(shared=fit.shared.copy(), arms=fit.arms.copy(), effects=fit.effects.copy())
    fit.arms["alpha"], fit.arms["beta"], rules["caution"] = belief.alpha, belief.beta, belief.caution
    fit.arms["recent_alpha"] *= belief.rechecked
    return Model(rules, model.evidence, fit)


@kernel
def _score_paths(packed_tables: Floats, model: Model, segment: int, log_aheads: Floats, added: Floats) -> Floats:
    """Each playing arm's score once it has been given each number of impressions in its row of `added`."""
    paths = np.zeros(added.shape)
    for row, arm in enumerate(model.fit.playing):
        value, model.fit.shared[0].log_ahead = model.evidence.arms[arm].value, log_aheads[arm]
        for step in range(added.shape[1] if value else 0):
            scores.add_pending(model, arm, max(segment, 0), added[row, step] - added[row, max(step - 1, 0)])
            found = scores.estimate(packed_tables, model, arm, segment)
            paths[row, step] = value * (found.mean + found.bonus)
    return paths
