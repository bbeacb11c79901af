"""What a learner has seen, and the maximum-likelihood model that follows from it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gittins._base.jit import inlined, kernel
from gittins.mdp.bayesian.sweeping import NONE, Model, link, new_model, rank, sweep

BACKUPS_PER_STEP = 8

# `squares` sums the rewards' squared distances from `mean`. The edges out of a state and action form a
# linked list, from its `first_out` through their tallies' `next_out`.
PAIR = np.dtype([("visits", "i8"), ("mean", "f8"), ("squares", "f8"), ("first_out", "i8")])
# All rewards together. A surprise is the root of what one reward adds to its pair's `squares`: `surprise_2` and
# `surprise_4` sum the surprises' squares and fourth powers. A pair is noisy once it has paid two different rewards.
REWARDS = np.dtype(
    [
        ("visits", "i8"),
        ("mean", "f8"),
        ("squares", "f8"),
        ("surprise_2", "f8"),
        ("surprise_4", "f8"),
        ("tried_pairs", "i8"),
        ("noisy_pairs", "i8"),
    ]
)
TALLY = np.dtype([("count", "i8"), ("next_out", "i8")])


class Observations(NamedTuple):
    pairs: NDArray[Any]
    tallies: NDArray[Any]  # one for each edge of `model`
    used: NDArray[np.int64]  # one number: the edges linked so far
    rewards: NDArray[Any]  # one record
    model: Model


def new_observations(q: NDArray[np.float64], edges: int) -> Observations:
    """Nothing seen, with room for `edges` different transitions. An untried action keeps its `q`."""
    pairs = np.zeros(q.shape, PAIR)
    pairs["first_out"] = NONE
    return Observations(pairs, np.zeros(edges, TALLY), np.zeros(1, np.int64), np.zeros(1, REWARDS), new_model(q, edges))


@inlined
def _count_reward(moments: Any, reward: float) -> float:
    """Update a record's `visits`, `mean` and `squares`, and return what was added to `squares`."""
    moments["visits"] += 1
    surprise = reward - moments["mean"]
    moments["mean"] += surprise / moments["visits"]
    added: float = surprise * (reward - moments["mean"])
    moments["squares"] += added
    return added


@kernel
def record(observations: Observations, state: int, action: int, reward: float, target: int, gamma: float) -> None:
    """Count one step, and update its maximum-likelihood Q. There must be room for a new edge."""
    pairs, tallies, used, rewards, model = observations
    pair, overall = pairs[state, action], rewards[0]
    overall["tried_pairs"] += pair["visits"] == 0
    was_steady = pair["squares"] == 0
    added = _count_reward(pair, reward)
    overall["noisy_pairs"] += was_steady and added > 0
    overall["surprise_2"] += added
    overall["surprise_4"] += added * added
    _count_reward(overall, reward)

    slot = pair["first_out"]
    while slot != NONE and model.edges[slot]["target"] != target:
        slot = tallies[slot]["next_out"]
    if slot == NONE:
        slot = used[0]
        used[0] += 1
        link(model, slot, state, action, target)
        tallies[slot]["next_out"] = pair["first_out"]
        pair["first_out"] = slot
    tallies[slot]["count"] += 1

    future = 0.0
    slot = pair["first_out"]
    while slot != NONE:
        edge = model.edges[slot]
        edge["probability"] = tallies[slot]["count"] / pair["visits"]
        future += edge["probability"] * model.nodes[edge["target"]]["value"]
        slot = tallies[slot]["next_out"]
    model.q[state, action] = pair["mean"] + gamma * future


@kernel
def catch_up(observations: Observations, state: int, gamma: float, tol: float) -> None:
    """Bring the maximum-likelihood values nearer, after a step from `state` was recorded."""
    rank(observations.model, state, tol)
    sweep(observations.model, gamma, tol, BACKUPS_PER_STEP)
