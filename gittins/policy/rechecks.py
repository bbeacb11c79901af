"""Looking again at an arm that was dropped, in case it has changed.

A drift that all arms have is learnt by `trends`. One arm that improves by itself leaves no trace while it is not
shown. So each arm has a second posterior, which holds if it has changed lately: a weak prior and its recent counts.
That posterior's index is marked down, since a change is unlikely, and the arm scores the higher of its two indices.
As recent counts fade the second index rises, the arm gets a short trial, and the trial ends the doubt or confirms it.
"""

import math
from typing import Any

from gittins._base.arrays import Floats
from gittins._base.jit import inlined, kernel
from gittins.policy.prior import cautious_loss
from gittins.solvers.posteriors import BERNOULLI
from gittins.tables import packed


@kernel(allocates=False)
def fit_recheck(rules: Any, clicks: float, impressions: float, prior_odds: float, posterior: Any) -> None:
    """Fill the posterior's `recent_alpha` and `recent_beta` from the arm's recent counts."""
    odds = (posterior.alpha / posterior.beta) ** (1.0 - rules.recheck_lift) * prior_odds**rules.recheck_lift
    posterior.recent_alpha = rules.recheck_clicks * max(odds, 1.0) + clicks
    posterior.recent_beta = rules.recheck_clicks * max(1.0 / odds, 1.0) + max(impressions - clicks, 0.0)


@inlined
def recheck_index(packed_tables: Floats, rules: Any, log_ahead: float, posterior: Any) -> float:
    weight = posterior.recent_alpha + posterior.recent_beta
    mean, growth = posterior.recent_alpha / weight, 1.0 + posterior.pending / weight
    alpha, beta = posterior.recent_alpha * growth, posterior.recent_beta * growth
    bonus, _ = packed.endless_bonus(
        packed_tables, BERNOULLI, log_ahead + math.log(rules.recheck_look_ahead), alpha, beta
    )
    loss = cautious_loss(rules.caution, math.sqrt(mean * (1.0 - mean) / (weight + 1.0)), 1.0 / growth)
    return float((1.0 - rules.recheck_margin) * (mean + bonus - loss))
