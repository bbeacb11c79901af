"""`allocate`: shares a batch among arms whose scores fall as they are served.

Handing out impressions one by one to the highest score leaves every served arm at one level. Bisection
finds that level, at a cost that does not grow with the batch.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gittins._base import checks
from gittins._base.arrays import Floats, Integers
from gittins._base.jit import inlined, kernel
from gittins.arms import Arm, check_arms
from gittins.indices.lookup import Lookup
from gittins.policy.arm_posteriors import arm_posteriors, discount
from gittins.policy.defaults import TUNING
from gittins.policy.prior import MOST_CAUTION, cautious_loss
from gittins.results.choices import Allocation
from gittins.solvers.posteriors import BERNOULLI, States
from gittins.solvers.query import ANY
from gittins.tables.loading import Tables, default_tables

MAX_BATCH = 10**12
_STEP = 0.25  # at most, in log(evidence), between the points at which a bonus is looked up


def allocate(
    arms: Iterable[Arm],
    count: int,
    *,
    gamma: float | None = None,
    horizon: float | None = None,
    prior: Sequence[float] | None = None,
    seed: int | None = None,
) -> dict[str, int]:
    """Split a number of impressions among the arms, before any feedback.

    Each impression goes to the highest score, and narrows that arm's posterior. Under the learnt prior it also lowers
    the arm's mean a little, as in a campaign. So an unproven arm gets a trial, and not the whole batch.

    Args:
        arms, gamma, horizon, prior, seed: As for `choose`.
        count: The impressions to split.

    Returns:
        The impressions for each arm's id. They add up to `count`.

    Raises:
        InputError: An argument is wrong. The error's `field` names it.

    Example:
        >>> from gittins import Arm, allocate
        >>> allocate([Arm("dark", clicks=19, impressions=1204), Arm("milk", clicks=19, impressions=1204)], 1_000)
        {'dark': 500, 'milk': 500}
    """
    pending = PendingAllocation(default_tables(), arms, count, gamma, horizon, prior, seed)
    pending.lookup.solved()
    return pending.allocation().allocation


class PendingAllocation:
    """An allocation under way: complete `lookup`, then take the `allocation`."""

    def __init__(self, tables: Tables, arms: Any, count: Any, gamma: Any, horizon: Any, prior: Any, seed: Any) -> None:
        self._arms, self._seed = check_arms(arms), checks.seed(seed)
        self._count, self._cautious = checks.whole(count, "count", 0, MAX_BATCH), prior is None
        self._posteriors = arm_posteriors(self._arms, prior)
        family, first, second, mean, scale = self._posteriors.states

        # Each arm's bonus is looked up along the path that the batch could take it, and interpolated between.
        self._evidence = first + second if family == BERNOULLI else first
        self._growth = growth_path(self._evidence, self._count)
        later_first = first[:, None] * self._growth
        if family == BERNOULLI:
            later_second = second[:, None] * self._growth
        else:
            later_second = second[:, None] + (later_first - first[:, None]) / 2
        steps = self._growth.shape[1]
        scales = None if scale is None else scale.repeat(steps)
        paths = States(family, later_first.ravel(), later_second.ravel(), mean.repeat(steps), scales)
        self.lookup = Lookup(tables, paths, *discount(gamma, horizon, self._posteriors, self._count), ANY)

    def allocation(self) -> Allocation:
        values, means = np.array([arm.value for arm in self._arms]), self._posteriors.states.mean
        bonuses = self.lookup.bonus_and_error[0].reshape(len(values), -1)
        if self._cautious and self._posteriors.prior:
            counted = np.array([arm.alpha is None for arm in self._arms])
            deviations = counted * np.sqrt(means * (1.0 - means) / (self._evidence + 1.0))
            most = MOST_CAUTION * deviations
            losses = cautious_loss(TUNING.caution, deviations[:, None], 1.0 / self._growth)
            means, bonuses = means - most, bonuses + (most[:, None] - losses)
        rng = np.random.default_rng(self._seed)
        counts = share_by_level(values * means, values[:, None] * bonuses, self._evidence, self._count, rng)
        return Allocation(
            dict(zip((arm.id for arm in self._arms), counts.tolist(), strict=True)), self._posteriors.prior
        )


def growth_path(evidence: Floats, count: int) -> Floats:
    """For each arm, geometric factors on its evidence from 1 to what the whole batch would give."""
    spans = np.log1p(count / evidence)
    steps = min(math.ceil(spans.max() / _STEP) + 2, 80)
    return np.exp(spans[:, None] * np.linspace(0.0, 1.0, steps))


def share_by_level(
    means: Floats,
    bonuses: Floats,
    evidence: Floats,
    count: int,
    rng: np.random.Generator,
    limits: tuple[Integers, Integers] | None = None,
) -> Integers:
    """Counts that sum to `count`, for scores means + bonuses, where `bonuses` follows `growth_path`.

    `limits` holds each arm's fewest and most impressions, and must allow that sum.
    """
    limits = limits or (np.zeros(len(means), np.int64), np.full(len(means), count))
    falling = np.minimum.accumulate(bonuses, axis=1)
    sure, most = _bracket(means, np.log(np.maximum(falling, 1e-300)), evidence, count, *limits)

    # What lies between is tied, and is shared evenly. A draw settles the last few.
    while left := count - int(sure.sum()):
        tied = np.flatnonzero(sure < most)
        if left < len(tied):
            sure[rng.choice(tied, left, replace=False)] += 1
        else:
            sure[tied] = np.minimum(sure[tied] + left // len(tied), most[tied])
    return sure


@inlined
def _count_above(level: float, mean: float, log_bonus: Floats, evidence: float, count: int) -> int:
    """How many impressions an arm takes before its score is down to the level."""
    if level <= mean:
        return count
    target = math.log(level - mean)
    low, high = 0, len(log_bonus) - 1
    if log_bonus[low] <= target:
        return 0
    if log_bonus[high] > target:
        return count
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if log_bonus[middle] > target else (low, middle)
    along = (low + (log_bonus[low] - target) / (log_bonus[low] - log_bonus[high])) / (len(log_bonus) - 1)
    return min(math.ceil(evidence * math.expm1(along * math.log1p(count / evidence))), count)


@kernel
def _bracket(
    means: Floats, log_bonuses: Floats, evidence: Floats, count: int, fewest: Integers, limit: Integers
) -> tuple[Integers, Integers]:
    """Each arm's count at two levels with none between: the first sums to at most `count`, the second to no less."""
    low, high = means.min(), np.nextafter((means + 2.0 * np.exp(log_bonuses[:, 0])).max(), np.inf)
    sure, most, trial = fewest.copy(), limit.copy(), np.empty(len(means), np.int64)
    while low < 0.5 * (low + high) < high and sure.sum() < count:
        level = 0.5 * (low + high)
        for i in range(len(means)):
            wanted = 0 if sure[i] == most[i] else _count_above(level, means[i], log_bonuses[i], evidence[i], count)
            trial[i] = min(max(wanted, sure[i]), most[i])
        if trial.sum() > count:
            low, most[:] = level, trial
        else:
            high, sure[:] = level, trial
    return sure, most
