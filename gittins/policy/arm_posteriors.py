"""The posteriors of arms whose counts the caller keeps, under the same prior and look-ahead as a campaign's."""

import math
from typing import Any, NamedTuple

import numpy as np

from gittins._base.arrays import Floats, Records
from gittins._base.jit import kernel, with_fixed_types
from gittins.arms import check_prior
from gittins.errors import InputError
from gittins.policy import defaults
from gittins.policy.prior import learnt_prior
from gittins.solvers.posteriors import BERNOULLI, GAUSSIAN, States
from gittins.solvers.query import check_discount

RULES = defaults.rules()
_MIXED = "must all have clicks, or all have Gaussian rewards"


class ArmPosteriors(NamedTuple):
    """`prior` is None for Gaussian arms. `look_ahead` is the default one, before any batch."""

    states: States
    prior: list[float] | None
    look_ahead: float


def arm_posteriors(arms: list[Any], prior: Any) -> ArmPosteriors:
    """`prior` is a caller's pair, or None to learn one."""
    alpha, beta = (math.nan, math.nan) if prior is None else check_prior(prior)
    if arms[0].mean is not None:
        return _gaussian_posteriors(arms)
    try:
        hits = [arm.alpha or arm.clicks + 0.0 for arm in arms]
    except TypeError:
        raise InputError(_MIXED, "arms") from None
    counts = np.array(
        hits
        + [arm.beta or arm.impressions - arm.clicks + 0.0 for arm in arms]
        + [-1.0 if arm.alpha else arm.pending + 0.0 for arm in arms],
        float,
    )
    alpha, beta, look_ahead = _add_prior(RULES, counts, alpha, beta)
    size = len(arms)
    states = States(BERNOULLI, counts[:size], counts[size : 2 * size], counts[2 * size :])
    return ArmPosteriors(states, [alpha, beta], look_ahead)


@with_fixed_types
@kernel(release_gil=False)
def _add_prior(rules: Records, counts: Floats, alpha: float, beta: float) -> tuple[float, float, float]:
    """Turn three runs of `counts` (clicks, misses and pending impressions) into the arms' α, β and means.

    A pending count of −1 marks an arm that is a posterior already. Returns the prior, and the look-ahead.
    """
    arm_count = len(counts) // 3
    hits, misses, pending = counts[:arm_count], counts[arm_count : 2 * arm_count], counts[2 * arm_count :]
    ripe, all_hits, all_ripe, all_pending = np.empty(arm_count), 0.0, 0.0, 0.0
    for arm in range(arm_count):
        ripe[arm] = hits[arm] + misses[arm]
        all_hits, all_ripe, all_pending = all_hits + hits[arm], all_ripe + ripe[arm], all_pending + max(pending[arm], 0)
    if math.isnan(alpha):
        alpha, beta, _ = learnt_prior(rules[0], hits, ripe)
    for arm in range(arm_count):
        if pending[arm] >= 0.0:
            growth = 1.0 + pending[arm] / (alpha + beta + ripe[arm])
            hits[arm], misses[arm] = (alpha + hits[arm]) * growth, (beta + misses[arm]) * growth
        pending[arm] = hits[arm] / (hits[arm] + misses[arm])
    return alpha, beta, defaults.open_look_ahead(rules[0], all_ripe + all_pending, (all_hits + 1.0) / (all_ripe + 2.0))


def _gaussian_posteriors(arms: list[Any]) -> ArmPosteriors:
    if any(arm.mean is None for arm in arms):
        raise InputError(_MIXED, "arms")
    rows = [(arm.n or arm.kappa, arm.a or math.inf, arm.mean, arm.sigma or math.sqrt(arm.b / arm.a)) for arm in arms]
    columns = np.array(rows).T.copy()
    look_ahead = defaults.open_look_ahead(RULES[0], float(columns[0].sum()), 1.0)
    return ArmPosteriors(States(GAUSSIAN, *columns), None, look_ahead)


def discount(gamma: Any, horizon: Any, posteriors: ArmPosteriors, batch: int) -> tuple[Floats, Floats]:
    """The caller's γ and horizon, or else the default look-ahead, with a batch of impressions counted as evidence."""
    if gamma is None and horizon is None:
        look_ahead = min(posteriors.look_ahead + batch * defaults.TUNING.open_share, defaults.MAX_LOOK_AHEAD)
        gamma, horizon = 1.0 - 1.0 / look_ahead, math.inf
    else:
        gamma, horizon = check_discount(gamma, horizon)
    return np.array([gamma]), np.array([horizon])
