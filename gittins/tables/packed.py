"""Every table packed in one array, and the kernels that read a bonus from it.

One array is one argument, which keeps a call from Python near a microsecond. It holds, in order: the number
of triangles; a header for each kind of surface; a header for each triangle, sorted by horizon and γ;
and the numbers that the headers point to.

A surface interpolates y over the logarithms of (α, β, look-ahead − 1), where y = log(logit G − logit mean),
or over those of (κ, a − ½, look-ahead − 1), where y is the logarithm of the standard bonus.

G^N has kinks where a horizon holds only a few clicks. They run along N·α/β, so a finer surface over
(α, β/α, N − 1) answers there.
"""

import math

import numpy as np
from numba import uint64

from gittins._base.arrays import Floats
from gittins._base.jit import inlined, kernel
from gittins.solvers.posteriors import BERNOULLI
from gittins.solvers.query import CERTIFIED_TOL, PROMISE
from gittins.tables.format import SURFACE_NAMES, Lattice, Surface

MISSING, TABLE, INTERPOLATED, SOLVED, SOLVED_CERTIFIED = 0.0, 1.0, 2.0, 3.0, 4.0

# A surface's header: its coefficients, its errors, and for each axis (cells, log of its start, cells per unit).
_SURFACE_HEADER = 11
_TRIANGLES = 1 + len(SURFACE_NAMES) * _SURFACE_HEADER
_RARE = 1 + SURFACE_NAMES.index("bernoulli-finite-rare") * _SURFACE_HEADER
_FINITE = 1 + SURFACE_NAMES.index("bernoulli-finite") * _SURFACE_HEADER
_HORIZON, _GAMMA, _ALPHA, _BETA, _ROWS, _START, _ERROR, _RELATIVE, _TRIANGLE_HEADER = range(9)
_SLACK = 1e-6  # of a cell, so that an axis's own ends lie inside it
_ROUGH = 1e100  # the relative error where y is known to run nearly straight: good for a decision, not for a number

# What a γ and a horizon select: a run of triangles, a surface (0 for none), and log(look-ahead − 1).
Selection = tuple[int, int, int, float]


def pack(lattices: list[Lattice], surfaces: list[Surface]) -> Floats:
    """Of two surfaces with one name, the later counts."""
    triangles = sum(len(lattice.rows) for lattice in lattices)
    head = np.zeros(_TRIANGLES + triangles * _TRIANGLE_HEADER)
    head[0] = triangles
    parts: list[np.ndarray] = [head]
    for name, surface in {surface.name: surface for surface in surfaces}.items():
        start = sum(map(len, parts))
        header: list[float] = [start, start + surface.coefficients.size]
        for axis in surface.axes:
            header += [len(axis) - 1, math.log(axis[0]), (len(axis) - 1) / math.log(axis[-1] / axis[0])]
        head[1 + SURFACE_NAMES.index(name) * _SURFACE_HEADER :][:_SURFACE_HEADER] = header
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


@inlined
def _at(packed: Floats, place: int) -> float:
    return float(packed[uint64(place)])  # unsigned, which spares the check for a negative index


@inlined
def select(packed: Floats, family: int, gamma: float, horizon: float) -> Selection:
    count = int(packed[0]) if family == BERNOULLI else 0
    low, high = 0, count
    while low < high:
        middle = (low + high) // 2
        h, g = (
            _at(packed, _TRIANGLES + middle * _TRIANGLE_HEADER),
            _at(packed, _TRIANGLES + middle * _TRIANGLE_HEADER + 1),
        )
        if h < horizon or (h == horizon and g < gamma):
            low = middle + 1
        else:
            high = middle
    first = last = _TRIANGLES + low * _TRIANGLE_HEADER
    end = _TRIANGLES + count * _TRIANGLE_HEADER
    while last < end and _at(packed, last + _HORIZON) == horizon and _at(packed, last + _GAMMA) == gamma:
        last += _TRIANGLE_HEADER

    endless = (1.0 - gamma) * horizon > 30.0  # the discount hides the horizon
    surface = 1 + (2 * family + (0 if endless else 1)) * _SURFACE_HEADER
    if not (endless or gamma == 1.0):
        return first, last, 0, 0.0
    ahead = gamma / (1.0 - gamma) if endless else horizon - 1.0
    return first, last, surface, math.log(ahead)


@inlined
def endless(family: int, log_ahead: float) -> Selection:
    """The surface of G alone, at log(look-ahead − 1)."""
    return 0, 0, 1 + 2 * family * _SURFACE_HEADER, log_ahead


@inlined
def _from_triangle(packed: Floats, header: int, alpha: float, beta: float) -> float:
    """The bonus, or NaN where the state is not in this triangle."""
    successes, failures = alpha - _at(packed, header + _ALPHA), beta - _at(packed, header + _BETA)
    s, f = np.rint(successes), np.rint(failures)
    if not (s >= 0.0 and f >= 0.0 and s + f < _at(packed, header + _ROWS)):
        return math.nan
    if abs(successes - s) > 1e-15 * alpha or abs(failures - f) > 1e-15 * beta:
        return math.nan
    return _at(packed, int(_at(packed, header + _START) + 0.5 * (s + f) * (s + f + 1.0) + s))


@inlined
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


@inlined
def _from_surface(
    packed: Floats, family: int, surface: int, log_ahead: float, first: float, second: float
) -> tuple[float, float]:
    """The bonus and its error. Past the surface's edges the bonus is extrapolated, and its error vast."""
    if surface == 0 or _at(packed, surface) == 0.0:
        return math.nan, math.inf
    along = second - 0.5 if family != BERNOULLI else second / first if surface == _RARE else second
    x_cells, y_cells, z_cells = _at(packed, surface + 2), _at(packed, surface + 5), _at(packed, surface + 8)
    x = (math.log(first) - _at(packed, surface + 3)) * _at(packed, surface + 4)
    y = (math.log(along) - _at(packed, surface + 6)) * _at(packed, surface + 7)
    z = (log_ahead - _at(packed, surface + 9)) * _at(packed, surface + 10)
    if family != BERNOULLI:
        y = min(y, y_cells)  # by the end of that axis the variance is as good as known
    (i, along_x), (j, along_y), (k, along_z) = _cell(x, x_cells), _cell(y, y_cells), _cell(z, z_cells)
    line = int(z_cells) + 3
    plane = line * (int(y_cells) + 3)
    corner = int(_at(packed, surface)) + i * plane + j * line + k
    v0 = v1 = v2 = v3 = 0.0
    for di in range(4):
        for dj in range(4):
            weight, at = along_x[di] * along_y[dj], corner + di * plane + dj * line
            v0, v1 = v0 + weight * _at(packed, at), v1 + weight * _at(packed, at + 1)
            v2, v3 = v2 + weight * _at(packed, at + 2), v3 + weight * _at(packed, at + 3)
    height = v0 * along_z[0] + v1 * along_z[1] + v2 * along_z[2] + v3 * along_z[3]

    error = _at(packed, int(_at(packed, surface + 1)) + (i * int(y_cells) + j) * int(z_cells) + k)
    if min(x, y) < -_SLACK:
        error = math.inf
    elif max(x - x_cells, y - y_cells, z - z_cells, -z) > _SLACK:
        error = _ROUGH
    bonus = math.exp(height)
    if family == BERNOULLI:
        odds = math.expm1(min(bonus, 600.0)) if bonus > 1e-3 else bonus * (1.0 + bonus * (0.5 + bonus / 6.0))
        bonus = second / (first + second) / (1.0 + (first + second) / (first * odds))
    return bonus, (error * bonus if bonus > 0.0 else math.inf)


@inlined
def _meets(bonus: float, error: float, absolute: float, relative: float) -> bool:
    return error <= absolute and (relative == math.inf or error <= relative * (bonus - error))


@inlined
def read(
    packed: Floats, family: int, selection: Selection, first: float, second: float, absolute: float, relative: float
) -> tuple[float, float, float]:
    """(bonus, error, source) from the first table that meets the tolerance; the source is MISSING if none does."""
    default = absolute == math.inf and relative == PROMISE
    for header in range(selection[0], selection[1], _TRIANGLE_HEADER):
        bonus = _from_triangle(packed, header, first, second)
        error = min(_at(packed, header + _RELATIVE) * bonus, _at(packed, header + _ERROR))
        if bonus >= 0.0 and _meets(bonus, error, CERTIFIED_TOL if default else absolute, relative):
            return bonus, error, TABLE
    surface = selection[2]
    while True:  # twice at most
        bonus, error = _from_surface(packed, family, surface, selection[3], first, second)
        if bonus >= 0.0 and _meets(bonus, error, absolute, relative):
            return bonus, error, INTERPOLATED
        if surface != _FINITE:
            return bonus, error, MISSING
        surface = _RARE


@kernel(release_gil=False)
def read_one(
    packed: Floats,
    family: int,
    first: float,
    second: float,
    gamma: float,
    horizon: float,
    absolute: float,
    relative: float,
) -> tuple[float, float, float]:
    return read(packed, family, select(packed, family, gamma, horizon), first, second, absolute, relative)


@kernel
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
    chosen = (0, 0, 0, 0.0)
    for i in range(len(first)):
        if i < len(gamma):
            chosen = select(packed, family, gamma[i], horizon[i])
        out[0, i], out[1, i], source = read(packed, family, chosen, first[i], second[i], absolute, relative)
        out[2, i] = source
        missing += source == MISSING
    return missing
