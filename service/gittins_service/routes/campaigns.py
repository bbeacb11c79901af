"""Live campaigns."""

from collections.abc import Callable
from typing import Annotated, Any, Required

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, with_config
from typing_extensions import TypedDict

from gittins.arms import MAX_ARMS, check_id
from gittins.campaigns.events import AddCounts, Click, Decide, Void
from gittins.campaigns.service import Campaigns
from gittins.errors import InputError
from gittins.results.campaigns import (
    CampaignNames,
    CampaignStatus,
    CountsReceipt,
    Decisions,
    Deleted,
    Receipt,
)
from gittins.results.settings import MAX_DECISIONS, CampaignDefinition, CountsBatch
from gittins_service import fields
from gittins_service.auth import ADMIN_ONLY
from gittins_service.fast_path import fast
from gittins_service.fields import STRICT, IdempotencyKey, at_most, described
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


@with_config(STRICT)
class ClicksBody(TypedDict, total=False):
    decisions: Required[DecisionIds]
    rewards: Annotated[list[float], at_most(MAX_DECISIONS)] | None


@with_config(STRICT)
class VoidBody(TypedDict, total=False):
    decisions: DecisionIds
    clicks: DecisionIds


class ListQuery(BaseModel, extra="forbid"):
    after: str = ""
    limit: int = Field(1_000, ge=1, le=10_000)


class StatusQuery(BaseModel, extra="forbid"):
    history: bool = False


def router(campaigns: Callable[[], Campaigns]) -> APIRouter:
    routes = service_router(404, 409, 503, prefix="/v1/campaigns")

    @routes.get("")
    async def list_campaigns(query: Annotated[ListQuery, Query()]) -> CampaignNames:
        """Campaigns' names, in order."""
        after = query.after and check_id(query.after, "after")
        return await campaigns().names(after, query.limit)

    @routes.put("/{name}", dependencies=[ADMIN_ONLY])
    async def put_campaign(name: str, body: CampaignDefinition) -> CampaignStatus:
        """Create a campaign, or replace its settings. Arms that stay keep their counts; arms left out are removed."""
        return await campaigns().put(name, body)

    @routes.get("/{name}")
    async def get_campaign(name: str, query: Annotated[StatusQuery, Query()]) -> CampaignStatus:
        """The settings, each arm's counts and scores, and the lift over the holdout."""
        return await campaigns().status(name, query.history)

    @routes.delete("/{name}", dependencies=[ADMIN_ONLY])
    async def delete_campaign(name: str) -> Deleted:
        """Delete a campaign and its counts."""
        return await campaigns().delete(name)

    @routes.post("/{name}/choose")
    @fast
    async def decide(name: str, body: DecideBody, idempotency_key: IdempotencyKey = None) -> Decisions:
        """Which ad? Each decision counts as an impression. Ids in `eligible` that name no arm are passed over."""
        body["request_id"] = fields.idempotency_id(idempotency_key, body.get("request_id"), "request_id")
        return await campaigns().apply(name, Decide(**body))

    @routes.post("/{name}/clicks")
    @fast
    async def clicks(name: str, body: ClicksBody) -> Receipt:
        """These decisions were clicked. Each counts once, however often it is sent."""
        return await campaigns().apply(name, Click(**body))

    @routes.post("/{name}/void")
    async def void(name: str, body: VoidBody) -> Receipt:
        """Take back `decisions` that were never shown, and the `clicks` of bots, both by decision id."""
        return await campaigns().apply(name, Void(**body))

    @routes.post("/{name}/counts")
    async def counts(name: str, body: CountsBatch, idempotency_key: IdempotencyKey = None) -> CountsReceipt:
        """Add totals that no decision id stands for. A `batch_id` counts once."""
        body.batch_id = fields.idempotency_id(idempotency_key, body.batch_id, "batch_id")
        if body.batch_id is None:
            raise InputError("is missing; give it, or the header Idempotency-Key", "batch_id")
        return await campaigns().apply(name, AddCounts(body))

    return routes
