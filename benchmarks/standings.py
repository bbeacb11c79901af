"""The standings by quadrature, beside Monte Carlo in NumPy, and the status that holds them."""

from functools import partial

import numpy as np

import gittins
from gittins._base.arrays import Floats
from gittins.policy.standings import standings
from gittins.solvers.posteriors import BETA
from timing import Figures, seconds

DRAWS = 10_000


def sampled_chances(alpha: Floats, beta: Floats) -> Floats:
    rng = np.random.default_rng(0)
    winners = [rng.beta(alpha, beta, (DRAWS // 10, len(alpha))).argmax(axis=1) for _ in range(10)]
    return np.bincount(np.concatenate(winners), minlength=len(alpha)) / DRAWS


def run() -> Figures:
    """All the arms are in contention, which is the slowest case: an arm that is far behind costs almost nothing."""
    for count in (10, 10_000):
        clicks = np.random.default_rng(0).poisson(100, count)
        alpha, beta = 1.0 + clicks, 10_001.0 - clicks
        exact = partial(standings, BETA.states(alpha, beta), np.ones(count))
        yield f"standings, {count:,} close arms", seconds(exact) * 1e3, "ms"
        yield "  its estimate of the largest error in a chance", exact().error, ""
        sampled = partial(sampled_chances, alpha, beta)
        yield f"  the chances alone, from {DRAWS:,} draws in NumPy", seconds(sampled) * 1e3, "ms"
        yield "  their largest error", float(np.abs(sampled() - exact().probability_best).max()), ""

        campaign, rng = gittins.Campaign({"id": str(ad)} for ad in range(count)), np.random.default_rng(1)
        rates = rng.lognormal(np.log(0.01), 0.3, count)
        for day in range(16):
            totals = enumerate(rng.binomial(1_000, rates).tolist())
            campaign.add_counts(str(day), ({"id": str(ad), "impressions": 1_000, "clicks": c} for ad, c in totals))
        yield "  a campaign's whole status, after 16 batches of counts", seconds(campaign.status) * 1e3, "ms"
