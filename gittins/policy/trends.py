"""Separates what all arms share from what is each arm's own, and learns how fast each moves.

    log rate of arm i in bucket t = level(t) + own_i(t)

The level is a random walk. Each arm's own term reverts to 0, with the variance `spread`. Near a first guess, Poisson
counts act as Gaussian observations, so for one pace of the level and one of the arms the posterior is exact: given
the level the arms are independent, and integrating each out leaves a system with a row for each bucket. The cost is
therefore linear in the arms. Every pair of paces is tried, and they are weighted by their marginal likelihoods.

Only differences between arms matter to a choice. So an arm's variance leaves out what it shares with the
*reference* arm, which is the one that recent traffic measured best.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from gittins._base import cholesky
from gittins._base.arrays import Floats
from gittins._base.jit import kernel

# The variance that a logarithm gains over one unit of pace
LEVEL_PACES = np.array([0.0, 0.5, 5.0, 50.0, 1_000.0])
ARM_PACES = np.array([0.0, 0.04, 0.2, 1.0, 6.0])
FIRST_LEVEL_DEVIATION = 10.0
_NEGLIGIBLE_WEIGHT = 0.005


class Trends(NamedTuple):
    mean: Floats  # (arms,): each arm's own term now
    variance: Floats  # (arms,): of that term, less what the reference arm shares
    level: Floats  # (buckets,)
    arm_pace_weights: Floats  # the posterior chance of each of ARM_PACES


class GivenLevel(NamedTuple):
    """The arms at one pace, as functions of the level's steps e, where level(t) = e[0] + … + e[t].

    The counts' log-likelihood is `constant` + `slope`·e − ½ eᵀ·`curvature`·e, of whose matrix only the upper triangle
    is filled. Arm i's own term now has the mean `mean`[i] − `loading`[i]·e and the variance `variance`[i].
    """

    constant: float
    slope: Floats
    curvature: Floats
    mean: Floats
    loading: Floats
    variance: Floats


@kernel
def fit_trends(rules: Any, precision: Floats, shift: Floats, steps: Floats, spread: float, reference: int) -> Trends:
    """The counts say exp(`shift`·x − ½·`precision`·x²) about each (arm, bucket)'s log rate x.

    `steps` holds each bucket's distance from the one before, in units of pace.
    """
    arm_count, size = precision.shape
    no_paths = np.empty((0, size))
    given = [integrate_arms(precision, shift, steps, spread, spread, pace, no_paths) for pace in ARM_PACES]
    shape = len(ARM_PACES), len(LEVEL_PACES)
    weights, factors, solved = np.empty(shape), np.empty((*shape, size, size)), np.empty((*shape, size))
    deviations, most = np.empty((len(LEVEL_PACES), size)), -math.inf
    fast_level = (1.0 - rules.still_level - rules.slow_level) / (len(LEVEL_PACES) - 2)
    for k in range(len(LEVEL_PACES)):
        for t in range(size):
            deviations[k, t] = math.sqrt(LEVEL_PACES[k] * steps[t]) if t else FIRST_LEVEL_DEVIATION
        level_prior = rules.still_level if k == 0 else rules.slow_level if k == 1 else fast_level
        arm_prior = rules.still_arms
        for j in range(len(ARM_PACES)):
            likelihood = _integrate_level(given[j], deviations[k], factors[j, k], solved[j, k])
            weights[j, k] = likelihood + math.log(level_prior * arm_prior)
            most = max(most, weights[j, k])
            arm_prior = arm_prior * rules.drift_decay if j else (1.0 - arm_prior) * (1.0 - rules.drift_decay)
    total: Any = 0.0
    for j, k in np.ndindex(shape):
        weights[j, k] = math.exp(weights[j, k] - most)
        weights[j, k] *= weights[j, k] > _NEGLIGIBLE_WEIGHT
        total += weights[j, k]

    mean, within, gap_squares = np.zeros(arm_count), np.zeros(arm_count), np.zeros(arm_count)
    level, arm_pace_weights, contrast = np.zeros(size), np.zeros(len(ARM_PACES)), np.empty(size)
    for j, k in np.ndindex(shape):
        weight, loading, level_steps = weights[j, k] / total, given[j].loading, solved[j, k]
        if weight == 0.0:
            continue
        arm_pace_weights[j] += weight
        cholesky.backward(factors[j, k], level_steps)
        height, reference_mean = 0.0, given[j].mean[reference]
        for t in range(size):
            level_steps[t] *= deviations[k, t]
            height += level_steps[t]
            level[t] += weight * height
            reference_mean -= loading[reference, t] * level_steps[t]
        for arm in range(arm_count):
            own, variance = given[j].mean[arm], given[j].variance[arm]
            alike = loading[arm, 0] / (loading[reference, 0] + 1e-300)
            for t in range(size):
                own -= loading[arm, t] * level_steps[t]
                contrast[t] = (loading[arm, t] - alike * loading[reference, t]) * deviations[k, t]
            if k and alike:
                variance += cholesky.forward(factors[j, k], contrast)
            mean[arm] += weight * own
            gap_squares[arm] += weight * (own - reference_mean) ** 2
            within[arm] += weight * variance**rules.variance_power
    for arm in range(arm_count):
        between = max(gap_squares[arm] - (mean[arm] - mean[reference]) ** 2, 0.0)
        within[arm] = within[arm] ** (1.0 / rules.variance_power) + rules.disagreement * between
    return Trends(mean, within, level, arm_pace_weights)


@kernel
def integrate_arms(
    precision: Floats, shift: Floats, steps: Floats, first_spread: float, spread: float, pace: float, paths: Floats
) -> GivenLevel:
    """A Kalman filter and smoother for each arm, at a level of 0, and how their results move with the level.

    The arms' own terms start with the variance `first_spread`, and drift towards the variance `spread`. Unless it is
    empty, `paths` is filled with the mean of each arm's own term in each bucket.
    """
    arm_count, size = precision.shape
    slope, curvature, loading = np.zeros(size), np.zeros((size, size)), np.zeros((arm_count, size))
    last_mean, last_variance, constant = np.zeros(arm_count), np.full(arm_count, spread), 0.0
    kept, mean, variance, gain, row = np.empty(size), np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    forecast = np.empty(size)
    for t in range(size):
        kept[t] = math.exp(-0.5 * pace * steps[t] / spread)
    for arm in range(arm_count):
        m, v, widenings = 0.0, first_spread, 1.0
        for t in range(size):
            w, h = precision[arm, t], shift[arm, t]
            m, forecast[t] = kept[t] * m, kept[t] * kept[t] * v + (1.0 - kept[t] * kept[t]) * spread
            gain[t] = kept[t] * v / forecast[t]  # of the smoother, from bucket t back to t − 1
            widening = 1.0 + w * forecast[t]
            v = variance[t] = forecast[t] / widening
            constant += h * m - 0.5 * w * m * m + 0.5 * v * (h - w * m) ** 2
            m = mean[t] = m + v * (h - w * m)
            widenings *= widening
            if widenings > 1e200:
                constant, widenings = constant - 0.5 * math.log(widenings), 1.0
        constant -= 0.5 * math.log(widenings)
        last_mean[arm], last_variance[arm] = m, v
        for t in range(size - 1, 0, -1):
            mean[t - 1] += gain[t] * (mean[t] - kept[t] * mean[t - 1])
            variance[t - 1] += gain[t] * gain[t] * (variance[t] - forecast[t])
        for t in range(size if len(paths) else 0):
            paths[arm, t] = mean[t]
        for t in range(size):
            w = precision[arm, t]
            slope[t] += shift[arm, t] - w * mean[t]
            curvature[t, t] += w - w * w * variance[t]
            back, scale = gain[t], w * variance[t]
            for s in range(t):  # row[s] × variance[t] is precision[s] × the covariance of buckets s and t
                row[uint64(s)] *= back
                curvature[uint64(t), uint64(s)] -= scale * row[uint64(s)]
            row[t] = w
        later = 0.0
        for t in range(size - 1, -1, -1):
            loading[arm, t] = later = later + row[t] * v

    # From levels to their steps: a step moves every later level.
    for t in range(size):
        for s in range(t):
            curvature[s, t] = curvature[t, s]
    for t in range(size - 2, -1, -1):
        slope[t] += slope[t + 1]
        for s in range(size):
            curvature[t, s] += curvature[t + 1, s]
    for t in range(size):
        for s in range(size - 2, t - 1, -1):
            curvature[t, s] += curvature[t, s + 1]
    return GivenLevel(constant, slope, curvature, last_mean, loading, last_variance)


@kernel
def _integrate_level(given: GivenLevel, deviations: Floats, factor: Floats, solved: Floats) -> float:
    """The log marginal likelihood where the level's steps have these prior deviations.

    In units of those, `factor` becomes the Cholesky factor of the steps' precision, and `solved` half-solved.
    """
    for t in range(len(deviations)):
        solved[t] = deviations[t] * given.slope[t]
        for s in range(t, len(deviations)):
            factor[t, uint64(s)] = deviations[t] * deviations[uint64(s)] * given.curvature[t, uint64(s)]
        factor[t, t] += 1.0
    log_determinant = cholesky.factor(factor)
    return given.constant + 0.5 * cholesky.forward(factor, solved) - log_determinant
