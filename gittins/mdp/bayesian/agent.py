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
    """An agent that learns a problem by acting in it (Strens 2000).

    A trial is a run of steps. At the start of each, the agent draws one problem from its posterior and solves it, and
    it follows that solution until the trial ends. One agent serves one thread at a time.

    Args:
        states, actions: How many there are. Both are numbered from 0.
        gamma: The discount, from 0 to 0.999999.
        successors: For each state, the states that may follow it. By default any may.
        start: A state that ends the trial on arrival.
        terminal: States that are worth 0, have no actions, and end the trial.
        trial_steps: The longest trial. The default is 1/(1 − gamma).
        prior_mean: The reward expected of an untried action. By default it follows the rewards seen so far.
        prior_sigma: The likely spread of one action's rewards. By default it too follows the rewards.
        tol: Solving a draw stops once no value would change by more. The default is `prior_sigma`/1000.
        sweeps: The most updates spent on one draw, as a multiple of `states`.
        seed: An integer or a NumPy generator.

    Raises:
        InputError: An argument is out of range.
        LimitError: There are more than a million pairs of a state and an action.

    Example:
        >>> from gittins import mdp
        >>> agent = mdp.BayesianDP(states=1, actions=2, gamma=0.5, seed=0)
        >>> for _ in range(200):
        ...     action = agent.act(0)
        ...     agent.observe(0, action, reward=[1.0, 3.0][action], next_state=0)
        ...     agent.new_trial()
        >>> agent.policy.tolist(), agent.values.round(1).tolist()
        ([1], [6.0])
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
        """The action to take in `state`. Raises InputError if the state is unknown or terminal."""
        return act(self._learner, self._live_state(state), self._rng)

    def observe(self, state: int, action: int, reward: float, next_state: int) -> None:
        """Learn that `action`, taken in `state`, paid `reward` and led to `next_state`. Anyone may have chosen it.

        Raises InputError for a step that the problem does not allow, and LimitError past 20 million different
        transitions.
        """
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
