"""The service's routers. Their routes are FastAPI's, but read `body` and `query` strictly, and document errors."""

from collections.abc import Callable, Coroutine
from typing import Any, get_type_hints
from urllib.parse import unquote_plus

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError

from gittins.errors import InputError
from gittins_service.auth import is_public
from gittins_service.bodies import JSON
from gittins_service.errors import MAX_COMPLAINTS, documented


def service_router(*statuses: int, prefix: str = "") -> APIRouter:
    """A router whose routes can fail with `statuses`, besides the statuses that follow from their signatures."""
    return APIRouter(prefix=prefix, route_class=ServiceRoute, responses=documented(*statuses))


class ServiceRoute(APIRoute):
    """A handler's `body` is a TypedDict or a model, and its `query` is a model. An empty body stands for `{}`."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        hints, annotated = get_type_hints(endpoint), get_type_hints(endpoint, include_extras=True)
        self._body = TypeAdapter(annotated["body"]).validator if "body" in hints else None
        self._query = TypeAdapter(hints["query"]).validator if "query" in hints else None
        statuses, extra = [403], dict[str, Any]()
        if is_public(endpoint):
            extra["security"] = []
        else:
            statuses.append(401)
        if hints.keys() - {"return"}:
            statuses.append(422)
        if self._body:
            statuses += 413, 415, 503
            if not getattr(hints["body"], "__required_keys__", True):
                extra["requestBody"] = {"required": False}
        options["responses"] = documented(*statuses) | (options.get("responses") or {})
        options["openapi_extra"] = extra | (options.get("openapi_extra") or {})
        super().__init__(path, endpoint, **options)

    def parse(self, query_string: bytes, body: bytes) -> dict[str, Any]:
        """The handler's `query` and `body`, checked. The fast path and FastAPI both get them from here."""
        arguments = {}
        if self._query:
            arguments["query"] = self._query.validate_python(_query_fields(query_string))
        elif query_string and self._body and not _takes_query(self.dependant):
            raise InputError("this route takes its fields in the JSON body", "query")
        if self._body:
            arguments["body"] = _parse_json(self._body, body or b"{}")
        return arguments

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def parse_and_handle(request: Request) -> Response:
            body = await request.body() if self._body else b""
            arguments = self.parse(request.scope["query_string"], body)
            return await handle(_ParsedRequest(request, body, arguments["body"]) if self._body else request)

        return parse_and_handle


class _ParsedRequest(Request):
    """Hands FastAPI a body that is parsed already, whatever type the caller declared for it."""

    def __init__(self, request: Request, body: bytes, parsed: Any) -> None:
        others = [header for header in request.scope["headers"] if header[0] != b"content-type"]
        request.scope["headers"] = [*others, (b"content-type", JSON)]
        super().__init__(request.scope, request.receive)
        self._text, self._parsed = body or b"{}", parsed

    async def body(self) -> bytes:
        return self._text

    async def json(self) -> Any:
        return self._parsed


def _parse_json(validator: Any, text: bytes) -> Any:
    """orjson is quicker. Where it fails, pydantic's parser names the field that holds a NaN, or a wrong JSON type."""
    try:
        return validator.validate_python(orjson.loads(text))
    except ValueError as error:
        if isinstance(error, ValidationError) and error.error_count() > MAX_COMPLAINTS:
            raise
    return validator.validate_json(text)


def _takes_query(dependant: Dependant) -> bool:
    return bool(dependant.query_params) or any(map(_takes_query, dependant.dependencies))


def _query_fields(query_string: bytes) -> dict[str, str]:
    text, found = query_string.decode("latin-1"), dict[str, str]()
    escaped = "%" in text or "+" in text
    for pair in filter(None, text.split("&")):
        name, _, value = pair.partition("=")
        if escaped:
            name, value = unquote_plus(name), unquote_plus(value)
        if name in found:
            raise InputError("is given twice", name[:100])
        found[name] = value
    return found
