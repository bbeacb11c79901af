"""Backward induction for a Bernoulli arm in strides, at a cost that grows with log(look-ahead).

At depth t the sweep takes k = max(1, ⌊εt⌋) pulls in one stride, and may stop only between strides. That
costs at most about ε/4 of the bonus. The state is x, the count of the rarer outcome, on a grid of spacing
h that doubles as strides grow and drifts with the pay. A five-point stencil that matches the first four
beta-binomial moments makes the stride. While h = 1 the stencil covers 0..4 events, since one that reaches
outside 0..k is unstable at low rates; after that it is centred on the drift.
"""

import math

import numpy as np
from numba import uint64

from gittins._base.arrays import Floats
from gittins._base.jit import LANES, inlined, kernel
from gittins.solvers.schedule import annuity

_SIGMAS = 6.0  # the band's half-width


@inlined
def _counted(v: Floats, j: int, b1: float, b2: float, b3: float, b4: float) -> float:
    """E v[j + X], from X's binomial moments and v's forward differences."""
    v0, v1, v2, v3, v4 = v[j], v[j + uint64(1)], v[j + uint64(2)], v[j + uint64(3)], v[j + uint64(4)]
    d0, d1, d2, d3 = v1 - v0, v2 - v1, v3 - v2, v4 - v3
    e0, e1, e2 = d1 - d0, d2 - d1, d3 - d2
    return float(v0 + b1 * d0 + b2 * e0 + b3 * (e1 - e0) + b4 * (e2 - 2.0 * e1 + e0))


@inlined
def _centred(v: Floats, j: int, p0: float, p1: float, p3: float, p4: float) -> float:
    """E v[j + 2 + X], from the weights of X = −2, −1, 1 and 2."""
    v0, v1, v2, v3, v4 = v[j], v[j + uint64(1)], v[j + uint64(2)], v[j + uint64(3)], v[j + uint64(4)]
    return float(v2 + p0 * (v0 - v2) + p1 * (v1 - v2) + p3 * (v3 - v2) + p4 * (v4 - v2))


@kernel
def _grid(depth: Floats, rate: float) -> tuple[Floats, Floats]:
    """Each row's origin and spacing: its node i stands for x = origin + i·spacing."""
    origin, spacing = np.zeros(len(depth)), np.ones(len(depth))
    h = 1.0
    for row in range(len(depth) - 1):
        k = depth[row + 1] - depth[row]
        if k * rate * (1.0 - rate) > (0.5 if h == 1.0 else 0.85 * h * h):
            h *= 2.0
        spacing[row] = spacing[row + 1] = h
        origin[row + 1] = origin[row] + (k * rate if h > 1.0 else 0.0)
    return origin, spacing


@kernel
def _halve_spacing(v: Floats, count: int) -> None:
    """Turn `count` nodes into 2·count − 1, in place, by cubic interpolation."""
    old = v[:count].copy()
    for i in range(count - 1):
        middle = 0.5 * (old[i] + old[i + 1])
        if 0 < i < count - 2:
            middle += (2.0 * middle - old[i - 1] - old[i + 2]) / 16.0
        v[2 * i + 1], v[2 * i + 2] = middle, old[i + 1]


@kernel
def sweep(
    alpha: float, beta: float, gamma: float, horizon: float, depth: Floats, bonus: float
) -> tuple[float, float, float]:
    """The root's surplus at the pay α/(α+β) + `bonus`, its time, and the surplus again as `calibrate` asks."""
    n = alpha + beta
    mirrored = alpha / n + bonus > 0.5
    sign, a = (-1.0, beta) if mirrored else (1.0, alpha)
    mean = a / n
    rate = max(mean + sign * bonus, 0.0)  # the pay, as a rate of the rarer outcome
    variance = rate * (1.0 - rate)
    origin, spacing = _grid(depth, rate)
    size = int(4.0 * _SIGMAS * math.sqrt(np.max(depth / spacing**2) * variance)) + 64
    w, time, w1, time1 = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)
    base, low, high = 0, 1, 0  # w holds the nodes low..high, and its first cell is node `base`
    stride = discount = reward = 0.0
    log_gamma, rest = math.log(gamma), annuity(gamma, horizon - depth[-1])
    for row in range(len(depth) - 2, -1, -1):
        t, h = depth[row], spacing[row]
        k = depth[row + 1] - t
        if k != stride:
            stride, reward = k, annuity(gamma, k)
            discount = 1.0 - reward * (1.0 - gamma)
        if spacing[row + 1] > h and low <= high:
            _halve_spacing(w[low - base :], high + 1 - low)
            _halve_spacing(time[low - base :], high + 1 - low)
            base, low, high = base + low, 2 * low, 2 * high

        # The band is what the root can reach, less what is sure to stop.
        width = math.sqrt(max(_SIGMAS**2 + 2.0 * t * log_gamma, 9.0) * t * variance)
        bottom = math.ceil((max(rate * t - width - 2.0, 0.0) - origin[row]) / h)
        top = math.floor((min(rate * t + width + 10.0, t) - origin[row]) / h)
        if low <= high and mirrored:
            top = max(min(top, high + 1), bottom)
        elif low <= high:
            bottom = min(max(bottom, low - 1), top)
        count = top + 1 - bottom
        padded = (count + LANES - 1) & -LANES  # whole vectors; the extra cells are never read

        # Gather what the stencils read. Outside the later row's band, the arm never learns more.
        start = bottom if h == 1.0 else bottom - 2
        inner, outer = min(max(low - start, 0), count + 4), min(max(high + 1 - start, 0), count + 4)
        share = 1.0 / (n + t + k)
        gain0, slope = sign * (origin[row + 1] + start * h - mean * (t + k)) * share - bonus, sign * h * share
        for i in range(inner):
            gain = gain0 + i * slope
            w1[uint64(i)], time1[uint64(i)] = max(gain, 0.0) * rest, rest if gain > 0.0 else 0.0
        for i in range(outer, count + 4):
            gain = gain0 + i * slope
            w1[uint64(i)], time1[uint64(i)] = max(gain, 0.0) * rest, rest if gain > 0.0 else 0.0
        source, target = uint64(start + inner - base), uint64(inner)
        for i in range(outer - inner):
            w1[target + uint64(i)], time1[target + uint64(i)] = (w[source + uint64(i)], time[source + uint64(i)])

        total, x0 = n + t, origin[row] + bottom * h
        share = 1.0 / total
        gain0, slope = reward * (sign * (x0 - mean * t) * share - bonus), reward * sign * h * share
        floor = 0.0 if row > 0 else -math.inf  # the root must try the arm
        if h == 1.0:
            c1 = k * share
            c2, c3 = (k - 1.0) / (2.0 * (total + 1.0)), (k - 2.0) / (3.0 * (total + 2.0))
            c4 = (k - 3.0) / (4.0 * (total + 3.0))
            for i in range(padded):
                j, events = uint64(i), a + (x0 + i)
                b1 = c1 * events
                b2 = b1 * c2 * (events + 1.0)
                b3 = b2 * c3 * (events + 2.0)
                b4 = b3 * c4 * (events + 3.0)
                stay = gain0 + i * slope + discount * _counted(w1, j, b1, b2, b3, b4)
                lasts = reward + discount * _counted(time1, j, b1, b2, b3, b4)
                w[j], time[j] = stay if stay > floor else 0.0, lasts if stay > floor else 0.0
        else:
            # The beta-binomial's central moments, in nodes: c2·v, c3·v·(1−2m) and v·(c4 + c5·v), v = m(1−m).
            c2 = k * (total + k) / ((total + 1.0) * h * h)
            c3 = c2 * (total + 2.0 * k) / ((total + 2.0) * h)
            scale = c2 / ((total + 2.0) * (total + 3.0) * h * h)
            c4 = scale * (total * (total - 1.0 + 6.0 * k) + 6.0 * k * k)
            c5 = scale * 3.0 * (total * total * (k - 2.0) + k * total * (k - 6.0) - 6.0 * k * k)
            m0, m_step, pace = (a + x0) * share, h * share, k / h
            for i in range(padded):
                j, m = uint64(i), m0 + i * m_step
                v, d = m * (1.0 - m), pace * (m - rate)
                u2, u3 = c2 * v, c3 * v * (1.0 - 2.0 * m)
                r2, r3 = u2 + d * d, u3 + d * (3.0 * u2 + d * d)
                r4 = v * (c4 + c5 * v) + d * (4.0 * u3 + d * (6.0 * u2 + d * d))
                even2, odd2 = (r4 - r2) * (1.0 / 24.0), (r3 - d) * (1.0 / 12.0)
                even1, odd1 = 0.5 * r2 - 4.0 * even2, 0.5 * d - 2.0 * odd2
                p0, p1, p3, p4 = even2 - odd2, even1 - odd1, even1 + odd1, even2 + odd2
                stay = gain0 + i * slope + discount * _centred(w1, j, p0, p1, p3, p4)
                lasts = reward + discount * _centred(time1, j, p0, p1, p3, p4)
                w[j], time[j] = stay if stay > 0.0 else 0.0, lasts if stay > 0.0 else 0.0
        rest = reward + discount * rest

        base, low, high = bottom, bottom, top
        while mirrored and high > low + 3 and w[high - base - 3] == 0.0:
            high -= 1
        while not mirrored and low < high - 3 and w[low - base + 3] == 0.0:
            low += 1
    return w[0], time[0], w[0]
