"""Finds the route that FastAPI will pick for a request, before FastAPI sees the request."""

import re
from dataclasses import dataclass

from fastapi import FastAPI
from fastapi.routing import RouteContext, iter_route_contexts
from starlette.types import Scope

from gittins_service.auth import is_for_pages, is_public


@dataclass(slots=True)
class RouteEntry:
    """A route with the prefix and dependencies of the routers that include it. A mount has no `methods`."""

    path: str
    pattern: re.Pattern[str]
    methods: frozenset[str] | None
    public: bool
    for_pages: bool
    context: RouteContext

    def takes(self, method: str) -> bool:
        return self.methods is None or method in self.methods


def route_entries(app: FastAPI) -> list[RouteEntry]:
    """The app's routes, in the order in which FastAPI tries them."""
    entries = []
    for context in iter_route_contexts(app.routes):
        if context.path is not None:
            named = context.methods
            methods = frozenset({*named, "HEAD"} if "GET" in named else named) if named else None
            target = context.endpoint or context.app
            marks = is_public(target), is_for_pages(target)
            entries.append(RouteEntry(context.path, context.path_regex, methods, *marks, context))
    return entries


def route_path(scope: Scope) -> str:
    """The request's path within the app, which may be mounted under a prefix."""
    path: str = scope["path"]
    root = scope.get("root_path")
    return path[len(root) :] if root and path.startswith(f"{root}/") else path


def allowed_methods(app: FastAPI, scope: Scope) -> list[str]:
    path = route_path(scope)
    return sorted({name for entry in route_entries(app) if entry.pattern.match(path) for name in entry.methods or ()})
