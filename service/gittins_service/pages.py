"""What a web page may ask. Anyone can read a page's key, so a page decides and clicks for one visitor, and no more."""

from typing import Any

from gittins.arms import check_id
from gittins.campaigns.events import Click, Decide
from gittins.campaigns.idempotency import digest
from gittins.errors import ForbiddenError

MAX_PAGE_SLOTS = 10
MAX_PAGE_CLICKS = 100


def page_decide(
    count: Any = None,
    slots: Any = None,
    eligible: Any = None,
    request_id: Any = None,
    ranking: bool | None = None,
    context: Any = None,
    visitor: Any = None,
) -> Decide:
    """The context is cut to the campaign's `context_fields`."""
    if ranking:
        raise ForbiddenError("is not given to a page", "ranking")
    if request_id is not None:  # kept apart from a server's ids, which a page could guess, and then read or block
        request_id = f"page {digest(check_id(request_id, 'request_id')).hex()}"
    event = Decide(count, slots, eligible, request_id, visitor=visitor, attributes=context or {})
    if (count or 1) > 1:
        raise ForbiddenError("must be 1 for a page", "count")
    if (slots or 1) > MAX_PAGE_SLOTS:
        raise ForbiddenError(f"must be at most {MAX_PAGE_SLOTS} for a page", "slots")
    return event


def page_click(decisions: list[str], rewards: Any = None, reward_ids: Any = None) -> Click:
    if rewards is not None or reward_ids is not None:
        raise ForbiddenError("may not come from a page, which could name any amount; use the serving key", "rewards")
    if len(decisions) > MAX_PAGE_CLICKS:
        raise ForbiddenError(f"must hold at most {MAX_PAGE_CLICKS} for a page", "decisions")
    return Click(decisions)
