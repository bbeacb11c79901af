"""Who is best, and how surely: each arm's chance of being best, its expected loss, and its rate's interval.

An arm's worth is value × rate, and the arms are independent. With Fᵢ the distribution function of arm i's worth,
G = ∏ Fᵢ that of the best worth, and ℓ the arm with the highest mean worth,

    probability_best(i) = ∫ G d log Fᵢ
    expected_loss(i)    = ∫ (F_ℓ − G) dx + mean worth of ℓ − mean worth of i

Each cell of a grid shares its growth in G among the arms by their growth in log Fᵢ. That rule is exact for equal arms
and for the power laws near a rate of 0, and its chances sum to 1. Cells are halved until Romberg's extrapolation
settles. A chance is then within 1e-4 of the truth, and a loss within 1e-3 of (itself + the deviation of ℓ's worth).
The exception is a contest closer than floats can resolve, as between arms whose β is under 0.3 and whose equal values
are not the largest. `error` then says so.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gittins._base.arrays import Floats, Records
from gittins._base.jit import kernel
from gittins.policy.distributions import (
    Z_95,
    beta_log_cdf,
    beta_lower_log_odds,
    log_beta,
    log_expit,
    student_log_cdf,
)
from gittins.solvers.posteriors import BERNOULLI, States

_TOLERANCE = 3e-5  # for one cell's error estimate, which is far above its true error wherever the cell is smooth
_NEGLIGIBLE = 1e-11  # an arm's upper tail is dropped once it has less probability
_MAX_HALVINGS = 60
_MAX_CELLS = 2_000  # ordinary arms need about ten
_BOTTOM: Any = np.int64(-1)  # the grid's last row, which lies below every worth

# A Beta arm's worth is `scale` × its rate, and the largest `scale` is 1. A Student's is `offset` + `scale` × T.
_CONTENDER = np.dtype(
    [(name, "f8") for name in ("first", "second", "log_norm", "offset", "scale", "log_scale", "negligible")]
)
_NODE = np.dtype([(name, "f8") for name in ("point", "worth", "best", "log_best", "gap")])  # best is G; gap is F_ℓ − G


class Standings(NamedTuple):
    """Arrays with an entry for each arm, and the quadrature's estimate of the largest error in a chance.

    `expected_loss` is the value per impression that stopping with the arm would lose against the best arm. `lower` and
    `upper` bound the central 95% of the posterior of its rate or mean reward, which is not multiplied by value.
    """

    probability_best: Floats
    expected_loss: Floats
    lower: Floats
    upper: Floats
    error: float


class _Axis(NamedTuple):
    """A point s of the grid stands for centre + width × sinh(s): a worth's log-odds if `is_beta`, else a worth."""

    is_beta: bool
    centre: float
    width: float
    leader: int
    deviation: float  # of the leader's worth


class _Grid(NamedTuple):
    """A stack of cells, five rows to a cell and with shared ends. Points fall as rows rise; the lowest cell is next."""

    nodes: Records
    log_cdfs: Floats  # rows × arms


def standings(states: States, values: Floats) -> Standings:
    """The standings of one or more arms, whose `values` are finite and not negative. Tied arms share their chance."""
    (arms, lower, upper), top_value = _contenders(states), values.max()
    if len(arms) == 1 or top_value == 0.0:
        return Standings(np.full(len(arms), 1.0 / len(arms)), np.zeros(len(arms)), lower, upper, 0.0)

    scales = values / top_value
    means = scales * states.mean
    leader = int(np.argmax(means if means.any() else scales))
    if states.scale is None:
        alpha, beta, mean = float(states.first[leader]), float(states.second[leader]), float(means[leader])
        rest = 1.0 - scales[leader] + scales[leader] * beta / (alpha + beta)
        deviation = mean * min(1.0, math.sqrt(beta / (alpha + beta + 1.0) / alpha))
        mean, rest = max(mean, 1e-300), max(rest, 1e-300)
        axis = _Axis(True, math.log(mean / rest), min(1.0, max(deviation / mean / rest, 1e-14)), leader, deviation)
        arms["scale"], arms["log_scale"] = scales, np.log(np.maximum(scales, 1e-300))
        arms["negligible"] = _NEGLIGIBLE * np.minimum(states.first, 1.0)
    else:
        spreads = scales * states.scale / np.sqrt(states.first)
        certain = spreads == 0.0  # a worth known exactly is a Gaussian much narrower than any other arm
        spreads[certain], arms["first"][certain] = 1e-7 * spreads[~certain].min(initial=1.0), math.inf
        arms["offset"], arms["scale"], deviation = means - means[leader], spreads, float(spreads[leader])
        axis = _Axis(False, 0.0, deviation, leader, deviation)
        arms["negligible"] = _NEGLIGIBLE * (states.second > 2.0)  # a heavier tail adds to the loss however thin
    rows = 4 * _MAX_HALVINGS + 6
    chances, grid = np.zeros(len(arms)), _Grid(np.empty(rows, _NODE), np.empty((rows, len(arms))))
    grid.log_cdfs[_BOTTOM] = -math.inf
    loss, error = _integrate(axis, arms, grid, np.empty((3, len(arms))), chances)
    chances = np.maximum(chances, 0.0)
    return Standings(
        chances / chances.sum(), top_value * (max(loss, 0.0) + (means[leader] - means)), lower, upper, error
    )


def intervals(states: States) -> tuple[Floats, Floats]:
    """Just the `lower` and `upper` of the standings."""
    return _contenders(states)[1:]


def _contenders(states: States) -> tuple[Records, Floats, Floats]:
    is_beta, arms = states.family == BERNOULLI, np.zeros(len(states.mean), _CONTENDER)
    arms["first"], arms["second"] = (states.first, states.second) if is_beta else (states.second, 0.5)
    lower, upper = np.empty((2, len(arms)))
    _intervals(is_beta, arms, lower, upper)
    if states.scale is not None:
        spreads = states.scale / np.sqrt(states.first)
        lower, upper = states.mean + spreads * lower, states.mean + spreads * upper
    return arms, lower, upper


@kernel(allocates=False)
def _intervals(is_beta: bool, arms: Records, lower: Floats, upper: Floats) -> None:
    """Fill in each arm's `log_norm`, and the 95% interval of its Beta or of its standard Student."""
    for number, arm in enumerate(arms):
        first, second = arm["first"], arm["second"]
        arm["log_norm"] = log_norm = log_beta(first, second)
        if is_beta:
            lower[number] = math.exp(log_expit(beta_lower_log_odds(first, second, log_norm, 0.025)))
            upper[number] = math.exp(log_expit(-beta_lower_log_odds(second, first, log_norm, 0.025)))
        else:
            reach = Z_95
            if first < math.inf:
                reach = math.sqrt(2.0 * first) * math.exp(-0.5 * beta_lower_log_odds(first, second, log_norm, 0.05))
            lower[number], upper[number] = -reach, reach


@kernel(allocates=False)
def _evaluate(axis: _Axis, arms: Records, grid: _Grid, row: int, point: float, below: int) -> None:
    """Fill a row of the grid. Arms whose mass all lies under the point of the row `below` cost nothing."""
    worth = axis.centre + axis.width * math.sinh(point)
    log_worth = log_rest = rest = log_others = 0.0
    if axis.is_beta:
        log_worth, log_rest = log_expit(worth), log_expit(-worth)
        worth, rest = math.exp(log_worth), math.exp(log_rest)
    for number in range(len(arms)):
        arm, log_cdf = arms[number], 0.0
        first, second, log_norm, scale = arm["first"], arm["second"], arm["log_norm"], arm["scale"]
        if grid.log_cdfs[below, number] < -arm["negligible"]:
            if not axis.is_beta:
                log_cdf = student_log_cdf(first, log_norm, (worth - arm["offset"]) / scale)
            elif scale == 1.0:
                log_cdf = beta_log_cdf(first, second, log_norm, worth, rest, log_worth, log_rest)
            elif worth < scale:
                x, y = worth / scale, (scale - worth) / scale
                log_y = math.log1p(-x) if x < 0.5 else math.log(y)
                log_cdf = beta_log_cdf(first, second, log_norm, x, y, log_worth - arm["log_scale"], log_y)
        grid.log_cdfs[row, number] = log_cdf = max(log_cdf, -1e6)
        if number != axis.leader:
            log_others += log_cdf
    node, leader_cdf = grid.nodes[row], math.exp(grid.log_cdfs[row, axis.leader])
    node["point"], node["worth"], node["log_best"] = point, worth, grid.log_cdfs[row, axis.leader] + log_others
    node["best"], node["gap"] = leader_cdf * math.exp(log_others), -leader_cdf * math.expm1(log_others)


@kernel(allocates=False)
def _find_end(axis: _Axis, arms: Records, grid: _Grid, row: int, point: float) -> float:
    """Move a point outwards, in a row of the grid, until nothing of either integral lies beyond it."""
    while True:
        _evaluate(axis, arms, grid, row, point, _BOTTOM)
        node = grid.nodes[row]
        tail = 1.0 - node["best"] if point > 0.0 else node["best"] + node["gap"]
        reach = 1.0 if axis.is_beta and point > 0.0 else abs(node["worth"])
        limit = 700.0 if axis.is_beta else 550.0  # where the worth would overflow
        if (tail < 1e-7 and node["gap"] * reach < 1e-7 * axis.deviation) or abs(point) == limit:
            return point
        point = math.copysign(min(1.4 * abs(point), limit), point)


@kernel(allocates=False)
def _share_cell(grid: _Grid, top: int, stride: int, shares: Floats) -> float:
    """Set each arm's share of the cell in rows `top` to `top` + 4, by steps of `stride` rows. Returns its loss."""
    loss = 0.0
    for arm in range(len(shares)):
        shares[arm] = 0.0
    for row in range(top, top + 4, stride):
        high, low = grid.nodes[row], grid.nodes[row + stride]
        loss += 0.5 * (high["gap"] + low["gap"]) * (high["worth"] - low["worth"])
        if high["log_best"] > low["log_best"]:
            rate = (high["best"] - low["best"]) / (high["log_best"] - low["log_best"])
            for arm in range(len(shares)):
                shares[arm] += rate * (grid.log_cdfs[row, arm] - grid.log_cdfs[row + stride, arm])
    return loss


@kernel(allocates=False)
def _integrate(axis: _Axis, arms: Records, grid: _Grid, shares: Floats, chances: Floats) -> tuple[float, float]:
    """Add up the `chances`, and return the leader's expected loss and the chances' error. `shares` is 3 × arms."""
    top: Any = np.int64(0)  # a literal would compile each callee twice
    nodes, cells, loss, error = grid.nodes, 1, 0.0, 0.0
    low, high = _find_end(axis, arms, grid, top + 4, -2.5), _find_end(axis, arms, grid, top, 2.5)
    for row in range(3, 0, -1):
        _evaluate(axis, arms, grid, row, high + (low - high) * row / 4.0, row + 1)
    while top >= 0:
        coarse = medium = fine = 0.0
        for halvings in range(3):
            coarse, medium, fine = medium, fine, _share_cell(grid, top, 4 >> halvings, shares[halvings])
        cell_loss, loss_error = _extrapolate(coarse, medium, fine)
        cell_error = largest = steepest = 0.0
        for arm in range(len(arms)):
            shares[0, arm], arm_error = _extrapolate(shares[0, arm], shares[1, arm], shares[2, arm])
            cell_error, largest = cell_error + 0.5 * arm_error, max(largest, shares[2, arm])
        for row in range(top, top + 4):
            steepest = max(steepest, nodes[row]["best"] - nodes[row + 1]["best"])
        mass = nodes[top]["best"] - nodes[top + 4]["best"]
        if steepest > 0.8 * mass or mass > 0.5:  # the three rules may agree only because they all miss the same step
            cell_error = max(cell_error, mass - largest)
        allowed = _TOLERANCE * (axis.deviation + loss) + 1e-15 * abs(nodes[top]["worth"])
        if (cell_error > _TOLERANCE or loss_error > 3.0 * allowed) and top < 4 * _MAX_HALVINGS and cells < _MAX_CELLS:
            for step in range(4, 0, -1):
                nodes[top + 2 * step] = nodes[top + step]
                for arm in range(len(arms)):
                    grid.log_cdfs[top + 2 * step, arm] = grid.log_cdfs[top + step, arm]
            for row in range(top + 7, top, -2):
                _evaluate(axis, arms, grid, row, 0.5 * (nodes[row - 1]["point"] + nodes[row + 1]["point"]), row + 1)
            top, cells = top + 4, cells + 1
        else:
            for arm in range(len(arms)):
                chances[arm] += shares[0, arm]
            top, loss, error = top - 4, loss + cell_loss, error + cell_error
    return loss, error


@kernel(allocates=False)
def _extrapolate(coarse: float, medium: float, fine: float) -> tuple[float, float]:
    """Romberg's estimate from three rules with halving steps, and its error."""
    first, second = medium + (medium - coarse) / 3.0, fine + (fine - medium) / 3.0
    return second + (second - first) / 15.0, abs(second - first)
