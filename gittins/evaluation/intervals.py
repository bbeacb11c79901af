"""A 95% interval for a sum that a few heavily weighted clicks may rule.

Give each page's error e a weight drawn from Gamma(1), as the Bayesian bootstrap does. The weighted sum has the variance
Σe² and the third cumulant 2Σe³. The interval is the middle 95% of the shifted gamma distribution with those moments,
widened to hold the same interval with half a heavy click more, for the heavy clicks that happened not to come. For
clicks of equal weight, its ends are the exact lower limit and Jeffreys's upper limit of a Poisson mean. With many
clicks it is the normal interval.
"""

import math

from scipy.special import gammaincinv, ndtri

from gittins.evaluation.results import Estimate

_TAIL = 0.025
_UNSEEN_CLICKS = 0.5


def estimate(mean: float, count: float, squares: float, cubes: float, heavy_click: float) -> Estimate:
    """`mean` is a sum over `count`. `squares`, `cubes` and `heavy_click` are on the scale of that sum."""
    ends = [0.0]
    for clicks in (0.0, _UNSEEN_CLICKS):
        deviation = math.sqrt(max(squares, 0.0) + clicks * heavy_click**2)
        skew = 2.0 * (cubes + clicks * heavy_click**3) / (deviation**3 or math.inf)
        ends += [clicks * heavy_click + deviation * _quantile(share, skew) for share in (_TAIL, 1.0 - _TAIL)]
    return Estimate(float(mean), float(mean + min(ends) / count), float(mean + max(ends) / count))


def _quantile(share: float, skew: float) -> float:
    """Of the gamma distribution with mean 0, deviation 1 and this skewness."""
    if abs(skew) < 1e-4:
        return float(ndtri(share))
    shape = 4.0 / skew**2
    return float((gammaincinv(shape, share if skew > 0.0 else 1.0 - share) - shape) * skew / 2.0)
