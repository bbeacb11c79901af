"""All the campaigns at a glance, as the service returns them."""

from dataclasses import dataclass, field
from typing import Literal

from gittins.results.status import CampaignStatus, CampaignWarning

Order = Literal["warnings", "name", "impressions", "clicks", "rate", "arms", "probability_best"]


@dataclass
class CampaignSummary:
    """The main figures of a status that was taken at a Unix `time`, which is null until the first has been taken.

    `arms` counts the listed arms, and `playing` those that are not paused. `impressions` and `clicks` include the
    retired arms' and the starting counts. `probability_best` is the leader's, and `lift` is over the holdout.
    """

    name: str
    time: float | None = None
    arms: int = 0
    playing: int = 0
    impressions: int = 0
    clicks: int = 0
    spent: int = 0
    budget: int | None = None
    numeric: bool = False
    leader: str | None = None
    probability_best: float | None = None
    settled: bool = False
    lift: float | None = None
    warnings: list[CampaignWarning] = field(default_factory=list)

    @classmethod
    def of(cls, status: CampaignStatus, time: float) -> "CampaignSummary":
        return cls(
            status.name,
            time,
            arms=len(status.arms),
            playing=sum(not arm.paused for arm in status.arms),
            impressions=min(sum(arm.impressions for arm in status.arms + status.retired), 2**63 - 1),
            clicks=min(sum(arm.clicks for arm in status.arms + status.retired), 2**63 - 1),
            spent=status.spent,
            budget=status.budget,
            numeric=status.numeric,
            leader=status.leader,
            probability_best=next((arm.probability_best for arm in status.arms if arm.id == status.leader), None),
            settled=status.settled,
            lift=status.lift.estimate if status.lift else None,
            warnings=status.warnings,
        )


@dataclass
class Overview:
    """One page of the campaigns that match a search. `matching` counts those, and `total` all."""

    total: int
    matching: int
    campaigns: list[CampaignSummary]
