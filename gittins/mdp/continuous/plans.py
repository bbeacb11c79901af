"""What value iteration returns: values over the states, and the actions that follow from them."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gittins._base import checks
from gittins._base.arrays import Floats, floats
from gittins.errors import InputError, LimitError
from gittins.mdp.continuous.backups import ACTING, ValueFunction, back_up, follow
from gittins.mdp.continuous.dynamics import ContinuousProblem

MAX_ROLLOUT_STEPS = 100_000
MAX_BACKUPS = 1_000_000  # states asked about in one call, counting each step of each roll-out


@dataclass(frozen=True, eq=False)
class Rollout:
    """A run of a plan. For several runs, each field has one more axis in front.

    A run that steps out of the bounds ends there: its later states and actions are NaN, and its later rewards are 0.

    Attributes:
        states: Shape (steps + 1, state dimensions), from the start on.
        actions: Shape (steps, action dimensions). `actions[t]` is taken in `states[t]`.
        rewards: Shape (steps,). `rewards[t]` is paid in `states[t]`.
        total: The sum of the rewards.
        discounted: Their discounted sum, with the exit value if the run left the bounds.
    """

    states: Floats
    actions: Floats
    rewards: Floats
    total: Any
    discounted: Any


@dataclass(frozen=True, eq=False)
class ContinuousPlan:
    """An approximate solution of a `ContinuousProblem`. Its error is not bounded: judge it by roll-outs.

    Attributes:
        problem: The problem.
        support: The last support states, of shape (states, dimensions).
        iterations: How many iterations were run.
        change: How far the last iteration moved the values: the root mean square, as a share of their range.
        converged: Whether `change` was within `tol`.
    """

    problem: ContinuousProblem = field(repr=False)
    _value_of: ValueFunction = field(repr=False)
    support: Floats = field(repr=False)
    iterations: int
    change: float
    converged: bool

    def act(self, state: ArrayLike) -> Floats:
        """The best action in `state`, of shape (action dimensions,). Rows of states give rows of actions.

        Raises InputError for a state that has the wrong shape or is out of bounds.
        """
        states, several = self.problem.checked_states(state, "state", MAX_BACKUPS)
        actions = back_up(self.problem, self._value_of, states, ACTING).actions
        return actions if several else np.asarray(actions[0])

    def value(self, state: ArrayLike) -> Any:
        """The discounted reward expected from `state` on, as a float. Rows of states give an array.

        It is the reward of the best action, plus the discounted estimate for the next state. Errors are as for `act`.
        """
        states, several = self.problem.checked_states(state, "state", MAX_BACKUPS)
        values = back_up(self.problem, self._value_of, states, ACTING).values
        return values if several else float(values[0])

    def rollout(self, start: ArrayLike, steps: int) -> Rollout:
        """Follow the plan for `steps` steps from `start`, or from each row of `start`.

        Raises InputError as `act` does, and LimitError past 100,000 steps a run or a million in all.
        """
        starts, several = self.problem.checked_states(start, "start", MAX_BACKUPS)
        steps = checks.whole(steps, "steps", 1, MAX_ROLLOUT_STEPS)
        if steps * len(starts) > MAX_BACKUPS:
            raise LimitError(f"times starts must be at most {MAX_BACKUPS:,}, not {steps * len(starts):,}", "steps")
        states, actions, rewards = follow(self.problem, self._value_of, starts, steps, ACTING)
        taken = np.isfinite(actions[:, :, 0]).sum(axis=1)
        left = ~self.problem.contains(states[np.arange(len(starts)), taken])
        gamma = self.problem.gamma
        discounted = rewards @ gamma ** np.arange(steps) + left * gamma**taken * self.problem.exit_value
        if several:
            return Rollout(states, actions, rewards, rewards.sum(axis=1), discounted)
        return Rollout(states[0], actions[0], rewards[0], float(rewards.sum()), float(discounted[0]))

    def plot(
        self,
        path: str | PathLike[str],
        start: ArrayLike | None = None,
        steps: int = 25,
        *,
        axes: tuple[int, int] = (0, 1),
    ) -> None:
        """Draw the values to a .png, .svg or .pdf file, and with `start` also the path from it and its actions.

        `axes` names the two dimensions of the state to show. Any others are held at `start`, or at their middle.
        Raises InputError for a bad path, start or pair of axes.
        """
        from gittins.mdp.continuous import pictures  # matplotlib is slow to import

        dimensions = len(self.problem.state_bounds)
        shown = [checks.whole(axis, "axes") for axis in floats(axes, "axes").ravel()]
        if dimensions > 1 and (len(set(shown)) != 2 or len(shown) != 2 or max(shown) >= dimensions):
            raise InputError(f"must be two different dimensions from 0 to {dimensions - 1}, not {shown}", "axes")
        if not isinstance(path, str | PathLike):
            raise InputError("must be the name of a file", "path")
        if start is not None and self.problem.checked_states(start, "start", MAX_BACKUPS)[1]:
            raise InputError("must be one state", "start")
        run = None if start is None else self.rollout(start, steps)
        pictures.draw_plan(Path(path), self, run, shown if dimensions > 1 else [0])
