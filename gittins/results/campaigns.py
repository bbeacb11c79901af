"""Campaigns as the service returns them and the clients read them."""

from dataclasses import dataclass
from typing import Literal

from gittins.results.settings import CampaignSettings

Reason = Literal["unknown", "forged", "expired", "voided", "removed"]


@dataclass
class Decision:
    """Show `arm` at `position`, which counts from 1, and report a click on it by `id`."""

    id: str
    arm: str
    position: int = 1


@dataclass
class Decisions:
    """Page by page, `slots` for each. `ranking` lists the arms that are not paused, best first, if asked for.

    With the ranking come `shares`, each such arm's share of the recent impressions, and the campaign's
    `click_window_seconds`. `fallback` is true when a client picked by itself, because the service was away.
    """

    decisions: list[Decision]
    ranking: list[str] | None = None
    fallback: bool = False
    shares: dict[str, float] | None = None
    click_window_seconds: int | None = None


@dataclass
class Rejection:
    id: str
    reason: Reason


@dataclass
class Receipt:
    """Every id sent is accepted, a duplicate, or rejected."""

    accepted: int
    duplicate: int
    rejected: list[Rejection]


@dataclass
class CountsReceipt:
    """`ignored` lists the ids that name no arm of the campaign."""

    duplicate: bool
    ignored: list[str]


@dataclass
class ArmStatus:
    """The counts are exact totals. The rest is the policy's view of the arm now, in the first position, over all
    segments. `weight` is the impressions that this view is worth. With a known sigma, an arm never shown has no finite
    index, and is tried first. `error` is null outside the tables.
    """

    id: str
    value: float
    paused: bool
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
    """The settings, and what has happened. `spent` counts impressions against the budget.

    The rest is learnt: `prior_in_use` is [alpha, beta]; `position_factors` holds each position's click rate over the
    first's; `delay_seconds` is the mean delay of a click. `segments` counts the distinct contexts seen.
    """

    name: str
    arms: list[ArmStatus]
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


@dataclass
class CampaignNames:
    """Pass `next` as `after` for more; it is null at the end."""

    campaigns: list[str]
    next: str | None


@dataclass
class Deleted:
    deleted: str
