"""Gittins indices for Gaussian rewards of unknown variance."""

import math
from typing import Any

from numpy.typing import ArrayLike

from gittins._base import checks
from gittins.arms import check_kappa, check_mean, check_shape
from gittins.indices import SCALAR_TYPES, broadcast_index
from gittins.indices.lookup import bonus
from gittins.solvers.posteriors import GAUSSIAN, NORMAL_GAMMA
from gittins.solvers.query import check_discount, check_tol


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
    `gamma`, `horizon` and the errors are those of `gittins.index`.

    >>> round(index(2.1, kappa=30, a=14.5, b=58, horizon=10_000), 2)
    3.07
    """
    if {type(mean), type(kappa), type(a), type(b), type(gamma), type(horizon)} <= SCALAR_TYPES:
        centre, weight, shape = check_mean(mean), check_kappa(kappa), check_shape(a)
        scale, (discount, pulls) = math.sqrt(checks.positive(b, "b") / shape), check_discount(gamma, horizon)
        return centre + scale * bonus(GAUSSIAN, weight, shape, discount, pulls, check_tol(tol).at_scale(scale))
    return broadcast_index(NORMAL_GAMMA, {"mean": mean, "kappa": kappa, "a": a, "b": b}, gamma, horizon, tol)
