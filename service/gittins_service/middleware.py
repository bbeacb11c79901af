"""What every request passes through: the guard, the body's limits and the metrics; then the fast path or FastAPI."""

from asyncio import CancelledError
from time import perf_counter

import orjson
from fastapi import FastAPI
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gittins.errors import AuthError, UnavailableError
from gittins_service import metrics
from gittins_service.auth import CALLER, ROLE, Guard, Role
from gittins_service.bodies import JSON, MAX_PAGE_BODY_BYTES, BodyReader
from gittins_service.disconnects import RECEIVE, replaying
from gittins_service.errors import error_response
from gittins_service.fast_path import FastRoute, fast_route
from gittins_service.route_table import RouteEntry, route_entries, route_path

_JSON_HEADER = (b"content-type", JSON)
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
_ERROR = "gittins.error"

Found = tuple[RouteEntry | None, FastRoute | None, dict[str, str]]


class ServiceMiddleware:
    """The innermost middleware, so any that is added later wraps the fast path too.

    It reads the app's routes when the app starts. A route added after that needs a key, and FastAPI runs it.
    """

    def __init__(self, app: ASGIApp, service: FastAPI, guard: Guard) -> None:
        self._app, self._guard, self._bodies = app, guard, BodyReader(json_only=guard.keyless)
        self._page_bodies = BodyReader(json_only=False, most_bytes=MAX_PAGE_BODY_BYTES)
        self._routes = [(entry, fast_route(entry)) for entry in route_entries(service)]
        self._found: dict[tuple[str, str], Found] = {}  # the hot routes without parameters, which are tried late
        # The handler of last resort belongs to the outermost middleware.
        handlers = {key: on for key, on in service.exception_handlers.items() if key not in (500, Exception)}
        self._handle_error = ExceptionMiddleware(_raise_error, handlers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._pass_on(scope, receive, send)
        started, method, path = perf_counter(), scope["method"], route_path(scope)
        headers = dict(reversed(scope["headers"]))  # of a repeated header the first counts, as in Starlette
        entry, fast, parameters = self._found.get((method, path)) or self._find(method, path)
        status, watched = 500, None
        RECEIVE.set(receive)
        try:
            try:
                public, for_pages = (entry.public, entry.for_pages) if entry else (False, False)
                role = scope[ROLE] = self._guard.admit(headers, public, for_pages)
                CALLER.set(role)
                bodies = self._page_bodies if for_pages and role < Role.SERVING else self._bodies
                body = b"" if method in ("GET", "HEAD") else await bodies.read(method, headers, receive)
                if fast is None:
                    watched = _WatchedSend(send)
                    return await self._app(scope, replaying(body, receive), watched)
                result = await fast.call(scope, receive, parameters, headers, body)
                if fast.gives_response:
                    watched = _WatchedSend(send)
                    await result(scope, receive, watched)
                    return None
                reply = orjson.dumps(result)
            except (Exception, CancelledError) as error:
                if watched is not None and watched.status:
                    raise
                watched = _WatchedSend(send)
                return await self._answer_error(error, scope, receive, watched)
            status, reply_headers = 200, [(b"content-length", b"%d" % len(reply)), _JSON_HEADER]
            await send({"type": "http.response.start", "status": status, "headers": reply_headers})
            return await send({"type": "http.response.body", "body": reply})
        finally:
            if watched is not None:
                status = watched.status or status
            labels = (method, entry.path) if entry and method in _METHODS else ("other", "other")
            metrics.request_timer(*labels, status).observe(perf_counter() - started)

    async def _pass_on(self, scope: Scope, receive: Receive, send: Send) -> None:
        """The service has no WebSocket route, but one that is added needs a key too."""
        if scope["type"] == "websocket":
            try:
                scope[ROLE] = self._guard.admit(dict(reversed(scope["headers"])), to_public=False, to_pages=False)
            except AuthError:
                return await send({"type": "websocket.close", "code": WS_1008_POLICY_VIOLATION})
        return await self._app(scope, receive, send)

    def _find(self, method: str, path: str) -> Found:
        for entry, fast in self._routes:
            if entry.takes(method) and (match := entry.pattern.match(path)):
                found = entry, fast, match.groupdict()
                if fast and path == entry.path:
                    self._found[method, path] = found
                return found
        return None, None, {}

    async def _answer_error(self, error: BaseException, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer as FastAPI would have, by the app's exception handlers."""
        if isinstance(error, CancelledError):
            await error_response(UnavailableError("the service is stopping; try again"))(scope, receive, send)
            raise error
        scope[_ERROR] = error
        await self._handle_error(scope, receive, send)


async def _raise_error(scope: Scope, _: Receive, __: Send) -> None:
    raise scope.pop(_ERROR)


class _WatchedSend:
    """A `send` that notes the response's status, which is 0 until the response starts."""

    def __init__(self, send: Send) -> None:
        self._send, self.status = send, 0

    async def __call__(self, message: Message) -> None:
        self.status = self.status or message.get("status", 0)
        await self._send(message)
