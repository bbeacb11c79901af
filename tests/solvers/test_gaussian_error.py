"""The stated error of a Gaussian index covers its true error, whether a solve or a surface gave it."""

import functools
import math

import numpy as np
import pytest
from scipy.interpolate import make_interp_spline
from scipy.optimize import brentq

from gittins.solvers import gaussian
from gittins.solvers.posteriors import GAUSSIAN
from gittins.solvers.query import ANY, DEFAULT, Tolerance
from gittins.tables.loading import default_tables

POINTS, WEIGHTS = np.polynomial.legendre.leggauss(64)


def expected(function, z, c, nu, low, high):
    """The integral of function(z')/R over the rewards sinh v, for v from `low` to `high`, not yet normalised."""
    low, high = (np.arcsinh(v * math.sqrt(nu))[:, None] for v in (low, high))
    x = low + (high - low) * (POINTS + 1) / 2
    y = np.sinh(np.sinh(x) / math.sqrt(nu))
    density = np.exp((1 - nu) / 2 * np.log1p(y * y)) * np.cosh(x) * (high - low)
    return (density * function((z[:, None] + c * y) / np.hypot(1, y))) @ WEIGHTS


def stay(z, kappa, nu, gamma, later, boundary):
    """One pull's surplus. It integrates only where z' is above the boundary, so that no sum crosses a kink."""
    z, c = np.atleast_1d(z), 1 / math.sqrt(kappa * (kappa + 1))
    reach = np.full_like(z, math.asinh(math.sqrt(math.expm1(50 / (nu - 1)))))
    # With sinh v = tan θ, z' = hypot(z, c)·sin(θ + phase), which can cross the boundary twice.
    angle, phase = np.arcsin(np.maximum(boundary / np.hypot(z, c), -1)), np.arctan2(z, c)
    falls, rises = (
        np.clip(np.arcsinh(np.tan(np.maximum(theta, -math.pi / 2))), -reach, reach)
        for theta in (-math.pi - angle - phase, angle - phase)
    )
    total = expected(later, z, c, nu, rises, reach)
    twice = falls > -reach
    total[twice] += expected(later, z[twice], c, nu, -reach[twice], falls[twice])
    mass = expected(lambda z: z, np.ones(1), 0.0, nu, -reach[:1], reach[:1])  # z' is R where z = 1 and c = 0
    return z + gamma * total / mass


@functools.cache
def true_bonus(kappa, a, gamma, horizon):
    """Backward induction one pull at a time, on a quintic spline that starts at the stopping boundary."""
    later, boundary, a = (lambda z: z), 0.0, min(a, 1e9)
    for t in range(int(horizon) - 2, -1, -1):
        count, nu = kappa + t, 2 * a + t
        step = 1 / math.sqrt(count * (count + 1) * nu)
        row = functools.partial(stay, kappa=count, nu=nu, gamma=gamma, later=later, boundary=boundary)
        low = 2 * boundary - step
        while row(low)[0] > 0:
            low *= 2
        boundary = brentq(lambda z, row=row: row(z)[0], low, 0, xtol=1e-9 * step)
        top = min(2 / math.sqrt(kappa), 100 * horizon * step) if a > 3 else 2 / math.sqrt(kappa)
        nodes = boundary + step * np.sinh(np.arange(0, math.asinh((top - boundary) / step), 0.06))
        spline = make_interp_spline(nodes, row(nodes), k=5)
        later = functools.partial(straight_past, spline, nodes[-1])
    return -boundary * math.sqrt(2 * a)


def straight_past(spline, end, z):
    return spline(np.minimum(z, end)) + spline(end, 1) * np.maximum(z - end, 0)


def drawn(seed, kappa, a, horizon):
    """A state with no discount, drawn log-uniformly from the ranges."""
    kappa, a, horizon = np.exp(np.random.default_rng(seed).uniform(*np.log([kappa, a, horizon]).T)).tolist()
    return kappa, a, 1.0, float(round(horizon))


# A freak loss lifts z' back over the boundary, so the rule's first point is not its lowest.
TWO_CROSSINGS = [drawn(seed, (1e4, 1e8), (15, 30), (450, 700)) for seed in range(3)]
# A freak gain carries z' far past six deviations.
HEAVY_TAILS = [drawn(seed, (1e-3, 3e-2), (0.7, 1.2), (10, 60)) for seed in range(4)]
# The two coarsest solves agree by accident.
FEW_PULLS = [(7.75e4, math.inf, 0.696, 8.0), (21.8, math.inf, 1.0, 2.0)]


@pytest.mark.parametrize("state", TWO_CROSSINGS + HEAVY_TAILS + FEW_PULLS)
@pytest.mark.parametrize("tolerance", [DEFAULT, Tolerance(math.inf, 2e-4), Tolerance(math.inf, 7e-5)])
def test_a_solve_covers_the_truth(state, tolerance):
    found = gaussian.solve(*state, tolerance)
    assert abs(found.bonus - true_bonus(*state)) <= found.error <= tolerance(found.bonus)


@pytest.mark.parametrize("state", [*TWO_CROSSINGS, (2.15e7, 18.5, 1.0, 478.0)])
def test_the_shipped_surface_covers_the_truth(state):
    tables = default_tables()
    bonus, error, _ = tables.read_one(tables.packed, GAUSSIAN, *state, *ANY)
    assert abs(bonus - true_bonus(*state)) <= error <= DEFAULT(bonus)


def test_the_shipped_surface_covers_a_sharp_bend():
    tables, state = default_tables(), (0.784, 0.602, 0.9376)
    bonus, error, _ = tables.read_one(tables.packed, GAUSSIAN, *state, math.inf, *ANY)
    assert abs(bonus - true_bonus(*state, 250)) <= error < 0.01 * bonus  # γ^250 is 1e-7
