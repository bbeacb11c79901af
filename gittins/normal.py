"""Gittins indices for Gaussian rewards of known variance."""

import math
from typing import Any

from numpy.typing import ArrayLike

from gittins._base import checks
from gittins.arms import check_kappa, check_mean
from gittins.indices import SCALAR_TYPES, broadcast_index
from gittins.indices.lookup import bonus
from gittins.solvers.posteriors import GAUSSIAN, NORMAL
from gittins.solvers.query import check_discount, check_tol


def index(
    mean: ArrayLike,
    n: ArrayLike,
    sigma: ArrayLike = 1.0,
    gamma: ArrayLike | None = None,
    horizon: ArrayLike | None = None,
    tol: float | None = None,
) -> Any:
    """The index of an arm whose rewards have deviation `sigma` and whose posterior is N(mean, sigma²/n).

    The bonus over the mean is within 0.1% of the truth, or within `tol`. Arrays broadcast. `gamma`, `horizon` and
    the errors are those of `gittins.index`.

    >>> round(index(0, 1, gamma=0.99), 2)
    1.58
    """
    if {type(mean), type(n), type(sigma), type(gamma), type(horizon)} <= SCALAR_TYPES:
        centre, weight, scale = check_mean(mean), check_kappa(n, "n"), checks.positive(sigma, "sigma")
        discount, pulls = check_discount(gamma, horizon)
        return centre + scale * bonus(GAUSSIAN, weight, math.inf, discount, pulls, check_tol(tol).at_scale(scale))
    return broadcast_index(NORMAL, {"mean": mean, "n": n, "sigma": sigma}, gamma, horizon, tol)
