"""A campaign as its owner sees it: scores, lift, and whether clicks have stopped."""

import math
from dataclasses import asdict

import numpy as np

from gittins._base.arrays import Floats
from gittins.campaigns.campaign import HOLDOUT, LAST_CLICK, POLICY, SPENT, SPENT_AT_CLICK, Campaign
from gittins.policy import evidence
from gittins.policy import scores as policy
from gittins.policy.evidence import CLICKS, EXPOSURE, REWARD, SERVED, SQUARES
from gittins.results.campaigns import ArmStatus, CampaignStatus, Lift, Moment

_MISSED_CLICKS = 15  # so many expected and none come is no chance
_RATE_BEFORE_ANY_CLICK = 0.001
_LEAST_CLICKS_FOR_LIFT = 5


def _scores(c: Campaign, tables: Floats) -> Floats:
    out = np.empty((policy.ROWS, len(c.ids)))
    evidence.expose(c.arms, c.timing)
    policy.scores(tables, c.arms, c.values, c.rule, c.left, max(len(c.playing), 1), out)
    return out


def ranking(campaign: Campaign, tables: Floats) -> list[str]:
    scores = _scores(campaign, tables)[policy.SCORE]
    return [campaign.ids[place] for place in campaign.playing[np.argsort(-scores[campaign.playing])]]


def describe(campaign: Campaign, tables: Floats, history: list[Moment] | None) -> CampaignStatus:
    scores, totals = _scores(campaign, tables).T.tolist(), campaign.tallies.sum(axis=0).T.tolist()
    arms = [
        ArmStatus(
            arm,
            value,
            paused,
            int(total[SERVED]),
            int(total[CLICKS]),
            total[REWARD],
            score=_finite(row[policy.SCORE]),
            index=_finite(row[policy.MEAN] + row[policy.BONUS]),
            mean=row[policy.MEAN],
            bonus=_finite(row[policy.BONUS]),
            error=_finite(row[policy.ERROR]),
            deviation=row[policy.DEVIATION],
            weight=row[policy.WEIGHT],
        )
        for (arm, _, value, paused), row, total in zip(campaign.fields["arms"], scores, totals, strict=True)
    ]
    return CampaignStatus(
        campaign.name,
        **asdict(campaign.settings),
        arms=arms,
        spent=int(campaign.state[SPENT]),
        lift=_lift(campaign),
        delay_seconds=evidence.mean_delay(campaign.timing),
        last_click_time=float(campaign.state[LAST_CLICK]) or None,
        clicks_stopped=_clicks_stopped(campaign),
        history=history,
    )


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def _lift(campaign: Campaign) -> Lift | None:
    """At today's values, with a normal interval on the logarithm of the ratio."""
    means, variance = [], 0.0
    for tally in campaign.tallies[[POLICY, HOLDOUT]]:
        shown, earned = tally[SERVED].sum(), tally[REWARD] @ campaign.values
        if tally[CLICKS].sum() < _LEAST_CLICKS_FOR_LIFT or earned <= 0:
            return None
        means.append(earned / shown)
        variance += max(tally[SQUARES] @ campaign.values**2 / earned**2 - 1 / shown, 0.0)
    ratio, factor = float(means[0] / means[1]), math.exp(min(1.96 * math.sqrt(variance), 100.0))
    return Lift(ratio - 1, ratio / factor - 1, ratio * factor - 1)


def _clicks_stopped(campaign: Campaign) -> bool:
    since = campaign.state[SPENT] - campaign.state[SPENT_AT_CLICK]
    waiting = (campaign.arms[SERVED] - campaign.arms[EXPOSURE]).sum()
    shown, clicks = campaign.tallies[:, :2].sum(axis=(0, 2))
    rate = clicks / max(shown - since, clicks) if clicks else _RATE_BEFORE_ANY_CLICK
    return bool((since - waiting) * rate > _MISSED_CLICKS)
