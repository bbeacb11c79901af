"""The click link, which visitors' browsers follow or send a beacon to. The signed id stands in for a key."""

import re
from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from gittins.campaigns.service import Campaigns
from gittins.errors import InputError, NotFoundError, UnavailableError
from gittins_service.auth import for_pages, public
from gittins_service.errors import STATUS_HEADERS, documented
from gittins_service.fast_path import fast
from gittins_service.routing import service_router

_PATH = "/c/{name}/{decision:path}"  # so that a link with more stuck to its end gets a page too
_PURPOSE_HEADERS = ("sec-purpose", "purpose", "x-purpose", "x-moz", "x-sec-purpose")
_AHEAD_OF_A_CLICK = re.compile("prefetch|prerender|preview", re.IGNORECASE)
_HEADERS = {"Cache-Control": "no-store", "X-Robots-Tag": "noindex, nofollow"}
_NOTICES = {
    403: ("This link opens when you click it", '<a href="">Continue</a>'),
    404: ("This link does not lead anywhere", "It may be incomplete, or the ad may have ended. Please go back."),
    503: ("This link cannot be opened just now", '<a href="">Try again</a> in a moment.'),
}
_NOTICE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<body style="font-family: system-ui, sans-serif; max-width: 32rem; margin: 4rem auto; padding: 0 1rem">
<h1>{0}</h1>
<p>{1}</p>
</html>
"""
_RESPONSES: dict[int | str, dict[str, Any]] = {
    status: documented(status)[status] | {"description": title, "content": {"text/html": {}}}
    for status, (title, _) in _NOTICES.items()
}


def _notice(status: int) -> Response:
    """A page for the visitor. It holds nothing from the request, and does not tell which campaigns exist."""
    return HTMLResponse(_NOTICE.format(*_NOTICES[status]), status, _HEADERS | STATUS_HEADERS.get(status, {}))


def router(campaigns: Callable[[], Campaigns]) -> APIRouter:
    routes = service_router(404, 503)

    @routes.get(_PATH, status_code=302, response_class=Response, responses=_RESPONSES)
    @fast
    @public
    async def follow_link(name: str, decision: str, request: Request) -> Response:
        """Count the click once, and redirect to the arm's `url`. HEAD counts nothing, and a prefetch is refused."""
        # A browser would keep a prefetched redirect in spite of no-store, and then not tell us of the real click.
        if any(_AHEAD_OF_A_CLICK.search(request.headers.get(header, "")) for header in _PURPOSE_HEADERS):
            return _notice(403)
        try:
            url = await campaigns().links.follow(name, decision, counts=request.method == "GET")
        except (InputError, NotFoundError):
            return _notice(404)
        except UnavailableError:
            return _notice(503)
        return Response(None, 302, _HEADERS | {"Location": url})

    @routes.post(_PATH, status_code=204, response_class=Response, responses=documented(413, 415))
    @fast
    @public
    @for_pages
    async def beacon(name: str, decision: str) -> Response:
        """Count the click once, for `navigator.sendBeacon` or a link's `ping`. Any body is ignored."""
        try:
            await campaigns().links.count(name, decision)
        except (InputError, NotFoundError):
            raise NotFoundError("is not a decision of this campaign", "decision") from None
        return Response(status_code=204)

    return routes
