"""Making, editing and reading campaigns."""

from collections.abc import Callable
from typing import Annotated, Any, Required

from fastapi import APIRouter, Header, Query, Response
from pydantic import BaseModel, Field, with_config
from typing_extensions import TypedDict

from gittins._base.validation import checked_json
from gittins.arms import check_id
from gittins.campaigns.contexts import check_context
from gittins.campaigns.edits import Precondition
from gittins.campaigns.service import Campaigns
from gittins.policy.allocate import MAX_BATCH
from gittins.results.campaigns import CampaignNames, Changes, Deleted
from gittins.results.choices import Allocation
from gittins.results.edits import GivenDefinition, GivenPatch
from gittins.results.status import CampaignStatus
from gittins_service.auth import ADMIN_ONLY
from gittins_service.errors import documented
from gittins_service.fields import STRICT, described
from gittins_service.routing import service_router

IfMatch = Annotated[str | None, Header(description="The `ETag` that was read. The edit fails if it is stale")]
IfNoneMatch = Annotated[str | None, Header(description="With `*`, the campaign must be new")]


class ListQuery(BaseModel, extra="forbid"):
    after: str = ""
    limit: int = Field(1_000, ge=1, le=10_000)


class StatusQuery(BaseModel, extra="forbid"):
    history: bool = False
    context: str = Field("{}", description="A context as JSON, to give the figures for that segment")


class ChangesQuery(BaseModel, extra="forbid"):
    before: int | None = Field(None, ge=1, le=2**62)
    limit: int = Field(100, ge=1, le=1_000)


@with_config(STRICT)
class CampaignAllocateBody(TypedDict, total=False):
    count: Required[Annotated[Any, described("integer", "Impressions to split", minimum=0, maximum=MAX_BATCH)]]
    context: dict[str, Any] | None


def _tagged(status: CampaignStatus, response: Response) -> CampaignStatus:
    """The tag follows the settings and not the counts, so no cache may go by it."""
    response.headers.update({"ETag": status.etag, "Cache-Control": "no-store"})
    return status


def router(campaigns: Callable[[], Campaigns]) -> APIRouter:
    routes = service_router(404, 409, 503, prefix="/v1/campaigns")
    an_edit: dict[str, Any] = {"dependencies": [ADMIN_ONLY], "responses": documented(412)}

    @routes.get("")
    async def list_campaigns(query: Annotated[ListQuery, Query()]) -> CampaignNames:
        """Campaigns' names, in order."""
        after = query.after and check_id(query.after, "after")
        return await campaigns().names(after, query.limit)

    @routes.put("/{name}", **an_edit)
    async def put_campaign(
        name: str,
        body: GivenDefinition,
        response: Response,
        if_match: IfMatch = None,
        if_none_match: IfNoneMatch = None,
    ) -> CampaignStatus:
        """Create a campaign, or replace all its settings. Arms left out are retired, and keep their counts."""
        return _tagged(await campaigns().put(name, body, Precondition(if_match, if_none_match)), response)

    @routes.patch("/{name}", **an_edit)
    async def patch_campaign(
        name: str, body: GivenPatch, response: Response, if_match: IfMatch = None
    ) -> CampaignStatus:
        """Change only the settings that are named; null resets one. `arms` are merged by id."""
        return _tagged(await campaigns().patch(name, body, Precondition(if_match)), response)

    @routes.get("/{name}")
    async def get_campaign(name: str, query: Annotated[StatusQuery, Query()], response: Response) -> CampaignStatus:
        """The settings, each arm's counts and standing, the lift and any warnings."""
        context = check_context(checked_json(dict[str, Any], query.context, "context"))
        return _tagged(await campaigns().status(name, query.history, context), response)

    @routes.delete("/{name}", **an_edit)
    async def delete_campaign(name: str, if_match: IfMatch = None) -> Deleted:
        """Delete a campaign, with its counts and its log."""
        return await campaigns().delete(name, Precondition(if_match))

    @routes.get("/{name}/changes")
    async def changes(name: str, query: Annotated[ChangesQuery, Query()]) -> Changes:
        """The record of edits, newest first."""
        return await campaigns().changes(name, query.before, query.limit)

    @routes.post("/{name}/allocate")
    async def allocate_campaign(name: str, body: CampaignAllocateBody) -> Allocation:
        """Split the next `count` impressions among the ads, as weights for an ad platform. Nothing is counted."""
        return await campaigns().allocation(name, body["count"], check_context(body.get("context")))

    return routes
