"""Gittins indices for Gaussian rewards of known variance."""

from typing import Any

from numpy.typing import ArrayLike

from gittins.indices import broadcast_index
from gittins.solvers.posteriors import NORMAL


def index(
    mean: ArrayLike,
    n: ArrayLike,
    sigma: ArrayLike = 1.0,
    gamma: ArrayLike | None = None,
    horizon: ArrayLike | None = None,
    tol: float | None = None,
) -> Any:
    """The index of an arm whose rewards have deviation `sigma` and whose posterior is N(mean, sigma²/n).

    The bonus over the mean is within 0.1% of the truth, or within `tol`. Arrays broadcast.
    """
    return broadcast_index(NORMAL, {"mean": mean, "n": n, "sigma": sigma}, gamma, horizon, tol)
