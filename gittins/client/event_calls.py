"""What an ad server sends to a campaign, as plans. Each becomes a method of both clients."""

import time
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, TypeVar

from gittins._base import checks
from gittins._base.texts import sendable_context
from gittins.arms import check_campaign_name, check_id
from gittins.client import sharing
from gittins.client.call_queue import DecideCall
from gittins.client.fallback import draw_pages
from gittins.client.protocol import Plan, Session, call, encoded, path_of, retried
from gittins.client.visits import visit_key
from gittins.errors import GittinsError, InputError, UnavailableError
from gittins.results.campaigns import CountsReceipt, Decision, Decisions, Receipt
from gittins.results.fallback_ids import MAX_AGE_SECONDS, fitted_context
from gittins.results.settings import MAX_DECISIONS

Item = TypeVar("Item")


def _listed(items: Iterable[Item], field: str) -> list[Item]:
    if isinstance(items, str):
        raise InputError("must be a list, not one text", field)
    return list(items)


def decide(
    session: Session,
    name: str,
    *,
    count: int = 1,
    slots: int = 1,
    eligible: Iterable[str] | None = None,
    context: Mapping[str, str] | None = None,
    visitor: str | None = None,
    request_id: str | None = None,
    fallback: bool = True,
    timeout: float = 1.0,
) -> Plan[Decisions]:
    """Which ad? Gives up to `slots` distinct ads for each of `count` pages, from those that are `eligible`.

    `context` describes the visitor, as in {"device": "phone"}. A `visitor`, named by any text, gets one page, and the
    same decisions on coming back. A repeated `request_id` gives the same decisions too.

    When the service is away, it picks by the last shares seen, sets `fallback` in the result, and reports those
    impressions later. It raises `UnavailableError` if it has seen no ranking, or `fallback` is false.
    """
    count = checks.whole(count, "count", 1, MAX_DECISIONS)
    slots = checks.whole(slots, "slots", 1, MAX_DECISIONS // count)
    allowed, described = None if eligible is None else _listed(eligible, "eligible"), sendable_context(context)
    check_campaign_name(name)
    visit = None if visitor is None else visit_key(name, check_id(visitor, "visitor"))
    if visit and count > 1:
        raise InputError("must be 1 for a visitor, who gets one page", "count")
    if not (fallback and session.fallback.away and session.fallback.has_ranking(name)):
        fields = {
            "slots": slots,
            "eligible": allowed,
            "context": described or None,
            "visitor": visitor,
            "request_id": request_id or None,
        }
        fields = {field: value for field, value in fields.items() if value is not None}
        deadline, signal = session.deadline(timeout), session.queue.new_signal()
        asked = DecideCall(name, count, fields, encoded(fields), deadline, bool(fallback), signal)
        try:
            made = yield from retried(session, deadline, partial(sharing.ask, session, asked))
        except (GittinsError, GeneratorExit) as error:  # the second is a cancellation
            if is_away := isinstance(error, UnavailableError):
                session.fallback.note_failure()
            falls_back = is_away and fallback and session.fallback.has_ranking(name)
            # A visitor's decision may have been shown before. A caller who chose the id and gets the error may yet
            # retry it, and show those decisions.
            if not visit and (falls_back or not request_id):
                sharing.give_up(session, asked)
            if not falls_back:
                raise
        else:
            if visit and fallback:
                session.visits.keep(visit, made.decisions, time.time() + session.fallback.click_window(name))
            return made
    return Decisions(_offline(session, name, count, slots, allowed, described, visit), fallback=True)


def _offline(
    session: Session,
    name: str,
    count: int,
    slots: int,
    eligible: list[str] | None,
    context: dict[str, str],
    visit: bytes | None,
) -> list[Decision]:
    """Decide without the service, and note the new impressions. A visitor keeps the decisions that still hold."""
    fallback, context = session.fallback, fitted_context(context)
    context = context if session.outbox.has_room_for(name, context) else {}
    weights = fallback.weights(name, eligible)
    if visit is None:
        new = made = [
            fallback.decision(name, arm, position, context)
            for arms in draw_pages(weights, count, slots)
            for position, arm in enumerate(arms, 1)
        ]
    else:
        with session.visits.lock:
            slots = min(slots, len(weights))
            page = session.visits.standing(visit, slots, weights)
            free, shown = [at for at in range(1, slots + 1) if at not in page], {each.arm for each in page.values()}
            others = {arm: weight for arm, weight in weights.items() if arm not in shown} if free else {}
            (arms,) = draw_pages(others, 1, len(free), seed=visit)
            new = [fallback.decision(name, arm, position, context) for arm, position in zip(arms, free, strict=True)]
            made = sorted([*page.values(), *new], key=lambda decision: decision.position)
            session.visits.keep(visit, made, int(time.time()) + min(fallback.click_window(name), MAX_AGE_SECONDS))
    session.outbox.add_impressions(name, context, new)
    return made


def send_clicks(
    session: Session,
    name: str,
    decisions: Iterable[str],
    rewards: Iterable[float] | None = None,
    reward_ids: Iterable[str | None] | None = None,
    *,
    timeout: float | None = None,
) -> Plan[Receipt]:
    """Report clicks now, and wait until they are on disk. Only `click` takes the ids of fallback decisions.

    Each distinct one of a decision's `reward_ids` adds its reward once, so a refund is a negative reward with a new id.
    """
    body = {
        "decisions": _listed(decisions, "decisions"),
        "rewards": None if rewards is None else list(rewards),
        "reward_ids": None if reward_ids is None else _listed(reward_ids, "reward_ids"),
    }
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
    replace: bool = False,
    timeout: float | None = None,
) -> Plan[CountsReceipt]:
    """Add totals, each like {"id": "a", "impressions": 900, "clicks": 12}. A `batch_id` counts once.

    The impressions' Unix `time`, their `context` and their `position`, counted from 1, hold for the whole batch.
    `starting` counts are from before the campaign, and do not spend its budget. With `replace`, the batch takes the
    place of any earlier one with that id.
    """
    body = {
        "batch_id": batch_id,
        "arms": list(map(dict, arms)),
        "time": time,
        "context": sendable_context(context) or None,
        "position": position,
        "starting": starting or None,
        "replace": replace or None,
    }
    return call(session, "POST", path_of(name, "/counts"), CountsReceipt, timeout, body)
