"""A campaign's status, as the service returns it and the clients read it."""

from dataclasses import dataclass
from typing import Literal

from gittins.results.settings import CampaignSettings


@dataclass
class ArmStatus:
    """The counts are exact totals. The rest is the policy's view of the arm now, in the first position, over all
    segments. `weight` is the impressions that this view is worth. With a known sigma, an arm never shown has no finite
    index, and is tried first. `error` is null outside the tables.

    `probability_best` is the chance that it earns the most of the arms that play. `expected_loss` is the value per
    impression that showing it alone would lose against the best; it is null unless the arm plays. `lower` and `upper`
    bound its rate with 95% probability. `share` is its share of the playing arms' recent impressions.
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
    """`code` is for programs, and `message` for people."""

    code: str
    message: str


@dataclass(kw_only=True)
class CampaignStatus(CampaignSettings):
    """The settings, and what has happened. `spent` counts impressions against the budget. `etag` names this
    revision of the settings. `retired` holds the arms that are no longer listed.

    The rest is learnt: `prior_in_use` is [alpha, beta]; `position_factors` holds each position's click rate over the
    first's; `delay_seconds` is the mean delay of a click. `segments` counts the distinct contexts seen.

    `leader` is the id of the playing arm with the least expected loss, and null before the first click. The campaign
    is `settled` once showing the leader alone would lose less than the share `settled_loss` of the earnings. `lift`
    needs a holdout, and `modelled_lift` does not.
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
