"""`BayesianDP`: checks its user's input, keeps room in the arrays, and leaves the rest to the kernels."""

import reprlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gittins._base import checks
from gittins.errors import InputError, LimitError
from gittins.mdp.bayesian.learner import act, new_learner, observe, tolerance, with_room
from gittins.mdp.bayesian.posterior import new_prior
from gittins.mdp.bayesian.sweeping import NONE, Model, settle
from gittins.mdp.planning import MAX_REWARD, discount

MAX_PAIRS = 1_000_000
MAX_EDGES = 20_000_000
MAX_BACKUPS = 10**8


class BayesianDP:
    """Learns a problem by acting in it (Strens 2000). States and actions are numbered from 0.

    Each trial draws one hypothesis from the posterior, and acts greedily on it. A trial ends on arriving
    in `start` or a `terminal` state, after `trial_steps` steps (by default 1/(1−γ)), or by `new_trial`.
    Terminal states are worth 0. `successors[s]`, where known, lists the states that may follow s.
    `prior_mean` is the reward expected of an untried action, and `prior_sigma` the likely spread of one action's
    rewards. By default both follow the rewards seen so far, whatever their scale.
    Sweeping stops at a residual of `tol`, by default `prior_sigma`/1000, or after `sweeps` backups a state.

    One agent serves one thread at a time. A bad argument raises InputError, and one past a limit LimitError.
    """

    def __init__(
        self,
        states: int,
        actions: int,
        *,
        gamma: float = 0.99,
        successors: Iterable[Iterable[int]] | None = None,
        start: int | None = None,
        terminal: Iterable[int] = (),
        trial_steps: int | None = None,
        prior_mean: float | None = None,
        prior_sigma: float | None = None,
        tol: float | None = None,
        sweeps: int = 100,
        seed: int | np.random.Generator | None = None,
    ) -> None:
        self._states = states = checks.whole(states, "states", 1)
        self._actions = actions = checks.whole(actions, "actions", 1)
        if states * actions > MAX_PAIRS:
            raise LimitError(f"times actions must be at most {MAX_PAIRS:,}, not {states * actions:,}", "states")
        gamma = discount(gamma)
        mean = None if prior_mean is None else checks.number(prior_mean, "prior_mean", -MAX_REWARD, MAX_REWARD)
        sigma = None if prior_sigma is None else checks.positive(prior_sigma, "prior_sigma")
        self._terminal = self._state_set(terminal, "terminal")
        self._successors = None if successors is None else self._successor_sets(successors)

        self._rng = seed if isinstance(seed, np.random.Generator) else np.random.default_rng(checks.seed(seed))
        self._learner = new_learner(
            new_prior(mean, sigma, states, self._successors, self._terminal),
            actions,
            gamma=gamma,
            tol=None if tol is None else checks.positive(tol, "tol"),
            sweeps=checks.whole(sweeps, "sweeps", 1, 10**6),
            start=NONE if start is None else _numbered(start, "start", states),
            trial_steps=None if trial_steps is None else checks.whole(trial_steps, "trial_steps", 1),
            edges=states * actions,
        )

    def act(self, state: int) -> int:
        """The action to take in `state`."""
        return act(self._learner, self._live_state(state), self._rng)

    def observe(self, state: int, action: int, reward: float, next_state: int) -> None:
        """Learn from one step. The action need not be one that `act` chose."""
        state = self._live_state(state)
        action = _numbered(action, "action", self._actions)
        reward = checks.number(reward, "reward", -MAX_REWARD, MAX_REWARD)
        next_state = _numbered(next_state, "next_state", self._states)
        if self._successors is not None and next_state not in self._successors[state]:
            raise InputError(f"{next_state} is not among the successors of state {state}", "next_state")
        observations = self._learner.observations
        if observations.used[0] == len(observations.tallies):
            if len(observations.tallies) == MAX_EDGES:
                raise LimitError(f"the agent is full, at {MAX_EDGES:,} different transitions", "next_state")
            self._learner = with_room(self._learner, min(2 * len(observations.tallies), MAX_EDGES))
        observe(self._learner, state, action, reward, next_state)

    def new_trial(self) -> None:
        """End the trial, so that the next `act` draws a new hypothesis."""
        self._learner.steps_left[0] = 0

    @property
    def values(self) -> NDArray[np.float64]:
        """Each state's value if the rates and mean rewards seen so far are the truth."""
        return np.asarray(self._likeliest_q().max(axis=1))

    @property
    def policy(self) -> NDArray[np.intp]:
        """Each state's best action if the rates and mean rewards seen so far are the truth."""
        return np.asarray(self._likeliest_q().argmax(axis=1))

    def _likeliest_q(self) -> NDArray[np.float64]:
        # A copy is swept, so that looking changes none of the agent's later actions.
        learner = self._learner
        model = Model(*(array.copy() for array in learner.observations.model))
        settle(model, learner.gamma, tolerance(learner), MAX_BACKUPS)
        if model.heap[0]["residual"] > 0:
            raise LimitError(f"was not reached in {MAX_BACKUPS:,} backups: raise it, or lower gamma", "tol")
        return model.q

    def _live_state(self, value: Any) -> int:
        state = _numbered(value, "state", self._states)
        if state in self._terminal:
            raise InputError(f"{state} is terminal, so it has no actions", "state")
        return state

    def _state_set(self, values: Any, field: str) -> frozenset[int]:
        return frozenset(_numbered(value, field, self._states) for value in _listed(values, field))

    def _successor_sets(self, successors: Any) -> list[frozenset[int]]:
        rows = _listed(successors, "successors")
        if len(rows) != self._states:
            raise InputError(f"needs a list for each of {self._states} states, not {len(rows)}", "successors")
        sets = [self._state_set(row, f"successors[{state}]") for state, row in enumerate(rows)]
        for state, allowed in enumerate(sets):
            if not allowed and state not in self._terminal:
                raise InputError("is empty, but the state is not terminal", f"successors[{state}]")
        return sets


def _numbered(value: Any, field: str, count: int) -> int:
    number = checks.whole(value, field)
    if number >= count:
        raise InputError(f"must be from 0 to {count - 1}, not {number}", field)
    return number


def _listed(values: Any, field: str) -> list[Any]:
    if not isinstance(values, str | bytes | Mapping):
        with suppress(TypeError):
            return list(values)
    raise InputError(f"must be a list, not {reprlib.repr(values)}", field)
