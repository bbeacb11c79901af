"""Building a surface: solve its nodes, fit the spline, and measure its error on states that it did not fit."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from gittins._base.arrays import Floats
from gittins.solvers.dispatch import solve
from gittins.solvers.posteriors import BERNOULLI, GAUSSIAN
from gittins.solvers.query import ANY, PROMISE, Query, Tolerance
from gittins.tables import packed, reading
from gittins.tables.format import Surface
from gittins.tables.specs import SURFACES, SurfaceSpec

_TOLERANCES = {BERNOULLI: Tolerance(math.inf, 3e-4), GAUSSIAN: Tolerance(math.inf, 6e-4)}
# A cell's error is a multiple of the worst seen in it and its neighbours, plus room for what a node and a
# check could both miss, since one solver made both. At mid-range means the index has narrow kinks wherever it
# passes a simple fraction. Checks can fall between those, so the multiple is larger there.
_SAFETY, _MID_RANGE_SAFETY, _SHARED_ERROR = 2.0, 5.0, 2e-4
_MID_RANGE_ODDS = 7.0
# A Gaussian cell that misses the promise has a sharp bend, from heavy tails, whose peak can also fall between checks.
_BENT_SAFETY = 3.0


def query_at(spec: SurfaceSpec, first: float, second: float, ahead: float) -> Query:
    """The query that a point on a surface's axes stands for."""
    gamma, horizon = (1.0, ahead + 1.0) if spec.finite else (ahead / (ahead + 1.0), math.inf)
    second = second + 0.5 if spec.family == GAUSSIAN else first * second if spec.rare else second
    return Query(spec.family, first, second, gamma, horizon, _TOLERANCES[spec.family])


def read_query(tables: Floats, query: Query, tolerance: Tolerance) -> tuple[float, float, float]:
    """The (bonus, error, source) that packed tables give for a query's state, at another tolerance."""
    return packed.read_one(tables, query.family, query.first, query.second, query.gamma, query.horizon, *tolerance)


def _solve_all(name: str, points: Iterable[tuple[float, float, float]]) -> Floats:
    return np.array([(*point, solve(query_at(SURFACES[name], *point)).bonus) for point in points]).T


def solve_nodes(name: str, first: float, second: list[float], ahead: list[float]) -> Floats:
    """Rows (first, second, ahead, bonus) for one plane of nodes."""
    return _solve_all(name, ((first, y, z) for y in second for z in ahead))


def solve_checks(name: str, plane: int, first: list[float], second: list[float], ahead: list[float]) -> Floats:
    """The same for a point near the middle of every other cell in one plane of cells."""
    rng = np.random.default_rng(plane)
    cells = [(plane, j, k) for j in range(len(second) - 1) for k in range((plane + j) % 2, len(ahead) - 1, 2)]
    x, y, z = (
        np.take(axis, cell) * (axis[1] / axis[0]) ** rng.uniform(0.25, 0.75, len(cells))
        for axis, cell in zip((first, second, ahead), zip(*cells, strict=True), strict=True)
    )
    if SURFACES[name].finite:
        z = np.rint(z)
    return _solve_all(name, zip(x.tolist(), y.tolist(), z.tolist(), strict=True))


def assemble(name: str, nodes: Floats, checks: Floats) -> Surface:
    from scipy.ndimage import maximum_filter

    spec = SURFACES[name]
    axes = spec.axes
    first, second, _, height = nodes.reshape(4, *map(len, axes))
    safety = np.full(first.shape, _SAFETY)
    if spec.family == BERNOULLI:
        second = first * second if spec.rare else second
        n = first + second
        safety[abs(np.log(first / second)) < math.log(_MID_RANGE_ODDS)] = _MID_RANGE_SAFETY
        height = np.log1p(height * n / first) - np.log1p(-height * n / second)
    coefficients = np.log(height)
    for axis, solved_at, end_orders in zip(axes, spec.solved_at, spec.end_orders, strict=True):
        places = np.log(solved_at / axis[0]) / math.log(axis[1] / axis[0])
        coefficients = np.moveaxis(np.tensordot(_spline_fit(places, end_orders), coefficients, 1), 0, -1)
    seen = np.zeros([len(axis) - 1 for axis in axes], np.float32)
    surface = Surface(name, *axes, np.ascontiguousarray(coefficients, np.float32), seen)

    alone = reading.pack([], [surface])
    for *point, bonus in checks.T.tolist():
        read, _, _ = read_query(alone, query_at(spec, *point), ANY)
        i, j, k = (min(np.searchsorted(a, x, "right"), len(a) - 1) - 1 for a, x in zip(axes, point, strict=True))
        seen[i, j, k] = max(seen[i, j, k], abs(read / bonus - 1.0))
    error = safety[:-1, :-1, :-1] * maximum_filter(seen, size=3, mode="nearest") + _SHARED_ERROR
    if spec.family == GAUSSIAN:
        error[error > PROMISE] *= _BENT_SAFETY
    return replace(surface, error=error.astype(np.float32))


def _spline_fit(places: Floats, end_orders: tuple[int, int]) -> Floats:
    """The matrix that takes values at `places`, which lie near 0, 1, 2..., to a cubic B-spline's coefficients.

    At each end the coefficients' difference of the given order is 0. An order of 4 is the not-a-knot condition.
    """
    from scipy.interpolate import BSpline

    nodes, (start, end) = len(places), end_orders
    values = BSpline.design_matrix(places, np.arange(-3.0, nodes + 3), 3, extrapolate=True).toarray()
    ends = np.diff(np.eye(nodes + 2), start, axis=0)[0], np.diff(np.eye(nodes + 2), end, axis=0)[-1]
    return np.asarray(np.linalg.inv(np.vstack([values, *ends]))[:, :nodes])
