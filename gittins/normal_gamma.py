"""Gittins indices for Gaussian rewards of unknown variance."""

from typing import Any

from numpy.typing import ArrayLike

from gittins.indices import broadcast_index
from gittins.solvers.posteriors import NORMAL_GAMMA


def index(
    mean: ArrayLike,
    kappa: ArrayLike,
    a: ArrayLike,
    b: ArrayLike,
    gamma: ArrayLike | None = None,
    horizon: ArrayLike | None = None,
    tol: float | None = None,
) -> Any:
    """The index of an arm with precision τ ~ Gamma(a, rate b) and expected reward ~ N(mean, 1/(kappa·τ)).

    From n rewards and no prior: kappa = n, a = (n−1)/2, and b is half their squared deviations' sum. The
    index is finite only for a > ½. Its bonus is within 0.1% of the truth, or within `tol`. Arrays broadcast.
    """
    return broadcast_index(NORMAL_GAMMA, {"mean": mean, "kappa": kappa, "a": a, "b": b}, gamma, horizon, tol)
