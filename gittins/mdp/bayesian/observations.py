"""What a learner has seen, and the maximum-likelihood model that follows from it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gittins._base.jit import kernel
from gittins.mdp.bayesian.sweeping import NONE, Model, link, new_model, rank, sweep

BACKUPS_PER_STEP = 8

# `squares` sums the rewards' squared distances from `mean`. The edges out of a state and action form a
# linked list, from its `first_out` through their tallies' `next_out`.
PAIR = np.dtype([("visits", "i8"), ("mean", "f8"), ("squares", "f8"), ("first_out", "i8")])
TALLY = np.dtype([("count", "i8"), ("next_out", "i8")])


class Observations(NamedTuple):
    pairs: NDArray[Any]
    tallies: NDArray[Any]  # one for each edge of `model`
    used: NDArray[np.int64]  # one number: the edges linked so far
    model: Model


def new_observations(q: NDArray[np.float64], edges: int) -> Observations:
    """Nothing seen, with room for `edges` different transitions. An untried action keeps its `q`."""
    pairs = np.zeros(q.shape, PAIR)
    pairs["first_out"] = NONE
    return Observations(pairs, np.zeros(edges, TALLY), np.zeros(1, np.int64), new_model(q, edges))


@kernel
def record(
    observations: Observations, state: int, action: int, reward: float, target: int, gamma: float, tol: float
) -> None:
    """Count one step, and bring the maximum-likelihood values nearer. There must be room for a new edge."""
    pairs, tallies, used, model = observations
    pair = pairs[state, action]
    pair["visits"] += 1
    surprise = reward - pair["mean"]
    pair["mean"] += surprise / pair["visits"]
    pair["squares"] += surprise * (reward - pair["mean"])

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
    rank(model, state, tol)
    sweep(model, gamma, tol, BACKUPS_PER_STEP)
