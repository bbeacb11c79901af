"""Puts the service together."""

import asyncio
import gc
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from fastapi import FastAPI, params
from starlette.applications import Starlette

from gittins import __version__
from gittins._base.jit import CORES
from gittins.campaigns.service import Campaigns
from gittins.campaigns.store.database import Database
from gittins.errors import NotFoundError
from gittins_service.auth import Guard
from gittins_service.cors import PageCorsMiddleware
from gittins_service.errors import EXCEPTION_HANDLERS
from gittins_service.live_tables import LiveTables
from gittins_service.middleware import ServiceMiddleware
from gittins_service.routes import (
    campaigns,
    choices,
    columns,
    console,
    decisions,
    events,
    indices,
    links,
    logs,
    ofrep,
    operations,
    overview,
    reports,
)
from gittins_service.settings import ServiceSettings
from gittins_service.solve_pool import SolvePool
from gittins_service.warm import warm_up


class _App(FastAPI):
    # FastAPI's own adds only its telemetry, which would not see the fast path's routes, and costs even when it is off.
    __call__ = Starlette.__call__


def create_app(
    settings: ServiceSettings | None = None,
    live_tables: LiveTables | None = None,
    dependencies: Sequence[params.Depends] = (),
) -> FastAPI:
    """The ASGI app, by default with the settings in the environment. FastAPI runs `dependencies` for every route."""
    settings = settings or ServiceSettings.from_environment()
    live_tables = live_tables or LiveTables(settings.tables)
    pool = SolvePool(max(CORES // settings.workers - 1, 1))  # a core stays with the event loop
    opened: list[Campaigns] = []

    def stored() -> Campaigns:
        if not opened:
            raise NotFoundError("this service keeps no campaigns; start it with a --state other than none")
        return opened[0]

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        warm_up(live_tables.tables)
        async with AsyncExitStack() as stack:
            stack.callback(pool.close)
            stack.callback(asyncio.create_task(live_tables.watch()).cancel)
            if settings.state != "none":
                keys = settings.api_key, settings.serving_key  # not the page key, which anyone can read
                database = Database(settings.state)
                opened.append(Campaigns(database, lambda: live_tables.tables.packed, keys, settings.cache_megabytes))
                stack.push_async_callback(opened[0].close)
            gc.freeze()  # or each full collection would walk all that numba and FastAPI have loaded
            gc.set_threshold(50_000)  # requests leave no cycles, and collections of many campaigns are slow
            yield

    guard = Guard(settings)
    app = _App(
        title="gittins-index",
        version=__version__,
        lifespan=lifespan,
        dependencies=dependencies,
        exception_handlers=EXCEPTION_HANDLERS,
        openapi_url=None,  # `operations` serves the document; FastAPI's viewers for it load scripts from a CDN
        redirect_slashes=False,
    )
    app.add_middleware(ServiceMiddleware, service=app, guard=guard)
    if settings.allowed_origins:
        app.add_middleware(PageCorsMiddleware, service=app, origins=settings.allowed_origins)
    # A request tries the routes in this order.
    for routes in (events, decisions, links, ofrep, campaigns, logs, overview, reports):
        app.include_router(routes.router(stored))
    app.include_router(choices.router(live_tables, pool))
    app.include_router(columns.router(live_tables, pool))
    app.include_router(indices.router(live_tables, pool))
    app.include_router(operations.router(live_tables, pool, guard.keyless, stored))
    console.add_to(app)
    return app
