"""Backward induction for a Bernoulli arm, one pull at a time, with proven bounds.

After t pulls and s successes the mean is m = (α+s)/(α+β+t), and the surplus over retiring on λ is

    W_t(s) = max(0, m − λ + γ·(m·W_{t+1}(s+1) + (1−m)·W_{t+1}(s))).

The sweep carries a lower bound on W, its discounted time T, and an upper bound. They differ in two places.

* At the last depth the lower bound never learns more: max(m−λ, 0) × annuity. The upper bound is told the
  true rate θ: E(θ−λ)⁺ × annuity, bounded by the variance (Scarf) or by Chernoff's inequality.
* Above the band both stay on the arm for good. That loses only where θ < λ, at most (λ−θ) × annuity, and
  such an arm meets the band's edge at depth t with a chance under exp(−c)/γ^t (Bernstein's inequality).
  `spill` is the sum over all depths, which the caller adds to the upper bound.

Below the band nothing is lost: W rises with s, so everything under a zero of the upper bound is zero.
"""

import math

import numpy as np
from numba import uint64

from gittins._base.arrays import Integers, Records, record_type
from gittins._base.jit import LANES, inlined, kernel
from gittins.solvers.schedule import annuity

ROUNDING = 2.0**-50  # per row of a sweep, as a share of the bonus

# A root's surplus before the max: a lower bound, that bound's time T, and an upper bound less `spill`.
SURPLUS = record_type(least=np.float64, time=np.float64, most=np.float64)


@inlined
def worth_of_knowing(n: float, mean: float, miss: float, gain: float, pay: float, unpaid: float) -> float:
    """An upper bound on E(θ−λ)⁺ − (m−λ)⁺, for θ ~ Beta(n·mean, n·miss), λ = pay = 1 − unpaid."""
    variance = mean * miss / (n + 1.0)
    bound = 0.5 * variance / (math.sqrt(gain * gain + variance) + abs(gain))
    if gain * gain > variance and unpaid > 0.0:
        up, down = gain / pay, -gain / unpaid
        if min(up, down) > -0.999999:
            divergence = mean * math.log1p(up) + miss * math.log1p(down) - 1e-15 * abs(gain)
            bound = min(bound, math.exp(-n * divergence) * pay * unpaid / (n * abs(gain)))
    return bound


@kernel
def plan(n: float, gamma: float, horizon: float, spread: float, allowed: float) -> tuple[int, float]:
    """A depth and a band exponent c that should keep the bounds `allowed` apart.

    `spread` is the root's bonus plus its standard deviation. The depth is a forecast, which the bounds check.
    """
    depth = np.ceil(horizon - 1.0)
    if gamma < 1.0:
        low, high = 1.0 / (1.0 - gamma), 400.0 / (1.0 - gamma)
        while high > 1.02 * low:
            middle = math.sqrt(low * high)
            if 0.12 * spread * gamma**middle * (n + 1.0) / (n + 1.0 + middle) > allowed:
                low = middle
            else:
                high = middle
        depth = min(depth, high + 2.0)
    return int(min(depth, 1e15)), max(math.log(30.0 * depth * annuity(gamma, horizon) * spread / allowed), 1.0)


@kernel
def spill(gamma: float, horizon: float, depth: int, c: float) -> float:
    """The most that the band's edge can cost a root, per unit of E(λ−θ)⁺ ≤ λ − m + standard deviation."""
    return depth * math.exp(-c) * annuity(gamma, horizon)


@kernel
def sweep(
    alpha: float,
    beta: float,
    gamma: float,
    horizon: float,
    depth: int,
    c: float,
    bonus: float,
    pulls: Integers,
    successes: Integers,
    out: Records,
) -> None:
    """Sweep at the pay α/(α+β) + `bonus`, from `depth` back to the roots, which are sorted by `pulls`.

    `out` gets a SURPLUS for each root. A root whose mean is above the pay gets an infinite upper bound.
    """
    n = alpha + beta
    mean, miss = alpha / n, beta / n
    pay, unpaid = mean + bonus, max(miss - bonus, 0.0)
    first, last, root = pulls[0], pulls[-1], len(pulls) - 1
    log_gamma = math.log(gamma)
    w, time, most = np.zeros(depth + 2 * LANES), np.zeros(depth + 2 * LANES), np.zeros(depth + 2 * LANES)
    low = high = 0  # in the later row, all below `low` is zero and all above `high` is outside the band
    rest = annuity(gamma, horizon - depth)
    for t in range(depth, first - 1, -1):
        share = 1.0 / (n + t)
        # Gains are measured from the count nearest the root's mean, so that no digits cancel.
        centre = int(mean * t + 0.5)
        gain0 = (centre * miss - (t - centre) * mean) * share - bonus
        exponent = max(c + max(t - last, 0) * log_gamma, 0.0)
        width = math.sqrt(2.0 * exponent * (t - first) * pay * unpaid) + exponent * unpaid * (2.0 / 3.0)
        top = max(int(min(mean * t + bonus * (n + t) + width + 1.0, float(t))), 0)
        if t == depth:
            low, high = top + 1, top
            for s in range(top, -1, -1):
                gain, m = gain0 + (s - centre) * share, (alpha + s) * share
                extra = worth_of_knowing(n + t, m, (beta + (t - s)) * share, gain, pay, unpaid)
                w[s], time[s] = max(gain, 0.0) * rest, rest if gain > 0.0 else 0.0
                # The first pull is made before θ is told.
                most[s] = max(gain * min(rest, 1.0) + (max(gain, 0.0) + extra) * max(rest - 1.0, 0.0), 0.0)
                if most[s] == 0.0:
                    break
                low = s
            continue

        # Whole vectors, which widen the band a little. No cell at or below t reads one above t + 1.
        bottom, top = min(max(low - 1, 0), top) & -LANES, top | (LANES - 1)
        for s in range(high + 1, min(top, t) + 2):
            gain = (s * miss - (t + 1 - s) * mean) / (n + t + 1) - bonus
            w[uint64(s)] = most[uint64(s)] = max(gain, 0.0) * rest
            time[uint64(s)] = rest if gain > 0.0 else 0.0
        while root >= 0 and pulls[root] == t:
            s, surplus = successes[root], out[root]
            gain, m = gain0 + (s - centre) * share, (alpha + s) * share
            if gain > 0.0:
                surplus.least, surplus.time, surplus.most = gain, 1.0, math.inf
            else:
                surplus.least = gain + gamma * (w[s] + m * (w[s + 1] - w[s]))
                surplus.time = 1.0 + gamma * (time[s] + m * (time[s + 1] - time[s]))
                surplus.most = gain + gamma * (most[s] + m * (most[s + 1] - most[s]))
            root -= 1

        start, one = uint64(bottom), uint64(1)  # unsigned, or the check for negative indices stops SIMD
        offset, mean_start = float(bottom - centre), (alpha + bottom) * share
        for i in range(top + 1 - bottom):
            j = start + uint64(i)
            gain, m = gain0 + (offset + i) * share, mean_start + i * share
            stay = gain + gamma * (w[j] + m * (w[j + one] - w[j]))
            lasts = 1.0 + gamma * (time[j] + m * (time[j + one] - time[j]))
            best = gain + gamma * (most[j] + m * (most[j + one] - most[j]))
            w[j] = stay if stay > 0.0 else 0.0
            time[j] = lasts if stay > 0.0 else 0.0
            most[j] = best if best > 0.0 else 0.0
        rest = 1.0 + gamma * rest
        low, high = max(low - 1, 0), min(top, t)
        while low <= high and most[uint64(low)] == 0.0:
            low += 1
