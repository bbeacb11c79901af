"""From an arm's posterior to its Gittins index, for one segment.

Impressions whose clicks are not known yet narrow the posterior, so that a batch spreads over several arms. Under
the learnt prior they also lower its mean a little, so that an unproven arm gets a trial and not the whole batch.
Bonuses come from the tables even where those are a little outside the promise: a decision cannot wait for a solve.
"""

import math
from typing import Any, NamedTuple

from gittins._base.arrays import Floats
from gittins._base.jit import inlined, kernel
from gittins.policy.prior import cautious_loss
from gittins.policy.rechecks import recheck_index
from gittins.policy.records import COLUMNS, Model
from gittins.solvers.posteriors import BERNOULLI, GAUSSIAN
from gittins.tables import packed


class Estimate(NamedTuple):
    """One arm's reward for an impression: index = mean + bonus, and the tables are within `error` of the bonus.

    `deviation` is the posterior's. `weight` is the impressions that it is worth, with those still pending.
    """

    mean: float
    bonus: float
    error: float
    deviation: float
    weight: float


@inlined
def effect_row(model: Model, segment: int, column: int) -> int:
    """The row of effects for a segment's value in one column; −1 if the fit has none, as for a value never seen."""
    number = model.evidence.segments[segment, column]
    return int(model.fit.context_values[number].row) if number < len(model.fit.context_values) else -1


@inlined
def add_pending(model: Model, arm: int, segment: int, impressions: float) -> None:
    """Note impressions whose clicks the fit does not know, counted as if in the first slot."""
    posterior = model.fit.arms[arm]
    posterior.pending = max(posterior.pending + impressions, 0.0)
    for column in range(COLUMNS * (len(model.fit.effects) > 0)):
        row = effect_row(model, segment, column)
        if row >= 0:
            model.fit.effects[row, arm].pending = max(model.fit.effects[row, arm].pending + impressions, 0.0)


@kernel(allocates=False)
def estimate(packed_tables: Floats, model: Model, arm: int, segment: int) -> Estimate:
    """With a `segment` of −1, over all segments."""
    rules, log_ahead, posterior = model.rules[0], model.fit.shared[0].log_ahead, model.fit.arms[arm]
    if not math.isnan(rules.sigma):
        return _known_sigma(packed_tables, rules.sigma, log_ahead, posterior)

    # Variances are of the rate's logarithm. What is learnt of an effect serves only its value's share of the traffic.
    mean = posterior.alpha / (posterior.alpha + posterior.beta)
    variance, narrowed = 1.0 / posterior.alpha, 1.0 / (posterior.alpha + posterior.pending * mean)
    factor, useful, against = 1.0, narrowed, posterior.beta / posterior.alpha
    by_segment = segment >= 0 and len(model.fit.effects) > 0
    for column in range(COLUMNS * by_segment):
        row = effect_row(model, segment, column)
        if row < 0:
            continue
        value, effect = model.fit.context_values[model.evidence.segments[segment, column]], model.fit.effects[row, arm]
        part = value.doubt * effect.apart / (effect.precision + effect.pending * mean)
        factor *= value.level * effect.factor
        variance += value.doubt * effect.apart / effect.precision
        narrowed += part
        useful += part * value.share
    if by_segment:
        against = max((1.0 + against) / factor - 1.0, 0.05 * against)
        mean, log_ahead = 1.0 / (1.0 + against), log_ahead + math.log(useful / narrowed)
    weight = (1.0 + against) / narrowed
    deviation = mean * math.sqrt(against / (1.0 + (1.0 + against) / variance))
    bonus, error = packed.endless_bonus(packed_tables, BERNOULLI, log_ahead, 1.0 / narrowed, against / narrowed)
    if math.isnan(rules.prior_alpha):
        bonus -= cautious_loss(rules.caution, deviation, narrowed / variance)
    if posterior.recent_alpha:
        bonus = max(bonus, factor * recheck_index(packed_tables, rules, log_ahead, posterior) - mean)
    if not rules.numeric:
        return Estimate(mean, bonus, error, deviation, weight)

    # The doubts about the chance and about the amount are independent, so their bonuses add as deviations do.
    amount, noise = posterior.amount, math.sqrt(mean) * posterior.amount_noise
    known = posterior.amount_weight / mean
    amount_bonus, amount_error = packed.endless_bonus(
        packed_tables, GAUSSIAN, log_ahead, max(known + posterior.pending, 0.1), math.inf
    )
    return Estimate(
        amount * mean,
        math.hypot(amount * max(bonus, 0.0), noise * amount_bonus) + abs(amount) * min(bonus, 0.0),
        abs(amount) * error + (noise * amount_error if noise else 0.0),
        math.hypot(amount * deviation, noise / math.sqrt(known)),
        weight,
    )


@inlined
def _known_sigma(packed_tables: Floats, sigma: float, log_ahead: float, posterior: Any) -> Estimate:
    """An arm that was never shown has no finite index."""
    weight = posterior.amount_weight + posterior.pending
    bonus, error = (
        packed.endless_bonus(packed_tables, GAUSSIAN, log_ahead, weight, math.inf)
        if weight > 1e-3
        else (math.inf, math.inf)
    )
    deviation = sigma / math.sqrt(max(posterior.amount_weight, 1.0))
    return Estimate(posterior.amount, sigma * bonus, sigma * error, deviation, weight)
