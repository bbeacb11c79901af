"""`ContinuousProblem`: a user's bounds and functions, and the checks on whatever those functions return."""

import inspect
import reprlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gittins._base import checks
from gittins._base.arrays import Floats, floats
from gittins.errors import InputError, LimitError
from gittins.mdp.planning import MAX_REWARD, discount

MAX_STATE_DIMENSIONS = 10
MAX_ACTION_DIMENSIONS = 4
MAX_BOUND = 1e20
LEAST_RANGE = 1e-20


class ContinuousProblem:
    """A deterministic problem whose states and actions are vectors of real numbers, each within a box.

    The aim is the highest sum of rewards, discounted by `gamma` a step. A step out of the box of states ends the run.

    Args:
        state_bounds: A pair (least, most) for each dimension of the state.
        action_bounds: A pair for each dimension of the action. A lone pair means one dimension.
        step: `step(states, actions)` returns the next states. The shapes are (n, state dimensions),
            (n, action dimensions) and (n, state dimensions).
        reward: `reward(states)` or `reward(states, actions)` returns what each step pays, with the shape (n,).
            Prefer the first where the action does not matter, since planners can then use the reward exactly.
        gamma: The discount, from 0 to 0.999999.
        exit_value: The value of any state outside the box. The default is 0, and a planner then refuses a plan that
            leaves the box to escape negative rewards.
        vectorized: If False, `step` and `reward` take one state and one action at a time, which is slower.
        state_names: A label for each dimension of the state, for plots.

    Raises:
        InputError: A bound is not finite or is out of order, or a function cannot take those arguments.
        LimitError: The state has more than 10 dimensions, or the action more than 4.

    Example:
        >>> from gittins import mdp
        >>> walk = mdp.ContinuousProblem((0, 10), (-1, 1), step=lambda x, a: x + a, reward=lambda x: x[:, 0])
        >>> walk.step([4.0], [0.5]).tolist(), float(walk.reward([4.0]))
        ([4.5], 4.0)
    """

    def __init__(
        self,
        state_bounds: ArrayLike,
        action_bounds: ArrayLike,
        step: Callable[[Floats, Floats], ArrayLike],
        reward: Callable[[Floats], ArrayLike] | Callable[[Floats, Floats], ArrayLike],
        *,
        gamma: float = 0.9,
        exit_value: float | None = None,
        vectorized: bool = True,
        state_names: Sequence[str] | None = None,
    ) -> None:
        self.state_bounds = _box(state_bounds, "state_bounds", MAX_STATE_DIMENSIONS)
        self.action_bounds = _box(action_bounds, "action_bounds", MAX_ACTION_DIMENSIONS)
        if not _takes(step, 2):
            raise InputError("must be a function of states and actions", "step")
        self.reward_uses_action = not _takes(reward, 1) or _names_an_action(reward)
        if self.reward_uses_action and not _takes(reward, 2):
            raise InputError("must be a function of states, or of states and actions", "reward")
        self.gamma = discount(gamma)
        self.exit_value_given = exit_value is not None
        self.exit_value = checks.number(0 if exit_value is None else exit_value, "exit_value", -MAX_REWARD, MAX_REWARD)
        self.state_names = _names(state_names, len(self.state_bounds))
        self._step, self._reward, self._vectorized = step, reward, checks.flag(vectorized, "vectorized")

    def step(self, states: ArrayLike, actions: ArrayLike) -> Floats:
        """The state that follows one state and action, or each row of them.

        Raises InputError if the arguments, or what the user's function returns, have a bad shape or are not finite.
        """
        return self._call(self._step, "step", (len(self.state_bounds),), states, actions)

    def reward(self, states: ArrayLike, actions: ArrayLike | None = None) -> Floats:
        """The reward, as for `step`. `actions` may be left out unless `reward_uses_action`."""
        if self.reward_uses_action and actions is None:
            raise InputError("is missing, and this problem's reward depends on it", "actions")
        return self._call(self._reward, "reward", (), states, actions if self.reward_uses_action else None)

    def contains(self, states: Floats) -> NDArray[np.bool_]:
        """Whether each row of `states` is within the bounds."""
        inside = np.ones(len(states), bool)
        for column, (least, most) in zip(states.T, self.state_bounds, strict=True):
            inside &= (column >= least) & (column <= most)
        return inside

    def checked_states(self, states: ArrayLike, field: str, most: int) -> tuple[Floats, bool]:
        """One state, or up to `most` rows of them, as rows within the bounds; and whether rows were given."""
        rows, several = _rows(states, field, len(self.state_bounds))
        if not len(rows):
            raise InputError("has no rows", field)
        if len(rows) > most:
            raise LimitError(f"may have at most {most:,} states, not {len(rows):,}", field)
        inside = self.contains(rows)
        if not inside.all():
            raise InputError(f"{rows[inside.argmin()].tolist()} is outside {self.state_bounds.tolist()}", field)
        return rows, several

    def _call(
        self,
        function: Callable[..., Any],
        field: str,
        each: tuple[int, ...],
        states: ArrayLike,
        actions: ArrayLike | None,
    ) -> Floats:
        """`each` is the shape of the result for one state."""
        rows, several = _rows(states, "states", len(self.state_bounds))
        arguments = [rows] if actions is None else [rows, _rows(actions, "actions", len(self.action_bounds))[0]]
        if len(arguments[-1]) != len(rows):
            raise InputError(f"must have a row for each of {len(rows)} states, not {len(arguments[-1])}", "actions")
        result = self._checked_result(function, field, (len(rows), *each), arguments)
        return result if several else result[0]

    def _checked_result(
        self, function: Callable[..., Any], field: str, shape: tuple[int, ...], arguments: list[Floats]
    ) -> Floats:
        if not shape[0]:
            return np.empty(shape)
        copies = [np.array(argument, np.float64) for argument in arguments]  # the function may write to them
        try:
            returned = function(*copies) if self._vectorized else [function(*row) for row in zip(*copies, strict=True)]
        except Exception as error:
            if self._vectorized:
                shapes = " and ".join(str(copy.shape) for copy in copies)
                error.add_note(f"`{field}` was given whole arrays, of shape {shapes}. See `vectorized=False`.")
            raise
        try:
            result = np.asarray(returned)
        except ValueError:
            raise InputError(f"must return an array of shape {shape}, not a ragged one", field) from None
        if result.dtype.kind not in "biuf":
            raise InputError(f"must return numbers, not {reprlib.repr(returned)}", field)
        if result.shape not in (shape, (*shape, 1), shape[:1] if shape[1:] == (1,) else shape):
            raise InputError(f"must return the shape {shape} for {shape[0]} states, not {result.shape}", field)
        result = result.astype(np.float64).reshape(shape)
        if not np.abs(result).max() <= MAX_REWARD:
            row = np.argwhere(~(np.abs(result) <= MAX_REWARD))[0, 0]
            given = " and ".join(
                f"{name} {a[row].tolist()}" for name, a in zip(("state", "action"), arguments, strict=False)
            )
            raise InputError(f"returned {result[row].tolist()} for {given}: it must be finite, within ±1e30", field)
        return result


def _rows(values: ArrayLike, field: str, dimensions: int) -> tuple[Floats, bool]:
    """One vector or rows of vectors, as rows; and whether rows were given."""
    array = floats(values, field)
    if array.ndim > 2 or np.atleast_1d(array).shape[-1] != dimensions:
        raise InputError(f"must have the shape ({dimensions},) or (n, {dimensions}), not {array.shape}", field)
    return array.reshape(-1, dimensions), array.ndim == 2


def _box(bounds: ArrayLike, field: str, most: int) -> Floats:
    """Shape (dimensions, 2)."""
    box = np.atleast_2d(floats(bounds, field, lambda value, field: checks.number(value, field, -MAX_BOUND, MAX_BOUND)))
    if box.ndim != 2 or box.shape[1] != 2 or not len(box):
        raise InputError(f"must have a pair (least, most) for each dimension, not the shape {box.shape}", field)
    if len(box) > most:
        raise LimitError(f"may have at most {most} dimensions, not {len(box)}", field)
    for axis, (low, high) in enumerate(box):
        if not high - low >= LEAST_RANGE:
            raise InputError(f"must have its least below its most, not ({low:g}, {high:g})", f"{field}[{axis}]")
    box = box.copy()
    box.flags.writeable = False
    return box


def _takes(function: Any, arguments: int) -> bool:
    if not callable(function):
        return False
    try:
        inspect.signature(function).bind(*range(arguments))
    except TypeError:
        return False
    except ValueError:  # some compiled functions have no signature
        return arguments == 2
    return True


def _names_an_action(reward: Any) -> bool:
    """Whether a reward that can do without a second argument still has one for the action."""
    second = list(inspect.signature(reward).parameters.values())[1:2]
    return any(parameter.name in ("a", "action", "actions") for parameter in second)


def _names(names: Any, dimensions: int) -> tuple[str, ...]:
    if names is None:
        return tuple(f"state[{axis}]" for axis in range(dimensions))
    if not isinstance(names, list | tuple) or len(names) != dimensions or not all(isinstance(n, str) for n in names):
        raise InputError(f"must be a list of {dimensions} texts, not {reprlib.repr(names)}", "state_names")
    return tuple(names)
