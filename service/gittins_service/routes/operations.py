"""Routes for whoever runs the service."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from gittins.campaigns.service import Campaigns
from gittins.results.tables import TablesInfo
from gittins_service import campaign_metrics, metrics
from gittins_service.auth import ROLE, Role, public
from gittins_service.live_tables import LiveTables
from gittins_service.routing import service_router
from gittins_service.solve_pool import SolvePool


@dataclass
class Health:
    status: Literal["ok"]


@dataclass
class Caller:
    role: Literal["admin", "serving"]


def router(live_tables: LiveTables, pool: SolvePool, keyless: bool, campaigns: Callable[[], Campaigns]) -> APIRouter:
    routes = service_router()

    @routes.get("/healthz")
    @public
    async def health() -> Health:
        """The process answers."""
        return Health("ok")

    @routes.get("/readyz")
    @public
    async def ready() -> Health:
        """The tables are loaded and every kernel is compiled; no request is taken before that.

        A store that is away leaves the service ready, because the routes without campaigns still answer.
        """
        return Health("ok")

    @routes.get("/v1/role")
    async def role(request: Request) -> Caller:
        """Which key the caller holds. On a service without keys, every caller is `admin`."""
        return Caller("admin" if request.scope[ROLE] is Role.ADMIN else "serving")

    @routes.get("/v1/tables")
    async def tables() -> TablesInfo:
        """The tables in service."""
        return TablesInfo(live_tables.tables.files, live_tables.refused)

    @routes.get("/v1/tables/misses", response_class=PlainTextResponse)
    async def misses() -> PlainTextResponse:
        """What this worker had to solve most, as TOML for `gittins tables build --grid`."""
        return PlainTextResponse(pool.misses.grid())

    @routes.get("/metrics", response_class=PlainTextResponse)
    async def prometheus() -> PlainTextResponse:
        """Metrics in Prometheus's text format."""
        text = metrics.exposition() + await campaign_metrics.exposition(campaigns)
        return PlainTextResponse(text, media_type="text/plain; version=0.0.4")

    @routes.get("/openapi.json")
    async def openapi(request: Request) -> dict[str, Any]:
        """This document."""
        document: dict[str, Any] = request.app.openapi()
        if not keyless:
            document["components"].setdefault("securitySchemes", {})["key"] = {"type": "http", "scheme": "bearer"}
            document["security"] = [{"key": []}]
        return document

    return routes
