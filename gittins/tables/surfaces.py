"""Building a surface: solve its nodes, fit the spline, and measure its error on states that it did not fit."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from gittins.arrays import Floats
from gittins.query import ANY, Tolerance
from gittins.solvers.dispatch import solve
from gittins.states import BERNOULLI, Query
from gittins.tables import book
from gittins.tables.format import SURFACE_NAMES, Surface

_TOLERANCE = Tolerance(math.inf, 6e-4)
_SAFETY = 2.0  # on the worst error seen in a cell and its neighbours


def _axis(first_power: int, last_power: int, per_decade: int) -> Floats:
    return np.logspace(first_power, last_power, (last_power - first_power) * per_decade + 1)


AXES = {
    "bernoulli": (_axis(-1, 9, 4), _axis(-1, 9, 4), _axis(-2, 8, 4)),
    "bernoulli-finite": (_axis(-1, 9, 4), _axis(-1, 9, 4), _axis(0, 8, 4)),
    "gaussian": (_axis(-1, 9, 2), _axis(-1, 6, 3), _axis(-2, 8, 2)),
    "gaussian-finite": (_axis(-1, 9, 2), _axis(-1, 6, 3), _axis(0, 8, 2)),
}


def query_at(name: str, first: float, second: float, ahead: float) -> Query:
    """The query that a point on a surface's axes stands for."""
    family, finite = divmod(SURFACE_NAMES.index(name), 2)
    gamma, horizon = (1.0, ahead + 1.0) if finite else (ahead / (ahead + 1.0), math.inf)
    return Query(family, first, second + 0.5 * family, gamma, horizon, _TOLERANCE)


def _solve_all(name: str, points: Iterable[tuple[float, float, float]]) -> Floats:
    rows = []
    for point in points:
        found = solve(query_at(name, *point))
        rows.append((*point, found.bonus, found.error / found.bonus))
    return np.array(rows).T


def solve_nodes(name: str, first: float, second: list[float], ahead: list[float]) -> Floats:
    """Rows (first, second, ahead, bonus, relative error) for one plane of nodes."""
    return _solve_all(name, ((first, y, z) for y in second for z in ahead))


def solve_checks(name: str, plane: int, first: list[float], second: list[float], ahead: list[float]) -> Floats:
    """The same for a point near the middle of every other cell in one plane of cells."""
    rng = np.random.default_rng(plane)
    cells = [(plane, j, k) for j in range(len(second) - 1) for k in range((plane + j) % 2, len(ahead) - 1, 2)]
    x, y, z = (
        np.take(axis, cell) * (axis[1] / axis[0]) ** rng.uniform(0.25, 0.75, len(cells))
        for axis, cell in zip((first, second, ahead), zip(*cells, strict=True), strict=True)
    )
    if name.endswith("finite"):
        z = np.rint(z)
    return _solve_all(name, zip(x.tolist(), y.tolist(), z.tolist(), strict=True))


def assemble(name: str, axes: tuple[Floats, Floats, Floats], nodes: Floats, checks: Floats) -> Surface:
    from scipy.ndimage import maximum_filter

    first, second, _, height, node_error = nodes.reshape(5, *map(len, axes))
    family = SURFACE_NAMES.index(name) // 2
    if family == BERNOULLI:
        n = first + second
        height = np.log1p(height * n / first) - np.log1p(-height * n / second)
    coefficients = np.log(height)
    for _ in axes:
        coefficients = np.moveaxis(np.tensordot(_spline_fit(len(coefficients)), coefficients, 1), 0, -1)
    seen = np.zeros([len(axis) - 1 for axis in axes], np.float32)
    surface = Surface(name, *axes, np.ascontiguousarray(coefficients, np.float32), seen)

    packed = book.pack([], [surface])
    for *point, bonus, _ in checks.T.tolist():
        query = query_at(name, *point)
        read, _, _ = book.read_one(packed, *query[:5], *ANY)
        i, j, k = (min(np.searchsorted(a, x, "right"), len(a) - 1) - 1 for a, x in zip(axes, point, strict=True))
        seen[i, j, k] = max(seen[i, j, k], abs(read / bonus - 1.0))
    corners = maximum_filter(node_error, size=2, mode="nearest")[1:, 1:, 1:]
    error = _SAFETY * maximum_filter(seen, size=3, mode="nearest") + corners
    return replace(surface, error=error.astype(np.float32))


def _spline_fit(nodes: int) -> Floats:
    """The matrix that takes values at even steps to their not-a-knot cubic B-spline's coefficients."""
    system = np.zeros((nodes + 2, nodes + 2))
    for i in range(nodes):
        system[i, i : i + 3] = 1 / 6, 4 / 6, 1 / 6
    system[nodes, :5] = system[nodes + 1, -5:] = 1, -4, 6, -4, 1
    return np.asarray(np.linalg.inv(system)[:, :nodes])
