"""Posteriors as the tables and solvers see them.

A state is two numbers in a family: (α, β), or (κ, a) for Gaussian rewards. Its index is mean + scale × the
standard bonus of those two numbers, where a Bernoulli state's scale is 1.
"""

import math
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from gittins import arrays, checks
from gittins.arms import check_kappa, check_mean, check_shape
from gittins.arrays import Floats
from gittins.query import Tolerance


class Family(IntEnum):
    BERNOULLI = 0
    GAUSSIAN = 1


class States(NamedTuple):
    """Flat arrays of one length. `scale` is None for Bernoulli states."""

    family: Family
    first: Floats
    second: Floats
    mean: Floats
    scale: Floats | None = None


class Query(NamedTuple):
    """One standard bonus for a solver to find."""

    family: Family
    first: float
    second: float
    gamma: float
    horizon: float
    tolerance: Tolerance


def beta_parameters(alpha: Any, beta: Any) -> dict[str, Floats]:
    return {
        "alpha": arrays.floats(alpha, "alpha", checks.positive),
        "beta": arrays.floats(beta, "beta", checks.positive),
    }


def normal_parameters(mean: Any, n: Any, sigma: Any) -> dict[str, Floats]:
    return {
        "mean": arrays.floats(mean, "mean", check_mean),
        "n": arrays.floats(n, "n", check_kappa),
        "sigma": arrays.floats(sigma, "sigma", checks.positive),
    }


def normal_gamma_parameters(mean: Any, kappa: Any, a: Any, b: Any) -> dict[str, Floats]:
    return {
        "mean": arrays.floats(mean, "mean", check_mean),
        "kappa": arrays.floats(kappa, "kappa", check_kappa),
        "a": arrays.floats(a, "a", check_shape),
        "b": arrays.floats(b, "b", checks.positive),
    }


def beta_states(alpha: Floats, beta: Floats) -> States:
    return States(Family.BERNOULLI, alpha, beta, alpha / (alpha + beta))


def normal_states(mean: Floats, n: Floats, sigma: Floats) -> States:
    return States(Family.GAUSSIAN, n, np.full_like(n, math.inf), mean, sigma)


def normal_gamma_states(mean: Floats, kappa: Floats, a: Floats, b: Floats) -> States:
    return States(Family.GAUSSIAN, kappa, a, mean, np.sqrt(b / a))
