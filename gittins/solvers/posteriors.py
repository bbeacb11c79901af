"""Posteriors as the tables and solvers see them.

A state is two numbers in a family: (α, β), or (κ, a) for Gaussian rewards. Its index is mean + scale × the
standard bonus of those two numbers, where a Bernoulli state's scale is 1.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from gittins._base import arrays, checks
from gittins._base.arrays import Floats
from gittins.arms import check_kappa, check_mean, check_shape

BERNOULLI, GAUSSIAN = 0, 1  # the families; plain numbers, which kernels take


class States(NamedTuple):
    """Flat arrays of one length. `scale` is None for Bernoulli states."""

    family: int
    first: Floats
    second: Floats
    mean: Floats
    scale: Floats | None = None


class Parameterisation(NamedTuple):
    """A way to give a posterior: its family, each field's check, and how the fields make states."""

    family: int
    checks: dict[str, Callable[[Any, str], float]]
    states: Callable[..., States]

    def checked(self, fields: Mapping[str, Any]) -> dict[str, Floats]:
        return {name: arrays.floats(fields[name], name, check) for name, check in self.checks.items()}


BETA = Parameterisation(
    BERNOULLI,
    {"alpha": checks.positive, "beta": checks.positive},
    lambda alpha, beta: States(BERNOULLI, alpha, beta, alpha / (alpha + beta)),
)
NORMAL = Parameterisation(
    GAUSSIAN,
    {"mean": check_mean, "n": check_kappa, "sigma": checks.positive},
    lambda mean, n, sigma: States(GAUSSIAN, n, np.full_like(n, math.inf), mean, sigma),
)
NORMAL_GAMMA = Parameterisation(
    GAUSSIAN,
    {"mean": check_mean, "kappa": check_kappa, "a": check_shape, "b": checks.positive},
    lambda mean, kappa, a, b: States(GAUSSIAN, kappa, a, mean, np.sqrt(b / a)),
)
