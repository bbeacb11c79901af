"""The exact optimum Q*_H of a small Bernoulli bandit, by backward induction over all arms' joint beliefs.

A belief is 2K counts: each arm's successes and failures. Their running sums c_1 ≤ ... ≤ c_2K give it the
place Σ C(c_i + i − 1, i) in one flat array, in which every successor comes later.
"""

import math
from collections.abc import Iterable

import numpy as np

from gittins._base import checks
from gittins._base.arrays import Floats, Integers
from gittins._base.jit import inlined, kernel
from gittins.arms import UNIFORM_PRIOR, Arm, check_arms
from gittins.errors import InputError, LimitError
from gittins.indices import index
from gittins.policy.arm_posteriors import arm_posteriors
from gittins.simulation.view import View

MAX_BELIEFS = 30_000_000


class Optimum:
    """The value of every belief that `horizon` pulls can reach, under the best policy or under G^N."""

    def __init__(self, alpha: Floats, beta: Floats, values: Floats, horizon: int, gamma: float, by_index: bool = False):
        counts = 2 * len(values)
        beliefs = math.comb(horizon + counts, counts) if min(horizon, counts) < 100 else math.inf
        if beliefs > MAX_BELIEFS:
            raise LimitError(
                f"{len(values)} arms and {horizon:,} pulls reach more than {MAX_BELIEFS:,} joint beliefs; "
                "the limit allows 2 arms and 161 pulls, 3 and 49, or 5 and 19",
                "horizon",
            )
        binomials = np.array([[math.comb(c + i, i + 1) for c in range(horizon + 2)] for i in range(counts)])
        self._problem = np.array([alpha, beta, values]), gamma, binomials, np.zeros(int(beliefs))
        ranks = _index_scores(alpha, beta, values, horizon, gamma) if by_index else np.empty((0, 0, 0, 0))
        _induce(*self._problem, horizon, ranks)

    def q_values(self, successes: Floats, failures: Floats) -> Floats:
        """For each row of counts, the value of pulling each arm next."""
        sums = np.stack([successes, failures], axis=2).reshape(len(successes), -1).cumsum(axis=1).astype(np.int64)
        return _q_rows(*self._problem, sums)

    def __call__(self, view: View) -> Floats:
        return self.q_values(view.clicks, view.impressions - view.clicks)


def optimal_values(
    arms: Iterable[Arm], horizon: int, gamma: float = 1.0, *, by_index: bool = False
) -> dict[str, float]:
    """The exact optimum of a small bandit, Q*_H.

    Args:
        arms: Arms with clicks, which are added to a uniform prior, or with `alpha` and `beta`.
        horizon: The pulls left. The limit allows 2 arms and 161 pulls, 3 and 49, or 5 and 19.
        gamma: The discount, from 0 to 1.
        by_index: After the first pull, play the highest index G^N, with N the pulls left, and not the optimum.

    Returns:
        For each arm's id, the expected reward of pulling that arm now and playing on to the horizon.

    Raises:
        InputError: An argument is out of range, or the arms have Gaussian rewards.
        LimitError: The pulls can reach more than 30 million joint beliefs.

    Example:
        >>> from gittins import Arm, simulation
        >>> round(simulation.optimal_values([Arm("a"), Arm("b")], horizon=2)["a"], 4)
        1.0833
    """
    listed = check_arms(arms)
    states = arm_posteriors(listed, UNIFORM_PRIOR).states
    if states.scale is not None:
        raise InputError("must have clicks, not Gaussian rewards", "arms")
    values = np.array([arm.value for arm in listed])
    pulls, gamma = checks.whole(horizon, "horizon", 1), checks.number(gamma, "gamma", 0.0, 1.0)
    start = np.zeros((1, len(listed)))
    found = Optimum(states.first, states.second, values, pulls, gamma, by_index).q_values(start, start)
    return dict(zip((arm.id for arm in listed), found[0].tolist(), strict=True))


def _index_scores(alpha: Floats, beta: Floats, values: Floats, horizon: int, gamma: float) -> Floats:
    """value × G^N by (arm, pulls made in all, successes, failures)."""
    made, successes, failures = np.indices((horizon,) * 3)
    reached = successes + failures <= made
    scores = np.zeros((len(values), *made.shape))
    for arm, value in enumerate(values):
        state = alpha[arm] + successes[reached], beta[arm] + failures[reached]
        scores[arm][reached] = value * index(*state, gamma, horizon - made[reached])
    return scores


@inlined
def _q(
    parameters: Floats, gamma: float, binomials: Integers, worth: Floats, sums: Integers, place: int, q: Floats
) -> None:
    """One more of count i raises the running sums from i on, and the place by their binomials' steps."""
    for arm in range(len(q) - 1, -1, -1):
        wins, both = 2 * arm, 2 * arm + 1
        before = sums[wins - 1] if arm else 0
        mean = (parameters[0, arm] + sums[wins] - before) / (
            parameters[0, arm] + parameters[1, arm] + sums[both] - before
        )
        place += binomials[both, sums[both] + 1] - binomials[both, sums[both]]
        failed = worth[place]
        place += binomials[wins, sums[wins] + 1] - binomials[wins, sums[wins]]
        q[arm] = mean * parameters[2, arm] + gamma * (failed + mean * (worth[place] - failed))


@kernel
def _induce(parameters: Floats, gamma: float, binomials: Integers, worth: Floats, horizon: int, ranks: Floats) -> None:
    sums, q = np.full(len(binomials), horizon - 1), np.empty(parameters.shape[1])
    for place in range(binomials[-1, horizon] - 1, -1, -1):
        _q(parameters, gamma, binomials, worth, sums, place, q)
        top = -math.inf
        for arm in range(len(q)):
            rank = q[arm]
            if len(ranks):
                before = sums[2 * arm - 1] if arm else 0
                rank = ranks[arm, sums[-1], sums[2 * arm] - before, sums[2 * arm + 1] - sums[2 * arm]]
            if rank > top:
                top, worth[place] = rank, q[arm]
        first = 0  # step to the belief before this one
        while first < len(sums) - 1 and sums[first] == 0:
            first += 1
        sums[: first + 1] = sums[first] - 1


@kernel
def _q_rows(parameters: Floats, gamma: float, binomials: Integers, worth: Floats, sums: Integers) -> Floats:
    q = np.empty((len(sums), parameters.shape[1]))
    for row in range(len(sums)):
        place = 0
        for i in range(len(binomials)):
            place += binomials[i, sums[row, i]]
        _q(parameters, gamma, binomials, worth, sums[row], place, q[row])
    return q
