"""The approximately marginalised correlations of McInerney (2014, section 5.3), and their derivatives.

A plain correlation k depends on a length scale L. Let β = log L be uncertain, β ~ N(ν, Λ). Expanding A = −log k to
second order around β = ν makes the mean of k over β a Gaussian integral (equation 5.44):

    k̃ = k · exp(Λ·A′² / (2D)) / √D,   D = 1 + Λ·A″

With u the squared distance in units of the length scale e^ν, and r = √(3u):

    family                    k                 −A′            A″
    generalised exponential   exp(−u/2)         u              2u
    Matérn 3/2                (1 + r)·exp(−r)   r²/(1 + r)     r²(2 + r)/(1 + r)²

Λ is called `spread`. At Λ = 0, k̃ is k.
"""

import math
from typing import NamedTuple

import numpy as np

from gittins._base.jit import inlined

_LEAST_EXPONENT = -700.0
_LOG2_HIGH, _LOG2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # log 2 in two parts; the first multiplies exactly
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13))


class Expansion(NamedTuple):
    """k = `factor`·exp(`exponent`), `first` is −A′ and `second` is A″. Each `_slope` is a derivative by u."""

    factor: float
    exponent: float
    first: float
    second: float
    log_slope: float  # of log k
    first_slope: float
    second_slope: float


@inlined
def generalised_exponential(u: float) -> Expansion:
    return Expansion(1.0, -0.5 * u, u, 2 * u, -0.5, 1.0, 2.0)


@inlined
def matern(u: float) -> Expansion:
    r = math.sqrt(3 * u)
    w = 1 / (1 + r)
    first, ratio = r * r * w, (2 + r) * w
    return Expansion(1 + r, -r, first, first * ratio, -1.5 * w, 1.5 * ratio * w, 1.5 * (r * (r + 3) + 4) * w * w * w)


@inlined
def correlation(plain: Expansion, spread: float) -> float:
    """k̃."""
    shrink = 1 / (1 + spread * plain.second)
    exponent = plain.exponent + 0.5 * (spread * plain.first * shrink) * plain.first
    return plain.factor * math.sqrt(shrink) * _exp(exponent)


@inlined
def log_slopes(plain: Expansion, spread: float) -> tuple[float, float]:
    """The derivatives of log k̃ by u and by log Λ."""
    weight = spread / (1 + spread * plain.second)
    pull = weight * plain.first
    by_distance = plain.log_slope + pull * plain.first_slope - 0.5 * (pull * pull + weight) * plain.second_slope
    return by_distance, 0.5 * (pull * plain.first / (1 + spread * plain.second) - weight * plain.second)


@inlined
def _exp(x: float) -> float:
    """exp(x) for x ≤ 0, to 1e-15. Unlike the C library's, it lets the compiler vectorise the loop around it."""
    bounded = max(x, _LEAST_EXPONENT)
    twos = np.floor(bounded * (1 / math.log(2)) + 0.5)
    rest = bounded - twos * _LOG2_HIGH - twos * _LOG2_LOW
    square = rest * rest
    fourth = square * square
    series = _TAYLOR[12]
    for first in (8, 4, 0):  # four terms at a time, which the processor can work on side by side
        low, high = _TAYLOR[first] + _TAYLOR[first + 1] * rest, _TAYLOR[first + 2] + _TAYLOR[first + 3] * rest
        series = series * fourth + (low + high * square)
    power: float = np.int64((np.int64(np.int32(twos)) + 1023) << 52).view(np.float64)
    return series * power if x > _LEAST_EXPONENT else 0.0
