"""Shares a batch among arms whose scores fall as they are served.

Handing out impressions one by one to the highest score leaves every served arm at one level. Bisection
finds that level, at a cost that does not grow with the batch.
"""

import math

import numpy as np

from gittins.arrays import Floats, Integers
from gittins.jit import inlined, kernel

_STEP = 0.25  # at most, in log(evidence), between the points at which a bonus is looked up


def growth(evidence: Floats, count: int) -> Floats:
    """For each arm, geometric factors on its evidence from 1 to what the whole batch would give."""
    spans = np.log1p(count / evidence)
    steps = min(math.ceil(spans.max() / _STEP) + 2, 80)
    return np.exp(spans[:, None] * np.linspace(0.0, 1.0, steps))


def share(means: Floats, bonuses: Floats, evidence: Floats, count: int, rng: np.random.Generator) -> Integers:
    """Counts that sum to `count`, for scores means + bonuses, where `bonuses` follows `growth`."""
    falling = np.minimum.accumulate(bonuses, axis=1)
    sure, most = _bracket(means, np.log(np.maximum(falling, 1e-300)), evidence, count)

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
def _bracket(means: Floats, log_bonuses: Floats, evidence: Floats, count: int) -> tuple[Integers, Integers]:
    """Each arm's count at two levels with none between: the first sums to at most `count`, the second to no less."""
    low, high = means.max(), (means + 2.0 * np.exp(log_bonuses[:, 0])).max()
    high = np.nextafter(high, np.inf)
    sure, most, trial = (np.zeros(len(means), np.int64), np.empty(len(means), np.int64), np.empty(len(means), np.int64))
    for i in range(len(means)):
        most[i] = _count_above(low, means[i], log_bonuses[i], evidence[i], count)
    while low < 0.5 * (low + high) < high and sure.sum() < count:
        level = 0.5 * (low + high)
        for i in range(len(means)):
            settled = sure[i] == most[i]
            trial[i] = sure[i] if settled else _count_above(level, means[i], log_bonuses[i], evidence[i], count)
        if trial.sum() > count:
            low, most[:] = level, trial
        else:
            high, sure[:] = level, trial
    return sure, most
