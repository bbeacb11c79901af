"""The marginal likelihood of y ~ N(0, C), C = signal·K + noise·I, with its gradient and curvature.

K is the matrix of a family of correlations. With α = C⁻¹y, and Cᵢ the derivative of C by hyperparameter i:

    log p(y)     = −(y·α + log det C + n·log 2π)/2
    gradient     = (α·Cᵢα − trace C⁻¹Cᵢ)/2
    information  = (Cᵢα)·C⁻¹(Cⱼα)/2

The last is the average of the observed and the expected information, less the terms in second derivatives of C. It
is never negative, and costs O(n²) once C is factorised.

A vector `logs` holds the logarithms of the signal's variance, the noise's variance and the family's hyperparameters.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import lapack

from gittins._base.arrays import Floats
from gittins.gp.correlations import PERIOD, SPREAD, Correlation

SIGNAL, NOISE, FAMILY = 0, 1, slice(2, None)  # places in `logs`


class KernelFamily(Protocol):
    """Correlations that depend on the logarithms `theta` of some hyperparameters."""

    def lower_triangle(self, theta: Floats, points: Floats, scale: float) -> Floats:
        """A new array that holds `scale` times the points' matrix on and below its diagonal, and zeros above."""

    def gradient_products(self, theta: Floats, points: Floats, lower: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """As `Correlation.gradient_products`, by each entry of `theta`."""


@dataclass(frozen=True, eq=False)
class MarginalisedFamily:
    """The correlations of `first`'s form. `ties[i, j]` says whether `theta[i]` sets entry j of its `logs`."""

    first: Correlation
    ties: Floats

    @classmethod
    def around(cls, first: Correlation, *, lengths: int, period: bool, spread: bool) -> "MarginalisedFamily":
        """`lengths` is how many length scales are free: none, one for all dimensions, or one for each."""
        each = np.eye(len(first.length_scales) + 2)
        rows = [each[:PERIOD].sum(axis=0)] if lengths == 1 else list(each[:lengths])
        rows += [each[PERIOD]] * period + [each[SPREAD]] * spread
        return cls(first, np.reshape(rows, (len(rows), len(each))))

    def member(self, theta: Floats) -> Correlation:
        return self.first.with_logs(np.where(self.ties.any(axis=0), theta @ self.ties, self.first.logs))

    def lower_triangle(self, theta: Floats, points: Floats, scale: float) -> Floats:
        return self.member(theta).lower_triangle(points, scale)

    def gradient_products(self, theta: Floats, points: Floats, lower: Floats, weights: Floats) -> tuple[Floats, Floats]:
        traces, products = self.member(theta).gradient_products(points, lower, weights)
        return self.ties @ traces, self.ties @ products


class Factorised(NamedTuple):
    """C at `logs`. `factor` is the upper triangle U of C = UᵀU, in LAPACK's layout, and `weights` is α."""

    logs: Floats
    factor: Floats
    weights: Floats
    log_likelihood: float

    def solve(self, right: Floats) -> Floats:
        """C⁻¹ @ right."""
        return np.asarray(lapack.dpotrs(self.factor, right)[0])


def factorise(family: KernelFamily, logs: Floats, points: Floats, y: Floats) -> Factorised | None:
    """None if C is not positive definite to rounding."""
    lower = family.lower_triangle(logs[FAMILY], points, math.exp(logs[SIGNAL]))
    lower.flat[:: len(y) + 1] += math.exp(logs[NOISE])
    factor, failed = lapack.dpotrf(lower.T, overwrite_a=True, clean=False)
    if failed:
        return None
    weights = lapack.dpotrs(factor, y)[0]
    log_likelihood = -0.5 * (y @ weights + len(y) * math.log(2 * math.pi)) - np.log(factor.diagonal()).sum()
    return Factorised(logs, factor, weights, float(log_likelihood)) if math.isfinite(log_likelihood) else None


def derivatives(family: KernelFamily, at: Factorised, points: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The gradient and the information, by each entry of `logs`."""
    signal, noise = math.exp(at.logs[SIGNAL]), math.exp(at.logs[NOISE])
    inverse = lapack.dpotri(at.factor)[0].T
    traces, products = family.gradient_products(at.logs[FAMILY], points, inverse, at.weights)
    noise_trace, noise_product = noise * inverse.trace(), noise * at.weights
    traces = np.concatenate([[len(y) - noise_trace, noise_trace], signal * traces])
    products = np.vstack([y - noise_product, noise_product, signal * products])
    return 0.5 * (products @ at.weights - traces), 0.5 * products @ at.solve(products.T)
