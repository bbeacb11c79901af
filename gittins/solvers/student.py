"""Backward induction for an arm with Gaussian rewards and a normal-gamma posterior (mean, κ, a, b).

Shift and scale leave one state, z = (mean − λ)/√(2b): the surplus is √(2b)·w(z), so one sweep serves every
pay. With ν = 2a, k pulls lead to z' = z·R + c·Y, where c² = k/(κ(κ+k)) and R = √(b/b'), and

    stay_t(z) = annuity(k)·z + γ^k·E[w_{t+k}(z')/R],    w = max(0, stay).

For one pull, (R, Y) = (sech v, tanh v) and v has density ∝ sech^ν. For a stride, z' is a quadratic in a
Gaussian with the right three moments. Either way the expectation is a trapezoid sum, corrected where it
crosses the kink of the max, over a cubic spline whose nodes crowd at the stopping boundary. Stopping only
between strides costs |z|·(k−1)/4 (the overshoot of a Gaussian walk has variance 1/4), so stopping pays that.
Every spacing shrinks with √ε, except that a sum which stays clear of the kink needs only one point for each
deviation. A known variance is the limit of a large `a`.
"""

import math

import numpy as np

from gittins._base.arrays import Floats, Records, record_type
from gittins._base.jit import inlined, kernel
from gittins.solvers.schedule import annuity

# A point of a quadrature rule: its weight, and the two terms in which z' is linear.
_POINT = record_type(weight=np.float64, odd=np.float64, even=np.float64)
# A spline's node. From its z to the next node's, the spline at z + x is value + slope·x + square·x² + cubic·x³.
_NODE = record_type(z=np.float64, value=np.float64, slope=np.float64, square=np.float64, cubic=np.float64)
# A spline ends where Student's density has fallen by exp(−this): at 6 deviations only if the variance is known.
_SPLINE_TAIL = 18.0


@kernel
def _rule(nu: float, k: float, step: float, tail: float) -> Records:
    """The points of a trapezoid rule for E[·/R], which ends where the density has fallen by exp(−tail)."""
    if k == 1.0:
        step /= math.sqrt(nu)
        reach = min(math.sqrt(2.0 * tail / (nu - 1.0)) + tail / (nu - 1.0), tail)
    else:
        reach = math.sqrt(2.0 * tail)
    half = int(reach / step) + 1
    rule = np.empty(2 * half + 1, _POINT)
    total = 0.0
    for i in range(half + 1):
        v = i * step
        if k == 1.0:
            rise = 2.0 * math.sinh(0.5 * v) ** 2  # cosh v − 1
            weight = math.exp((1.0 - nu) * math.log1p(rise))
            odd, even = math.tanh(v), -rise / (1.0 + rise)
            if i == half:  # a heavy tail's remainder, in which the terms no longer change
                weight /= -math.expm1((1.0 - nu) * step * odd)
            total += weight / (1.0 + rise) * (2.0 if i else 1.0)
        else:
            weight, odd, even = math.exp(-0.5 * v * v), v, v * v - 1.0
            total += weight * (2.0 if i else 1.0) * _mean_ratio(nu, k)
        right, left = rule[half + i], rule[half - i]
        right.weight, right.odd, right.even = weight, odd, even
        left.weight, left.odd, left.even = weight, -odd, even
    for i in range(len(rule)):
        rule[i].weight /= total
    return rule


@inlined
def _shortfall(nu: float) -> float:
    """1 − Γ(y + ½)²/(y·Γ(y)²) at y = (ν−1)/2, by its series."""
    y = 0.5 * (nu - 1.0)
    return (0.25 - (1.0 / 32.0 + 1.0 / (128.0 * y)) / y) / y


@inlined
def _mean_ratio(nu: float, k: float) -> float:
    """1/E[1/R] over a stride."""
    return math.sqrt((nu - 1.0) / (nu + k - 1.0) * (1.0 - _shortfall(nu)) / (1.0 - _shortfall(nu + k)))


@inlined
def _move(z: float, kappa: float, nu: float, k: float) -> tuple[float, float, float]:
    """z' = centre + odd·(odd term) + even·(even term)."""
    c2 = k / (kappa * (kappa + k))
    if k == 1.0:
        return z, math.sqrt(c2), z
    after, middle = nu + k - 1.0, nu + 0.5 * k
    spread = (nu - 1.0) / after * (_shortfall(nu) - _shortfall(nu + k)) / (1.0 - _shortfall(nu + k))
    variance = z * z * spread + c2 / after
    even = -z * (z * z * k / middle + 3.0 * c2) / (6.0 * variance * middle * middle)
    return z * _mean_ratio(nu, k), math.sqrt(variance - 2.0 * even * even), even


@inlined
def _lowest(rule: Records, centre: float, odd: float, even: float) -> float:
    """The least z' at the rule's points. That need not be the first: a freak loss raises b, and so shrinks |z|."""
    lowest = math.inf
    for i in range(len(rule)):
        z = centre + odd * rule[i].odd + even * rule[i].even
        if z > lowest:
            break
        lowest = z
    return lowest


@kernel
def _expect(spline: Records, rule: Records, centre: float, odd: float, even: float, cell: int) -> float:
    """The rule's sum of max(0, spline). `cell` is where the search for the first point starts."""
    last = len(spline) - 1
    total = before = 0.0
    for i in range(len(rule)):
        z = centre + odd * rule[i].odd + even * rule[i].even
        while cell < last and z >= spline[cell + 1].z:
            cell += 1
        while cell > 0 and z < spline[cell].z:
            cell -= 1
        x = z - spline[cell].z
        curve = x * (spline[cell].square + x * spline[cell].cubic) if x > 0.0 else 0.0
        term = rule[i].weight * (spline[cell].value + x * (spline[cell].slope + curve))
        total += max(term, 0.0)
        if i > 0 and (term > 0.0) != (before > 0.0):  # Euler–Maclaurin's term for a kink
            at = before / (before - term)
            total += 0.5 * abs(term - before) * (at * at - at + 1.0 / 6.0)
        before = term
    return total


@kernel
def _nodes(start: float, spacing: float, growth: float, deviation: float, end: float) -> Records:
    """An empty spline up to `end`, whose cells widen by `growth` a node away from `start` and away from zero."""
    most = math.asinh((end - start) * growth / spacing) + math.asinh(-start / deviation) + 3.0
    spline = np.empty(int(most / growth) + 8, _NODE)
    z, count = start, 0
    while count < len(spline):
        spline[count].z = z
        count += 1
        if z > end and count > 3:
            break
        from_start = spacing * spacing + (growth * (z - start)) ** 2
        from_zero = 4.0 * growth * growth * (z * z + deviation * deviation)
        z += math.sqrt(from_start * from_zero / (from_start + from_zero))
    return spline[:count]


@kernel
def _fit(spline: Records, far_slope: float) -> None:
    """Give nodes that have a z and a value a cubic spline's coefficients. It goes on straight past the end."""
    last = len(spline) - 1
    z, value, slope, bend, scratch = spline["z"], spline["value"], spline["slope"], spline["square"], spline["cubic"]
    for i in range(last):
        slope[i] = (value[i + 1] - value[i]) / (z[i + 1] - z[i])
    scratch[0], bend[0] = -1.0, 0.0  # the first cell is a parabola
    for i in range(1, last):
        left, right = z[i] - z[i - 1], z[i + 1] - z[i]
        pivot = 1.0 / (2.0 * (left + right) - left * scratch[i - 1])
        scratch[i], bend[i] = right * pivot, (3.0 * (slope[i] - slope[i - 1]) - left * bend[i - 1]) * pivot
    slope[last], bend[last], scratch[last] = far_slope, 0.0, 0.0
    for i in range(last - 1, -1, -1):
        width = z[i + 1] - z[i]
        bend[i] -= scratch[i] * bend[i + 1]
        slope[i] -= width * (2.0 * bend[i] + bend[i + 1]) / 3.0
        scratch[i] = (bend[i + 1] - bend[i]) / (3.0 * width)


@kernel
def sweep(kappa: float, a: float, gamma: float, horizon: float, depth: Floats, epsilon: float) -> Records:
    """The nodes of the spline of the root's stay(z)."""
    rest = annuity(gamma, horizon - depth[-1])
    spline = np.zeros(1, _NODE)  # of stay − payoff in the later row
    spline[0].slope = rest
    boundary = payoff = 0.0
    fine, later_step = math.sqrt(epsilon), math.inf
    for row in range(len(depth) - 2, -1, -1):
        t, k = depth[row], depth[row + 1] - depth[row]
        count, nu = kappa + t, 2.0 * a + t
        reward = annuity(gamma, k)
        discount = 1.0 - reward * (1.0 - gamma)
        rest = reward + discount * rest
        step = math.sqrt(k / (count * (count + k) * nu) + 0.5 * k * (boundary / nu) ** 2)
        sharper = min(1.0, 1.5 * later_step / step)
        # A freak reward pays ever after, so the rule reaches further when much is left to earn.
        tail = 10.0 - math.log(epsilon) + math.log1p(rest if nu < 30.0 else rest / count)
        rule = _rule(nu, k, 1.6 * fine * sharper, tail)
        gentle = nu > 30.0 and sharper == 1.0
        smooth_rule = _rule(nu, k, 1.0, tail) if gentle else rule
        floor = discount * payoff * rule["weight"].sum()
        later_step, later_boundary = step, boundary

        # Find the stopping boundary to within a node, and start the nodes a little below it.
        payoff = 0.25 * abs(boundary) * (reward - 1.0) if k > 1.0 else 0.0
        spacing = 2.4 * fine * step
        high, low, stride = 0.0, boundary, step
        for _ in range(200):
            z = low if stride > 0.0 else 0.5 * (low + high)
            centre, odd, even = _move(z, count, nu, k)
            if reward * z + floor + discount * _expect(spline, rule, centre, odd, even, 0) > payoff:
                high = z
                low, stride = low - stride, 2.0 * stride
            else:
                low, stride = z, 0.0
            if stride == 0.0 and high - low < spacing:
                break
        boundary = low

        deviation = math.sqrt(min(1.0, 3.0 * rest / count) / (count * nu))  # of all that is left to learn
        end = deviation * math.sqrt(nu * math.expm1(2.0 * _SPLINE_TAIL / nu))
        fresh = _nodes(boundary - 2.0 * spacing, spacing, 0.4 * fine, deviation, end)
        cell = 0
        for i in range(len(fresh)):
            z = fresh[i].z
            centre, odd, even = _move(z, count, nu, k)
            lowest = _lowest(rule, centre, odd, even)
            while cell < len(spline) - 1 and lowest >= spline[cell + 1].z:
                cell += 1
            chosen = smooth_rule if lowest > later_boundary + spacing else rule
            later = _expect(spline, chosen, centre, odd, even, cell)
            fresh[i].value = reward * z + floor + discount * later - payoff
        _fit(fresh, rest)
        spline = fresh
    return spline
