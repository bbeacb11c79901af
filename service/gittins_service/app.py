"""Puts the service together."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from fastapi import FastAPI

from gittins import __version__
from gittins._base.jit import CORES
from gittins.campaigns.store.commit import Store
from gittins.campaigns.store.database import Database
from gittins.campaigns.store.writer import Writer
from gittins.errors import NotFoundError
from gittins_service.auth import Guard
from gittins_service.fast_path import Api
from gittins_service.live_tables import LiveTables
from gittins_service.routes import campaigns, choices, indices, operations, page
from gittins_service.settings import Settings
from gittins_service.solve_pool import SolvePool
from gittins_service.warm import warm_up


def create_app(settings: Settings | None = None, live_tables: LiveTables | None = None) -> FastAPI:
    """The ASGI app, by default with the settings in the environment."""
    settings = settings or Settings.from_environment()
    live_tables = live_tables or LiveTables(settings.tables)
    pool = SolvePool(max(CORES // settings.workers - 1, 1))  # a core stays with the event loop
    writers: list[Writer] = []

    def writer() -> Writer:
        if not writers:
            raise NotFoundError("this service keeps no campaigns; start it with a --state other than none")
        return writers[0]

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        warm_up(live_tables.tables)
        async with AsyncExitStack() as stack:
            stack.callback(pool.close)
            stack.callback(asyncio.create_task(live_tables.watch()).cancel)
            if settings.state != "none":
                writers.append(Writer(Store(Database(settings.state))))
                stack.push_async_callback(writers[0].close)
            gc.freeze()  # or each full collection would walk all that numba and FastAPI have loaded
            gc.set_threshold(50_000)  # requests leave no cycles, and collections of many campaigns are slow
            yield

    api = Api(Guard(settings), title="gittins-index", version=__version__, lifespan=lifespan)
    choices.add_routes(api, live_tables, pool)
    indices.add_routes(api, live_tables, pool)
    campaigns.add_routes(api, live_tables, writer)
    operations.add_routes(api, live_tables, pool)
    page.add_routes(api)
    return api
