"""What an edit may say: a whole definition, or a patch. Either may be a status that was read, and changed."""

from dataclasses import fields
from typing import Annotated, Any, Required, get_type_hints

from pydantic import BeforeValidator, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from gittins.arms import MAX_ARMS
from gittins.results.settings import ArmCounts, ArmSettings, CampaignDefinition, CampaignSettings, Id
from gittins.results.status import ArmStatus, CampaignStatus


def _names(kind: Any) -> set[str]:
    return {field.name for field in fields(kind)}


_CAMPAIGN_FIGURES = _names(CampaignStatus) - _names(CampaignDefinition)
_ARM_FIGURES = _names(ArmStatus) - _names(ArmSettings)
_ARM_FIGURES_AND_COUNTS = _ARM_FIGURES | (_names(ArmCounts) - {"id"})


def _without(given: dict[str, Any], names: set[str]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name not in names}


def _without_figures(given: Any) -> Any:
    """Drop what only a status holds. The counts of an arm that comes from a status are not starting counts."""
    if not isinstance(given, dict):
        return given
    kept = _without(given, _CAMPAIGN_FIGURES) if "spent" in given or "etag" in given else dict(given)
    if isinstance(kept.get("arms"), list):
        kept["arms"] = [
            _without(arm, _ARM_FIGURES_AND_COUNTS) if isinstance(arm, dict) and "score" in arm else arm
            for arm in kept["arms"]
        ]
    return kept


def _optional(name: str, declared: Any, **others: Any) -> Any:
    """A dict with any of a dataclass's fields, checked as the dataclass checks them."""
    hints = get_type_hints(declared, include_extras=True) | others
    return with_config(ConfigDict(extra="forbid"))(TypedDict(name, hints, total=False))  # type: ignore[operator]


_ArmPatch = _optional("ArmPatch", ArmSettings, id=Required[Id])
_Arms = Annotated[list[_ArmPatch], Field(max_length=MAX_ARMS, fail_fast=True)]  # type: ignore[valid-type]
_Patch = _optional("CampaignPatch", CampaignSettings, arms=_Arms)

GivenDefinition = Annotated[CampaignDefinition, BeforeValidator(_without_figures)]
GivenPatch = Annotated[_Patch, BeforeValidator(_without_figures)]  # type: ignore[valid-type]
