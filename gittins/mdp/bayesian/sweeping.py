"""Prioritised sweeping on a sparse model.

The model keeps Q = R + γ·P·V true at all times, and ranks its states in a heap by the Bellman residual
|max_a Q(s, a) − V(s)|. A backup takes the worst state, sets V(s) = max_a Q(s, a), and adds γ·P·ΔV to each Q
that leads there. Once no residual is above `tol`, V is within tol/(1−γ) of the model's optimal values.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gittins._base.jit import inlined, kernel

NONE = -1

# Edges into one state form a linked list, from its `first_in` through their `next_in`.
NODE = np.dtype([("value", "f8"), ("first_in", "i4"), ("rank", "i4")])
EDGE = np.dtype([("probability", "f8"), ("state", "i4"), ("action", "i4"), ("target", "i4"), ("next_in", "i4")])
ENTRY = np.dtype([("residual", "f8"), ("state", "i8")])


class Model(NamedTuple):
    q: NDArray[np.float64]
    nodes: NDArray[Any]
    edges: NDArray[Any]
    heap: NDArray[Any]


def new_model(q: NDArray[np.float64], edges: int) -> Model:
    """A model settled at the action values `q`, with room for `edges` and none linked."""
    nodes, heap = np.zeros(len(q), NODE), np.zeros(len(q), ENTRY)
    nodes["value"] = q.max(axis=1)
    nodes["first_in"] = NONE
    nodes["rank"] = heap["state"] = np.arange(len(q))
    return Model(q.copy(), nodes, np.zeros(edges, EDGE), heap)


@inlined
def link(model: Model, slot: int, state: int, action: int, target: int) -> None:
    """Make `slot` the edge from a state and action to `target`."""
    edge, node = model.edges[slot], model.nodes[target]
    edge["state"], edge["action"], edge["target"] = state, action, target
    edge["next_in"] = node["first_in"]
    node["first_in"] = slot


@inlined
def best_value(q: NDArray[np.float64], state: int) -> float:
    best: float = q[state, 0]
    for action in range(1, q.shape[1]):
        best = max(best, q[state, action])
    return best


@inlined
def rank(model: Model, state: int, tol: float) -> None:
    """Move a state to its place in the heap, after its Q or V has changed."""
    q, nodes, _, heap = model
    residual = abs(best_value(q, state) - nodes[state]["value"])
    if residual <= tol:
        residual = 0.0
    at = nodes[state]["rank"]
    while residual != heap[at]["residual"]:
        other = (at - 1) // 2
        if at == 0 or heap[other]["residual"] >= residual:
            other = 2 * at + 1
            if other + 1 < len(heap) and heap[other + 1]["residual"] > heap[other]["residual"]:
                other += 1
            if other >= len(heap) or heap[other]["residual"] <= residual:
                break
        heap[at] = heap[other]
        nodes[heap[at]["state"]]["rank"] = at
        at = other
    heap[at]["residual"], heap[at]["state"] = residual, state
    nodes[state]["rank"] = at


@kernel
def sweep(model: Model, gamma: float, tol: float, backups: int) -> None:
    """Back up the worst states until no residual is above `tol`, or `backups` are spent."""
    q, nodes, edges, heap = model
    for _ in range(backups):
        if heap[0]["residual"] == 0:
            break
        state = heap[0]["state"]
        best = best_value(q, state)
        change = gamma * (best - nodes[state]["value"])
        nodes[state]["value"] = best
        changed = state
        slot = nodes[state]["first_in"]
        while slot != NONE:
            edge = edges[slot]
            if edge["state"] != changed:  # a run of edges from one state needs only one move in the heap
                rank(model, changed, tol)
                changed = edge["state"]
            q[changed, edge["action"]] += edge["probability"] * change
            slot = edge["next_in"]
        rank(model, changed, tol)


@kernel
def settle(model: Model, gamma: float, tol: float, backups: int) -> None:
    """`sweep`, for a model whose heap is out of date or was ranked with another `tol`."""
    for state in range(len(model.q)):
        rank(model, state, tol)
    sweep(model, gamma, tol, backups)
