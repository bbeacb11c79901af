"""Matrices of correlations between points, their gradients, and products with them. Nothing here checks its input.

Points are rows, with the shape (points, dimensions). The kernels take the right-hand points as `columns`, with the
shape (dimensions, points), so that their inner loops run along memory.

A gradient is taken by the logarithm of each hyperparameter, in this order: the length scale of each dimension, the
period, the spread.
"""

import math
from typing import NamedTuple

import numpy as np

from gittins._base.arrays import Floats
from gittins._base.jit import inlined, kernel
from gittins.gp.formulas import Expansion, correlation, generalised_exponential, log_slopes, matern

SQUARED_EXPONENTIAL, EXPONENTIAL, PERIODIC, MATERN = range(4)
PERIOD, SPREAD = -2, -1  # places in a gradient

_FARTHEST = 1e100  # a squared distance at which every correlation is 0, and nothing overflows
_NEGLIGIBLE = 1e-60  # a factorisation would multiply smaller entries down to subnormal numbers, which are slow


class Correlation(NamedTuple):
    """One member of a family. With d the difference between two points, the distance u of `formulas` is:

    SQUARED_EXPONENTIAL, MATERN   Σ (d/length_scale)²
    EXPONENTIAL                   √Σ (d/length_scale²)²
    PERIODIC                      Σ (sin(π·d/period)/length_scale)²
    """

    form: int
    length_scales: Floats  # (dimensions,)
    period: float
    spread: float

    @property
    def logs(self) -> Floats:
        """The hyperparameters' logarithms, in a gradient's order. That of a spread of 0 is −∞."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log([*self.length_scales, self.period, self.spread]))

    def with_logs(self, logs: Floats) -> "Correlation":
        return Correlation(self.form, np.exp(logs[:PERIOD]), math.exp(logs[PERIOD]), math.exp(logs[SPREAD]))

    def matrix(self, left: Floats, right: Floats) -> Floats:
        """Shape (left, right)."""
        return _matrix(self, _rows(left), _rows(right.T))

    def lower_triangle(self, points: Floats, scale: float) -> Floats:
        """`scale` times the points' matrix, with zeros above the diagonal."""
        return _lower_triangle(self, _rows(points), _rows(points.T), scale)

    def times(self, left: Floats, right: Floats, weights: Floats) -> Floats:
        """`matrix(left, right) @ weights`, without storing the matrix."""
        return _times(self, _rows(left), _rows(right.T), _rows(weights))

    def gradient(self, points: Floats) -> Floats:
        """Of the points' matrix. Shape (points, hyperparameters, points)."""
        return _gradient(self, _rows(points), _rows(points.T))

    def gradient_products(self, points: Floats, lower: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """For the gradient G by each hyperparameter: the trace of S·G, and G @ weights.

        `lower` is the lower triangle of the symmetric matrix S. Shapes (hyperparameters,), (hyperparameters, points).
        """
        return _gradient_products(self, _rows(points), _rows(points.T), _rows(lower), _rows(weights))


def _rows(array: Floats) -> Floats:
    return np.require(array, np.float64, ["C", "W", "E"])  # one array type, so each kernel compiles once


@kernel
def _add_part(shape: Correlation, axis: int, at: float, others: Floats, sums: Floats) -> None:
    """Add one dimension's term of the distance from `at` to the first len(sums) of `others`."""
    inverse = 1 / shape.length_scales[axis] ** (2 if shape.form == EXPONENTIAL else 1)
    if shape.form == PERIODIC:
        for j in range(len(sums)):
            sums[j] += (math.sin(math.pi * (at - others[j]) / shape.period) * inverse) ** 2
    else:
        for j in range(len(sums)):
            sums[j] += min(((at - others[j]) * inverse) ** 2, _FARTHEST)


@inlined
def _distances(shape: Correlation, point: Floats, columns: Floats, u: Floats) -> None:
    u[:] = 0
    for axis in range(len(point)):
        _add_part(shape, axis, point[axis], columns[axis], u)
    if shape.form == EXPONENTIAL:
        for j in range(len(u)):
            u[j] = math.sqrt(u[j])


@kernel
def _row(shape: Correlation, point: Floats, columns: Floats, row: Floats) -> None:
    """Fill `row` with the correlations of `point` and the first len(row) columns."""
    _distances(shape, point, columns, row)
    if shape.form == MATERN:
        for j in range(len(row)):
            row[j] = correlation(matern(row[j]), shape.spread)
    else:
        for j in range(len(row)):
            row[j] = correlation(generalised_exponential(row[j]), shape.spread)


@inlined
def _slopes(plain: Expansion, spread: float) -> tuple[float, float]:
    value = correlation(plain, spread)
    by_distance, by_spread = log_slopes(plain, spread)
    return value * by_distance, value * by_spread


@kernel
def _gradient_row(shape: Correlation, point: Floats, columns: Floats, count: int, gradient: Floats) -> None:
    """Fill `gradient[:, :count]` with the gradient of the correlations of `point` and the first `count` columns."""
    u, by_distance = np.empty(count), np.empty(count)
    by_period, by_spread = gradient[PERIOD, :count], gradient[SPREAD, :count]
    _distances(shape, point, columns, u)
    if shape.form == MATERN:
        for j in range(count):
            by_distance[j], by_spread[j] = _slopes(matern(u[j]), shape.spread)
    else:
        for j in range(count):
            by_distance[j], by_spread[j] = _slopes(generalised_exponential(u[j]), shape.spread)
    if shape.form == EXPONENTIAL:
        for j in range(count):
            by_distance[j] = by_distance[j] / u[j] if u[j] > 0 else 0.0

    by_period[:] = 0
    for axis in range(len(point)):
        by_length = gradient[axis, :count]
        by_length[:] = 0
        _add_part(shape, axis, point[axis], columns[axis], by_length)
        for j in range(count):
            by_length[j] *= -2 * by_distance[j]
        if shape.form == PERIODIC:
            for j in range(count):
                angle = math.pi * (point[axis] - columns[axis, j]) / shape.period
                by_period[j] -= by_distance[j] * angle * math.sin(2 * angle) / shape.length_scales[axis] ** 2


@kernel
def _matrix(shape: Correlation, points: Floats, columns: Floats) -> Floats:
    matrix = np.empty((len(points), columns.shape[1]))
    for i in range(len(points)):
        _row(shape, points[i], columns, matrix[i])
    return matrix


@kernel
def _lower_triangle(shape: Correlation, points: Floats, columns: Floats, scale: float) -> Floats:
    matrix = np.zeros((len(points), len(points)))
    for i in range(len(points)):
        row = matrix[i, : i + 1]
        _row(shape, points[i], columns, row)
        for j in range(len(row)):
            row[j] = scale * row[j] if row[j] > _NEGLIGIBLE else 0.0
    return matrix


@kernel
def _times(shape: Correlation, points: Floats, columns: Floats, weights: Floats) -> Floats:
    row, sums = np.empty(len(weights)), np.empty(len(points))
    for i in range(len(points)):
        _row(shape, points[i], columns, row)
        sums[i] = np.dot(row, weights)
    return sums


@kernel
def _gradient(shape: Correlation, points: Floats, columns: Floats) -> Floats:
    gradient = np.empty((len(points), len(columns) + 2, len(points)))
    for i in range(len(points)):
        _gradient_row(shape, points[i], columns, len(points), gradient[i])
    return gradient


@kernel
def _gradient_products(
    shape: Correlation, points: Floats, columns: Floats, lower: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    gradient = np.empty((len(columns) + 2, len(points)))
    traces, products = np.zeros(len(gradient)), np.zeros(gradient.shape)
    for i in range(1, len(points)):  # a point's correlation with itself is always 1
        _gradient_row(shape, points[i], columns, i, gradient)
        weight = weights[i]
        for which in range(len(gradient)):
            row, product = gradient[which, :i], products[which]
            traces[which] += 2 * np.dot(row, lower[i, :i])
            product[i] += np.dot(row, weights[:i])
            for j in range(i):
                product[j] += row[j] * weight
    return traces, products
