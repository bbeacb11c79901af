"""Three ways to turn values at the support states into values everywhere: a Gaussian process, a linear model, a grid.

Each is a `Trainer`. Given the states and their values it returns a `Smoother`, which serves for any later values at
the same states without new training.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
from scipy.linalg import svd
from scipy.ndimage import map_coordinates

from gittins._base.arrays import Floats, Integers
from gittins.gp.correlations import PERIOD, Correlation
from gittins.gp.hyperpriors import hyper_prior, starts
from gittins.gp.likelihood import FAMILY, NOISE, SIGNAL, MarginalisedFamily
from gittins.gp.search import improve
from gittins.mdp.continuous import boxes
from gittins.mdp.continuous.backups import ValueFunction
from gittins.mdp.continuous.neighbours import nearest

MORE_NEIGHBOURS = 3  # than the dimensions
PRIOR_WIDTH = 2.0
FIT_TOL, FIT_STEPS = 0.5, 2  # a fit can be rough, because the next one starts where it stops
LEAST_NOISE = 1e-3  # of the values' variance: a closer fit swings widely beside a cliff


class Smoother(Protocol):
    def function(self, values: Floats) -> ValueFunction:
        """The function through `values`, which has one entry for each support state."""

    def at(self, states: Floats) -> Callable[[Floats], Floats]:
        """A quick way to get `function(values)(states)` for many different `values`."""


Trainer = Callable[[Floats, Floats], Smoother]


@dataclass(frozen=True, eq=False)
class RadialSmoother:
    """The values' mean, plus a weighted sum of correlations with `centres`."""

    correlation: Correlation
    centres: Floats
    weights_for: Callable[[Floats], Floats]  # the values less their mean → a weight for each centre

    def function(self, values: Floats) -> ValueFunction:
        mean = float(values.mean())
        return partial(_radial_sum, self.correlation, self.centres, self.weights_for(values - mean), mean)

    def at(self, states: Floats) -> Callable[[Floats], Floats]:
        matrix = self.correlation.matrix(states, self.centres)
        return lambda values: values.mean() + matrix @ self.weights_for(values - values.mean())


def _radial_sum(correlation: Correlation, centres: Floats, weights: Floats, mean: float, states: Floats) -> Floats:
    return mean + correlation.times(states, centres, weights)


class LimitedSmoother:
    """Keeps each estimate of `smoother` within the range of the values at the nearest support states.

    A smooth fit overshoots beside a cliff. The backup seeks out such a bump, and an overshoot of 1 − γ is enough for
    it to feed on itself. With this limit, every value traces back to a real reward.
    """

    def __init__(self, smoother: Smoother, support: Floats, box: Floats) -> None:
        self._smoother = smoother
        self._nearest = partial(nearest, box, support, min(len(box) + MORE_NEIGHBOURS, len(support)))

    def function(self, values: Floats) -> ValueFunction:
        return partial(_limited_function, self._smoother.function(values), self._nearest, values)

    def at(self, states: Floats) -> Callable[[Floats], Floats]:
        estimates, neighbours = self._smoother.at(states), self._nearest(states)
        return lambda values: _within_range(estimates(values), values[neighbours])


def _limited_function(
    function: ValueFunction, neighbours: Callable[[Floats], Integers], values: Floats, states: Floats
) -> Floats:
    return _within_range(function(states), values[neighbours(states)])


def _within_range(estimates: Floats, nearby: Floats) -> Floats:
    return np.asarray(estimates.clip(nearby.min(axis=0), nearby.max(axis=0)))


class GaussianProcessTrainer:
    """Moves the hyperparameters towards the most probable ones, from where the last call left them.

    `theta` is the centre of their prior, and `bounds` holds the least and the most of each entry.
    """

    def __init__(self, family: MarginalisedFamily, theta: Floats, bounds: Floats) -> None:
        self._family = family
        self._prior = hyper_prior(theta, bounds, PRIOR_WIDTH)
        self._prior.low[NOISE] = math.log(LEAST_NOISE)
        self._starts = starts(theta, family.ties[:, :PERIOD].max(axis=1))
        self._centre = self._starts[0]

    def __call__(self, states: Floats, values: Floats) -> Smoother:
        scale = values.std()
        if scale > 1e-12 * np.abs(values).max():
            y = (values - values.mean()) / scale
            fit = improve(self._family, self._prior, self._starts, states, y, FIT_TOL, FIT_STEPS)
            self._starts = [fit.logs, self._centre]  # the values may change so much that the last fit is no guide
        else:  # values that are all the same say nothing of the hyperparameters
            fit = improve(self._family, self._prior, [self._centre], states, np.zeros(len(values)), FIT_TOL, 0)
        signal = math.exp(fit.logs[SIGNAL])
        return RadialSmoother(self._family.member(fit.logs[FAMILY]), states, lambda y: signal * fit.solve(y))


@dataclass(frozen=True, eq=False)
class LinearTrainer:
    """The posterior mean of a linear model whose basis functions are correlations with `centres` (equation 5.68)."""

    basis: Correlation
    centres: Floats
    ridge: float  # the noise's variance over the weights' prior variance

    def __call__(self, states: Floats, values: Floats) -> Smoother:
        left, singular, right = svd(self.basis.matrix(states, self.centres), full_matrices=False)
        solution = right.T * (singular / (singular**2 + self.ridge)) @ left.T
        return RadialSmoother(self.basis, self.centres, solution.dot)


@dataclass(frozen=True, eq=False)
class GridSmoother:
    """Linear interpolation, where the support states are `boxes.mesh(box, side)`."""

    box: Floats
    side: int

    def function(self, values: Floats) -> ValueFunction:
        return partial(self._interpolate, values)

    def at(self, states: Floats) -> Callable[[Floats], Floats]:
        return partial(self._interpolate, states=states)

    def _interpolate(self, values: Floats, states: Floats) -> Floats:
        places = (states - self.box[:, 0]) * ((self.side - 1) / boxes.sides(self.box))
        table = values.reshape((self.side,) * len(self.box))
        return np.asarray(map_coordinates(table, places.T, order=1, mode="nearest"))
