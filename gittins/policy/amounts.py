"""The mean amount of each arm's rewards, estimated so that one vast order cannot decide it.

Where amounts are positive, the mean of their logarithms says most about an arm and is hardly moved by one order.
It gives a first estimate. The plain mean then corrects that, with a weight that falls as its own standard error
rises. So an outlier discounts itself, and with enough rewards the estimate is the plain mean, whatever the shape.
Both steps shrink each arm towards the others, by as much as the arms are found to be alike.
"""

import math
from typing import Any

import numpy as np

from gittins._base.arrays import Floats, Records, record_type
from gittins._base.jit import kernel
from gittins.policy.buckets import MIXED_AMOUNTS

_SUMS = record_type(count=float, total=float, squares=float, logged=float, logs=float, log_squares=float)
_LEAST_AMOUNT = 1e-30  # a smaller one is as good as 0
_BELIEF_ARMS = 3.0  # a first belief about how much the arms differ is worth so many arms
_PLAIN_SPREAD = 0.05  # that belief where logarithms cannot be used, as a share of the mean squared amount


@kernel
def fit_amounts(rules: Any, cells: Records, clicks: Floats, posteriors: Records) -> None:
    """Fill each arm's `amount`, `amount_noise` and `amount_weight`. `clicks` holds each cell's faded clicks."""
    arm_count = len(posteriors)
    sums, negative = np.zeros(arm_count, _SUMS), 0.0
    for c in range(len(cells)):
        cell, own = cells[c], sums[cells[c].arm]
        if clicks[c]:
            amount = cell.reward / cell.clicks
            own.count += clicks[c]
            own.total += clicks[c] * amount
            own.squares += clicks[c] * cell.squares / cell.clicks
            negative += clicks[c] * (amount <= 0.0)
            if clicks[c] > 0.0 and amount > _LEAST_AMOUNT and cell.magnitude != MIXED_AMOUNTS:
                own.logged += clicks[c]
                own.logs += clicks[c] * math.log(amount)
                own.log_squares += clicks[c] * math.log(amount) ** 2
    count = logged = squares = scatter = freedom = log_freedom = 0.0
    log_scatter = 1.0  # as if from one more pair of amounts, a factor of e apart
    for own in sums:
        count, logged, squares = count + own.count, logged + own.logged, squares + own.squares
        if own.count > 1.0:
            scatter, freedom = scatter + max(own.squares - own.total**2 / own.count, 0.0), freedom + own.count - 1.0
        if own.logged > 1.0:
            log_scatter += max(own.log_squares - own.logs**2 / own.logged, 0.0)
            log_freedom += own.logged - 1.0
    if not squares > _LEAST_AMOUNT**2 * count or count < 1e-9:
        for posterior in posteriors:
            posterior.amount, posterior.amount_noise, posterior.amount_weight = 1.0, 0.0, 1.0
        return

    # The first estimate is `typical` times a common ratio, with the relative variance `doubt`.
    typical, doubt, means, errors = (
        np.ones(arm_count),
        np.zeros(arm_count),
        np.zeros(arm_count),
        np.full(arm_count, math.inf),
    )
    log_variance, by_logs = log_scatter / (log_freedom + 1.0), logged > 0.5 * count and negative < 0.1 * count
    if by_logs:
        for arm in range(arm_count):
            if sums[arm].logged > 1e-9:
                means[arm], errors[arm] = sums[arm].logs / sums[arm].logged, log_variance / sums[arm].logged
        centre, between = _pooled(means, errors, rules.amount_spread)
        for arm in range(arm_count):
            trust = between / (between + errors[arm])
            typical[arm], doubt[arm] = math.exp(centre + trust * (means[arm] - centre)), between * (1.0 - trust)
        ratio = math.exp(0.5 * min(log_variance, 9.0))
        noise, belief = ratio**2 * (ratio**2 - 1.0), rules.amount_shape * ratio**2
    else:
        noise, belief = (scatter + squares / count) / (freedom + 1.0), _PLAIN_SPREAD * squares / count

    for arm in range(arm_count):
        own = sums[arm]
        means[arm], errors[arm] = 0.0, math.inf
        if own.count > 1e-9:
            means[arm] = own.total / own.count / typical[arm]
            variance = own.squares / own.count / typical[arm] ** 2 - means[arm] ** 2
            errors[arm] = max(variance, noise) / own.count
    centre, between = _pooled(means, errors, belief)
    for arm in range(arm_count):
        posterior, prior = posteriors[arm], between + doubt[arm] * centre**2
        trust = prior / (prior + errors[arm])
        posterior.amount = typical[arm] * (centre + trust * (means[arm] - centre))
        # The part of the doubt that the logarithms will settle is settled at their faster rate.
        effective = (between * noise + doubt[arm] * centre**4 * log_variance) / prior
        posterior.amount_noise = typical[arm] * math.sqrt(effective)
        posterior.amount_weight = effective / max(prior * (1.0 - trust), 1e-300)


@kernel
def _pooled(means: Floats, errors: Floats, belief: float) -> tuple[float, float]:
    """The centre and variance of the true values behind `means`, whose squared standard errors are `errors`."""
    centre, between = 0.0, belief
    for _ in range(6):
        total = weights = 0.0
        for arm in range(len(means)):
            total += means[arm] * between / (between + errors[arm])
            weights += between / (between + errors[arm])
        centre, excess, known = total / (weights + 1e-300), _BELIEF_ARMS * belief, _BELIEF_ARMS
        for arm in range(len(means)):
            trust = between / (between + errors[arm])
            excess += (trust * (means[arm] - centre)) ** 2
            known += trust
        between = max(excess / known, 0.5 * belief)
    return centre, between
