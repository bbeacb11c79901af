"""Sending an edit that holds only for one revision of a campaign, as a plan.

If the edit lands and its reply is lost, the retry is refused as stale, because the edit itself has changed the
campaign. The record of changes then tells whether the revision that followed is this edit or someone else's.
"""

import re
import time
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, Literal

import orjson

from gittins._base.validation import checked
from gittins.client.protocol import Failure, Plan, Session, attempt, call, path_of, retried
from gittins.errors import InputError, NotFoundError, StaleError
from gittins.results.campaigns import Change, Changes
from gittins.results.edits import GivenDefinition, GivenPatch
from gittins.results.settings import ArmSettings, CampaignSettings
from gittins.results.status import ArmStatus, CampaignStatus

_CHANGES_A_PAGE = 1_000
_CLOCK_SLACK_SECONDS = 600  # how far the service's clock may be behind this one
_ETAG = re.compile(r'(?:W/)?"?(\w+)-(\d{1,18})"?')  # the campaign's key, and the revision
_OF_CAMPAIGN = [field.name for field in fields(CampaignSettings)]
_OF_ARM = {"retired"} | {field.name for field in fields(ArmSettings)} & {field.name for field in fields(ArmStatus)}
_OF_ARM -= {"impressions", "clicks", "reward_sum"}

Method = Literal["PUT", "PATCH"]
Settings = dict[tuple[str | None, str], Any]  # by the arm's id, or None for the campaign, and the setting's name


def edit(
    session: Session,
    method: Method,
    name: str,
    content: bytes,
    if_match: str | None,
    only_new: bool,
    timeout: float | None,
) -> Plan[CampaignStatus]:
    path, headers = path_of(name), _conditions(if_match, only_new)
    deadline, started, may_have_landed = session.deadline(timeout), time.time(), False

    def once() -> Plan[CampaignStatus | Failure]:
        nonlocal may_have_landed
        outcome = yield from attempt(session, method, path, CampaignStatus, deadline, content, headers)
        may_have_landed |= isinstance(outcome, Failure) and outcome.sent
        return outcome

    try:
        return (yield from retried(session, deadline, once))
    except StaleError as stale:
        if not may_have_landed:
            raise
        try:
            status = yield from call(session, "GET", path, CampaignStatus, deadline - time.monotonic())
        except NotFoundError:
            raise stale from None
        key, latest = _key_and_revision(status.etag)
        given_key, given = (key, 0) if if_match is None else _key_and_revision(if_match)
        if given_key != key:
            raise
        since = yield from changes_between(session, name, given, latest + 1, deadline)
        if not since or since[-1].time < started - _CLOCK_SLACK_SECONDS:
            raise
        if not _holds(method, orjson.loads(content), _settings_before(status, since[:-1])):
            raise
        return status


def changes_between(session: Session, name: str, after: int, before: int | None, deadline: float) -> Plan[list[Change]]:
    """The changes whose revisions lie strictly between those two, newest first."""
    found: list[Change] = []
    while True:
        limit = _CHANGES_A_PAGE if before is None else max(min(before - after - 1, _CHANGES_A_PAGE), 1)
        path = path_of(name, "/changes", before=before, limit=limit)
        page = yield from call(session, "GET", path, Changes, deadline - time.monotonic())
        found += [change for change in page.changes if change.revision > after]
        if (before := page.next) is None or before <= after + 1:
            return found


def _conditions(if_match: Any, only_new: bool) -> dict[str, str]:
    if if_match is None:
        return {"If-None-Match": "*"} if only_new else {}
    if only_new:
        raise InputError("cannot go with only_new, since a new campaign has no etag", "if_match")
    if not (isinstance(if_match, str) and if_match.strip() and if_match.isascii() and if_match.isprintable()):
        raise InputError("must be the etag of a status", "if_match")
    return {"If-Match": if_match.strip()}


def _key_and_revision(etag: str) -> tuple[str | None, int]:
    parts = _ETAG.fullmatch(etag.strip())
    return (parts[1], int(parts[2])) if parts else (None, 0)


def _flattened(campaign: Mapping[str, Any], arms: list[Mapping[str, Any]]) -> Settings:
    settings: Settings = {(None, name): campaign[name] for name in _OF_CAMPAIGN if name in campaign}
    return settings | {(arm["id"], name): arm[name] for arm in arms for name in _OF_ARM if name in arm}


def _settings_before(status: CampaignStatus, changes: list[Change]) -> Settings:
    """The settings in a status, with its latest `changes` undone."""
    listed = [(arm, False) for arm in status.arms] + [(arm, True) for arm in status.retired]
    settings = _flattened(vars(status), [vars(arm) | {"retired": retired} for arm, retired in listed])
    for each in (each for change in changes for each in change.fields):
        if each.field == "added":
            settings[each.arm, "retired"] = True
        else:
            settings[each.arm, each.field] = each.before
    return settings


def _holds(method: Method, body: Any, settings: Settings) -> bool:
    """Whether the edit would leave these settings as they are."""
    if method == "PUT":
        definition = checked(GivenDefinition, body)
        left_out: Settings = {(arm, name): True for arm, name in settings if name == "retired"}
        wanted = left_out | _flattened(vars(definition), list(map(vars, definition.arms)))
    else:
        patch = checked(GivenPatch, body)
        wanted = _flattened(patch, [{"retired": False} | arm for arm in patch.get("arms", ())])
    return wanted.items() <= settings.items()
