"""Live campaigns."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal, Required

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, with_config
from typing_extensions import TypedDict

from gittins.arms import MAX_ARMS, check_campaign_name, check_id, check_unique
from gittins.campaigns.events import AddCounts, Click, Decide, Result, Void
from gittins.campaigns.settings import MAX_WINDOW_SECONDS, ArmSettings, Counts, Settings
from gittins.campaigns.store.commit import Work
from gittins.campaigns.store.writer import Writer
from gittins.errors import InputError
from gittins.results.campaigns import (
    MAX_DECISIONS,
    CampaignNames,
    CampaignStatus,
    CountsReceipt,
    Decisions,
    Deleted,
    Receipt,
)
from gittins_service import fields
from gittins_service.auth import ADMIN_ONLY
from gittins_service.fast_path import fast
from gittins_service.fields import STRICT, Count, IdempotencyKey, at_most, described
from gittins_service.live_tables import LiveTables
from gittins_service.routing import service_router

DecisionIds = Annotated[list[str], at_most(MAX_DECISIONS)]


@with_config(STRICT)
class CountsBody(TypedDict, total=False):
    """With numeric rewards, `clicks` counts them, and the two sums are needed."""

    id: Required[fields.Id]
    impressions: Count
    clicks: Count
    reward_sum: fields.Real
    reward_squares: Annotated[Any, described("number", "The sum of the rewards' squares", optional=True, minimum=0)]


@with_config(STRICT)
class CampaignArmBody(CountsBody, total=False):
    """The counts are starting counts, read only when the arm is new to the campaign."""

    value: fields.Value
    paused: bool


@with_config(STRICT)
class CampaignBody(TypedDict, total=False):
    arms: Required[Annotated[list[CampaignArmBody], at_most(MAX_ARMS)]]
    budget: Annotated[Any, described("integer", "Impressions planned in all", optional=True, minimum=1)]
    prior: fields.Prior
    holdout: Annotated[Any, described("number", "The share served uniformly", optional=True, minimum=0, maximum=1)]
    click_window_seconds: Annotated[
        Any, described("integer", "A day by default", optional=True, minimum=1, maximum=MAX_WINDOW_SECONDS)
    ]
    half_life_seconds: Annotated[Any, described("number", "Forgets old evidence", optional=True, minimum=1e-3)]
    rewards: Literal["clicks", "numeric"] | None
    sigma: fields.Positive


@with_config(STRICT)
class DecideBody(TypedDict, total=False):
    count: Annotated[Any, described("integer", "Pages", optional=True, minimum=1, maximum=MAX_DECISIONS)]
    slots: Annotated[Any, described("integer", "Distinct ads a page", optional=True, minimum=1, maximum=MAX_DECISIONS)]
    eligible: Annotated[list[str], at_most(MAX_ARMS)] | None
    request_id: Annotated[Any, described("string", "Makes a retry count once", optional=True, minLength=1)]
    ranking: bool | None


@with_config(STRICT)
class ClicksBody(TypedDict, total=False):
    decisions: Required[DecisionIds]
    rewards: Annotated[list[float], at_most(MAX_DECISIONS)] | None


@with_config(STRICT)
class VoidBody(TypedDict, total=False):
    decisions: DecisionIds
    clicks: DecisionIds


@with_config(STRICT)
class BatchBody(TypedDict, total=False):
    batch_id: fields.Id
    arms: Required[Annotated[list[CountsBody], at_most(MAX_ARMS)]]
    time: Annotated[Any, described("number", "Unix time of the impressions; now by default", optional=True, minimum=0)]


class ListQuery(BaseModel, extra="forbid"):
    after: str = ""
    limit: int = Field(1_000, ge=1, le=10_000)


class StatusQuery(BaseModel, extra="forbid"):
    history: bool = False


def router(live_tables: LiveTables, writer: Callable[[], Writer]) -> APIRouter:
    routes = service_router(404, 409, 503, prefix="/v1/campaigns")

    def submit(name: str, work: Work[Result]) -> Awaitable[Result]:
        return writer().submit(check_campaign_name(name), work)

    @routes.get("")
    async def list_campaigns(query: Annotated[ListQuery, Query()]) -> CampaignNames:
        """Campaigns' names, in order."""
        after = query.after and check_id(query.after, "after")
        return await writer().submit("", lambda t: t.names(after, query.limit))

    @routes.put("/{name}", dependencies=[ADMIN_ONLY])
    async def put_campaign(name: str, body: CampaignBody) -> CampaignStatus:
        """Create a campaign, or replace its settings. Arms that stay keep their counts; arms left out are removed."""
        arms = fields.each(ArmSettings, body["arms"], "arms")
        check_unique([arm.id for arm in arms])
        settings = Settings(**{key: value for key, value in body.items() if key != "arms"})
        return await submit(name, lambda t: t.configure(name, settings, arms, live_tables.tables.packed))

    @routes.get("/{name}")
    async def get_campaign(name: str, query: Annotated[StatusQuery, Query()]) -> CampaignStatus:
        """The settings, each arm's counts and scores, and the lift over the holdout."""
        return await submit(name, lambda t: t.describe(name, live_tables.tables.packed, query.history))

    @routes.delete("/{name}", dependencies=[ADMIN_ONLY])
    async def delete_campaign(name: str) -> Deleted:
        """Delete a campaign and its counts."""
        return await submit(name, lambda t: t.delete(name))

    @routes.post("/{name}/choose")
    @fast
    async def decide(name: str, body: DecideBody, idempotency_key: IdempotencyKey = None) -> Decisions:
        """Which ad? Each decision counts as an impression. Ids in `eligible` that name no arm are passed over."""
        body["request_id"] = fields.idempotency_id(idempotency_key, body.get("request_id"), "request_id")
        return await submit(name, Decide(live_tables.tables.packed, **body))

    @routes.post("/{name}/clicks")
    @fast
    async def clicks(name: str, body: ClicksBody) -> Receipt:
        """These decisions were clicked. Each counts once, however often it is sent."""
        return await submit(name, Click(**body))

    @routes.post("/{name}/void")
    async def void(name: str, body: VoidBody) -> Receipt:
        """Take back `decisions` that were never shown, and the `clicks` of bots, both by decision id."""
        return await submit(name, Void(**body))

    @routes.post("/{name}/counts")
    async def counts(name: str, body: BatchBody, idempotency_key: IdempotencyKey = None) -> CountsReceipt:
        """Add totals that no decision id stands for. A `batch_id` counts once."""
        arms = fields.each(Counts, body["arms"], "arms")
        batch_id = fields.idempotency_id(idempotency_key, body.get("batch_id"), "batch_id")
        if batch_id is None:
            raise InputError("is missing; give it, or the header Idempotency-Key", "batch_id")
        return await submit(name, AddCounts(batch_id, arms, body.get("time")))

    return routes
