"""A FastAPI app whose routes are run by a short path.

Routes are ordinary FastAPI routes, so the OpenAPI document comes from their signatures. But FastAPI's
middleware, dependency solving and response checking cost more than choosing an ad does, so a request goes
from here straight to its handler: `body` and `query` are checked by pydantic, and the result goes to orjson.
"""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any, get_type_hints
from urllib.parse import parse_qsl

import orjson
from fastapi import FastAPI, Response
from pydantic import TypeAdapter, ValidationError
from starlette.routing import compile_path
from starlette.types import Receive, Scope, Send

from gittins.errors import GittinsError, InputError, NotFoundError
from gittins_service import metrics
from gittins_service.auth import Guard, Role
from gittins_service.errors import Failure, MediaTypeError, MethodError, TooLargeError, failure, from_validation
from gittins_service.logs import log

MAX_BODY_BYTES = 8 * 2**20
_JSON = (b"content-type", b"application/json")
_ERROR_HEADERS = {401: [(b"www-authenticate", b"Bearer")], 503: [(b"retry-after", b"1")]}
_MEANINGS = {
    401: "The key is missing or wrong",
    403: "The key, or without keys the Host, may not do this",
    404: "No such campaign",
    409: "The id was used before for something else",
    413: "The body is too large",
    415: "The body is not declared as JSON",
    422: "A field is wrong, or past a limit",
    503: "Busy, or the store is away; see Retry-After",
}

Handler = Callable[..., Awaitable[Any]]


@dataclass(slots=True)
class _Endpoint:
    path: str
    handler: Handler
    role: Role
    parse_body: Callable[[bytes], Any] | None
    parse_query: Callable[[dict[str, str]], Any] | None
    refusal: Response | None


class Api(FastAPI):
    def __init__(self, guard: Guard, **options: Any) -> None:
        super().__init__(openapi_url=None, docs_url=None, redoc_url=None, **options)
        self._guard = guard
        self._fixed: dict[str, dict[str, _Endpoint]] = {}
        self._patterns: dict[re.Pattern[str], dict[str, _Endpoint]] = {}

    def add(
        self,
        method: str,
        path: str,
        handler: Handler,
        role: Role = Role.SERVING,
        errors: tuple[int, ...] = (),
        refusal: Response | None = None,
        **options: Any,
    ) -> None:
        """Add a route. `errors` are its statuses besides the usual; `refusal` replaces the JSON of a 401."""
        hints = get_type_hints(handler)
        body, query = (TypeAdapter(hints[name]).validator if name in hints else None for name in ("body", "query"))
        statuses = {403, *errors, *([401] if role else []), *([413, 415] if body else [])}
        if hints.keys() - {"return"}:
            statuses.add(422)
        responses: Any = {code: {"model": Failure, "description": _MEANINGS[code]} for code in sorted(statuses)}
        extra: dict[str, Any] = {"security": [{"key": []}]} if role and not self._guard.keyless else {}
        if body and not hints["body"].__required_keys__:
            extra["requestBody"] = {"required": False}
        self.add_api_route(path, handler, methods=[method], responses=responses, openapi_extra=extra, **options)
        methods = (
            self._patterns.setdefault(compile_path(path)[0], {}) if "{" in path else self._fixed.setdefault(path, {})
        )
        parsers = body.validate_json if body else None, query.validate_python if query else None
        methods[method] = _Endpoint(path, handler, role, *parsers, refusal)

    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        return document

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await super().__call__(scope, receive, send)
        started, headers, method = perf_counter(), dict(scope["headers"]), scope["method"]
        methods, arguments = self._find(scope["path"])
        endpoint = methods.get("GET" if method == "HEAD" else method)
        status, extra = 200, []
        try:
            self._guard.admit(headers, endpoint.role if endpoint else Role.ANYONE)
            if endpoint is None:
                extra.append((b"allow", ", ".join(methods).encode()))
                raise (MethodError(f"use {' or '.join(methods)}") if methods else NotFoundError("no such route"))
            if endpoint.parse_query:
                arguments["query"] = endpoint.parse_query(_query(scope["query_string"]))
            elif endpoint.parse_body and scope["query_string"]:
                raise InputError("this route takes its fields in the JSON body", "query")
            if endpoint.parse_body:
                arguments["body"] = endpoint.parse_body(await self._body(headers, receive))
            result = await endpoint.handler(**arguments)
            if not isinstance(result, Response):
                result = orjson.dumps(result)
        except Exception as raised:
            error = _public(raised)
            status, result = error.status, orjson.dumps(failure(error))
            extra += _ERROR_HEADERS.get(status, ())
            if status == 401 and endpoint and endpoint.refusal:
                result = endpoint.refusal
        if isinstance(result, Response):
            extra, result = extra + result.raw_headers, result.body
        else:
            extra += _JSON, (b"content-length", b"%d" % len(result))
        await send({"type": "http.response.start", "status": status, "headers": extra})
        await send({"type": "http.response.body", "body": result})
        labels = (method, endpoint.path) if endpoint else ("other", "other")
        metrics.request_timer(*labels, status).observe(perf_counter() - started)
        return None

    def _find(self, path: str) -> tuple[dict[str, _Endpoint], dict[str, Any]]:
        if methods := self._fixed.get(path):
            return methods, {}
        for pattern, methods in self._patterns.items():
            if match := pattern.fullmatch(path):
                return methods, match.groupdict()
        return {}, {}

    async def _body(self, headers: dict[bytes, bytes], receive: Receive) -> bytes:
        size = int(headers.get(b"content-length", 0))
        chunks, received, more = [], 0, True
        while more and max(size, received) <= MAX_BODY_BYTES:
            message = await receive()
            if message["type"] != "http.request":
                raise InputError("the connection closed before its end", "body")
            chunks.append(message["body"])
            received, more = received + len(message["body"]), message.get("more_body", False)
        if max(size, received) > MAX_BODY_BYTES:
            raise TooLargeError(f"must be at most {MAX_BODY_BYTES:,} bytes", "body")
        # A page on another site can make a browser send any body but JSON, and no body at all.
        is_json = headers.get(b"content-type", b"").partition(b";")[0].strip().lower() == _JSON[1]
        if self._guard.keyless and not is_json and (received or b"origin" in headers):
            raise MediaTypeError("must be application/json", "Content-Type")
        return b"".join(chunks) or b"{}"


def _query(raw: bytes) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value in parse_qsl(raw.decode("latin-1"), keep_blank_values=True):
        if name in found:
            raise InputError("is given twice", name[:100])
        found[name] = value
    return found


def _public(error: Exception) -> GittinsError:
    if isinstance(error, ValidationError):
        return from_validation(error)
    if isinstance(error, GittinsError):
        return error
    log.error("a request failed", exc_info=error)
    return GittinsError("the service failed; its log has the cause")
