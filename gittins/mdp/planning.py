"""Value iteration and policy iteration, for a problem whose transitions and rewards are known.

Both solve V(s) = max_a [R(s, a) + γ·Σ P(s, a, s′)·V(s′)]. Write TV for the right-hand side, and d = TV − V.
Whatever V is, the optimal values lie between TV + γ/(1−γ)·min d and TV + γ/(1−γ)·max d, and the policy that
is greedy for V earns at least the lower end. `values` is the middle of that bracket, and `error` is half its
width plus an allowance for rounding.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gittins._base import checks
from gittins._base.arrays import Floats, floats
from gittins.errors import InputError, LimitError

MAX_ENTRIES = 50_000_000
MAX_GAMMA = 0.999999
MAX_REWARD = 1e30
MAX_SWEEPS = 1_000_000
MAX_WORK = 10**11  # entries of `transitions` read by one value iteration
ROW_TOLERANCE = 1e-9
ROUNDING = 2 * float(np.finfo(np.float64).eps)


@dataclass(frozen=True, eq=False)
class Solution:
    """The solution of a problem with numbered states.

    Attributes:
        values: Each state's discounted reward under the best policy, to within `error`.
        policy: Each state's action. Following these loses at most twice `error`.
        error: A proven bound on the error of every value.
        iterations: How many sweeps, or rounds of improvement, were run.
    """

    values: Floats
    policy: NDArray[np.intp]
    error: float
    iterations: int


def value_iteration(transitions: ArrayLike, rewards: ArrayLike, gamma: float, *, tol: float | None = None) -> Solution:
    """Solve a known problem by repeating the Bellman update.

    Args:
        transitions: Shape (states, actions, states). The chance of each next state.
        rewards: Shape (states, actions), or (states, actions, states) if the next state matters.
        gamma: The discount, from 0 to 0.999999.
        tol: Stop once the error is at most this. The default is 1e-9 of max|reward|/(1 − gamma).

    Returns:
        The values, the policy and a proven bound on their error.

    Raises:
        InputError: A shape or a number is wrong, or a row of `transitions` is more than 1e-9 from summing to 1.
        LimitError: An array has over 50 million entries, or `tol` cannot be reached.

    Example:
        >>> from gittins import mdp
        >>> stay, move = [[1, 0], [0, 1]], [[0, 1], [1, 0]]
        >>> found = mdp.value_iteration(list(zip(stay, move)), [[1, 0], [2, 0]], gamma=0.9)
        >>> found.values.round(3).tolist(), found.policy.tolist()
        ([18.0, 20.0], [1, 0])
    """
    gamma = discount(gamma)
    p, r = _checked(transitions, rewards)
    largest = float(np.abs(r).max()) / (1 - gamma)
    rounding = ROUNDING * largest / (1 - gamma)
    tol = 1e-9 * largest if tol is None else checks.positive(tol, "tol")
    if tol < 2 * rounding:
        raise LimitError(f"rounding allows no less than {2 * rounding:.2g} on this problem", "tol")
    sweeps = min(MAX_SWEEPS, MAX_WORK // p.size)
    values = np.zeros(len(r))
    for sweep in range(1, sweeps + 1):
        q = _action_values(p, r, gamma, values)
        best = q.max(axis=1)
        shift, error = _bracket(best - values, gamma)
        if error + rounding <= tol:
            return Solution(best + shift, q.argmax(axis=1), error + rounding, sweep)
        values = best
    raise LimitError(f"was not reached in {sweeps:,} sweeps: raise it, or use policy_iteration", "tol")


def policy_iteration(transitions: ArrayLike, rewards: ArrayLike, gamma: float) -> Solution:
    """Solve a known problem by evaluating a policy and improving it, until it stays the same.

    Args:
        transitions, rewards, gamma: As for `value_iteration`.

    Returns:
        The values and the policy, which are exact but for rounding.

    Raises:
        InputError: As for `value_iteration`.
        LimitError: An array has over 50 million entries.

    Example:
        >>> from gittins import mdp
        >>> problem = mdp.chain()
        >>> mdp.policy_iteration(problem.transitions, problem.rewards, gamma=0.99).policy.tolist()
        [0, 0, 0, 0, 0]
    """
    gamma = discount(gamma)
    p, r = _checked(transitions, rewards)
    rounding = ROUNDING * float(np.abs(r).max()) / (1 - gamma)
    states = np.arange(len(r))
    policy = r.argmax(axis=1)
    tried = set()  # rounding can make tied policies take turns, so stop at any repeat
    while policy.tobytes() not in tried:
        tried.add(policy.tobytes())
        system = -gamma * p[states, policy]
        system[states, states] += 1
        values = np.linalg.solve(system, r[states, policy])
        q = _action_values(p, r, gamma, values)
        best = q.max(axis=1)
        noise = 2 * np.abs(q[states, policy] - values).max() + 4 * rounding
        policy = np.where(best > q[states, policy] + noise, q.argmax(axis=1), policy)
    shift, error = _bracket(best - values, gamma)
    return Solution(best + shift, q.argmax(axis=1), error + rounding / (1 - gamma), len(tried))


def discount(gamma: Any) -> float:
    """A discount from 0 up to the limit."""
    checked = checks.number(gamma, "gamma", 0)
    if checked >= 1:
        raise InputError(f"must be below 1, not {checked:.15g}", "gamma")
    if checked > MAX_GAMMA:
        raise LimitError(f"must be at most {MAX_GAMMA}, not {checked:.15g}", "gamma")
    return checked


def _action_values(p: Floats, r: Floats, gamma: float, values: Floats) -> Floats:
    return r + gamma * (p.reshape(r.size, -1) @ values).reshape(r.shape)


def _bracket(change: Floats, gamma: float) -> tuple[float, float]:
    """The middle and the half-width of the bracket on V* − TV."""
    low, high = float(change.min()), float(change.max())
    weight = gamma / (1 - gamma) / 2
    return weight * (high + low), weight * (high - low)


def _checked(transitions: ArrayLike, rewards: ArrayLike) -> tuple[Floats, Floats]:
    """Rows scaled to sum to 1, and the expected reward of each state and action."""
    p = _within_limits(transitions, "transitions")
    if p.ndim != 3 or p.shape[0] != p.shape[2] or p.size == 0:
        raise InputError(f"must have the shape (states, actions, states), not {p.shape}", "transitions")
    if p.min() < 0:
        raise InputError(f"entry {_first(p < 0)} is negative", "transitions")
    sums = p.sum(axis=2)
    wrong = np.abs(sums - 1) > ROW_TOLERANCE
    if wrong.any():
        state, action = _first(wrong)
        raise InputError(
            f"the row of state {state}, action {action} sums to {sums[state, action]:.12g}, not 1", "transitions"
        )
    p = np.divide(p, sums[:, :, None], order="C")
    r = _within_limits(rewards, "rewards")
    if r.shape not in (p.shape[:2], p.shape):
        raise InputError(f"must have the shape {p.shape[:2]} or {p.shape}, not {r.shape}", "rewards")
    return p, r if r.ndim == 2 else np.einsum("san,san->sa", p, r)


def _within_limits(value: ArrayLike, field: str) -> Floats:
    """`value` in floats, each finite and of moderate size. It may be the caller's own array."""
    entries = _entries(value)
    if entries > MAX_ENTRIES:
        raise LimitError(f"may have at most {MAX_ENTRIES:,} entries, not {entries:,}", field)
    return floats(value, field, _moderate)


def _entries(value: Any) -> int:
    """How many entries a regular array has, found without reading them."""
    if isinstance(value, list | tuple) and value:
        return len(value) * _entries(value[0])
    return value.size if isinstance(value, np.ndarray) else 1


def _moderate(value: float, field: str) -> None:
    if abs(checks.number(value, field)) > MAX_REWARD:
        raise LimitError(f"has the entry {value:g}, which is beyond ±{MAX_REWARD:g}", field)


def _first(mask: NDArray[np.bool_]) -> list[int]:
    return [int(i) for i in np.unravel_index(mask.argmax(), mask.shape)]
