"""Nearest and farthest states, with each dimension measured as a share of its side of the box.

These compare every pair. The fit costs as much already, and at its sizes this is faster than a tree.
"""

import numpy as np

from gittins._base.arrays import Floats, Integers
from gittins._base.jit import inlined, kernel
from gittins.mdp.continuous import boxes

_ROW_BITS = np.uint64(2**16 - 1)  # room for more support states than are allowed


def nearest(box: Floats, support: Floats, count: int, states: Floats) -> Integers:
    """For each of `states`, the rows of the `count` nearest `support` states, nearest first. Shape (count, states)."""
    return _nearest(_columns(box, support), count, _columns(box, states))


def farthest(box: Floats, support: Floats, count: int, states: Floats) -> Integers:
    """Pick `count` rows of `states` one by one, each as far as can be from `support` and from the earlier picks."""
    return _farthest(_columns(box, support), count, _columns(box, states))


def _columns(box: Floats, states: Floats) -> Floats:
    return np.ascontiguousarray(states.T) / boxes.sides(box)[:, None]


@inlined
def _squared_distances(origins: Floats, origin: int, columns: Floats, squares: Floats) -> None:
    squares[:] = 0
    for axis in range(len(columns)):
        at = origins[axis, origin]
        for j in range(len(squares)):
            squares[j] += (columns[axis, j] - at) ** 2


@kernel
def _nearest(support: Floats, count: int, states: Floats) -> Integers:
    # Positive floats sort as their bits do. With its row in its last bits, each distance is a key that differs from
    # all others, and the next nearest is a plain minimum, which needs no branch and so is vectorised.
    found, squares = np.empty((count, states.shape[1]), np.int64), np.empty(support.shape[1])
    keys = squares.view(np.uint64)
    for i in range(states.shape[1]):
        _squared_distances(states, i, support, squares)
        for j in range(len(keys)):
            keys[j] = keys[j] & ~_ROW_BITS | np.uint64(j)
        passed = np.uint64(0)
        for place in range(count):
            gap = ~np.uint64(0)
            for j in range(len(keys)):
                gap = min(gap, keys[j] - passed)  # the keys already found wrap round to huge gaps
            found[place, i] = (passed + gap) & _ROW_BITS
            passed += gap + np.uint64(1)
    return found


@kernel
def _farthest(support: Floats, count: int, states: Floats) -> Integers:
    gaps, squares = np.full(states.shape[1], np.inf), np.empty(states.shape[1])
    for j in range(support.shape[1]):
        _squared_distances(support, j, states, squares)
        np.minimum(gaps, squares, gaps)
    picks = np.empty(count, np.int64)
    for pick in range(count):
        picks[pick] = gaps.argmax()
        _squared_distances(states, picks[pick], states, squares)
        np.minimum(gaps, squares, gaps)
    return picks
