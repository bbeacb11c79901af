"""Points that cover a box, which is an array of shape (dimensions, 2): the least and the most of each dimension."""

from collections.abc import Sequence

import numpy as np

from gittins._base.arrays import Floats


def sides(box: Floats) -> Floats:
    return np.asarray(box[:, 1] - box[:, 0])


def mesh(box: Floats, counts: int | Sequence[int]) -> Floats:
    """An even grid from edge to edge, with `counts` points along each dimension. The last dimension runs fastest."""
    axes = [
        np.linspace(low, high, count) for (low, high), count in zip(box, np.broadcast_to(counts, len(box)), strict=True)
    ]
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(box))


def mesh_side(points: int, dimensions: int) -> int:
    """The most points along each dimension of a grid that has no more than `points` in all."""
    return int(points ** (1 / dimensions) + 1e-9)


def uniform(box: Floats, count: int, rng: np.random.Generator) -> Floats:
    return rng.uniform(box[:, 0], box[:, 1], (count, len(box)))


def jittered(box: Floats, points: Floats, deviation: Floats, rng: np.random.Generator) -> Floats:
    """`points` with Gaussian noise added, and then kept within the box."""
    return np.asarray(np.clip(points + deviation * rng.standard_normal(points.shape), box[:, 0], box[:, 1]))
