"""The Beta, Student and Gaussian distribution functions and their quantiles, as kernels.

They work in logarithms, because a Beta with α = 0.001 has half its mass below the smallest float. SciPy's do not, and
they take microseconds where `standings` has a tenth of one. A probability's error is under 1e-5.
"""

import math

from gittins._base.jit import kernel

Z_95 = 1.959963984540054  # a Gaussian has 95% of its mass within this many deviations
_LARGE = 50.0  # once α and β both pass this, the saddlepoint formula is accurate enough
_SATURATED = 745.0  # the log-odds past which a rate's complement is zero in floating point


@kernel(allocates=False)
def log_expit(log_odds: float) -> float:
    """The logarithm of the rate that has these log-odds."""
    return min(log_odds, 0.0) - math.log1p(math.exp(-abs(log_odds)))


@kernel(allocates=False)
def log_beta(alpha: float, beta: float) -> float:
    """log B(α, β). Stirling's series stands in for the two large terms, which would cancel."""
    small, large = min(alpha, beta), max(alpha, beta)
    if large < 1e3:
        return math.lgamma(small) + math.lgamma(large) - math.lgamma(small + large)
    growth = small * math.log(large) + (large + small - 0.5) * math.log1p(small / large) - small
    return math.lgamma(small) - growth + (1.0 / large - 1.0 / (large + small)) / 12.0


@kernel(allocates=False)
def gaussian_log_cdf(z: float) -> float:
    if z < -30.0:
        return -0.5 * z * z - math.log(-z * math.sqrt(2.0 * math.pi))
    tail = 0.5 * math.erfc(abs(z) * math.sqrt(0.5))
    return math.log(tail) if z < 0.0 else math.log1p(-tail)


@kernel(allocates=False)
def _saddlepoint_z(alpha: float, beta: float, x: float, y: float) -> float:
    """The Gaussian deviate with the tail that Beta(α, β) has at x = 1 − y: Barndorff-Nielsen's r*."""
    total = alpha + beta
    excess = x * beta - y * alpha
    root = math.sqrt(alpha / total * beta)
    rise, fall, linear = max(excess / alpha, -1.0 + 1e-15), max(-excess / beta, -1.0 + 1e-15), excess / root
    if abs(rise) + abs(fall) < 1e-4:
        return linear + (beta - alpha) / (3.0 * total * root) * (1.0 - linear * linear)
    deviance = 2.0 * (alpha * (rise - math.log1p(rise)) + beta * (fall - math.log1p(fall)))
    signed_root = math.copysign(math.sqrt(deviance), excess)
    return signed_root + math.log(linear / signed_root) / signed_root


@kernel(allocates=False)
def _fraction(alpha: float, beta: float, x: float, y: float) -> float:
    """The Beta's distribution function at x = 1 − y over x^α y^β / (α B(α, β)), for x below about the mean.

    This is the even part of the usual continued fraction, in which nothing cancels when x is near 1.
    """
    shortfall = alpha * y - beta * x + 1.0
    ratio, inverse = shortfall / (alpha + 1.0), 0.0  # Lentz's ratios of successive numerators and denominators
    value = ratio
    for step in range(1, 500):
        below = 1.0 / (alpha + (2 * step - 1))
        shared = step * (beta - step) * x * below
        numerator = (1.0 if step == 1 else alpha + (step - 1)) * below * (alpha + beta + (step - 1)) * x * shared
        denominator = step + shared + (alpha + step) / (alpha + (2 * step + 1)) * (shortfall + step * (1.0 + y))
        ratio, inverse = denominator + numerator / ratio, 1.0 / (denominator + numerator * inverse)
        value *= ratio * inverse
        if abs(ratio * inverse - 1.0) < 1e-8:
            break
    return 1.0 / value


@kernel(allocates=False)
def beta_log_cdf(alpha: float, beta: float, log_norm: float, x: float, y: float, log_x: float, log_y: float) -> float:
    """log P(Beta(α, β) ≤ x), where y = 1 − x and `log_norm` is `log_beta(α, β)`."""
    if min(alpha, beta) > _LARGE:
        return gaussian_log_cdf(_saddlepoint_z(alpha, beta, x, y))
    log_density = alpha * log_x + beta * log_y - log_norm
    if x * (beta + 1.0) < y * (alpha + 1.0):
        return min(log_density + math.log(_fraction(alpha, beta, x, y) / alpha), 0.0)
    return math.log1p(-min(math.exp(log_density) / beta * _fraction(beta, alpha, y, x), 1.0 - 1e-16))


@kernel(allocates=False)
def student_log_cdf(shape: float, log_norm: float, z: float) -> float:
    """log P(T ≤ z) for Student's T with 2 × `shape` degrees of freedom; `log_norm` is `log_beta(shape, ½)`."""
    if shape == math.inf or z == 0.0:
        return gaussian_log_cdf(z)
    log_odds = math.log(2.0 * shape) - 2.0 * math.log(abs(z))
    log_x = log_expit(log_odds)
    log_y = log_x - log_odds
    log_tail = beta_log_cdf(shape, 0.5, log_norm, math.exp(log_x), math.exp(log_y), log_x, log_y) - math.log(2.0)
    return log_tail if z < 0.0 else math.log1p(-math.exp(log_tail))


@kernel(allocates=False)
def beta_lower_log_odds(alpha: float, beta: float, log_norm: float, tail: float) -> float:
    """The log-odds of the rate below which Beta(α, β) has the probability `tail`, of 2.5% or 5%.

    The logarithm of the distribution function is concave in the log-odds, so Newton's method converges.
    """
    if beta < 0.01 and beta_log_cdf(alpha, beta, log_norm, 1.0, 0.0, 0.0, -_SATURATED) < math.log(tail):
        return _SATURATED
    width = math.sqrt(1.0 / (alpha + 0.3) + 1.0 / (beta + 0.3))
    log_odds = math.log(alpha) - math.log(beta + 0.3) - Z_95 * width
    if min(alpha, beta) > 1e10:  # the log-odds are Gaussian, and `log_norm` has lost its digits
        return log_odds
    for _ in range(100):
        log_x, log_y = log_expit(log_odds), log_expit(-log_odds)
        log_cdf = beta_log_cdf(alpha, beta, log_norm, math.exp(log_x), math.exp(log_y), log_x, log_y)
        step = (math.log(tail) - log_cdf) * math.exp(log_cdf - (alpha * log_x + beta * log_y - log_norm))
        log_odds += step
        if abs(step) < 1e-3 * width:
            break
    return log_odds
