"""Campaigns as the service returns them and the clients read them."""

from dataclasses import dataclass
from typing import Literal

MAX_DECISIONS = 10_000  # made, clicked or voided in one call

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
    """The counts are exact totals. The rest is the policy's view: faded by any half-life, and allowing for late
    clicks. `weight` is α+β, or for numeric rewards κ. The index is null while none is finite, and such an arm is
    tried first; `error` is null outside the tables.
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
class CampaignStatus:
    """`spent` counts impressions against the budget. `delay_seconds` is the mean delay learnt from the clicks."""

    name: str
    budget: int | None
    prior: list[float] | None
    holdout: float
    click_window_seconds: int
    half_life_seconds: float | None
    rewards: Literal["clicks", "numeric"]
    sigma: float | None
    arms: list[ArmStatus]
    spent: int
    lift: Lift | None
    delay_seconds: float | None
    last_click_time: float | None
    clicks_stopped: bool
    history: list[Moment] | None


@dataclass
class CampaignNames:
    """Pass `next` as `after` for more; it is null at the end."""

    campaigns: list[str]
    next: str | None


@dataclass
class Deleted:
    deleted: str
