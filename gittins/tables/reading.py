"""Every table packed in one array, and the functions that read a bonus from it.

They are plain Python, so that one read needs no compiler. `packed` compiles the same functions for many reads.

One array is one argument, which keeps a call from Python near a microsecond. It holds, in order: the number
of triangles; a header for each kind of surface; a header for each triangle, sorted by horizon and γ;
and the numbers that the headers point to.

A surface interpolates y over the logarithms of (α, β, look-ahead − 1), where y = log(logit G − logit mean),
or over those of (κ, a − ½, look-ahead − 1), where y is the logarithm of the standard bonus.

G^N has kinks where a horizon holds only a few clicks. They run along N·α/β, so a finer surface over
(α, β/α, N − 1) answers there.
"""

import math
from typing import NamedTuple

import numpy as np

from gittins._base.arrays import Floats
from gittins.solvers.posteriors import BERNOULLI, GAUSSIAN
from gittins.solvers.query import CERTIFIED_TOL, PROMISE
from gittins.tables.format import Lattice, Surface
from gittins.tables.specs import SURFACES

MISSING, TABLE, INTERPOLATED, SOLVED, SOLVED_CERTIFIED = 0.0, 1.0, 2.0, 3.0, 4.0

# Offsets in an axis's header: its number of cells, the logarithm of its start, and its cells per unit of logarithm.
_CELLS, _LOG_START, _DENSITY, _AXIS_HEADER = range(4)
# In a surface's header: where its coefficients start (0 if it is absent) and its errors, and its axes' headers.
_COEFFICIENTS, _ERRORS = range(2)
_FIRST_AXIS, _SECOND_AXIS, _AHEAD_AXIS, _SURFACE_HEADER = (_ERRORS + 1 + axis * _AXIS_HEADER for axis in range(4))
# In a triangle's header.
_HORIZON, _GAMMA, _ALPHA, _BETA, _ROWS, _START, _ERROR, _RELATIVE, _TRIANGLE_HEADER = range(9)
# In the whole array: the number of triangles, each surface's header, and the first triangle's.
_TRIANGLE_COUNT = _NO_SURFACE = 0
_SURFACE_AT = {name: 1 + number * _SURFACE_HEADER for number, name in enumerate(SURFACES)}
_TRIANGLES = 1 + len(SURFACES) * _SURFACE_HEADER

_BY_KIND = {(spec.family, spec.finite, spec.rare): _SURFACE_AT[name] for name, spec in SURFACES.items()}
_BERNOULLI_ENDLESS, _BERNOULLI_FINITE = _BY_KIND[BERNOULLI, False, False], _BY_KIND[BERNOULLI, True, False]
_GAUSSIAN_ENDLESS, _GAUSSIAN_FINITE = _BY_KIND[GAUSSIAN, False, False], _BY_KIND[GAUSSIAN, True, False]
_BERNOULLI_RARE = _BY_KIND[BERNOULLI, True, True]

_SLACK = 1e-6  # of a cell, so that an axis's own ends lie inside it
_ROUGH = 1e100  # the relative error where y is known to run nearly straight: good for a decision, not for a number


class Selection(NamedTuple):
    """What a γ and a horizon select: a run of triangles' headers, a surface's header, and log(look-ahead − 1)."""

    triangles_start: int
    triangles_stop: int
    surface: int
    log_ahead: float


def pack(lattices: list[Lattice], surfaces: list[Surface]) -> Floats:
    """Of two surfaces with one name, the later counts."""
    triangles = sum(len(lattice.rows) for lattice in lattices)
    head = np.zeros(_TRIANGLES + triangles * _TRIANGLE_HEADER)
    head[_TRIANGLE_COUNT] = triangles
    parts: list[np.ndarray] = [head]
    for name, surface in {surface.name: surface for surface in surfaces}.items():
        start = sum(map(len, parts))
        header: list[float] = [start, start + surface.coefficients.size]
        for axis in surface.axes:
            header += [len(axis) - 1, math.log(axis[0]), (len(axis) - 1) / math.log(axis[-1] / axis[0])]
        head[_SURFACE_AT[name] :][:_SURFACE_HEADER] = header
        parts += [surface.coefficients.ravel(), surface.error.ravel()]
    headers = []
    for t in lattices:
        starts = t.starts[:-1] + sum(map(len, parts))
        headers += [
            (h or math.inf, t.gamma, t.prior_alpha, t.prior_beta, rows, start, t.max_error, t.max_relative_error)
            for h, rows, start in zip(t.horizon.tolist(), t.rows.tolist(), starts.tolist(), strict=True)
        ]
        parts.append(t.bonus)
    head[_TRIANGLES:] = np.ravel(sorted(headers))
    return np.concatenate(parts, dtype=np.float64)


def _at(packed: Floats, place: int) -> float:
    return float(packed[np.uint64(place)])  # unsigned, which spares the check for a negative index


def select(packed: Floats, family: int, gamma: float, horizon: float) -> Selection:
    count = int(packed[_TRIANGLE_COUNT]) if family == BERNOULLI else 0
    low, high = 0, count
    while low < high:
        middle = (low + high) // 2
        header = _TRIANGLES + middle * _TRIANGLE_HEADER
        h, g = _at(packed, header + _HORIZON), _at(packed, header + _GAMMA)
        if h < horizon or (h == horizon and g < gamma):
            low = middle + 1
        else:
            high = middle
    first = last = _TRIANGLES + low * _TRIANGLE_HEADER
    end = _TRIANGLES + count * _TRIANGLE_HEADER
    while last < end and _at(packed, last + _HORIZON) == horizon and _at(packed, last + _GAMMA) == gamma:
        last += _TRIANGLE_HEADER

    if (1.0 - gamma) * horizon > 30.0:  # the discount hides the horizon
        surface, ahead = _BERNOULLI_ENDLESS if family == BERNOULLI else _GAUSSIAN_ENDLESS, gamma / (1.0 - gamma)
    elif gamma == 1.0:
        surface, ahead = _BERNOULLI_FINITE if family == BERNOULLI else _GAUSSIAN_FINITE, horizon - 1.0
    else:
        return Selection(first, last, _NO_SURFACE, 0.0)
    return Selection(first, last, surface, math.log(ahead) if ahead > 0.0 else -math.inf)


def endless(family: int, log_ahead: float) -> Selection:
    """The surface of G alone, at log(look-ahead − 1)."""
    return Selection(0, 0, _BERNOULLI_ENDLESS if family == BERNOULLI else _GAUSSIAN_ENDLESS, log_ahead)


def _from_triangle(packed: Floats, header: int, alpha: float, beta: float) -> float:
    """The bonus, or NaN where the state is not in this triangle."""
    successes, failures = alpha - _at(packed, header + _ALPHA), beta - _at(packed, header + _BETA)
    s, f = np.rint(successes), np.rint(failures)
    if not (s >= 0.0 and f >= 0.0 and s + f < _at(packed, header + _ROWS)):
        return math.nan
    if abs(successes - s) > 1e-15 * alpha or abs(failures - f) > 1e-15 * beta:
        return math.nan
    return _at(packed, int(_at(packed, header + _START) + 0.5 * (s + f) * (s + f + 1.0) + s))


def _on_axis(packed: Floats, axis: int, logarithm: float) -> tuple[float, float]:
    """A place on the axis with this header, in cells from its start, and the axis's number of cells."""
    return (logarithm - _at(packed, axis + _LOG_START)) * _at(packed, axis + _DENSITY), _at(packed, axis + _CELLS)


def _cell(place: float, cells: float) -> tuple[int, tuple[float, float, float, float]]:
    """The cell nearest to a place on an axis, and the weights of its four B-splines. Past the ends they go straight."""
    inside = min(place, cells) if place > 0.0 else 0.0  # so that even a NaN reads inside the array
    cell, past = int(min(inside, cells - 1.0)), max(place - inside, -500.0)
    x = inside - cell
    square, cube, rest = x * x, x * x * x, 1.0 - x
    first = rest * rest * (rest / 6.0 - 0.5 * past)
    second = 0.5 * cube - square + 2.0 / 3.0 + past * (1.5 * square - 2.0 * x)
    last = square * (x / 6.0 + 0.5 * past)
    return cell, (first, second, 1.0 - first - second - last, last)


def _from_surface(
    packed: Floats, family: int, surface: int, log_ahead: float, first: float, second: float
) -> tuple[float, float]:
    """The bonus and its error. Past the surface's edges the bonus is extrapolated, and its error vast."""
    if surface == _NO_SURFACE or _at(packed, surface + _COEFFICIENTS) == 0.0:
        return math.nan, math.inf
    along = second - 0.5 if family != BERNOULLI else second / first if surface == _BERNOULLI_RARE else second
    x, x_cells = _on_axis(packed, surface + _FIRST_AXIS, math.log(first))
    y, y_cells = _on_axis(packed, surface + _SECOND_AXIS, math.log(along))
    z, z_cells = _on_axis(packed, surface + _AHEAD_AXIS, log_ahead)
    if family != BERNOULLI:
        y = min(y, y_cells)  # by the end of that axis the variance is as good as known
    (i, along_x), (j, along_y), (k, along_z) = _cell(x, x_cells), _cell(y, y_cells), _cell(z, z_cells)
    line = int(z_cells) + 3
    plane = line * (int(y_cells) + 3)
    corner = int(_at(packed, surface + _COEFFICIENTS)) + i * plane + j * line + k
    v0 = v1 = v2 = v3 = 0.0
    for di in range(4):
        for dj in range(4):
            weight, at = along_x[di] * along_y[dj], corner + di * plane + dj * line
            v0, v1 = v0 + weight * _at(packed, at), v1 + weight * _at(packed, at + 1)
            v2, v3 = v2 + weight * _at(packed, at + 2), v3 + weight * _at(packed, at + 3)
    height = v0 * along_z[0] + v1 * along_z[1] + v2 * along_z[2] + v3 * along_z[3]

    error = _at(packed, int(_at(packed, surface + _ERRORS)) + (i * int(y_cells) + j) * int(z_cells) + k)
    if min(x, y) < -_SLACK:
        error = math.inf
    elif max(x - x_cells, y - y_cells, z - z_cells, -z) > _SLACK:
        error = _ROUGH
    bonus = np.exp(height)  # which overflows to infinity in the interpreter too
    if family == BERNOULLI:
        odds = math.expm1(min(bonus, 600.0)) if bonus > 1e-3 else bonus * (1.0 + bonus * (0.5 + bonus / 6.0))
        bonus = second / (first + second) / (1.0 + (first + second) / (first * odds))
    return bonus, (error * bonus if bonus > 0.0 else math.inf)


def _meets(bonus: float, error: float, absolute: float, relative: float) -> bool:
    return error <= absolute and (relative == math.inf or error <= relative * (bonus - error))


def read(
    packed: Floats, family: int, selection: Selection, first: float, second: float, absolute: float, relative: float
) -> tuple[float, float, float]:
    """(bonus, error, source) from the first table that meets the tolerance, or (NaN, infinity, MISSING).

    Infinite tolerances are met even past a surface's edges, where the bonus is extrapolated.
    """
    default = absolute == math.inf and relative == PROMISE
    for header in range(selection.triangles_start, selection.triangles_stop, _TRIANGLE_HEADER):
        bonus = _from_triangle(packed, header, first, second)
        error = min(_at(packed, header + _RELATIVE) * bonus, _at(packed, header + _ERROR))
        if bonus >= 0.0 and _meets(bonus, error, CERTIFIED_TOL if default else absolute, relative):
            return bonus, error, TABLE
    surface = selection.surface
    while surface != _NO_SURFACE:  # twice at most
        bonus, error = _from_surface(packed, family, surface, selection.log_ahead, first, second)
        if bonus >= 0.0 and _meets(bonus, error, absolute, relative):
            return bonus, error, INTERPOLATED
        surface = _BERNOULLI_RARE if surface == _BERNOULLI_FINITE else _NO_SURFACE
    return math.nan, math.inf, MISSING


def read_many(
    packed: Floats,
    family: int,
    gamma: Floats,
    horizon: Floats,
    first: Floats,
    second: Floats,
    absolute: float,
    relative: float,
    out: Floats,
) -> int:
    """Fill the rows (bonus, error, source) of `out`, and count what is missing.

    `gamma` and `horizon` hold one number for all the states, or one for each.
    """
    missing = 0
    chosen = Selection(0, 0, _NO_SURFACE, 0.0)
    for i in range(len(first)):
        if i < len(gamma):
            chosen = select(packed, family, gamma[i], horizon[i])
        out[0, i], out[1, i], source = read(packed, family, chosen, first[i], second[i], absolute, relative)
        out[2, i] = source
        missing += source == MISSING
    return missing


STEPS = _at, select, endless, _from_triangle, _on_axis, _cell, _from_surface, _meets, read, read_many
