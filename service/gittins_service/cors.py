"""CORS for the listed origins, on the routes that are marked `for_pages` and on no others."""

from collections.abc import Sequence

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from gittins_service.route_table import route_entries, route_path


class PageCorsMiddleware:
    def __init__(self, app: ASGIApp, service: FastAPI, origins: Sequence[str]) -> None:
        self._app, self._routes = app, route_entries(service)
        self._with_cors = CORSMiddleware(
            app,
            allow_origins=origins,
            allow_methods=sorted({name for entry in self._routes if entry.for_pages for name in entry.methods or ()}),
            allow_headers=["Authorization", "X-API-Key", "Idempotency-Key", "If-None-Match"],
            allow_private_network=True,
            expose_headers=["ETag", "Retry-After"],
            max_age=7_200,  # the most that Chromium takes
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._with_cors if scope["type"] == "http" and self._is_for_a_page(scope) else self._app
        await app(scope, receive, send)

    def _is_for_a_page(self, scope: Scope) -> bool:
        headers = dict(scope["headers"])
        if b"origin" not in headers:
            return False
        method, path = scope["method"], route_path(scope)
        if method == "OPTIONS":
            method = headers.get(b"access-control-request-method", b"").decode("latin-1")
        return next(
            (entry.for_pages for entry in self._routes if entry.takes(method) and entry.pattern.match(path)), False
        )
