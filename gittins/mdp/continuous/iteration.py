"""Fitted value iteration: back up the values at the support states, fit a function through them, and repeat.

Algorithms 1 and 2 of McInerney (2014) differ only in that function. Unless a run is `plain`, four things are added:

- A reward that depends on the state alone is known exactly, so only the rest of the value is fitted.
- No estimate is above or below all of its nearest support states.
- Some support states follow the paths that the values lead to.
- After each backup, the values are updated several more times with the actions held still, which costs far less than
  searching for the actions (modified policy iteration).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from gittins._base.arrays import Floats
from gittins.errors import InputError
from gittins.mdp.continuous import boxes
from gittins.mdp.continuous.approximators import Smoother, Trainer
from gittins.mdp.continuous.backups import PLANNING, Backup, ValueFunction, back_up
from gittins.mdp.continuous.dynamics import ContinuousProblem
from gittins.mdp.continuous.plans import ContinuousPlan

# Support states are placed, and the approximator is trained, at these iterations. The gaps grow, so that values settle.
EARLY_RENEWALS = (1, 4, 7, 10, 13)
RENEWALS = frozenset((*EARLY_RENEWALS, *(25 * 2**doubling for doubling in range(12))))
MAX_HELD_UPDATES = 200
ESCAPE_TRIES = 1_000  # random actions, in search of one that stays within the bounds
QUIET_SECONDS = 2.0
PROGRESS = "Value iteration: {n} of at most {total} iterations, {elapsed}{postfix}"
DIVERGED = 1e40  # beyond the largest reward, earned for ever at the largest discount

Placer = Callable[[int, ValueFunction], Floats]  # the iteration, counted from 1, and the values so far → support states


@dataclass(frozen=True)
class Schedule:
    """A run ends after `most` iterations; or sooner, but not before `least`, once the change is within `tol`."""

    least: int
    most: int
    tol: float
    plain: bool
    progress: bool


@dataclass(frozen=True, eq=False)
class _Estimate:
    """The part of the value that is known exactly, plus the part that is fitted."""

    problem: ContinuousProblem
    adds_reward: bool
    fitted: ValueFunction | None = None

    def known(self, states: Floats) -> Floats:
        return self.problem.reward(states) if self.adds_reward else np.zeros(len(states))

    def __call__(self, states: Floats) -> Floats:
        return self.known(states) if self.fitted is None else self.known(states) + self.fitted(states)


def iterate(problem: ContinuousProblem, place: Placer, train: Trainer, schedule: Schedule) -> ContinuousPlan:
    """Start from the reward, or from 0 if that depends on the action."""
    _check_deterministic(problem)
    adds_reward = not (problem.reward_uses_action or schedule.plain)
    estimate = _Estimate(problem, adds_reward)
    if schedule.plain and not problem.reward_uses_action:
        states = place(0, estimate)
        rewards = problem.reward(states)
        estimate = _Estimate(problem, adds_reward, train(states, rewards).function(rewards))

    hidden = None if schedule.progress else True  # None hides the bar unless there is a terminal
    with tqdm(total=schedule.most, bar_format=PROGRESS, delay=QUIET_SECONDS, leave=False, disable=hidden) as bar:
        for iteration in range(1, schedule.most + 1):
            renewing = schedule.plain or iteration in RENEWALS
            if renewing:
                states = place(iteration, estimate)
                before = estimate(states)
            best = back_up(problem, estimate, states, PLANNING)
            values = best.values - estimate.known(states)
            if not np.abs(values).max() <= DIVERGED:
                raise InputError("lets the values grow without end on this problem: leave it off", "plain")
            if renewing:
                smoother = train(states, values)
            if not schedule.plain:
                values = _with_actions_held(estimate, smoother, states, best, values)
            estimate = _Estimate(problem, adds_reward, smoother.function(values))
            after = estimate(states)
            change, before = _relative_change(before, after), after
            bar.set_postfix_str(f"change {change:.2g}", refresh=False)
            bar.update()
            if iteration >= schedule.least and change <= schedule.tol:
                break
    if not problem.exit_value_given:
        _check_no_escape(estimate, states, best)
    return ContinuousPlan(problem, estimate, states, iteration, change, change <= schedule.tol)


def _with_actions_held(estimate: _Estimate, smoother: Smoother, states: Floats, best: Backup, values: Floats) -> Floats:
    """The fitted part of the values, after about 1/(1 − γ) more updates by the actions of `best`."""
    problem = estimate.problem
    inside = problem.contains(best.next_states)
    known_next = np.full(len(states), problem.exit_value)
    known_next[inside] = estimate.known(best.next_states[inside])
    constant = problem.reward(states, best.actions) - estimate.known(states) + problem.gamma * known_next
    fitted_next = smoother.at(best.next_states[inside])
    for _ in range(min(round(1 / (1 - problem.gamma)), MAX_HELD_UPDATES)):
        future = fitted_next(values)
        values = constant.copy()
        values[inside] += problem.gamma * future
    return values


def _relative_change(before: Floats, after: Floats) -> float:
    """The root mean square of the change, as a share of the values' range."""
    change = math.sqrt(np.mean((after - before) ** 2))
    return change and float(change / max(np.ptp(after), 1e-6 * np.abs(after).max(), 1e-6 * change))


def _check_deterministic(problem: ContinuousProblem) -> None:
    # The search for the best action would pick out lucky draws, and so overrate every state.
    rng = np.random.default_rng(0)
    states, actions = boxes.uniform(problem.state_bounds, 37, rng), boxes.uniform(problem.action_bounds, 37, rng)
    for field, function in (("step", problem.step), ("reward", problem.reward)):
        first, second = function(states, actions), function(states, actions)
        if (np.abs(first - second) > 1e-6 * np.abs(first).max(axis=0)).any():
            raise InputError("gave two answers to the same question: return the mean outcome, not a random one", field)


def _check_no_escape(estimate: _Estimate, states: Floats, best: Backup) -> None:
    """Leaving the bounds may be the goal or a failure. Where it beats staying only by ending the costs, ask which."""
    problem = estimate.problem
    leaving = states[~problem.contains(best.next_states)]
    if not len(leaving) or problem.reward(states, best.actions).min() >= 0:
        return
    rng = np.random.default_rng(0)
    tries = leaving[rng.integers(len(leaving), size=ESCAPE_TRIES)]
    reached = problem.step(tries, boxes.uniform(problem.action_bounds, ESCAPE_TRIES, rng))
    staying = reached[problem.contains(reached)]
    if len(staying) and estimate(staying).min() < 0:
        raise InputError(
            "is needed, because the plan would leave the bounds to escape negative rewards. Give 0 if leaving is the "
            "goal, or a low value if it is a failure; or keep the state within the bounds in `step`",
            "exit_value",
        )
