"""Making, editing and reading campaigns, as plans. Each becomes a method of both clients."""

import time
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from gittins._base.texts import sendable_context
from gittins.arms import Arm, arm_fields
from gittins.client import edits
from gittins.client.protocol import Plan, Session, call, encoded, path_of, with_query
from gittins.results.campaigns import CampaignNames, Change, Deleted
from gittins.results.choices import Allocation
from gittins.results.log import LogPage
from gittins.results.overview import Order, Overview
from gittins.results.status import CampaignStatus
from gittins.results.timeline import Timeline

Arms = Iterable[Arm | Mapping[str, Any]]


def put_campaign(
    session: Session,
    name: str,
    arms: Arms,
    *,
    budget: int | None = None,
    prior: tuple[float, float] | None = None,
    holdout: float | None = None,
    click_window_seconds: int | None = None,
    half_life_seconds: float | None = None,
    rewards: Literal["clicks", "numeric"] | None = None,
    sigma: float | None = None,
    settled_loss: float | None = None,
    log_retention_seconds: int | None = None,
    log_max_decisions: int | None = None,
    context_fields: list[str] | None = None,
    if_match: str | None = None,
    only_new: bool = False,
    timeout: float | None = None,
) -> Plan[CampaignStatus]:
    """Create a campaign, or replace all its settings. An arm may be a dict, such as {"id": "a", "paused": True}.

    It raises `StaleError` if `if_match` is not the campaign's present `etag`, or with `only_new` if the name is taken.
    """
    body = {
        "arms": arm_fields(arms),
        "budget": budget,
        "prior": prior,
        "holdout": holdout,
        "click_window_seconds": click_window_seconds,
        "half_life_seconds": half_life_seconds,
        "rewards": rewards,
        "sigma": sigma,
        "settled_loss": settled_loss,
        "log_retention_seconds": log_retention_seconds,
        "log_max_decisions": log_max_decisions,
        "context_fields": context_fields,
    }
    return edits.edit(session, "PUT", name, encoded(body), if_match, only_new, timeout)


def update_campaign(
    session: Session,
    /,
    name: str,
    arms: Arms = (),
    *,
    if_match: str | None = None,
    timeout: float | None = None,
    **settings: Any,
) -> Plan[CampaignStatus]:
    """Change the settings that are named, and leave the rest. None resets a setting. `arms` are merged by id.

    It raises `StaleError` if `if_match` is not the campaign's present `etag`.
    """
    content = encoded(settings | {"arms": arm_fields(arms)}, keep_none=True)
    return edits.edit(session, "PATCH", name, content, if_match, False, timeout)


def get_campaign(
    session: Session,
    name: str,
    *,
    history: bool = False,
    context: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> Plan[CampaignStatus]:
    """The settings, each arm's counts and standing, and the lift. With a `context`, the estimates are for it."""
    described = sendable_context(context)
    path = path_of(name, history="true" if history else None, context=encoded(described) if described else None)
    return call(session, "GET", path, CampaignStatus, timeout)


def list_campaigns(session: Session, *, timeout: float | None = None) -> Plan[list[str]]:
    """Every campaign's name, in order."""
    reply, names, deadline = CampaignNames([], ""), [], session.deadline(timeout)
    while reply.next is not None:
        path = with_query("/v1/campaigns", after=reply.next)
        reply = yield from call(session, "GET", path, CampaignNames, deadline - time.monotonic())
        names += reply.campaigns
    return names


def overview(
    session: Session,
    search: str = "",
    sort: Order = "warnings",
    descending: bool = False,
    offset: int = 0,
    limit: int = 50,
    *,
    timeout: float | None = None,
) -> Plan[Overview]:
    """The main figures of up to `limit` campaigns whose names hold `search`, from `offset` in the order of `sort`."""
    path = with_query("/v1/overview", search=search, sort=sort, descending=descending, offset=offset, limit=limit)
    return call(session, "GET", path, Overview, timeout)


def delete_campaign(session: Session, name: str, *, timeout: float | None = None) -> Plan[None]:
    """Delete a campaign, with its counts and its log."""
    yield from call(session, "DELETE", path_of(name), Deleted, timeout)


def changes(session: Session, name: str, *, timeout: float | None = None) -> Plan[list[Change]]:
    """Each edit of the campaign's settings, newest first."""
    return edits.changes_between(session, name, 0, None, session.deadline(timeout))


def log(
    session: Session, name: str, after: str | None = None, *, limit: int | None = None, timeout: float | None = None
) -> Plan[LogPage]:
    """A page of the decision log, oldest first, of at most `limit` rows: 1,000 by default, and up to 10,000.

    Give a page's `next` as `after` for the rest, or its `cursor` for whatever is decided later.
    """
    return call(session, "GET", path_of(name, "/log", after=after, limit=limit), LogPage, timeout)


def timeline(
    session: Session, name: str, seconds: int | None = None, arm: str | None = None, *, timeout: float | None = None
) -> Plan[Timeline]:
    """The traffic of the last `seconds`, or of all time, in even steps. `arm` gets a series however little it had."""
    return call(session, "GET", path_of(name, "/timeline", seconds=seconds, arm=arm), Timeline, timeout)


def allocate_campaign(
    session: Session, name: str, count: int, *, context: Mapping[str, str] | None = None, timeout: float | None = None
) -> Plan[dict[str, int]]:
    """Split the campaign's next `count` impressions among its arms, before any feedback. Nothing is counted."""
    body = {"count": count, "context": sendable_context(context) or None}
    return (yield from call(session, "POST", path_of(name, "/allocate"), Allocation, timeout, body)).allocation
