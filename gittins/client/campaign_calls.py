"""The campaign calls, as plans. Each becomes a method of both clients."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Literal
from urllib.parse import quote

from gittins._base import checks
from gittins._base.texts import sendable_context
from gittins.arms import Arm, check_campaign_name
from gittins.client import sharing
from gittins.client.call_queue import DecideCall
from gittins.client.calls import arm_bodies
from gittins.client.fallback_ids import fitted_context
from gittins.client.protocol import Plan, Session, UnsentError, call, encoded, path_of, retried
from gittins.errors import InputError, UnavailableError
from gittins.results.campaigns import (
    CampaignNames,
    CountsReceipt,
    Decisions,
    Deleted,
    Receipt,
)
from gittins.results.settings import MAX_DECISIONS
from gittins.results.status import CampaignStatus


def _listed(texts: Iterable[str], field: str) -> list[str]:
    if isinstance(texts, str):
        raise InputError("must be a list, not one text", field)
    return list(texts)


def put_campaign(
    session: Session,
    name: str,
    arms: Iterable[Arm | Mapping[str, Any]],
    *,
    budget: int | None = None,
    prior: tuple[float, float] | None = None,
    holdout: float | None = None,
    click_window_seconds: int | None = None,
    half_life_seconds: float | None = None,
    rewards: Literal["clicks", "numeric"] | None = None,
    sigma: float | None = None,
    timeout: float | None = None,
) -> Plan[CampaignStatus]:
    """Create a campaign, or replace its settings. An arm may be a dict, such as {"id": "a", "paused": True}."""
    body = {
        "arms": [dict(arm) if isinstance(arm, Mapping) else arm_bodies([arm])[0] for arm in arms],
        "budget": budget,
        "prior": prior,
        "holdout": holdout,
        "click_window_seconds": click_window_seconds,
        "half_life_seconds": half_life_seconds,
        "rewards": rewards,
        "sigma": sigma,
    }
    return call(session, "PUT", path_of(name), CampaignStatus, timeout, body)


def get_campaign(
    session: Session, name: str, *, history: bool = False, timeout: float | None = None
) -> Plan[CampaignStatus]:
    """The settings, each arm's counts and scores, and the lift over the holdout."""
    return call(session, "GET", path_of(name, "?history=true" * history), CampaignStatus, timeout)


def list_campaigns(session: Session, *, timeout: float | None = None) -> Plan[list[str]]:
    """Every campaign's name, in order."""
    reply, names = CampaignNames([], ""), []
    while reply.next is not None:
        reply = yield from call(session, "GET", f"/v1/campaigns?after={quote(reply.next)}", CampaignNames, timeout)
        names += reply.campaigns
    return names


def delete_campaign(session: Session, name: str, *, timeout: float | None = None) -> Plan[None]:
    """Delete a campaign and its counts."""
    yield from call(session, "DELETE", path_of(name), Deleted, timeout)


def decide(
    session: Session,
    name: str,
    *,
    count: int = 1,
    slots: int = 1,
    eligible: Iterable[str] | None = None,
    context: Mapping[str, str] | None = None,
    request_id: str | None = None,
    fallback: bool = True,
    timeout: float = 1.0,
) -> Plan[Decisions]:
    """Which ad? Gives up to `slots` distinct ads for each of `count` pages, from those that are `eligible`.

    `context` describes the visitor, as in {"device": "phone"}. A repeated `request_id` gives the same decisions.

    When the service is away, it picks by the last shares seen, sets `fallback` in the result, and reports those
    impressions later. It raises `UnavailableError` if it has seen no ranking, or `fallback` is false.
    """
    count = checks.whole(count, "count", 1, MAX_DECISIONS)
    slots = checks.whole(slots, "slots", 1, MAX_DECISIONS // count)
    allowed, described = None if eligible is None else _listed(eligible, "eligible"), sendable_context(context)
    check_campaign_name(name)
    if not (fallback and session.fallback.away and session.fallback.has_ranking(name)):
        given = {"slots": slots, "eligible": allowed, "context": described or None, "request_id": request_id or None}
        fields = {field: value for field, value in given.items() if value is not None}
        deadline, signal = session.deadline(timeout), session.queue.new_signal()
        asked = DecideCall(name, count, fields, encoded(fields), deadline, bool(fallback), signal)
        try:
            return (yield from retried(session, deadline, partial(sharing.ask, session, asked)))
        except UnavailableError as error:
            session.fallback.note_failure()
            falls_back = fallback and session.fallback.has_ranking(name)
            # A caller who chose the id and gets the error may yet retry it, and show those decisions.
            if not isinstance(error, UnsentError) and (falls_back or not request_id):
                session.outbox.add_unanswered(asked)
            if not falls_back:
                raise
        except GeneratorExit:  # the caller was cancelled
            if not request_id:
                session.outbox.add_unanswered(asked)
            raise
    described = fitted_context(described)
    described = described if session.outbox.has_room_for(name, described) else {}
    decisions = session.fallback.decide(name, count, slots, allowed, described)
    session.outbox.add_impressions(name, described, decisions)
    return Decisions(decisions, fallback=True)


def send_clicks(
    session: Session,
    name: str,
    decisions: Iterable[str],
    rewards: Iterable[float] | None = None,
    *,
    timeout: float | None = None,
) -> Plan[Receipt]:
    """Report clicks now, and wait until they are on disk. Only `click` takes the ids of fallback decisions."""
    body = {"decisions": _listed(decisions, "decisions"), "rewards": None if rewards is None else list(rewards)}
    return call(session, "POST", path_of(name, "/clicks"), Receipt, timeout, body)


def void(
    session: Session,
    name: str,
    decisions: Iterable[str] = (),
    *,
    clicks: Iterable[str] = (),
    timeout: float | None = None,
) -> Plan[Receipt]:
    """Take back `decisions` that were never shown, and the `clicks` of bots, both by decision id."""
    body = {"decisions": _listed(decisions, "decisions"), "clicks": _listed(clicks, "clicks")}
    return call(session, "POST", path_of(name, "/void"), Receipt, timeout, body)


def add_counts(
    session: Session,
    name: str,
    batch_id: str,
    arms: Iterable[Mapping[str, Any]],
    *,
    time: float | None = None,
    context: Mapping[str, str] | None = None,
    position: int | None = None,
    starting: bool = False,
    timeout: float | None = None,
) -> Plan[CountsReceipt]:
    """Add totals, each like {"id": "a", "impressions": 900, "clicks": 12}. A `batch_id` counts once.

    The impressions' Unix `time`, their `context` and their `position`, counted from 1, hold for the whole batch.
    `starting` counts are from before the campaign, and do not spend its budget.
    """
    body = {
        "batch_id": batch_id,
        "arms": list(map(dict, arms)),
        "time": time,
        "context": sendable_context(context) or None,
        "position": position,
        "starting": starting or None,
    }
    return call(session, "POST", path_of(name, "/counts"), CountsReceipt, timeout, body)
