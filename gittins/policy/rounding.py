"""Rounding shares to whole numbers that keep their sum."""

import numpy as np

from gittins._base.arrays import Floats, Integers

_SLACK = 1e-14  # relative, so that 7% of 100 is 7 and not a little more


def whole_parts(parts: Floats, total: int, least: Floats, most: Floats) -> Integers:
    """Whole numbers that sum to `total`, as near as may be to the proportions of `parts`, whose sum is above 0.

    `least` and `most` limit each part's share of the total. The result keeps to them wherever whole numbers can.
    Ties go to the earlier part.
    """
    ideal = parts / parts.sum() * total
    low, high = np.ceil(least * total * (1.0 - _SLACK)), np.floor(most * total * (1.0 + _SLACK))
    low, high = np.minimum(low, high), np.maximum(low, high)  # they cross where no whole number lies between
    if low.sum() > total:
        low = np.minimum(low, np.floor(ideal))
    if high.sum() < total:
        high = np.maximum(high, np.floor(ideal) + 1.0)
    counts = np.clip(np.floor(ideal), low, high)
    while left := int(total - counts.sum()):
        sign = np.sign(left)
        free = np.flatnonzero(counts < high if left > 0 else counts > low)
        wanted = free[parts[free] > 0.0] if parts[free].any() else free
        steps = abs(left) // len(wanted)
        moved = wanted if steps else wanted[np.argsort(sign * (counts - ideal)[wanted], kind="stable")[: abs(left)]]
        counts[moved] = np.clip(counts[moved] + sign * max(steps, 1), low[moved], high[moved])
    return np.asarray(counts, np.int64)
