"""Editing a campaign's settings. No edit loses a count: an arm that is left out is retired, and can come back."""

import secrets
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from gittins._base.validation import checked
from gittins.arms import check_unique
from gittins.campaigns import log
from gittins.campaigns.document import SHARE_SLACK, ArmEntry, Document, settings_of
from gittins.campaigns.state import CampaignState, Extras
from gittins.campaigns.totals import Origin, Sums, total_counts
from gittins.errors import ConflictError, InputError, LimitError, StaleError
from gittins.policy import even_split, model
from gittins.results.campaigns import Change, FieldChange
from gittins.results.settings import ArmSettings, CampaignDefinition, CampaignSettings

MAX_ARMS_EVER = 100_000  # in one campaign, with the retired ones
MAX_CHANGES = 100_000  # kept in a campaign's record
_ARM_SETTINGS = tuple(field.name for field in fields(ArmSettings) if field.name in ArmEntry._fields)


class Edited(NamedTuple):
    """`change` is None where the edit left every setting as it was."""

    state: CampaignState
    change: Change | None


class Precondition(NamedTuple):
    """The texts of HTTP's If-Match and If-None-Match: each a list of tags, or * for any."""

    if_match: str | None = None
    if_none_match: str | None = None

    def check(self, document: Document | None) -> None:
        if self.if_match is not None and not _matches(self.if_match, document):
            raise StaleError("the campaign has changed since it was read; read it again", "If-Match")
        if self.if_none_match is not None and _matches(self.if_none_match, document):
            raise StaleError("the campaign exists already", "If-None-Match")


ALWAYS = Precondition()


def _matches(tags: str, document: Document | None) -> bool:
    """A proxy that compresses marks a tag as weak, and a shell drops its quotes, so neither counts."""
    given = {tag.strip().removeprefix("W/").strip('"') for tag in tags.split(",")}
    return document is not None and bool(given & {"*", document.etag.strip('"')})


def edited(old: CampaignState | None, definition: CampaignDefinition, now: float, seed: int | None = None) -> Edited:
    """A new campaign, or `old` with a new definition. `old` must not be used for events afterwards."""
    before = (
        old.document if old else Document(secrets.token_hex(8), secrets.token_hex(32), 0, [], CampaignSettings(), [])
    )
    if old and before.settings.rewards != definition.rewards:
        raise ConflictError("cannot change; make another campaign", "rewards")
    document, change = _redefined(before, definition), None
    if differences := _differences(before, document):
        document = replace(document, revision=before.revision + 1)
        change = Change(document.revision, now, differences)
    if old and definition.log_retention_seconds > before.settings.log_retention_seconds:
        document = replace(document, log_from_time=log.oldest_time(old, now))
    if old:
        document = replace(document, log_from_serial=log.oldest_serial(old))
        evidence = model.with_more_arms(old.fresh_model(now).evidence, len(document.arms))
        old.extras.terms = even_split.bounded(even_split.terms_so_far(old.extras.terms, evidence))
    else:
        evidence = model.no_evidence(len(document.arms))
        evidence.totals["stream"] = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    new = CampaignState(document, evidence, old.extras if old else Extras(), now)
    new.extras.periods.start(int(new.totals["decisions"]), document.settings.holdout)
    places = (new.places_by_id[arm.id] for arm in definition.arms)
    placed = zip(places, definition.arms, strict=True)
    sums = {place: Sums.of(arm) for place, arm in placed if place >= len(before.arms) and arm.impressions}
    if sums:
        new.add(total_counts(sums, Origin(new.take_serial(), now, starting=True)), now)
    return Edited(new, change)


def patched(document: Document, patch: dict[str, Any]) -> CampaignDefinition:
    """The definition with just what a checked patch names changed. Naming a retired arm brings it back."""
    named = patch.get("arms", [])
    if named:
        check_unique([arm["id"] for arm in named])
    known, listed = {arm.id: arm for arm in document.arms}, [document.arms[p] for p in document.listed_places()]
    arms = {arm.id: ArmSettings(**_settings_of_arm(arm)) for arm in listed}
    for number, given in enumerate(named):
        kept = _settings_of_arm(known[given["id"]]) if given["id"] in known else {}
        if given.get("retired") and not kept:
            raise InputError("names no arm of this campaign", f"arms[{number}].id")
        try:
            arms[given["id"]] = ArmSettings(**kept | {"retired": False} | given)
        except InputError as error:
            raise type(error)(error.message, f"arms[{number}].{error.field}") from None
    return checked(CampaignDefinition, settings_of(document.settings) | patch | {"arms": list(arms.values())})


def _settings_of_arm(arm: ArmEntry | ArmSettings) -> dict[str, Any]:
    return {name: getattr(arm, name) for name in _ARM_SETTINGS}


def _redefined(old: Document, definition: CampaignDefinition) -> Document:
    _check_shares([arm for arm in definition.arms if not arm.retired], definition.holdout)
    arms, numbered = {arm.id: arm._replace(retired=True) for arm in old.arms}, old.arms_numbered
    for order, arm in enumerate(definition.arms):
        number, numbered = (arms[arm.id].number, numbered) if arm.id in arms else (numbered, numbered + 1)
        arms[arm.id] = ArmEntry(number=number, order=order, **_settings_of_arm(arm))
    if len(arms) > MAX_ARMS_EVER:
        raise LimitError(f"a campaign holds at most {MAX_ARMS_EVER:,} arms, with the retired ones", "arms")
    settings = CampaignSettings(**settings_of(definition))  # type: ignore[arg-type]
    return replace(old, arms_numbered=numbered, settings=settings, arms=list(arms.values()))


def _check_shares(arms: list[ArmSettings], holdout: float) -> None:
    """Paused arms count as playing, so that pausing or resuming one is never refused."""
    if not arms:
        raise InputError("must leave one arm that is not retired; pause it to stop serving", "arms")
    shown = [arm for arm in arms if arm.max_share > 0.0]
    if (most := sum(arm.max_share for arm in shown)) < 1.0 - SHARE_SLACK:
        raise InputError(f"have a max_share of {most:g} in all, and must have 1 or more to fill every page", "arms")
    uniform = holdout / len(shown)
    if (least := sum(max(arm.min_share, uniform) for arm in shown)) > 1.0 + SHARE_SLACK:
        counted = ", counting what the holdout gives the others" if holdout else ""
        raise InputError(f"have a min_share of {least:g} in all{counted}, and must have 1 or less", "arms")
    for arm in shown:
        if arm.max_share < uniform - SHARE_SLACK:
            raise InputError(f"gives each arm the share {uniform:g}, above the max_share of {arm.id!r}", "holdout")


def _differences(old: Document, new: Document) -> list[FieldChange]:
    found = _changed(None, settings_of(old.settings), settings_of(new.settings))
    for before, after in zip(old.arms, new.arms, strict=False):
        if before != after:
            found += _changed(after.id, _settings_of_arm(before), _settings_of_arm(after))
    plain = _settings_of_arm(ArmSettings(""))
    for arm in new.arms[len(old.arms) :]:
        own = {name: value for name, value in _settings_of_arm(arm).items() if name != "id" and value != plain[name]}
        found.append(FieldChange("added", arm.id, None, own))
    return found


def _changed(arm: str | None, before: dict[str, Any], after: dict[str, Any]) -> list[FieldChange]:
    return [FieldChange(name, arm, before[name], value) for name, value in after.items() if value != before[name]]
