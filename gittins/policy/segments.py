"""What a visitor's context does to the click rates.

Each value of each field has a *level*, which is a factor on every arm, and for each arm an *effect*, which is a
further factor on that arm alone. A field's effects are Gamma with mean 1, and their variance is learnt. Where the
arms rank alike everywhere it goes to 0, and the segments share all their evidence. Fields are fitted in turn, each
to what the earlier ones leave, and last the combinations of values, as if they were one more field.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gittins._base.arrays import Floats, Records
from gittins._base.jit import kernel
from gittins.policy.records import COLUMNS, CONTEXT_VALUE, EFFECT

MAX_EFFECTS = 128_000  # arms × values. Past this, each field's rarest values are fitted as one
_VARIANCES = np.array([0.0, 0.01, 0.03, 0.09, 0.3, 1.0])
_VARIANCE_PRIOR = np.array([0.0, 0.4, 0.3, 0.2, 0.08, 0.02])  # given that the variance is not 0
_PRIOR_CLICKS = 3.0  # the weight of the priors on a value's level and on an arm's rate


@kernel
def fit_segments(
    rules: Any, segments: NDArray[np.int32], cells: Records, clicks: Floats, exposure: Floats, arm_count: int
) -> tuple[Records, Records]:
    """`Fit.context_values` and `Fit.effects`. Each cell's `exposure` is multiplied by its levels and effects."""
    values, first_rows = _assign_rows(segments, cells, arm_count)
    for value in values:
        value.doubt = value.share**rules.local_doubt
    effects, columns = np.zeros((first_rows[COLUMNS], arm_count), EFFECT), 0
    for column in range(COLUMNS):
        columns += first_rows[column + 1] > first_rows[column]
    rows = np.empty(len(segments), np.int64)
    for column in range(COLUMNS):
        first, size = first_rows[column], first_rows[column + 1] - first_rows[column]
        if not size:
            continue
        for segment in range(len(segments)):
            rows[segment] = values[segments[segment, column]].row - first
        won, shown = np.zeros((size, arm_count)), np.zeros((size, arm_count))
        for c in range(len(cells)):
            won[rows[cells[c].segment], cells[c].arm] += clicks[c]
            shown[rows[cells[c].segment], cells[c].arm] += exposure[c]
        own = effects[first : first + size]
        levels = _fit_field(won, shown, (1.0 - rules.alike_segments) / columns, rules.effect_power, own)
        for c in range(len(cells)):
            row = rows[cells[c].segment]
            exposure[c] *= levels[row] * own[row, cells[c].arm].factor
        for segment in range(len(segments)):
            if rows[segment] >= 0:
                values[segments[segment, column]].level = levels[rows[segment]]
    return values, effects


@kernel
def _assign_rows(segments: NDArray[np.int32], cells: Records, arm_count: int) -> tuple[Records, NDArray[np.int64]]:
    """The values with their shares and rows, and where each column's rows start. A column of one value has none."""
    traffic, total, count = np.zeros(len(segments)), 1e-300, 0
    for cell in cells:
        traffic[cell.segment] += abs(cell.exposure) + abs(cell.clicks)
    for segment in range(len(segments) if len(segments) > 1 else 0):
        total += traffic[segment]
        for column in range(COLUMNS):
            count = max(count, segments[segment, column] + 1)
    values, column_of = np.zeros(count, CONTEXT_VALUE), np.zeros(count, np.int64)
    seen, first_rows = np.zeros(COLUMNS, np.int64), np.zeros(COLUMNS + 1, np.int64)
    for segment in range(len(segments) if count else 0):
        for column in range(COLUMNS):
            value = values[segments[segment, column]]
            seen[column] += value.share == 0.0 and traffic[segment] > 0.0
            value.share += traffic[segment] / total
            column_of[segments[segment, column]] = column

    least, wanted = 0.0, MAX_EFFECTS
    while wanted * arm_count > MAX_EFFECTS or least == 0.0:
        least, wanted = max(1.5 * least, 1e-9), 0
        for v in range(count):
            wanted += values[v].share >= least and seen[column_of[v]] > 1
    for value in values:
        value.level, value.row = 1.0, -1
    for column in range(COLUMNS):
        row, rare_row = first_rows[column], -1
        for v in range(count if seen[column] > 1 else 0):
            if column_of[v] == column and values[v].share > 0.0:
                is_rare = values[v].share < least
                values[v].row = rare_row if is_rare and rare_row >= 0 else row
                rare_row = values[v].row if is_rare else rare_row
                row += values[v].row == row
        first_rows[column + 1] = row
    return values, first_rows


@kernel
def _fit_field(won: Floats, shown: Floats, chance_apart: float, power: float, effects: Records) -> Floats:
    """Fill `effects` from one field's (values, arms) clicks and exposure, and return its levels, which average 1."""
    size, arm_count = won.shape
    all_won, all_shown = 0.5, 1.0
    for v in range(size):
        for arm in range(arm_count):
            won[v, arm], shown[v, arm] = max(won[v, arm], 0.0), max(shown[v, arm], 0.0)
            all_won, all_shown = all_won + won[v, arm], all_shown + shown[v, arm]
    pooled = all_won / all_shown
    levels, rates = np.ones(size), np.full(arm_count, pooled)
    _fit_margins(won, shown, pooled, 0.0, levels, rates)
    variance = _effect_variance(won, shown, levels, rates, chance_apart, power)
    _fit_margins(won, shown, pooled, variance, levels, rates)

    by_arm, weighted = np.full(arm_count, 1e-300), 1.0
    for v in range(size):
        for arm in range(arm_count):
            by_arm[arm] += shown[v, arm] * levels[v]
            weighted += shown[v, arm] * levels[v]
    for v in range(size):
        for arm in range(arm_count):
            effect, precision = effects[v, arm], 1.0 / variance + shown[v, arm] * levels[v] * rates[arm]
            effect.factor, effect.precision = (1.0 / variance + won[v, arm]) / precision, precision
            effect.apart = 1.0 - shown[v, arm] * levels[v] / by_arm[arm]
        levels[v] *= all_shown / weighted
    return levels


@kernel
def _fit_margins(won: Floats, shown: Floats, pooled: float, variance: float, levels: Floats, rates: Floats) -> None:
    """Improve the levels and the arms' rates in turn. The larger the effects' `variance`, the less a busy cell says."""
    size, arm_count = won.shape
    for _ in range(3):
        arm_won, arm_shown = np.full(arm_count, _PRIOR_CLICKS), np.full(arm_count, _PRIOR_CLICKS / pooled)
        for v in range(size):
            for arm in range(arm_count):
                weight = 1.0 / (1.0 + variance * shown[v, arm] * levels[v] * rates[arm])
                arm_won[arm] += weight * won[v, arm]
                arm_shown[arm] += weight * shown[v, arm] * levels[v]
        for arm in range(arm_count):
            rates[arm] = arm_won[arm] / arm_shown[arm]
        for v in range(size):
            clicks = expected = _PRIOR_CLICKS
            for arm in range(arm_count):
                weight = 1.0 / (1.0 + variance * shown[v, arm] * levels[v] * rates[arm])
                clicks += weight * won[v, arm]
                expected += weight * shown[v, arm] * rates[arm]
            levels[v] = clicks / expected


@kernel
def _effect_variance(
    won: Floats, shown: Floats, levels: Floats, rates: Floats, chance_apart: float, power: float
) -> float:
    """The posterior mean of the effects' variance, from what the levels and rates leave unexplained."""
    size, arm_count = won.shape
    by_value, by_arm = np.full(size, _PRIOR_CLICKS), np.full(arm_count, _PRIOR_CLICKS)
    for v in range(size):
        for arm in range(arm_count):
            by_value[v] += shown[v, arm] * levels[v] * rates[arm]
            by_arm[arm] += shown[v, arm] * levels[v] * rates[arm]
    evidence, products = np.zeros(len(_VARIANCES)), np.ones(len(_VARIANCES))
    for v in range(size):
        for arm in range(arm_count):
            expected = shown[v, arm] * levels[v] * rates[arm]
            if expected == 0.0:
                continue
            # The margins were fitted to this cell too, so it tells less than its clicks would alone.
            information = expected * (1.0 - expected / by_value[v]) * (1.0 - expected / by_arm[arm])
            for k in range(1, len(_VARIANCES)):
                widening = 1.0 + information * _VARIANCES[k]
                evidence[k] += 0.5 * (won[v, arm] - expected) ** 2 * _VARIANCES[k] / widening
                products[k] *= widening
                if products[k] > 1e200:
                    evidence[k], products[k] = evidence[k] - 0.5 * math.log(products[k]), 1.0
    most = evidence[0] = math.log(1.0 - chance_apart)
    for k in range(1, len(_VARIANCES)):
        evidence[k] += math.log(chance_apart * _VARIANCE_PRIOR[k]) - 0.5 * math.log(products[k])
        most = max(most, evidence[k])
    total = mean = 0.0
    for k in range(len(_VARIANCES)):
        total += math.exp(evidence[k] - most)
        mean += math.exp(evidence[k] - most) * _VARIANCES[k] ** power
    return max(float((mean / total) ** (1.0 / power)), 1e-12)
