"""Emptying the outbox, as a plan."""

import logging
import time

from gittins.client.campaign_calls import path_of
from gittins.client.outbox import ClickTally, PendingRequest
from gittins.client.protocol import Plan, Session, call
from gittins.errors import AuthError, ConflictError, GittinsError, InputError, NotFoundError
from gittins.results.campaigns import CountsReceipt, Decisions, Receipt

_OTHERS_SECONDS = 300.0  # how long a click waits for another client to report its offline impression

log = logging.getLogger("gittins.client")


def flush(session: Session, timeout: float | None) -> Plan[ClickTally]:
    """Send what is owed, in order, until the service fails to answer. What is left stays for the next time."""
    outbox, deadline = session.outbox, time.monotonic() + (session.timeout if timeout is None else timeout)
    outbox.seal()
    for _ in range(len(outbox.letters)):
        letter = outbox.letters[0]
        try:
            accepted, duplicate = yield from _send(session, letter, deadline)
        except (ConflictError, InputError, NotFoundError) as error:
            if isinstance(error, ConflictError) and time.monotonic() < letter.made + _OTHERS_SECONDS:
                outbox.letters.rotate(-1)
                continue
            log.warning("campaign %r refused a report of %d clicks: %s", letter.campaign, letter.clicks, error)
            accepted = duplicate = 0
        except GittinsError as error:
            log.log(logging.WARNING if isinstance(error, AuthError) else logging.INFO, "will retry: %s", error)
            break
        outbox.letters.popleft()
        outbox.settle(letter.clicks, accepted, duplicate)
    return outbox.tally


def _send(session: Session, letter: PendingRequest, deadline: float) -> Plan[tuple[int, int]]:
    """How many of the letter's clicks were accepted, and how many were duplicates."""
    path, left = path_of(letter.campaign, f"/{letter.action}"), deadline - time.monotonic()
    if letter.action == "choose":
        made = yield from call(session, "POST", path, Decisions, left, letter.body)
        letter.action, letter.body = "void", {"decisions": [decision.id for decision in made.decisions]}
        return (yield from _send(session, letter, deadline))
    if letter.action == "counts":
        added = yield from call(session, "POST", path, CountsReceipt, left, letter.body)
        clicks = 0 if added.ignored else letter.clicks
        return (0, clicks) if added.duplicate else (clicks, 0)
    receipt = yield from call(session, "POST", path, Receipt, left, letter.body)
    return (receipt.accepted, receipt.duplicate) if letter.clicks else (0, 0)
