"""All the campaigns at a glance."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from gittins.campaigns.service import Campaigns
from gittins.results.overview import Order, Overview
from gittins_service.routing import service_router


class OverviewQuery(BaseModel, extra="forbid"):
    search: str = Field("", max_length=200, pattern=r"^[^\x00]*$", description="Part of a name, in either case")
    sort: Order = "warnings"
    descending: bool = False
    offset: int = Field(0, ge=0, le=1_000_000)
    limit: int = Field(50, ge=1, le=1_000)


def router(campaigns: Callable[[], Campaigns]) -> APIRouter:
    routes = service_router(404, 503)

    @routes.get("/v1/overview")
    async def overview(query: Annotated[OverviewQuery, Query()]) -> Overview:
        """Each campaign's main figures. By default those with warnings come first, and then the most shown."""
        return await campaigns().overview(query.search, query.sort, query.descending, query.offset, query.limit)

    return routes
