"""What an ad server sends to a campaign: requests for decisions, clicks, voids and totals."""

from collections.abc import Callable
from typing import Annotated, Any, Required

from fastapi import APIRouter
from pydantic import Field, with_config
from typing_extensions import TypedDict

from gittins.arms import MAX_ARMS
from gittins.campaigns.events import AddCounts, Click, Decide, Void
from gittins.campaigns.service import Campaigns
from gittins.errors import InputError
from gittins.results.campaigns import (
    CountsReceipt,
    Decisions,
    Receipt,
)
from gittins.results.settings import MAX_DECISIONS, CountsBatch
from gittins_service import fields
from gittins_service.auth import CALLER, Role, for_pages
from gittins_service.fast_path import fast
from gittins_service.fields import STRICT, IdempotencyKey, at_most, described
from gittins_service.pages import page_click, page_decide
from gittins_service.routing import service_router

DecisionIds = Annotated[list[str], at_most(MAX_DECISIONS)]


@with_config(STRICT)
class DecideBody(TypedDict, total=False):
    count: Annotated[Any, described("integer", "Pages", optional=True, minimum=1, maximum=MAX_DECISIONS)]
    slots: Annotated[Any, described("integer", "Distinct ads a page", optional=True, minimum=1, maximum=MAX_DECISIONS)]
    eligible: Annotated[list[str], at_most(MAX_ARMS)] | None
    request_id: Annotated[Any, described("string", "Makes a retry count once", optional=True, minLength=1)]
    ranking: bool | None
    context: Annotated[dict[str, Any], Field(description="Up to 8 names, each with a short text")] | None
    visitor: Annotated[Any, described("string", "Gets the same ads when back", optional=True, minLength=1)]


@with_config(STRICT)
class ClicksBody(TypedDict, total=False):
    decisions: Required[DecisionIds]
    rewards: Annotated[list[float], at_most(MAX_DECISIONS)] | None
    reward_ids: Annotated[list[str | None], at_most(MAX_DECISIONS)] | None


@with_config(STRICT)
class VoidBody(TypedDict, total=False):
    decisions: DecisionIds
    clicks: DecisionIds


def router(campaigns: Callable[[], Campaigns]) -> APIRouter:
    routes = service_router(404, 409, 503, prefix="/v1/campaigns")

    @routes.post("/{name}/choose")
    @fast
    @for_pages
    async def decide(name: str, body: DecideBody, idempotency_key: IdempotencyKey = None) -> Decisions:
        """Which ad? Each decision counts as an impression. Ids in `eligible` that name no arm are passed over."""
        body["request_id"] = fields.idempotency_id(idempotency_key, body.get("request_id"), "request_id")
        decide = page_decide if CALLER.get() < Role.SERVING else Decide
        return await campaigns().apply(name, decide(**body))

    @routes.post("/{name}/clicks")
    @fast
    @for_pages
    async def clicks(name: str, body: ClicksBody) -> Receipt:
        """These decisions were clicked. Each counts once, however often it is sent."""
        click = page_click if CALLER.get() < Role.SERVING else Click
        return await campaigns().apply(name, click(**body))

    @routes.post("/{name}/void")
    async def void(name: str, body: VoidBody) -> Receipt:
        """Take back `decisions` that were never shown, and the `clicks` of bots, both by decision id."""
        return await campaigns().apply(name, Void(**body))

    @routes.post("/{name}/counts")
    async def counts(name: str, body: CountsBatch, idempotency_key: IdempotencyKey = None) -> CountsReceipt:
        """Add totals that no decision id stands for. A `batch_id` counts once, and `replace` restates it."""
        body.batch_id = fields.idempotency_id(idempotency_key, body.batch_id, "batch_id")
        if body.batch_id is None:
            raise InputError("is missing; give it, or the header Idempotency-Key", "batch_id")
        return await campaigns().apply(name, AddCounts(body))

    return routes
