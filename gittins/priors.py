"""A Beta prior for click rates, fitted to the arms by beta-binomial maximum likelihood.

With mean m and strength s, α = m·s and β = (1 − m)·s, and the log-likelihood of k clicks in n impressions
is log B(α + k, β + n − k) − log B(α, β), up to a constant. At n = 1e9 rounding hides its peak, so the fit
finds the roots of its slopes, which are sums of digammas and keep their digits. It is concave in m. In s it
can have several peaks, so a grid brackets each.
"""

import math
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaln, digamma, expit

from gittins.arms import Arm
from gittins.errors import InputError

MAX_PRIOR_CLICKS = 100
_LEAST_STRENGTH = 1e-7


def fit_prior(arms: Iterable[Arm]) -> tuple[float, float]:
    """The Beta prior under which the arms' counts are likeliest.

    Where the rates differ no more than by chance the likelihood rises without end, and such a prior would
    stop all learning. So alpha + beta is at most the arms' total impressions, and at most the impressions
    that bring 100 clicks at the pooled rate (100 misses, where the rate is above a half).

    Args:
        arms: Arms with `clicks` and `impressions`. Those without impressions are left out.

    Returns:
        The pair (alpha, beta), which `choose`, `allocate` and campaigns take as `prior`.

    Raises:
        InputError: Fewer than two arms have impressions, or no arm has both clicks and unclicked impressions.

    Example:
        >>> from gittins import Arm, fit_prior
        >>> alpha, beta = fit_prior([Arm(f"ad {n}", clicks=n, impressions=1_000) for n in (5, 10, 30)])
        >>> round(alpha / (alpha + beta), 3)
        0.015
    """
    counts = [(arm.clicks or 0, arm.impressions) for arm in arms if arm.impressions]
    if len(counts) < 2:
        raise InputError(f"a fit needs at least two arms with impressions, not {len(counts)}", "arms")
    clicks, impressions = np.array(counts, dtype=float).T
    misses = impressions - clicks
    if not clicks.any():
        raise InputError("there are no clicks, so no rate can be fitted; gather more impressions", "arms")
    if not (clicks * misses).any():
        raise InputError("a fit needs an arm with both clicks and unclicked impressions", "arms")

    def slopes(alpha: float, beta: float) -> tuple[float, float]:
        both = digamma(alpha + beta + impressions) - digamma(alpha + beta)
        return (
            float(np.sum(digamma(alpha + clicks) - digamma(alpha) - both)),
            float(np.sum(digamma(beta + misses) - digamma(beta) - both)),
        )

    def best_at(log_strength: float) -> tuple[float, float]:
        def split(logit: float) -> tuple[float, float]:
            return math.exp(log_strength) * float(expit(logit)), math.exp(log_strength) * float(expit(-logit))

        return split(brentq(lambda logit: np.subtract(*slopes(*split(logit))), -60, 60, xtol=1e-13))

    def rise(log_strength: float) -> float:
        prior = best_at(log_strength)
        return float(np.dot(prior, slopes(*prior)))

    cap = impressions.sum() * min(1, MAX_PRIOR_CLICKS / min(clicks.sum(), misses.sum()))
    grid = [(at, rise(at)) for at in np.linspace(math.log(_LEAST_STRENGTH), math.log(cap), 32)]
    peaks = [brentq(rise, low, high) for (low, up), (high, down) in pairwise(grid) if up > 0 >= down]
    if grid[-1][1] > 0 or not peaks:
        peaks.append(math.log(cap))
    return max(
        map(best_at, peaks),
        key=lambda prior: float(np.sum(betaln(prior[0] + clicks, prior[1] + misses) - betaln(*prior))),
    )
