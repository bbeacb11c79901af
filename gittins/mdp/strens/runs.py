"""One run of each method on a test problem. Each adds the rewards of its phases to `totals`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gittins._base.arrays import Floats
from gittins._base.jit import kernel
from gittins.mdp.bayesian.learner import Learner, act, observe
from gittins.mdp.bayesian.observations import Observations, catch_up, record
from gittins.mdp.bayesian.sweeping import best_value
from gittins.mdp.problems import step

FIRST_RATE = 0.02
RANDOM, FIRST, LAST = range(3)  # the action that wins a tie


class QChoices(NamedTuple):
    """What Strens leaves open in Q-learning: the discount, the value at which every Q starts, and how ties break."""

    gamma: float
    first_q: float
    ties: int


@kernel
def _best(scores: Floats, rng: np.random.Generator) -> int:
    """Where the highest score is. Ties break at random."""
    best, ties = 0, 1
    for i in range(1, len(scores)):
        if scores[i] > scores[best]:
            best, ties = i, 1
        elif scores[i] == scores[best]:
            ties += 1
            if rng.random() * ties < 1:
                best = i
    return best


@kernel
def q_learning(outcomes: NDArray[Any], choices: QChoices, steps: int, totals: Floats, rng: np.random.Generator) -> None:
    """The learning rate and the chance of a random action both fall evenly to 0."""
    gamma, first_q, ties = choices
    states, actions, _ = outcomes.shape
    q = np.full((states, actions), first_q)
    state, end = 0, steps * len(totals)
    for t in range(end):
        rate = FIRST_RATE * (1 - t / end)
        if rng.random() < rate:
            action = int(rng.random() * actions)
        elif ties == RANDOM:
            action = _best(q[state], rng)
        else:
            action = int(q[state].argmax()) if ties == FIRST else actions - 1 - int(q[state, ::-1].argmax())
        reward, target = step(outcomes, state, action, rng)
        q[state, action] += rate * (reward + gamma * best_value(q, target) - q[state, action])
        totals[t // steps] += reward
        state = target


@kernel
def heuristic_dp(
    outcomes: NDArray[Any],
    observations: Observations,
    gamma: float,
    tol: float,
    steps: int,
    totals: Floats,
    rng: np.random.Generator,
) -> None:
    """Take the least tried action, tried n times, with probability 4/(4 + n²); else the likeliest best."""
    neglect = np.zeros(outcomes.shape[1])
    state = 0
    for t in range(steps * len(totals)):
        for action in range(len(neglect)):
            neglect[action] = -observations.pairs[state, action]["visits"]
        action = _best(neglect, rng)
        if rng.random() >= 4 / (4 + neglect[action] ** 2):
            action = _best(observations.model.q[state], rng)
        reward, target = step(outcomes, state, action, rng)
        record(observations, state, action, reward, target, gamma)
        catch_up(observations, state, gamma, tol)
        totals[t // steps] += reward
        state = target


@kernel
def bayesian_dp(outcomes: NDArray[Any], learner: Learner, steps: int, totals: Floats, rng: np.random.Generator) -> None:
    """Act greedily on one hypothesis a trial."""
    state = 0
    for t in range(steps * len(totals)):
        action = act(learner, state, rng)
        reward, target = step(outcomes, state, action, rng)
        observe(learner, state, action, reward, target)
        totals[t // steps] += reward
        state = target
