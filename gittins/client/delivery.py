"""Emptying the outbox, as a plan."""

import logging
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from gittins.client.call_queue import decisions_of
from gittins.client.outbox import Outbox, PendingRequest
from gittins.client.protocol import Plan, Session, call, path_of
from gittins.errors import AuthError, ConflictError, GittinsError, InputError, LimitError, NotFoundError
from gittins.results.campaigns import CountsReceipt, Decisions, Receipt

FLUSH_SECONDS = 0.2  # between flushes in the background
_CONFLICT_SECONDS = 300.0  # how long a click waits for another client to report its fallback impression

log = logging.getLogger("gittins.client")


def flush(session: Session, deadline: float) -> Plan[None]:
    """Send what is owed, in order, until the service fails to answer. What is left stays for the next time.

    Nothing new is queued until the old requests have gone, so through an outage impressions add up in place.
    """
    try:
        yield from _send_all(session, session.outbox.queued(), deadline)
        yield from _send_all(session, session.outbox.enqueue(), deadline)
    except GittinsError as error:
        log.log(logging.WARNING if isinstance(error, AuthError) else logging.INFO, "will retry: %s", error)


def drop_rest(outbox: Outbox) -> None:
    if lost := outbox.close():
        log.warning("closed with %d reports unsent; %d clicks dropped in all", lost, outbox.tally.dropped)


@contextmanager
def logging_errors() -> Iterator[None]:
    """For flushes in the background, which must go on whatever a caller's own transport raises."""
    try:
        yield
    except Exception:
        log.exception("a flush failed")


def _send_all(session: Session, requests: list[PendingRequest], deadline: float) -> Plan[None]:
    outbox, waiting = session.outbox, deque(requests)
    while waiting:
        request, successors = waiting.popleft(), []
        if request not in outbox:  # the client was closed, or another event loop sent it
            continue
        if time.time() > request.expires:
            outbox.settle(request, dropped=request.clicks)
            continue
        try:
            successors = yield from _send(session, request, deadline)
        except (ConflictError, InputError, NotFoundError) as error:
            if isinstance(error, ConflictError) and _may_wait(request):
                continue
            if not (isinstance(error, LimitError) and (successors := request.halves())):
                log.warning("campaign %r refused a report of %d clicks: %s", request.campaign, request.clicks, error)
                outbox.settle(request)
        if successors:
            outbox.exchange(request, successors)
            waiting.extendleft(reversed(successors))


def _may_wait(request: PendingRequest) -> bool:
    """The wait runs from the first refusal, since no client could report its impressions during the outage."""
    if request.first_conflict is None:
        request.first_conflict = time.monotonic()
    return time.monotonic() < request.first_conflict + _CONFLICT_SECONDS


def _send(session: Session, request: PendingRequest, deadline: float) -> Plan[list[PendingRequest]]:
    """Send a request, and either settle it or return the requests that follow from it."""
    path, left = path_of(request.campaign, f"/{request.action}"), deadline - time.monotonic()
    accepted = duplicate = 0
    if request.action == "choose":
        made = yield from call(session, "POST", path, Decisions, left, request.body)
        count = request.body["count"]
        if ids := [each.id for pages in request.unshown for each in decisions_of(made, count, pages)]:
            return [PendingRequest(request.campaign, "void", {"decisions": ids})]
    elif request.action == "counts":
        added = yield from call(session, "POST", path, CountsReceipt, left, request.body)
        clicks = 0 if added.ignored else request.clicks
        accepted, duplicate = (0, clicks) if added.duplicate else (clicks, 0)
    else:
        receipt = yield from call(session, "POST", path, Receipt, left, request.body)
        if request.clicks:
            accepted, duplicate = receipt.accepted, receipt.duplicate
    session.outbox.settle(request, accepted, duplicate)
    return []
