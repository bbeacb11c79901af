"""Asking the service for one call's decisions, in a request that other calls may share, as a plan.

Only single attempts are shared. Each call keeps its own deadline, retries and backoff.
"""

import time
from dataclasses import replace
from http import HTTPStatus

from gittins.client.call_queue import ChooseRequest, DecideCall, Group, decisions_of
from gittins.client.protocol import (
    DEADLINE_PASSED,
    RETRIED,
    Failure,
    Plan,
    Session,
    Shielded,
    Wait,
    attempt,
    encoded,
    path_of,
    typed_error,
)
from gittins.errors import GittinsError
from gittins.results.answers import Answer, Answers
from gittins.results.campaigns import Decisions

_BUSY_SECONDS = 1.0  # the Retry-After of the service's own 503

Outcome = Decisions | Failure | GittinsError


def ask(session: Session, call: DecideCall) -> Plan[Decisions | Failure]:
    """One attempt. A call that a shared request leaves unanswered is sent by itself, which spends no retry."""
    while True:
        outcome = yield from _take_part(session, call)
        if isinstance(outcome, Decisions):
            if (own := _own_part(call, outcome)) is not None:
                return own
            call.request = None
        elif isinstance(outcome, GittinsError):
            raise type(outcome)(outcome.message, outcome.field)
        elif outcome is not None:
            return outcome
        call.alone = True


def give_up(session: Session, call: DecideCall) -> None:
    """See that the call's pages are voided, should this call or another that shares its request have made them."""
    if (request := call.request) is not None:
        request.unshown.append(call.pages)
        if request.may_count:
            session.outbox.add_unshown(request)


def _take_part(session: Session, call: DecideCall) -> Plan[Outcome | None]:
    """Wait for a group, send it if that falls to this call, and give the outcome of the call's request."""
    queue, now, outcome = session.queue, time.monotonic(), None
    queue.enter(call, now)
    try:
        while now < call.deadline:
            until, group = queue.check(call, now), call.group
            if group is not None and group.sender is call:
                group.sender, sending = None, _send(session, group, call.deadline)
                if len(group.calls) == 1:
                    yield from sending
                else:
                    yield Shielded(sending)
            elif group is None or group.outcomes is None:
                yield Wait(call.signal, until - now)
            if (group := call.group) is not None and group.outcomes is not None and call.request is not None:
                return (outcome := group.outcomes.get(call.request))
            now = time.monotonic()
    finally:
        queue.leave(call)
        if call.request is not None and _may_count(outcome):
            call.request.may_count = True
            if call.request.unshown:
                session.outbox.add_unshown(call.request)
    return DEADLINE_PASSED


def _may_count(outcome: Outcome | None) -> bool:
    return outcome.sent if isinstance(outcome, Failure) else not isinstance(outcome, GittinsError)


def _own_part(call: DecideCall, made: Decisions) -> Decisions | None:
    """The call's pages, or None if the reply cannot be cut into the pages that were asked for."""
    assert call.request is not None
    count = call.request.body["count"]
    if count == call.count:
        return made
    if len(made.decisions) % count:
        return None
    own = decisions_of(made, count, call.pages)
    return Decisions(own) if call.first_page else replace(made, decisions=own)


def _send(session: Session, group: Group, deadline: float) -> Plan[None]:
    outcomes: dict[ChooseRequest, Outcome] = {}
    try:
        wanted = {call.campaign for call in group.calls if call.wants_ranking}
        # One request of a campaign is enough to bring its ranking.
        askers = {each.campaign: each for each in group.requests if each.campaign in wanted}
        ranked = {request for name, request in askers.items() if session.fallback.wants_ranking(name)}
        send = _send_one if len(group.requests) == 1 else _send_several
        outcomes = yield from send(session, group.requests, ranked, deadline)
        for request in ranked:
            if isinstance(made := outcomes.get(request), Decisions):
                session.fallback.remember(request.campaign, made)
    finally:
        group.finish(outcomes)


def _send_one(
    session: Session, requests: list[ChooseRequest], ranked: set[ChooseRequest], deadline: float
) -> Plan[dict[ChooseRequest, Outcome]]:
    (request,) = requests
    path, content = path_of(request.campaign, "/choose"), encoded(request.body | {"ranking": request in ranked})
    try:
        return {request: (yield from attempt(session, "POST", path, Decisions, deadline, content))}
    except GittinsError as error:
        return {request: error}


def _send_several(
    session: Session, requests: list[ChooseRequest], ranked: set[ChooseRequest], deadline: float
) -> Plan[dict[ChooseRequest, Outcome]]:
    """Where the whole request is refused, as by a proxy that finds it too large, no call has an outcome."""
    calls = [{"campaign": each.campaign, "ranking": each in ranked, **each.body} for each in requests]
    try:
        reply = yield from attempt(session, "POST", "/v1/decisions", Answers, deadline, encoded({"calls": calls}))
    except GittinsError:
        return {}
    if isinstance(reply, Failure):
        return dict.fromkeys(requests, reply)
    if len(reply.answers) != len(requests):
        return {}
    outcomes = zip(requests, map(_outcome, reply.answers), strict=True)
    return {request: outcome for request, outcome in outcomes if outcome is not None}


def _outcome(answer: Answer) -> Outcome | None:
    if (error := answer.error) is None:
        return answer.result
    if error.status in RETRIED:
        return Failure(error.message, retry_after=_BUSY_SECONDS * (error.status == HTTPStatus.SERVICE_UNAVAILABLE))
    return typed_error(error.status, error.code, error.message, error.field)
