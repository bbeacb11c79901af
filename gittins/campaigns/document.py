"""The part of a campaign that only an edit changes: its settings, its arms and its secret."""

import math
from dataclasses import dataclass, fields
from typing import NamedTuple

from gittins.campaigns.decision_ids import DecisionId
from gittins.policy.defaults import PolicySettings
from gittins.results.settings import CampaignSettings

SHARE_SLACK = 1e-9  # for sums of shares such as thirds


class ArmEntry(NamedTuple):
    """`number` is what decision ids hold. `order` is the arm's place in the list that its owner gave."""

    id: str
    number: int
    value: float
    paused: bool
    retired: bool = False
    min_share: float = 0.0
    max_share: float = 1.0
    url: str | None = None
    order: int = 0

    @property
    def playing(self) -> bool:
        return not (self.paused or self.retired) and self.max_share > 0.0


class Gap(NamedTuple):
    """Decisions that a restored backup lacks: the serials from `first` up to `end`, made before a time."""

    first: int
    end: int
    before_milliseconds: int = 2**62


@dataclass(frozen=True)
class Document:
    """`key` sets this campaign's records apart from any other's, and `secret` signs its ids. Both are hexadecimal.

    `arms` holds every arm that the campaign has had, and each keeps its place for good. `revision` counts the edits.
    """

    key: str
    secret: str
    arms_numbered: int
    gaps: list[Gap]
    settings: CampaignSettings
    arms: list[ArmEntry]
    revision: int = 0
    timeline_from_serial: int = 0  # earlier decisions were made by a release that kept no timeline
    log_from_serial: int = 0  # what a shorter retention once dropped stays dropped
    log_from_time: float = 0.0

    @property
    def etag(self) -> str:
        return f'"{self.key}-{self.revision}"'

    def listed_places(self) -> list[int]:
        """The places of the arms that are not retired, in their owner's order."""
        return sorted((p for p, arm in enumerate(self.arms) if not arm.retired), key=lambda p: self.arms[p].order)

    def serial_before(self, serial: int, count: int) -> int:
        """The serial that lies `count` decisions before this one, passing over the gaps."""
        earlier = serial - count
        for gap in reversed(self.gaps):
            if earlier < gap.end <= serial:
                earlier -= gap.end - gap.first
        return max(earlier, 0)

    def lacks(self, decision: DecisionId) -> bool:
        serial, made = decision.serial, decision.milliseconds
        return any(first <= serial < end and made < before for first, end, before in self.gaps)

    def policy_settings(self) -> PolicySettings:
        given, (alpha, beta) = self.settings, self.settings.prior or (math.nan, math.nan)
        return PolicySettings(
            given.budget or math.inf,
            given.holdout,
            alpha,
            beta,
            half_life=given.half_life_seconds or math.inf,
            numeric=given.numeric,
            sigma=given.sigma or math.nan,
        )


def settings_of(source: CampaignSettings) -> dict[str, object]:
    return {field.name: getattr(source, field.name) for field in fields(CampaignSettings)}
