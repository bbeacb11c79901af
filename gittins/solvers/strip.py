"""Proven bounds on one Bernoulli arm's surplus, from sweeps over a narrow strip of states around the pay.

The recurrence is `banded`'s. That sweep serves many states with both bounds at once. These serve one state with one
bound each, which lets the strip and its depth be several times smaller.

After t pulls let N = α+β+t, and let x = N·(m − λ) be the successes above breaking even. With A the annuity of the
pulls left, W = A·(m − λ)⁺ + E, where E ≥ 0 is the worth of learning. Above the strip and at its last depth, the lower
bound takes E = 0. The upper bound takes the least of three bounds on E:

* The arm is told its true rate (see `banded`).
* The arm is watched for free, and played whenever its mean is above λ. The mean's variance after k more pulls is
  k/(N+k) of the rate's, which is concave in k, so Scarf's inequality applies at k = A − 1.
* While x > 0 the arm is kept, so E is at most the second bound at x = 0, discounted for the time until then. By
  Bernstein's inequality exp(−ux) bounds that discount, for any u with λ(1−λ)u² ≤ 2(1 − uλ/3)·log(1/γ).

Each is a bound on something that falls as x rises, so one figure serves all the cells above it. The bounds hold for
any strip, and its shape decides only how close they come.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import uint64

from gittins._base.arrays import Floats
from gittins._base.jit import LANES, inlined, kernel
from gittins.solvers.banded import worth_of_knowing
from gittins.solvers.schedule import annuity

_BLOCK = 16  # rows between two visits to the strip's edges
_KNOTS = 16  # straight pieces in the upper edge


class Problem(NamedTuple):
    """Beta(alpha, beta) at the pay alpha/(alpha+beta) + `bonus`. The horizon is at least 2."""

    alpha: float
    beta: float
    gamma: float
    horizon: float
    bonus: float


class Strip(NamedTuple):
    """A last depth, and the x of the upper edge at depths whose square roots run evenly from 0 to that depth's."""

    depth: int
    widths: Floats


@inlined
def _worth_of_learning(problem: Problem, t: float, gain: float) -> float:
    """An upper bound on E after t pulls, at the mean λ + `gain`."""
    alpha, beta, gamma, horizon, bonus = problem
    n, rest = alpha + beta + t, annuity(gamma, horizon - t)
    pay, unpaid = alpha / (alpha + beta) + bonus, beta / (alpha + beta) - bonus
    mean, miss = max(pay + gain, 0.0) + 1e-15 * pay, max(unpaid - gain, 0.0) + 1e-15 * unpaid
    seen = max(rest - 1.0, 0.0) / (n + rest - 1.0) / (n + 1.0)
    variance = mean * miss * seen
    bound = 0.5 * variance / (math.sqrt(gain * gain + variance) + abs(gain) + 1e-300)
    bound = min(bound, worth_of_knowing(n, mean, miss, gain, pay, unpaid))
    if gain > 0.0:
        x, rate, spread = gain * n, -math.log(gamma), pay * unpaid
        third = rate * pay / 3.0
        exponent = 2.0 * rate * x / (third + math.sqrt(third * third + 2.0 * rate * spread) + 1e-300)
        exponent = max(exponent, 0.5 * x * x / (spread * (horizon - t) + x * pay / 3.0))  # or the horizon comes first
        bound = min(bound, math.exp(-exponent) * (0.5 * math.sqrt(pay * (unpaid + pay / n) * seen) + pay / n))
    return 1.001 * rest * bound


@inlined
def _forecast(problem: Problem, t: float, x: float) -> float:
    """Roughly how far an edge at (t, x) would move the index."""
    n, ahead = problem.alpha + problem.beta, annuity(problem.gamma, problem.horizon)
    spread = (problem.alpha / n + problem.bonus) * (problem.beta / n - problem.bonus)
    reach = math.exp(-0.5 * x * x / spread * (1.0 / t - 1.0 / (n + t)))
    # The arms that are still near the pay at depth t, against those that are kept for good.
    lingers = (math.sqrt(n + 1.0) + 0.8 * problem.bonus * (n + 1.0) / math.sqrt(spread)) / math.sqrt(n + 1.0 + t)
    lingers /= 1.0 + t / ahead
    return float(problem.gamma**t * reach * lingers * _worth_of_learning(problem, t, x / (n + t)) / ahead)


@kernel
def plan(problem: Problem, upper: bool, allowed: float) -> Strip:
    """A strip on which the `upper` or the lower bound should move the index by less than half of `allowed`."""
    at_depth, at_edge = (1.1 * allowed, 0.025 * allowed) if upper else (1.8 * allowed, 0.3 * allowed)  # measured
    low, high = 1.0, min(problem.horizon - 1.0, 400.0 / (1.0 - problem.gamma))
    while high > 1.01 * low:
        middle = math.sqrt(low * high)
        low, high = (middle, high) if _forecast(problem, middle, 0.0) > at_depth else (low, middle)
    depth, widths = math.ceil(high), np.empty(_KNOTS + 1)
    for knot in range(_KNOTS + 1):
        t = max(depth * (knot / _KNOTS) ** 2, 1.0)
        low, high = 1.0, t + 1.0
        while high > 1.02 * low:
            middle = math.sqrt(low * high)
            low, high = (middle, high) if _forecast(problem, t, middle) > at_edge else (low, middle)
        widths[knot] = high
    return Strip(depth, widths)


@inlined
def _successes_at(problem: Problem, t: int, x: float) -> int:
    """The fewest successes in t pulls that pass x, or else t."""
    n = problem.alpha + problem.beta
    return int(min(problem.alpha / n * t + problem.bonus * (n + t) + x + 1.0, float(t)))


@inlined
def _top(problem: Problem, strip: Strip, t: int) -> int:
    """The most successes that the strip holds at depth t."""
    place = math.sqrt(t / strip.depth) * _KNOTS
    knot = min(int(place), _KNOTS - 1)
    width = strip.widths[knot] + (place - knot) * (strip.widths[knot + 1] - strip.widths[knot])
    return _successes_at(problem, t, width)


@inlined
def _gain(problem: Problem, t: int, s: int) -> float:
    """m − λ, in a form in which no digits cancel."""
    n = problem.alpha + problem.beta
    return (s * (problem.beta / n) - (t - s) * (problem.alpha / n)) * (1.0 / (n + t)) - problem.bonus


@inlined
def _aligned_zeros(size: int) -> Floats:
    """Zeros that start where a vector does."""
    spare = np.zeros(size + LANES)
    return spare[-(spare.ctypes.data // 8) % LANES :]


@kernel
def sweep(problem: Problem, strip: Strip, upper: bool) -> tuple[float, float]:
    """The root's surplus before the max: an `upper` bound, or else a lower bound and that bound's time T."""
    alpha, beta, gamma, horizon, _ = problem
    t, mean = strip.depth, alpha / (alpha + beta)
    size = _successes_at(problem, t, strip.widths.max()) + _BLOCK + 2 * LANES
    w, time = _aligned_zeros(size), _aligned_zeros(size)
    rest, top = annuity(gamma, horizon - t), _top(problem, strip, t)
    low = top + 1  # all below it is zero
    while low > 0:
        gain = _gain(problem, t, low - 1)
        stay = max(gain, 0.0) * rest
        if upper:  # the first pull is paid for
            stay += min(gain, 0.0) + _worth_of_learning(problem, t, gain)
        if stay <= 0.0:
            break
        low -= 1
        w[low], time[low] = stay, rest

    one = uint64(1)  # unsigned, or the check for negative indices stops SIMD
    while t > 1:
        rows = min(_BLOCK, t - 1)
        high = _top(problem, strip, t - rows) + rows  # each row reads one cell further up than the row before it
        if high > top:
            rest = annuity(gamma, horizon - t)
            extra = _worth_of_learning(problem, t, _gain(problem, t, top + 1)) if upper else 0.0
            for s in range(top + 1, high + 1):
                w[uint64(s)], time[uint64(s)] = _gain(problem, t, s) * rest + extra, rest
        for _ in range(rows):
            t, low, high = t - 1, max(low - 1, 0), high - 1
            bottom, share = low & -LANES, 1.0 / (alpha + beta + t)
            start, cells = uint64(bottom), (high | (LANES - 1)) + 1 - bottom  # whole vectors
            centre = int(mean * t + 0.5)  # gains are measured from here, where they can be tiny
            offset, gain0, mean0 = bottom - centre, _gain(problem, t, centre), (alpha + centre) * share
            if upper:
                for i in range(cells):
                    j, m = start + uint64(i), mean0 + (offset + i) * share
                    stay = gain0 + (offset + i) * share + gamma * (w[j] + m * (w[j + one] - w[j]))
                    w[j] = stay if stay > 0.0 else 0.0
            else:
                for i in range(cells):
                    j, m = start + uint64(i), mean0 + (offset + i) * share
                    stay = gain0 + (offset + i) * share + gamma * (w[j] + m * (w[j + one] - w[j]))
                    lasts = 1.0 + gamma * (time[j] + m * (time[j + one] - time[j]))
                    w[j] = stay if stay > 0.0 else 0.0
                    time[j] = lasts if stay > 0.0 else 0.0
        top = high
        while low <= top and w[uint64(low)] == 0.0:
            low += 1
    return gamma * (w[0] + mean * (w[1] - w[0])) - problem.bonus, 1.0 + gamma * (time[0] + mean * (time[1] - time[0]))
