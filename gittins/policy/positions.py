"""Each slot's factor on the click rate.

Good ads sit in good slots, so the two must be fitted together. Newton's method runs on the slots' logarithms, with
each arm's rate solved for in closed form. The prior has each slot a little worse than the one before.
"""

import math

import numpy as np

from gittins._base import cholesky
from gittins._base.arrays import Floats, Records
from gittins._base.jit import inlined, kernel

SEPARATE_SLOTS = 12  # later slots share a factor, two groups to each doubling
_STEP, STEP_VARIANCE = -0.2, 0.25  # the prior on the change in the logarithm from one group to the next
_ARM_CLICKS = 3.0  # the weight of the prior on an arm's rate


@inlined
def slot_group(slot: int) -> int:
    return slot if slot < SEPARATE_SLOTS else SEPARATE_SLOTS + int(2.0 * math.log2(slot / SEPARATE_SLOTS))


@inlined
def slot_factor(factors: Floats, slot: int) -> float:
    """A slot never seen counts as the last one seen."""
    return float(factors[min(slot_group(slot), len(factors) - 1)])


@kernel
def fit_positions(cells: Records, clicks: Floats, exposure: Floats, arm_count: int) -> Floats:
    """The factor of each group of slots, the first being 1. `clicks` and `exposure` have an entry for each cell."""
    groups = 1
    for cell in cells:
        groups = max(groups, cell.slot_group + 1)
    factors = np.ones(groups)
    if groups == 1:
        return factors
    shown, arm_clicks, group_clicks = np.zeros((arm_count, groups)), np.zeros(arm_count), np.zeros(groups)
    all_clicks, all_shown = 0.5, 1.0
    for c in range(len(cells)):
        shown[cells[c].arm, cells[c].slot_group] += exposure[c]
        arm_clicks[cells[c].arm] += clicks[c]
        group_clicks[cells[c].slot_group] += clicks[c]
        all_clicks, all_shown = all_clicks + clicks[c], all_shown + exposure[c]

    logs, expected = np.zeros(groups), np.empty(groups)
    for _ in range(20):
        slope, curvature = group_clicks.copy(), np.zeros((groups, groups))
        for arm in range(arm_count):
            total = 0.0
            for g in range(groups):
                expected[g] = max(shown[arm, g], 0.0) * factors[g] * all_clicks / all_shown
                total += expected[g]
            rate = (max(arm_clicks[arm], 0.0) + _ARM_CLICKS) / (total + _ARM_CLICKS)
            for g in range(groups):
                slope[g] -= rate * expected[g]
                curvature[g, g] += rate * expected[g]
                for h in range(g, groups):
                    curvature[g, h] -= rate * expected[g] * expected[h] / (total + _ARM_CLICKS)
        slope[0] -= 0.1 * logs[0]
        curvature[0, 0] += 0.1
        for g in range(1, groups):
            pull = (logs[g] - logs[g - 1] - _STEP) / STEP_VARIANCE
            slope[g] -= pull
            slope[g - 1] += pull
            curvature[g, g] += 1.0 / STEP_VARIANCE
            curvature[g - 1, g - 1] += 1.0 / STEP_VARIANCE
            curvature[g - 1, g] -= 1.0 / STEP_VARIANCE
        cholesky.factor(curvature)
        remaining = cholesky.forward(curvature, slope)
        cholesky.backward(curvature, slope)
        for g in range(groups):
            logs[g] += min(max(slope[g], -1.0), 1.0)
            factors[g] = math.exp(logs[g])
        if remaining < 0.1:
            break
    for g in range(groups):
        factors[g] = math.exp(logs[g] - logs[0])
    return factors
