"""Runs the service under uvicorn, after refusing any set-up that would be unsafe."""

import logging.config
import multiprocessing
import os
import signal
import tempfile
import threading
from dataclasses import replace
from typing import Any

import uvicorn
from fastapi import FastAPI

from gittins.campaigns.service import prepare_store
from gittins.campaigns.store.database import Database
from gittins.errors import InputError, UnavailableError
from gittins_service import logs
from gittins_service.app import create_app
from gittins_service.live_tables import LiveTables
from gittins_service.settings import ServiceSettings
from gittins_service.uvicorn_protocol import HttpProtocol
from gittins_service.warm import fill_cache


def serve(settings: ServiceSettings) -> None:
    """Serve until SIGTERM or SIGINT, then finish the requests under way."""
    logging.config.dictConfig(logs.CONFIG)
    settings, live_tables = _with_checked_store(settings), LiveTables(settings.tables)
    options: dict[str, Any] = {
        "host": settings.host,
        "port": settings.port,
        "workers": settings.workers,
        "log_config": logs.CONFIG,
        "access_log": False,
        "proxy_headers": False,
        "server_header": False,
        "http": HttpProtocol,
        "ws": "none",
        "lifespan": "on",
        "timeout_keep_alive": 75,  # longer than a load balancer's, so that it never writes to a closing socket
        "timeout_graceful_shutdown": settings.drain_seconds,
    }
    fill_cache(live_tables.tables)
    if settings.workers == 1:
        uvicorn.run(create_app(settings, live_tables), **options)
        return
    del live_tables
    with tempfile.TemporaryDirectory(prefix="gittins-metrics-") as folder:
        os.environ.update(settings.as_environment(), PROMETHEUS_MULTIPROC_DIR=folder)
        uvicorn.run(f"{__name__}:create_worker_app", factory=True, timeout_worker_healthcheck=120, **options)


def create_worker_app() -> FastAPI:
    """The app of one of several workers. uvicorn's workers would outlive a killed parent, and keep its port."""
    threading.Thread(target=_stop_with_parent, name="parent", daemon=True).start()
    return create_app()


def _stop_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        logs.log.warning("the parent process has died, so this worker stops")
        os.kill(os.getpid(), signal.SIGTERM)


def _with_checked_store(settings: ServiceSettings) -> ServiceSettings:
    if settings.state == "none":
        return settings
    database = Database(settings.state)
    if database.path and settings.workers > 1:
        raise InputError("SQLite takes one worker; for more, give --state postgresql://... or --state none", "workers")
    try:
        prepare_store(database)
    except (OSError, UnavailableError) as error:
        # A home that cannot be written is common in containers, and the tables need none.
        if settings.state is None and isinstance(error, OSError):
            logs.log.warning("serving without campaigns, since %s; give --state to keep them", error)
            return replace(settings, state="none")
        raise UnavailableError(f"{error}; mend it, or give another --state", "state") from None
    logs.log.info("campaigns are kept in %s", database.path or "PostgreSQL")
    return settings
