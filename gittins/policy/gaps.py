"""How far each arm's rate will lie from the leader's in the next batch, from counts that came a batch at a time.

    log rate of arm i in period t = level(t) + own_i(t)

`trends` fits the same two terms for a campaign that learns as it serves. Batches need two things more, because a
period may hold little but the leader, and a wrong guess then costs a whole batch.

- The level has an independent effect for each period, beside its random walk. A good or bad day is then over by
  the next, so a leader whose rate stays down is seen to have fallen.
- An arm may be steady but for one jump. Each arm so has the chance that it has jumped unnoticed, and its gap if it has.

Near a first guess, counts act as Gaussian observations. Write the level as a sum of steps, one for each period. Each
arm's own term is integrated out by a Kalman filter, which leaves a Gaussian over those steps. A jump is a step that
one arm takes alone, so the same filter gives its Bayes factor. The cost is linear in the arms.
"""

import math
from typing import NamedTuple

import numpy as np

from gittins._base.arrays import Floats
from gittins._base.jit import kernel

# Chosen by simulation. A pace is the variance that a logarithm gains over one unit, which is about 16 periods.
ARM_PACES = np.array([0.0, 0.4, 3.0])  # an arm at the first pace may jump
_ARM_ODDS = np.array([1.0, 0.6, 0.05])
_DAY_VARIANCES = np.array([1e-4, 0.04, 0.002, 0.2, 0.04])  # of the effect of one period, for each kind of level
_LEVEL_PACES = np.array([0.0, 0.02, 0.15, 0.05, 4.0])
_LEVEL_ODDS = np.array([1.0, 2.5, 0.36, 0.3, 0.1])
_JUMPS = 0.04  # of one arm in one unit,
_JUMPING_ARMS = 8  # and fewer in proportion where there are more arms than this
_JUMP_VARIANCE = 0.4
_AHEAD = 0.25  # the share of the next period's drift and jumps that counts as doubt now
_VARIANCE_POWER = 0.7  # the models' variances are averaged in this power,
_DISAGREEMENT = 0.4  # and this share of the variance between their means is added

_FIRST_LEVEL_VARIANCE = 25.0
_LEAST_CELL_VARIANCE = 1e-6  # so that rounding errors stay small, however vast the counts
_GUESS_CLICKS = 7.0  # the weight of the first guess in the rate at which a cell's counts are made Gaussian
_LEVEL_CLICKS = 10.0  # and of the prior in the first guess at a period's level
_LEADER_DECAY = 0.5  # from one period to the one before


class Gaps(NamedTuple):
    """For each arm, the posterior of its log rate less the `leader`'s, which is the arm most shown of late."""

    leader: int
    mean: Floats
    variance: Floats
    jump_chance: Floats  # that the arm has jumped, and that the counts have not yet shown how far
    jump_mean: Floats  # of that jump
    jump_variance: Floats
    pace_weights: Floats  # the posterior chance of each of ARM_PACES


class _Filtered(NamedTuple):
    """The arms at one pace, as functions of the level's steps e.

    Arm i's counts have the log-likelihood `slope`[i]·e − ½ eᵀ·`curvature`[i]·e, plus its part of `constant`. Its log
    rate now has the mean `mean`[i] + `loading`[i]·e, and the variance `variance`[i].
    """

    constant: float
    slope: Floats  # (arms, periods)
    curvature: Floats  # (arms, periods, periods)
    mean: Floats
    loading: Floats  # (arms, periods)
    variance: Floats


class _Given(NamedTuple):
    """For each kind of level, at one pace of the arms."""

    log_weight: Floats  # (levels,)
    mean: Floats  # (levels, arms)
    variance: Floats
    jump_moments: Floats  # (levels, 3, arms): the chance of an unseen jump, times the jump's powers 0, 1 and 2


def fit_gaps(clicks: Floats, exposure: Floats, steps: Floats, next_step: float, spread: float) -> Gaps:
    """`clicks` and `exposure` have the shape (arms, periods), and some exposure must be above 0.

    `steps` holds each period's distance from the one before, and `next_step` that of the batch to come, in units of
    pace. `spread` is the prior variance of an arm's log rate.
    """
    arm_count, periods = clicks.shape
    precision, observed = _as_gaussian(clicks, exposure, spread)
    leader = int(np.argmax(exposure @ _LEADER_DECAY ** np.arange(periods)[::-1]))
    hazard, priors = _JUMPS * min(1.0, _JUMPING_ARMS / arm_count), _step_covariances(steps)
    given = []
    for pace, odds in zip(ARM_PACES, _ARM_ODDS, strict=True):
        arms = _filter_arms(precision, observed, pace * steps, spread)
        arms.variance[:] += _AHEAD * pace * next_step
        given.append(_integrate_level(arms, priors, leader, odds, None if pace else hazard * steps))
    log_weights, means, variances, moments = map(np.concatenate, zip(*given, strict=True))

    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    mean = weights @ means
    variance = (weights @ variances**_VARIANCE_POWER) ** (1.0 / _VARIANCE_POWER)
    variance += _DISAGREEMENT * weights @ (means - mean) ** 2
    to_come = max(_AHEAD * hazard * next_step, 1e-12) * np.array([[1.0], [0.0], [_JUMP_VARIANCE]])
    chance, jumps, squares = np.tensordot(weights, moments, 1) + to_come
    jump_variance = np.maximum(squares / chance - (jumps / chance) ** 2, 0.0)
    pace_weights = weights.reshape(len(ARM_PACES), -1).sum(axis=1)
    return Gaps(leader, mean, variance, np.minimum(chance, 1.0), jumps / chance, jump_variance, pace_weights)


def _as_gaussian(clicks: Floats, exposure: Floats, spread: float) -> tuple[Floats, Floats]:
    """The precision and the value of each cell's observation of its log rate, less that of all the traffic.

    The first guess has each arm steady. A cell with many clicks overrules it.
    """
    pooled, levels = (clicks.sum() + 1.0) / (exposure.sum() + 2.0), np.ones(clicks.shape[1])
    arm_clicks, period_clicks = clicks.sum(axis=1) + 1.0 / spread, clicks.sum(axis=0) + _LEVEL_CLICKS
    for _ in range(4):
        rates = arm_clicks / (exposure @ levels + 1.0 / (spread * pooled))
        levels = period_clicks / (rates @ exposure + _LEVEL_CLICKS)
    near = (clicks + _GUESS_CLICKS) / (exposure + _GUESS_CLICKS / np.outer(rates, levels))
    expected = near * exposure
    observed = np.log(near / pooled) + (clicks - expected) / np.maximum(expected, 1e-9)
    return expected / (np.maximum(1.0 - near, 0.02) + _LEAST_CELL_VARIANCE * expected), observed


def _step_covariances(steps: Floats) -> Floats:
    """(levels, periods, periods): the prior covariance of the level's steps, of which the first is the level itself."""
    differences = np.eye(len(steps)) - np.eye(len(steps), k=-1)
    walks = _LEVEL_PACES[:, None, None] * np.diag(steps)
    walks[:, 0, 0] = _FIRST_LEVEL_VARIANCE
    return np.asarray(walks + _DAY_VARIANCES[:, None, None] * (differences @ differences.T))


@kernel
def _filter_arms(precision: Floats, observed: Floats, drifts: Floats, spread: float) -> _Filtered:
    """`drifts` holds the variance that an arm's own term gains before each period, once the arm has been shown."""
    arm_count, size = precision.shape
    slope, curvature = np.zeros((arm_count, size)), np.zeros((arm_count, size, size))
    means, loadings, variances = np.empty(arm_count), np.ones((arm_count, size)), np.empty(arm_count)
    constant = 0.0
    for arm in range(arm_count):
        mean, variance, loading, shown = 0.0, spread, loadings[arm], False
        for t in range(size):
            variance += drifts[t] * shown
            if precision[arm, t] == 0.0:
                continue
            kept, surprise, shown = 1.0 / (1.0 + precision[arm, t] * variance), observed[arm, t] - mean, True
            weight = precision[arm, t] * kept
            constant += 0.5 * (math.log(kept) - weight * surprise**2)
            for s in range(t + 1):  # loading[s] is the part of step s that the filter has not put down to the arm
                slope[arm, s] += weight * surprise * loading[s]
                for u in range(t + 1):
                    curvature[arm, s, u] += weight * loading[s] * loading[u]
            for s in range(t + 1):
                loading[s] *= kept
            mean, variance = mean + (1.0 - kept) * surprise, variance * kept
        means[arm], variances[arm] = mean, variance
    return _Filtered(constant, slope, curvature, means, loadings, variances)


def _integrate_level(arms: _Filtered, priors: Floats, leader: int, odds: float, hazards: Floats | None) -> _Given:
    """`hazards` holds an arm's prior chance of a jump before each period, or is None where arms do not jump."""
    slope = arms.slope.sum(axis=0)
    widening = np.eye(len(slope)) + priors @ arms.curvature.sum(axis=0)
    covariances = np.linalg.solve(widening, priors)
    level_steps, contrasts = covariances @ slope, arms.loading - arms.loading[leader]
    log_weight = arms.constant + 0.5 * (level_steps @ slope - np.linalg.slogdet(widening)[1])
    mean = arms.mean + level_steps @ contrasts.T
    variance = arms.variance + np.maximum(((contrasts @ covariances) * contrasts).sum(axis=2), 0.0)
    moments = np.zeros((len(priors), 3, len(contrasts)))
    if hazards is not None:
        for k in range(len(priors)):
            log_factor, shift, moments[k] = _weigh_jumps(arms, contrasts, level_steps[k], covariances[k], hazards)
            log_weight[k] += log_factor
            mean[k] += shift
    return _Given(log_weight + np.log(odds * _LEVEL_ODDS), mean - mean[:, [leader]], variance, moments)


def _weigh_jumps(
    arms: _Filtered, contrasts: Floats, level_steps: Floats, covariance: Floats, hazards: Floats
) -> tuple[float, Floats, Floats]:
    """What jumps add to the log-likelihood and to each arm's mean, and the moments of those that are still unseen.

    A jump that the counts do not favour keeps its own small chance. Those that they favour are rivals, since a fall
    of one arm and a rise of another can explain the same counts.
    """
    # For a jump of each arm before each period: how far it moves the level's steps, and the posterior of its size.
    pulls = (arms.curvature.reshape(-1, len(hazards)) @ covariance).reshape(arms.curvature.shape)
    information = np.einsum("itt->it", arms.curvature) - np.einsum("its,its->it", pulls, arms.curvature)
    score = arms.slope - arms.curvature @ level_steps
    variance = _JUMP_VARIANCE / (1.0 + _JUMP_VARIANCE * np.maximum(information, 0.0))
    size = score * variance
    log_factors = np.where(hazards > 0.0, 0.5 * (score * size + np.log(variance / _JUMP_VARIANCE)), -np.inf)

    scale = max(float(log_factors.max()), 0.0)  # taken out, so that nothing overflows
    favoured = hazards * np.maximum(np.exp(log_factors - scale) - math.exp(-scale), 0.0)
    total = math.exp(-scale) + favoured.sum()
    chances = hazards * np.exp(np.minimum(log_factors, 0.0)) + favoured / total
    moved = chances * size
    shift = (moved * arms.loading).sum(axis=1) - contrasts @ np.tensordot(moved, pulls, 2)

    unseen = arms.loading - np.einsum("its,is->it", pulls, contrasts)  # the share of a jump that the mean leaves out
    weights = chances * unseen**2
    moments = np.array([weights, weights * unseen * size, weights * unseen**2 * (size**2 + variance)]).sum(axis=2)
    return scale + math.log(total), shift, moments
