"""Routes for whoever runs the service."""

from dataclasses import dataclass
from typing import Any, Literal

from fastapi.responses import PlainTextResponse

from gittins.results.tables import TablesInfo
from gittins_service import metrics
from gittins_service.auth import Role
from gittins_service.fast_path import Api
from gittins_service.live_tables import LiveTables
from gittins_service.solve_pool import SolvePool


@dataclass
class Health:
    status: Literal["ok"]


def add_routes(api: Api, live_tables: LiveTables, pool: SolvePool) -> None:
    async def health() -> Health:
        """The process answers."""
        return Health("ok")

    async def ready() -> Health:
        """The tables are loaded and every kernel is compiled; no request is taken before that.

        A store that is away leaves the service ready, because the routes without campaigns still answer.
        """
        return Health("ok")

    async def tables() -> TablesInfo:
        """The tables in service."""
        return TablesInfo(live_tables.tables.files, live_tables.refused)

    async def misses() -> PlainTextResponse:
        """What this worker had to solve most, as TOML for `gittins tables build --grid`."""
        return PlainTextResponse(pool.misses.grid())

    async def prometheus() -> PlainTextResponse:
        """Metrics in Prometheus's text format."""
        return PlainTextResponse(metrics.exposition(), media_type="text/plain; version=0.0.4")

    async def openapi() -> dict[str, Any]:
        """This document."""
        return api.openapi()

    api.add("GET", "/healthz", health, Role.ANYONE)
    api.add("GET", "/readyz", ready, Role.ANYONE)
    api.add("GET", "/v1/tables", tables)
    api.add("GET", "/v1/tables/misses", misses, response_class=PlainTextResponse)
    api.add("GET", "/metrics", prometheus, response_class=PlainTextResponse)
    api.add("GET", "/openapi.json", openapi)
