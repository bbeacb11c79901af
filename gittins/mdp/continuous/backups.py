"""The Bellman backup, max over a of [r(s, a) + γ·V(step(s, a))], for many states at once.

The search tries a grid of actions, and then closes in on the best by halving its stride.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gittins._base.arrays import Floats
from gittins.mdp.continuous import boxes
from gittins.mdp.continuous.dynamics import ContinuousProblem

ValueFunction = Callable[[Floats], Floats]  # of states within the bounds: (n, dimensions) → (n,)

ROWS_AT_ONCE = 100_000


class Effort(NamedTuple):
    """`sides[d − 1]` actions along each of d dimensions make the grid; the stride is then halved `halvings` times."""

    sides: tuple[int, int, int, int]
    halvings: int


PLANNING = Effort((13, 7, 5, 3), 3)
ACTING = Effort((65, 17, 7, 5), 8)


class Backup(NamedTuple):
    """For each state: the best action found, its value, and the state that it leads to."""

    actions: Floats
    values: Floats
    next_states: Floats


def back_up(problem: ContinuousProblem, value_of: ValueFunction, states: Floats, effort: Effort) -> Backup:
    """`states` has the shape (n, dimensions), with n at least 1."""
    box = problem.action_bounds
    side = effort.sides[len(box) - 1]
    grid = boxes.mesh(box, side)
    batch = ROWS_AT_ONCE // len(grid)
    if len(states) > batch:
        parts = [back_up(problem, value_of, states[at : at + batch], effort) for at in range(0, len(states), batch)]
        return Backup(*map(np.concatenate, zip(*parts, strict=True)))

    best = _best_of(problem, value_of, states, np.broadcast_to(grid, (len(states), *grid.shape)))
    strides = np.diag(boxes.sides(box) / (side - 1))
    for _ in range(effort.halvings):
        strides /= 2
        for stride in strides:
            nearby = np.clip(best.actions[:, None] + [-stride, stride], box[:, 0], box[:, 1])
            tried = _best_of(problem, value_of, states, nearby)
            better = tried.values > best.values
            for kept, new in zip(best, tried, strict=True):
                kept[better] = new[better]
    return best


def values_anywhere(problem: ContinuousProblem, value_of: ValueFunction, states: Floats) -> Floats:
    """`value_of` within the bounds, and the exit value outside."""
    inside = problem.contains(states)
    values = np.full(len(states), problem.exit_value)
    values[inside] = value_of(states.compress(inside, axis=0))
    return values


def _best_of(problem: ContinuousProblem, value_of: ValueFunction, states: Floats, choices: Floats) -> Backup:
    """`choices` has the shape (states, choices, action dimensions)."""
    count, each, _ = choices.shape
    repeated, actions = states.repeat(each, axis=0), choices.reshape(count * each, -1)
    next_states = problem.step(repeated, actions)
    rewards = problem.reward(repeated, actions) if problem.reward_uses_action else problem.reward(states).repeat(each)
    values = rewards + problem.gamma * values_anywhere(problem, value_of, next_states)
    best = values.reshape(count, each).argmax(axis=1) + each * np.arange(count)
    return Backup(actions[best], values[best], next_states[best])


class Paths(NamedTuple):
    """Runs side by side. After a run has left the bounds, its states and actions are NaN and its rewards are 0."""

    states: Floats  # (runs, steps + 1, state dimensions); it includes the state that left
    actions: Floats  # (runs, steps, action dimensions)
    rewards: Floats  # (runs, steps)


def follow(problem: ContinuousProblem, value_of: ValueFunction, starts: Floats, steps: int, effort: Effort) -> Paths:
    """Take the best action `steps` times, from each of `starts`."""
    paths = Paths(
        np.full((len(starts), steps + 1, starts.shape[1]), np.nan),
        np.full((len(starts), steps, len(problem.action_bounds)), np.nan),
        np.zeros((len(starts), steps)),
    )
    paths.states[:, 0] = starts
    for t in range(steps):
        live = problem.contains(paths.states[:, t])
        if not live.any():
            break
        states = paths.states[live, t]
        best = back_up(problem, value_of, states, effort)
        paths.actions[live, t], paths.states[live, t + 1] = best.actions, best.next_states
        paths.rewards[live, t] = problem.reward(states, best.actions)
    return paths
