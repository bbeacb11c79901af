"""The prior that `choose`, `allocate` and campaigns learn from their arms, unless one is given."""

from typing import Any, NamedTuple

from numba.extending import register_jitable

from gittins._base.arrays import Floats
from gittins._base.jit import kernel

MOST_CAUTION = 3.0  # deviations


class Prior(NamedTuple):
    """Beta(alpha, beta). `spread` is the squared coefficient of variation of the arms' rates."""

    alpha: float
    beta: float
    spread: float


@kernel(release_gil=False)
def learnt_prior(rules: Any, clicks: Floats, impressions: Floats) -> Prior:
    """A Beta prior fitted to the arms' counts by weighted moments, and made optimistic while few arms are known."""
    hits = misses = 1.0
    for arm in range(len(clicks)):
        hits += clicks[arm]
        misses += max(impressions[arm] - clicks[arm], 0.0)
    pooled, strength = hits / (hits + misses), (hits + misses) / min(hits, misses) / rules.spread

    # Each arm counts by how well its rate is known. The pooled rate counts as one more.
    rates, known = pooled, 1.0
    for arm in range(len(clicks)):
        rates += clicks[arm] / (impressions[arm] + strength)
        known += impressions[arm] / (impressions[arm] + strength)
    rate = min(rates / known, 1.0 - 1e-15)
    rarer = min(rate, 1.0 - rate)
    excess, weights = 2.0 * rules.spread, 2.0
    for arm in range(len(clicks)):
        shown = impressions[arm]
        surprise = (clicks[arm] - rate * shown) ** 2 - shown * rate * (1.0 - rate)
        excess += surprise / (rarer * (shown + strength)) ** 2
        weights += (shown / (shown + strength)) ** 2
    spread = min(max(excess / weights, rules.spread), 1.0)

    # A prior that is too low does far more harm than one too high: it drops arms that it never tried.
    rate = min(rate + rules.lead * (pooled - rate), 1.0 - 1e-15)
    odds = rate / (1.0 - rate) * (1.0 + rules.optimism / known)
    return Prior(max(odds, 1.0) / spread, max(1.0 / odds, 1.0) / spread, spread)


@register_jitable  # type: ignore[untyped-decorator]
def cautious_loss(caution: float, deviation: Any, narrowing: Any) -> Any:
    """How far the mean is lowered once pending impressions have left the share `narrowing` of the variance."""
    return MOST_CAUTION * deviation * (1.0 - narrowing ** (caution / MOST_CAUTION))
