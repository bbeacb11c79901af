"""The posteriors of arms whose counts the caller keeps, under the same prior and look-ahead as a campaign's."""

import math
import struct
from typing import Any, NamedTuple

import numpy as np

from gittins._base.arrays import Floats, Records, record_type
from gittins._base.jit import kernel, with_fixed_types
from gittins.arms import check_prior
from gittins.errors import InputError
from gittins.policy import defaults
from gittins.policy.prior import learnt_prior
from gittins.solvers.posteriors import BERNOULLI, GAUSSIAN, States
from gittins.solvers.query import check_discount

RULES = defaults.rules()
_RULES_WITHOUT_OPTIMISM = defaults.rules(tuning=defaults.Tuning(optimism=0.0))
_MIXED = "must all have clicks, or all have Gaussian rewards"
LEARNT_PRIOR = math.nan, math.nan  # in place of a pair that the caller gave

# An arm with clicks. It has counts, or else `alpha` and `beta`, and the fields that it lacks are 0.
CLICK_ARM = record_type(clicks="i8", impressions="i8", pending="i8", value="f8", alpha="f8", beta="f8")
# Its bytes in each of those cases. NumPy takes four times as long to make records from tuples.
_pack_counts, _pack_posterior = struct.Struct("3qd16x").pack, struct.Struct("24x3d").pack


class ArmPosteriors(NamedTuple):
    """`prior` is None for Gaussian arms. `look_ahead` is the default one, before any batch."""

    states: States
    prior: list[float] | None
    look_ahead: float


def arm_posteriors(arms: list[Any], prior: Any) -> ArmPosteriors:
    """`prior` is a caller's pair, or None to learn one."""
    if arms[0].mean is None:
        return click_posteriors(click_records(arms), prior)
    if prior is not None:
        check_prior(prior)
    return _gaussian_posteriors(arms)


def click_records(arms: list[Any]) -> Records:
    """A CLICK_ARM for each arm. The array is read-only."""
    try:
        rows = [
            _pack_posterior(arm.value, arm.alpha, arm.beta)
            if arm.clicks is None
            else _pack_counts(arm.clicks, arm.impressions, arm.pending, arm.value)
            for arm in arms
        ]
    except struct.error:
        raise InputError(_MIXED, "arms") from None
    return np.frombuffer(b"".join(rows), CLICK_ARM)


def click_posteriors(arms: Records, prior: Any, rules: Records = RULES) -> ArmPosteriors:
    """The posteriors of a contiguous, read-only array of CLICK_ARM, whose fields are already checked."""
    alphas, betas, means = np.empty((3, len(arms)))
    alpha, beta = LEARNT_PRIOR if prior is None else check_prior(prior)
    alpha, beta, look_ahead = _add_prior(rules, arms, alpha, beta, alphas, betas, means)
    return ArmPosteriors(States(BERNOULLI, alphas, betas, means), [alpha, beta], look_ahead)


def unbiased_states(arms: list[Any], prior: Any) -> States:
    """Posteriors for saying who is best, without the two things that serve only to steer what is tried next.

    A learnt prior is not raised, which would make an unseen arm the leader, and pending impressions narrow nothing.
    """
    if arms[0].mean is not None:
        return _gaussian_posteriors(arms).states
    records = click_records(arms).copy()
    records["pending"], records.flags.writeable = 0, False
    return click_posteriors(records, prior, _RULES_WITHOUT_OPTIMISM).states


@kernel(release_gil=False, allocates=False)
def add_prior(
    rules: Records, arms: Records, alpha: float, beta: float, alphas: Floats, betas: Floats, means: Floats
) -> tuple[float, float, float]:
    """Fill in each CLICK_ARM's posterior under Beta(`alpha`, `beta`), which is learnt if NaN.

    Returns that prior, and the default look-ahead.
    """
    hits, ripe = alphas, betas  # until the prior is known
    all_hits = all_ripe = all_pending = 0.0
    for i in range(len(arms)):
        arm = arms[i]
        hits[i], ripe[i] = arm.clicks + arm.alpha, arm.impressions + (arm.alpha + arm.beta)
        all_hits, all_ripe, all_pending = all_hits + hits[i], all_ripe + ripe[i], all_pending + arm.pending
    if math.isnan(alpha):
        alpha, beta, _ = learnt_prior(rules[0], hits, ripe)
    for i in range(len(arms)):
        arm = arms[i]
        if arm.alpha > 0.0:
            alphas[i], betas[i] = arm.alpha, arm.beta
        else:
            growth = 1.0 + arm.pending / (alpha + beta + arm.impressions)
            alphas[i], betas[i] = (alpha + arm.clicks) * growth, (beta + (arm.impressions - arm.clicks)) * growth
        means[i] = alphas[i] / (alphas[i] + betas[i])
    return alpha, beta, defaults.open_look_ahead(rules[0], all_ripe + all_pending, (all_hits + 1.0) / (all_ripe + 2.0))


_add_prior = with_fixed_types(add_prior)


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
