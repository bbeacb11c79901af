"""G and G^N for one Beta(α, β) arm: certified where that is quick, else by strides with an estimated error."""

import math
from functools import partial

import numpy as np

from gittins.errors import LimitError
from gittins.solvers import banded, strided, strip
from gittins.solvers.calibrate import Sweep, calibrate
from gittins.solvers.query import Tolerance, look_ahead
from gittins.solvers.refine import refine
from gittins.solvers.schedule import depths
from gittins.solvers.solution import Solution

NEGLIGIBLE_GAMMA = 1e-100  # below this a bonus could underflow, so it is given as 0, with a bound
MAX_CELLS = 4e9  # the limit on a certified sweep
_QUICK_CELLS = 8e6  # a sweep this small is certified unasked
_COLD_CELLS = 4e5  # and one this small needs no first guess from the strided solver
_LADDER = (128, 512, 1024, 2048, 8192)
_ROOT = np.zeros(1, np.int64)


def solve(
    alpha: float, beta: float, gamma: float, horizon: float, tolerance: Tolerance, certify: bool = False
) -> Solution:
    """Solve to the tolerance. The arguments are already checked."""
    n = alpha + beta
    mean, miss = alpha / n, beta / n
    if horizon == 1.0 or gamma < NEGLIGIBLE_GAMMA:
        return Solution(mean, 0.0, 0.0, 0.0 if horizon == 1.0 else gamma, certified=True)
    guess = rough_bonus(alpha, beta, gamma, horizon)
    exact = tolerance.certified()
    cells = _cells(alpha, beta, gamma, horizon, guess, exact)

    def sweep_at(epsilon: float) -> Sweep:
        return partial(strided.sweep, alpha, beta, gamma, horizon, depths(gamma, horizon, epsilon))

    if cells > _COLD_CELLS:
        guess = calibrate(sweep_at(1 / _LADDER[0]), guess, miss, lambda bonus: 5e-5 * bonus).bonus
        cells = _cells(alpha, beta, gamma, horizon, guess, exact)
    if cells > _QUICK_CELLS and not certify:
        floor = 0.2 * min(1.0, 2.0 * math.sqrt((n + 1.0) / look_ahead(gamma, horizon)))
        bonus, error = refine(sweep_at, _LADDER, 1.0, lambda epsilon: floor * epsilon, guess, miss, tolerance)
        if error <= tolerance(bonus - error):
            return Solution(mean, bonus, bonus - error, min(bonus + error, miss), certified=False)
        guess = bonus
    if cells > MAX_CELLS:
        if certify:
            raise LimitError(
                f"a certificate here takes {cells:.1g} cells a sweep, and the limit is {MAX_CELLS:g}", "certify"
            )
        raise LimitError(f"is too small for this look-ahead; about {2 * error:.1g} can be met", "tol")
    if cells > _COLD_CELLS and (found := _certified_from_good_guess(alpha, beta, gamma, horizon, guess, exact)):
        return found
    return _certified(alpha, beta, gamma, horizon, guess, exact)


def rough_bonus(alpha: float, beta: float, gamma: float, horizon: float) -> float:
    """A first guess, mostly within a factor of two."""
    ahead = min(horizon - 1.0, gamma / (1.0 - gamma) if gamma < 1.0 else math.inf)
    n = alpha + beta
    mean, miss = alpha / n, beta / n
    variance, pulls = mean * miss / (n + 1.0), ahead / (n + 1.0)
    diffusion = math.sqrt(variance * math.log1p(pulls / 2.0))
    jumps = 0.3 * miss * math.log1p(alpha * pulls) / (n + 1.0)
    linear = variance * ahead
    bonus = linear / (1.0 + linear / (diffusion + jumps))
    return -miss * math.expm1(-bonus / miss)


def _plan(
    alpha: float, beta: float, gamma: float, horizon: float, bonus: float, allowed: float
) -> tuple[int, float, float]:
    n = alpha + beta
    deviation = math.sqrt((alpha / n) * (beta / n) / (n + 1.0))
    return *banded.plan(n, gamma, horizon, bonus + deviation, allowed), deviation


def _cells(alpha: float, beta: float, gamma: float, horizon: float, bonus: float, tolerance: Tolerance) -> float:
    """A forecast of a certified sweep's cost. A row's upkeep counts as 60 cells."""
    depth, c, _ = _plan(alpha, beta, gamma, horizon, bonus, tolerance(bonus))
    pay = min(alpha / (alpha + beta) + bonus, 1.0)
    return depth * (60.0 + min(depth, math.sqrt(1.3 * c * depth * pay * (1.0 - pay))))


def _rounding(gamma: float, horizon: float, depth: int) -> float:
    """The most that rounding in a sweep can move a bonus, as a share of it."""
    return banded.ROUNDING * (8.0 + min(depth, look_ahead(gamma, horizon)))


def _certified_from_good_guess(
    alpha: float, beta: float, gamma: float, horizon: float, guess: float, tolerance: Tolerance
) -> Solution | None:
    """A lower bound from one tangent, and a proof that the arm is not worth a pay just above it. None if that fails."""
    mean, miss = alpha / (alpha + beta), beta / (alpha + beta)
    at = partial(strip.Problem, alpha, beta, gamma, horizon)

    def allowed(bonus: float) -> float:
        return min(tolerance(bonus), 1e-3 * (miss - bonus))  # so that 1 − index has digits too

    def lower_sweep(bonus: float) -> tuple[float, float, float]:
        surplus, time = strip.sweep(at(bonus), below, False)
        return surplus, time, surplus

    for margin in (1.0, 0.1, 1e-3):
        if not (0.0 < guess < miss and allowed(guess) > 1e-14 * guess):
            break
        below, above = (strip.plan(at(guess), upper, margin * allowed(guess)) for upper in (False, True))
        rounding = _rounding(gamma, horizon, max(below.depth, above.depth))
        surplus, time, _ = lower_sweep(guess)
        lower = guess + surplus / time
        if 30.0 * (lower - guess) ** 2 > guess * allowed(guess):  # the tangent is too far from the root to be tight
            lower = calibrate(lower_sweep, guess, miss, lambda bonus: 0.1 * allowed(bonus)).lower
        guess, upper = lower, lower + 0.99 * allowed(lower) - 2.0 * rounding * lower
        if not lower < upper < miss:
            break
        surplus, _ = strip.sweep(at(upper), above, True)
        if surplus <= 0.0:
            estimate = max(0.5 * (lower + upper + surplus / time), lower)
            return Solution(mean, estimate, lower * (1.0 - rounding), upper * (1.0 + rounding), certified=True)
    return None


def _certified(alpha: float, beta: float, gamma: float, horizon: float, guess: float, tolerance: Tolerance) -> Solution:
    n = alpha + beta
    out = np.empty(1, banded.SURPLUS)

    def sweep(bonus: float) -> tuple[float, float, float]:
        banded.sweep(alpha, beta, gamma, horizon, depth, c, bonus, _ROOT, _ROOT, out)
        surplus, time, most = out.item()
        return surplus, time, most + spill * (bonus + deviation)

    def allowed(bonus: float) -> float:
        return tolerance(bonus) - 2.0 * rounding * bonus

    for margin in (1.0, 1e-1, 1e-3, 1e-6, 1e-12):
        depth, c, deviation = _plan(alpha, beta, gamma, horizon, guess, margin * tolerance(guess))
        spill = banded.spill(gamma, horizon, depth, c)
        rounding = _rounding(gamma, horizon, depth)
        if 4.0 * rounding * guess > tolerance(guess):
            break
        found = calibrate(sweep, guess, beta / n, allowed)
        least, most = found.lower * (1.0 - rounding), found.upper * (1.0 + rounding)
        if most - least <= tolerance(least):
            return Solution(alpha / n, found.bonus, least, most, certified=True)
        guess = found.bonus or guess
    raise LimitError("is smaller than the rounding error of a certificate at this look-ahead", "tol")
