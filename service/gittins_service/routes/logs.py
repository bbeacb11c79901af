"""What a campaign has done: its decision log, and its traffic over time."""

from collections.abc import AsyncIterator, Callable
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from gittins._base.csv_files import BYTE_ORDER_MARK
from gittins.campaigns.service import Campaigns
from gittins.results import log_csv
from gittins.results.log import MAX_LOG_ROWS, LogPage
from gittins.results.timeline import Timeline
from gittins_service.routing import service_router


class CursorQuery(BaseModel, extra="forbid"):
    after: str = Field("", description="The `next` or the `cursor` of an earlier page")


class LogQuery(CursorQuery):
    limit: int = Field(1_000, ge=1, le=MAX_LOG_ROWS)


class TimelineQuery(BaseModel, extra="forbid"):
    seconds: int | None = Field(None, ge=1, le=10**10, description="How far back to go; by default to the start")
    arm: str | None = Field(None, description="An arm that gets a series of its own, however little it was shown")


def router(campaigns: Callable[[], Campaigns]) -> APIRouter:
    routes = service_router(404, 503, prefix="/v1/campaigns")

    @routes.get("/{name}/log")
    async def log(name: str, query: Annotated[LogQuery, Query()]) -> LogPage:
        """A page of the decision log, oldest first, with each decision's propensity and its reward so far."""
        return await campaigns().log(name, query.after, query.limit)

    @routes.get("/{name}/log.csv", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}})
    async def log_as_csv(name: str, query: Annotated[CursorQuery, Query()]) -> StreamingResponse:
        """The decision log up to now, as CSV. If the store fails on the way, the connection breaks."""

        async def text(page: LogPage) -> AsyncIterator[str]:
            yield BYTE_ORDER_MARK + log_csv.HEADER + log_csv.csv_lines(page.rows)
            while page.next:
                page = await campaigns().log(name, page.next, MAX_LOG_ROWS)
                yield log_csv.csv_lines(page.rows)

        first = await campaigns().log(name, query.after, MAX_LOG_ROWS)
        return StreamingResponse(
            text(first), media_type="text/csv", headers={"Content-Disposition": 'attachment; filename="log.csv"'}
        )

    @routes.get("/{name}/timeline")
    async def timeline(name: str, query: Annotated[TimelineQuery, Query()]) -> Timeline:
        """Impressions, clicks and rewards in even steps of time: by arm, by segment and by position."""
        return await campaigns().timeline(name, query.seconds, query.arm)

    return routes
