"""Exact Gittins indices for every state of a finite Markov chain, by state elimination (Sonin 2008).

Let Q = γP, and give each state a reward r and a time t = 1. The state with the largest r/t has that ratio as
its index. Eliminating it folds each visit to it into the states that lead there,

    row_i += Q_ij/(1 − Q_jj) · row_j,    for Q, r and t alike,

and leaves a smaller chain with the same indices. The updates to Q are delayed and applied in blocks as one
matrix product, so BLAS does the (2/3)·n³ work. Nothing but r is ever subtracted from: 1 − Q_jj is summed from
the rest of its row and (1−γ)·t, so the indices keep their digits as γ nears 1.
"""

from typing import Any

import numpy as np
from numba import uint64
from numpy.typing import ArrayLike

from gittins._base import arrays, checks
from gittins._base.arrays import Floats, Integers
from gittins._base.jit import kernel
from gittins.errors import InputError, LimitError
from gittins.solvers.chain_limits import MAX_CHAIN_STATES, ROW_SUM_TOLERANCE

_BLOCK = 48


def indices(transitions: ArrayLike, rewards: ArrayLike, gamma: float) -> Floats:
    """The exact Gittins index of every state of a finite Markov chain.

    Args:
        transitions: Shape (states, states). Row i holds the chance of each next state, and sums to 1.
        rewards: Shape (states,). What a pull pays in each state.
        gamma: The discount, from 0 to below 1.

    Returns:
        Each state's index, as a reward per pull, with the shape (states,).

    Raises:
        InputError: A shape or a number is wrong, or a row's sum is more than 1e-6 from 1.
        LimitError: The chain has more than 10,000 states.

    Example:
        >>> from gittins import markov
        >>> markov.indices([[0.5, 0.5], [0.0, 1.0]], [1.0, 3.0], gamma=0.9).round(3).tolist()
        [2.636, 3.0]
    """
    gamma = checks.number(gamma, "gamma", 0.0, 1.0)
    if gamma == 1.0:
        raise InputError("must be below 1", "gamma")
    reward = arrays.floats(rewards, "rewards", lambda r, field: checks.number(r, field, -1e100, 1e100)).copy()
    if reward.ndim != 1 or not len(reward):
        raise InputError("must be a list with a number for each state", "rewards")
    if len(reward) > MAX_CHAIN_STATES:
        raise LimitError(f"a chain may have at most {MAX_CHAIN_STATES:,} states, not {len(reward):,}", "rewards")
    chain = _discounted(transitions, len(reward), gamma)

    left = len(reward)
    found, state, time = np.empty(left), np.arange(left), np.ones(left)
    columns, rows = np.empty((2, _BLOCK, left))
    used, spare = chain.ravel(), np.empty(chain.size)
    while left:
        count = min(_BLOCK, left)
        order = _eliminate(chain, left, count, gamma, reward, time, state, columns, rows, found)
        left -= count
        smaller = spare[: left * left].reshape(left, left)
        np.matmul(columns[:, :left].T, rows[:, :left], out=smaller)
        _add_rest(smaller, chain, order)
        chain, used, spare = smaller, spare, used
    return found


def _discounted(transitions: Any, states: int, gamma: float) -> Floats:
    if isinstance(transitions, list):
        for number, row in enumerate(transitions):
            if isinstance(row, list) and len(row) != states:
                raise InputError(f"row {number} (from 0) has {len(row)} entries, not {states}", "transitions")
    chances = arrays.floats(transitions, "transitions", lambda p, field: checks.number(p, field, 0.0))
    if chances.shape != (states, states):
        raise InputError(f"must be {states} by {states}, to match rewards, not {chances.shape}", "transitions")
    sums = chances.sum(axis=1)
    for number in np.flatnonzero(abs(sums - 1.0) > ROW_SUM_TOLERANCE).tolist():
        raise InputError(f"row {number} (from 0) sums to {sums[number]:.9g}, not 1", "transitions")
    return np.ascontiguousarray(chances * (gamma / sums)[:, None])


@kernel
def _eliminate(
    chain: Floats,
    left: int,
    count: int,
    gamma: float,
    reward: Floats,
    time: Floats,
    state: Integers,
    columns: Floats,
    rows: Floats,
    found: Floats,
) -> Integers:
    """Eliminate `count` states, and leave their updates to `chain` in `columns` and `rows`.

    The last state takes each one's place. The result maps those places back to `chain`'s.
    """
    order = np.arange(left)
    for step in range(count):
        best, ratio = 0, -np.inf
        for i in range(left):
            if reward[i] > ratio * time[i]:
                best, ratio = i, reward[i] / time[i]
        found[state[best]] = ratio
        pivot, best_reward, best_time = order[best], reward[best], time[best]
        left -= 1
        order[best], state[best], reward[best], time[best] = (order[left], state[left], reward[left], time[left])

        column, row = columns[step], rows[step]
        for i in range(left):
            column[i], row[i] = chain[uint64(order[i]), pivot], chain[pivot, uint64(order[i])]
        for earlier in range(step):
            into, out_of = columns[earlier], rows[earlier]
            to_best, from_best = out_of[best], into[best]
            into[best], out_of[best] = into[left], out_of[left]
            for i in range(left):
                column[i] += to_best * into[i]
            for i in range(left):
                row[i] += from_best * out_of[i]
        visits = 1.0 / (row[:left].sum() + (1.0 - gamma) * best_time)
        for i in range(left):
            column[i] *= visits
            reward[i] += column[i] * best_reward
            time[i] += column[i] * best_time
    return order[:left]


@kernel
def _add_rest(smaller: Floats, chain: Floats, order: Integers) -> None:
    moved = np.flatnonzero(order != np.arange(len(order)))
    kept = np.empty(len(moved))
    for i in range(len(order)):
        target, source = smaller[i], chain[order[i]]
        for m in range(len(moved)):
            kept[m] = target[moved[m]] + source[order[moved[m]]]
        for j in range(len(order)):
            target[j] += source[j]
        for m in range(len(moved)):
            target[moved[m]] = kept[m]
