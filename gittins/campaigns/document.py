"""The part of a campaign that only an edit changes: its settings, its arms and its secret."""

import math
import secrets
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

from gittins.campaigns.decision_ids import MAX_ARM_NUMBER, DecisionId
from gittins.errors import ConflictError, LimitError
from gittins.policy.defaults import PolicySettings
from gittins.results.settings import CampaignDefinition, CampaignSettings


class ArmEntry(NamedTuple):
    """`number` is never used again, and is what decision ids hold."""

    id: str
    number: int
    value: float
    paused: bool


class Gap(NamedTuple):
    """Decisions that a restored backup lacks: the serials from `first` up to `end`, made before a time."""

    first: int
    end: int
    before_milliseconds: int = 2**62


@dataclass(frozen=True)
class Document:
    """`key` sets this campaign's records apart from any other's, and `secret` signs its ids. Both are hexadecimal."""

    key: str
    secret: str
    arms_numbered: int
    gaps: list[Gap]
    settings: CampaignSettings
    arms: list[ArmEntry]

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


def edited(old: Document | None, definition: CampaignDefinition) -> Document:
    """Arms that stay keep their numbers."""
    settings = CampaignSettings(**settings_of(definition))  # type: ignore[arg-type]
    old = old or Document(secrets.token_hex(8), secrets.token_hex(32), 0, [], settings, [])
    if old.settings.rewards != settings.rewards:
        raise ConflictError("cannot change; make another campaign", "rewards")
    kept, numbered, arms = {arm.id: arm.number for arm in old.arms}, old.arms_numbered, []
    for arm in definition.arms:
        arms.append(ArmEntry(arm.id, kept.get(arm.id, numbered), arm.value, arm.paused))
        numbered += arm.id not in kept
    if numbered > MAX_ARM_NUMBER:
        raise LimitError(f"a campaign can add at most {MAX_ARM_NUMBER:,} arms in its life", "arms")
    return replace(old, arms_numbered=numbered, settings=settings, arms=arms)
