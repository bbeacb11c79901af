"""The default policy's constants, and the look-ahead that they give. docs/policy.md has the evidence for them."""

import math
from typing import Any, NamedTuple

import numpy as np

from gittins._base.arrays import Records
from gittins._base.jit import kernel

MAX_LOOK_AHEAD = 1e8  # where the surfaces end


class PolicySettings(NamedTuple):
    """What a campaign's owner chooses, as kernels take it."""

    budget: float = math.inf  # impressions
    holdout: float = 0.0
    prior_alpha: float = math.nan  # NaN where the prior is learnt
    prior_beta: float = math.nan
    half_life: float = math.inf  # seconds
    numeric: bool = False  # whether a click carries an amount
    sigma: float = math.nan  # of numeric rewards; NaN where chance and amount are modelled apart


class Tuning(NamedTuple):
    """Constants chosen by simulation. "Clicks' worth" means the impressions that bring so many clicks."""

    # The learnt prior
    spread: float = 0.22  # the least, and first, belief about the rates' squared coefficient of variation
    lead: float = 0.75  # how far its mean moves from the arms' mean to the traffic's, which the leaders set
    optimism: float = 0.7  # by how much its odds are raised, over the number of arms known
    caution: float = 0.5  # impressions whose clicks are unknown lower the mean by so many deviations each e-fold
    # The look-ahead
    budget_share: float = 0.58  # with a budget: this share of the impressions left, over √arms,
    budget_ramp: float = 3.0  # and more by up to this multiple as it is spent, since fewer arms then compete
    open_share: float = 1 / 3  # without one: this share of the impressions so far,
    open_clicks: float = 80.0  # plus so many clicks' worth
    memory: float = 3.0  # at most so many times the impressions over which an arm's drift equals its noise
    # How things move. The unit of pace is twice the impressions so far, plus `pace_clicks` clicks' worth
    pace_clicks: float = 8_000.0
    still_level: float = 0.3  # the prior chance that the shared level stands still
    slow_level: float = 0.1  # that it moves as slowly as the arms might
    still_arms: float = 0.45  # and that the arms do
    disagreement: float = 0.7  # the share of the variance between the paces' means that counts as doubt
    drift_decay: float = 0.4  # each faster pace of the arms is this much less likely than the one before
    variance_power: float = 0.5  # the paces' variances are averaged in this power
    # Checking whether a dropped arm has changed
    recheck_span: float = 0.08  # the arm's recent counts fade over this share of the unit of pace, times √slots,
    recheck_clicks: float = 2.7  # and are added to a prior worth so many clicks,
    recheck_lift: float = 0.25  # whose mean is this far from its own to the learnt prior's, in logarithms
    recheck_look_ahead: float = 0.05  # their index has this share of the look-ahead,
    recheck_margin: float = 0.32  # and is lowered by this share
    # Comparing like with like
    proof: float = 1.5  # the proven leader has the highest mean less so many deviations
    anchor: float = 0.7  # pages of the proven leader for each page of a challenger
    swap: float = 0.1  # the share of pages on which two neighbouring slots swap, at first
    swap_clicks: float = 1_000.0  # it falls as √(this ÷ clicks)
    # Segments and amounts
    alike_segments: float = 0.5  # the prior chance that every arm does equally well in all segments
    local_doubt: float = 0.12  # doubt about one segment counts by its share of the traffic to this power
    effect_power: float = 0.55  # the effects' variances are averaged in this power
    amount_spread: float = 0.04  # the first belief about the variance of the arms' mean log amounts
    amount_shape: float = 0.005  # and about the squared relative difference that the logarithms leave unexplained
    contender_share: float = 0.015  # of the pages, for each arm whose amounts could yet prove it the best:
    contender_deviations: float = 3.2  # those whose mean is within so many deviations of the leader's
    # How often the model is fitted, and how finely it keeps time
    refit_growth: float = 0.02  # once the evidence has grown by this share,
    refit_clicks: float = 70.0  # or by so many clicks
    bucket_clicks: float = 20.0  # a new bucket holds so many clicks' worth
    buckets: int = 16  # older ones are merged to keep this many


TUNING = Tuning()
RULES = np.dtype([*PolicySettings.__annotations__.items(), *Tuning.__annotations__.items()], align=True)


def rules(settings: PolicySettings = PolicySettings(), tuning: Tuning = TUNING) -> Records:  # noqa: B008
    """The settings and the constants as one record, in an array of length 1."""
    return np.array([(*settings, *tuning)], RULES)


@kernel(release_gil=False)
def open_look_ahead(rules: Any, impressions: float, rate: float) -> float:
    """Without a budget the look-ahead grows with the evidence, so that learning never stops."""
    return float(min(100.0 + rules.open_share * impressions + rules.open_clicks / rate, MAX_LOOK_AHEAD))


@kernel(release_gil=False)
def campaign_look_ahead(rules: Any, impressions: float, rate: float, spent: float, arm_count: int) -> float:
    """What is learnt serves the rest of the budget, unless a half-life makes the campaign forget it first."""
    look_ahead = open_look_ahead(rules, impressions, rate)
    if spent < rules.budget < math.inf:
        ramp = min(rules.budget_ramp, max(0.5 * arm_count - 1.0, 0.0))  # two arms compete to the end
        share = rules.budget_share / math.sqrt(arm_count) * (1.0 + ramp * spent / rules.budget)
        budgeted = 1.0 + share * (rules.budget - spent)
        look_ahead = min(look_ahead, budgeted) if rules.half_life < math.inf else budgeted
    return min(look_ahead, MAX_LOOK_AHEAD)
