"""A campaign's status, as the service returns it and the clients read it."""

from dataclasses import dataclass

from gittins.results.settings import CampaignSettings


@dataclass
class ArmStatus:
    """The counts are exact totals. The rest is the policy's view of the arm now, in the first position, over all
    segments. `weight` is the impressions that this view is worth. With a known sigma, an arm never shown has no finite
    index, and is tried first. `error` is null outside the tables.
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


@dataclass
class Lift:
    """The policy's value per impression over the uniform holdout's, less 1, with its 95% interval."""

    estimate: float
    lower: float
    upper: float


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
    """

    name: str
    etag: str
    arms: list[ArmStatus]
    retired: list[ArmStatus]
    spent: int
    prior_in_use: list[float] | None
    position_factors: list[float]
    segments: int
    lift: Lift | None
    delay_seconds: float | None
    last_click_time: float | None
    clicks_stopped: bool
    warnings: list[CampaignWarning]
    history: list[Moment] | None
