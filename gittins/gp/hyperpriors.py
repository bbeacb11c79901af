"""The ranges that the search for hyperparameters covers, and where it starts, for values with a variance of 1."""

import math

import numpy as np

from gittins._base.arrays import Floats
from gittins.gp.likelihood import NOISE, SIGNAL
from gittins.gp.search import HyperPrior

MAX_SPREAD = 1e6
SPREAD_BOUNDS = (1e-6, 100.0)
SIGNAL_BOUNDS = (1e-6, 1e6)
NOISE_BOUNDS = (1e-8, 10.0)
FIRST_NOISE = 0.01

# Each start has a factor for the length scales, and a variance for the noise.
STARTS = ((1.0, 0.01), (1.0, 0.3), (0.25, 0.05), (0.06, 0.1), (0.015, 0.1))


def hyper_prior(theta: Floats, bounds: Floats, width: float | None) -> HyperPrior:
    """Each logarithm within `bounds`, shape (len(theta), 2), and Gaussian around `theta` with the deviation `width`.

    The signal's variance is centred on 1. The noise's has a flat prior, as does everything if `width` is None.
    """
    centre = np.concatenate([[0.0, math.log(FIRST_NOISE)], theta])
    precision = np.full(len(centre), 0.0 if width is None else width**-2)
    precision[SIGNAL] /= 4  # a variance is a scale squared
    precision[NOISE] = 0
    low, high = np.vstack([np.log([SIGNAL_BOUNDS, NOISE_BOUNDS]), np.reshape(bounds, (-1, 2))]).T
    return HyperPrior(centre, precision, low, high)


def starts(theta: Floats, is_length: Floats) -> list[Floats]:
    """Values of `logs` to start from: `theta`, and the same with shorter length scales or more noise."""
    return [np.concatenate([[0.0, math.log(noise)], theta + is_length * math.log(factor)]) for factor, noise in STARTS]
