"""A campaign's status, as the service returns it and the clients read it."""

from dataclasses import dataclass
from typing import Literal

from gittins.results.settings import CampaignSettings


@dataclass
class ArmStatus:
    """One arm's settings, totals and standing. Estimates are for now, in the first position, over all segments.

    Attributes:
        impressions, clicks, reward_sum: Exact totals.
        score, index, mean, bonus: The policy's view of the arm. With a known sigma, an arm that was never shown has no
            finite index, and is tried first.
        error: How far the bonus may lie from the truth. It is null outside the tables.
        deviation, weight: The posterior's standard deviation, and the impressions that the posterior is worth.
        probability_best: The chance that this arm earns the most of the arms that play.
        expected_loss: The value per impression that showing only this arm would lose against the best arm. It is null
            unless the arm plays.
        rate, lower, upper: The arm's click rate, or its mean reward for an impression, with a 95% interval. It is the
            figure to report, since `mean` leans towards what is worth trying.
        share: The arm's share of the playing arms' recent impressions.
    """

    id: str
    value: float
    paused: bool
    min_share: float
    max_share: float
    url: str | None
    impressions: int
    clicks: int
    reward_sum: float
    score: float | None
    index: float | None
    mean: float
    bonus: float | None
    error: float | None
    deviation: float
    weight: float
    probability_best: float
    expected_loss: float | None
    rate: float
    lower: float
    upper: float
    share: float


@dataclass
class Lift:
    """The policy's value per impression over an even split's, less 1, with its 95% interval.

    `gained` is the total earned beyond an even split, in `unit`, with its 95% interval. The `method` "holdout" measures
    the even split on the pages served at random, and "model" estimates it from the arms' fitted rates.
    """

    estimate: float
    lower: float
    upper: float
    gained: float
    gained_lower: float
    gained_upper: float
    unit: Literal["clicks", "money"]
    method: Literal["holdout", "model"]


@dataclass
class Moment:
    """Each arm's impressions so far, at a Unix time."""

    time: float
    impressions: list[int]


@dataclass
class CampaignWarning:
    """A sign that something is wrong with a campaign. `code` is for programs, and `message` is for people."""

    code: str
    message: str


@dataclass(kw_only=True)
class CampaignStatus(CampaignSettings):
    """A campaign's settings, what has happened in it, and what it has learnt.

    Attributes:
        etag: The name of this revision of the settings.
        arms, retired: The listed arms, and the arms that are no longer listed.
        spent: The impressions counted against the budget.
        prior_in_use: The prior as [alpha, beta], whether given or learnt.
        position_factors: Each position's click rate divided by the first position's.
        segments: The number of distinct contexts seen.
        leader: The id of the playing arm with the least expected loss. It is null before the first click.
        settled: Whether showing only the leader would lose less than the share `settled_loss` of the earnings.
        lift, modelled_lift: The gain over an even split. `lift` needs a holdout, and `modelled_lift` does not.
        delay_seconds: The mean delay of a click.
        last_click_time: The Unix time of the latest click.
        clicks_stopped: Whether `warnings` holds the warning with that code.
        history: If it was asked for, each arm's impressions over time.
    """

    name: str
    etag: str
    arms: list[ArmStatus]
    retired: list[ArmStatus]
    spent: int
    prior_in_use: list[float] | None
    position_factors: list[float]
    segments: int
    leader: str | None
    settled: bool
    lift: Lift | None
    modelled_lift: Lift | None
    delay_seconds: float | None
    last_click_time: float | None
    clicks_stopped: bool
    warnings: list[CampaignWarning]
    history: list[Moment] | None
