"""Runs the few hot routes without FastAPI, whose routing and dependency solving cost more than choosing an ad.

A route marked `fast` is still an ordinary route. Whenever it uses something that only FastAPI can give, such as a
dependency, it is left to FastAPI, so the mark can make a route quicker but never different.
"""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from fastapi import Request, Response
from fastapi.datastructures import DefaultPlaceholder
from starlette.types import Receive, Scope

from gittins_service.disconnects import replaying
from gittins_service.route_table import RouteEntry
from gittins_service.routing import ServiceRoute

Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Any]])


def fast(handler: Handler) -> Handler:
    """Mark a handler as hot. It may take `body`, `query`, `request`, and path parameters and optional headers that
    are text. It gives its response model, or a `Response`.
    """
    vars(handler)["is_hot"] = True
    return handler


@dataclass(slots=True)
class FastRoute:
    handler: Callable[..., Awaitable[Any]]
    parse: Callable[[bytes, bytes], dict[str, Any]]
    header_names: list[tuple[str, bytes]]  # each argument's name, and its header's
    takes_request: bool
    gives_response: bool

    def call(
        self, scope: Scope, receive: Receive, path: dict[str, str], headers: dict[bytes, bytes], body: bytes
    ) -> Awaitable[Any]:
        arguments = self.parse(scope["query_string"], body) | path
        if self.takes_request:
            arguments["request"] = Request({**scope, "path_params": path}, replaying(body, receive))
        for argument, name in self.header_names:
            if name in headers:
                arguments[argument] = headers[name].decode("latin-1")
        return self.handler(**arguments)


def fast_route(entry: RouteEntry) -> FastRoute | None:
    """None unless the route is marked `fast`, and needs nothing of FastAPI."""
    context, route = entry.context, entry.context.original_route
    if not (isinstance(route, ServiceRoute) and hasattr(route.endpoint, "is_hot")):
        return None
    dependant, hints = context.dependant, get_type_hints(route.endpoint)
    result, takes_request = hints.pop("return", None), hints.get("request") is Request
    path = {field.name for field in dependant.path_params if hints[field.name] is str and not field.field_info.metadata}
    headers = {
        field.name: field.alias.lower().encode()
        for field in dependant.header_params
        if hints[field.name] == str | None and not field.field_info.metadata and field.default is None
    }
    given = {"body", "query", *path, *headers, *["request"] * takes_request}
    plain_input = (
        inspect.iscoroutinefunction(route.endpoint)
        and not dependant.dependencies
        and context.max_body_size is None
        and set(entry.pattern.groupindex) == path
        and inspect.signature(route.endpoint).parameters.keys() <= given
    )
    plain_output = result is Response or (
        result is not None
        and context.response_model is result
        and context.status_code is None
        and isinstance(context.response_class, DefaultPlaceholder)
        and not any(getattr(context, f"response_model_{option}") for option in _FILTERS)
    )
    if not (plain_input and plain_output):
        return None
    return FastRoute(route.endpoint, route.parse, list(headers.items()), takes_request, result is Response)


_FILTERS = ("include", "exclude", "exclude_unset", "exclude_defaults", "exclude_none")
