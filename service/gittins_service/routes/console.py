"""The console at the service's root. Its files hold no data: the console asks the API, with the viewer's key."""

import base64
import gzip
import hashlib
import mimetypes
import re
from functools import cache
from importlib import metadata
from pathlib import Path
from string import Template

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import Scope

from gittins_service.auth import ROLE, Role, public
from gittins_service.errors import STATUS_HEADERS

_FOLDER = Path(__file__).parents[1] / "console"
_JAVASCRIPT = "text/javascript"
# Plotly adds an empty <style> and fills it by script. The hash of no text allows that, and no other inline style.
_EMPTY_STYLE = f"'sha256-{base64.b64encode(hashlib.sha256().digest()).decode()}'"
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {_EMPTY_STYLE}; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_FOR_GOOD = {"Cache-Control": "public, max-age=31536000, immutable", "Vary": "Accept-Encoding"}


class _ConsoleFiles(StaticFiles):
    """The console's own files, and Plotly's script from its package. That has its version in its name."""

    def __init__(self) -> None:
        super().__init__(directory=_FOLDER)
        self.plotly_name = f"plotly-{metadata.version('plotly')}.min.js"

    async def get_response(self, path: str, scope: Scope) -> Response:
        if path == self.plotly_name and scope["method"] in ("GET", "HEAD"):
            zipped = "gzip" in Headers(scope=scope).get("Accept-Encoding", "")
            headers = _HEADERS | _FOR_GOOD | ({"Content-Encoding": "gzip"} if zipped else {})
            script = await run_in_threadpool(_zipped_plotly if zipped else _plotly)
            return Response(script, headers=headers, media_type=_JAVASCRIPT)
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def _plotly() -> bytes:
    return Path(str(metadata.distribution("plotly").locate_file("plotly/package_data/plotly.min.js"))).read_bytes()


@cache
def _zipped_plotly() -> bytes:
    return gzip.compress(_plotly(), compresslevel=6)


@cache
def _map_style_id() -> str:
    """Plotly adds an inline style for maps unless an element has this id. Refusing it would log an error."""
    found = re.search(rb'getElementById\("([0-9a-f]{64})"\)', _plotly())
    return found[1].decode() if found else "plotly"


def add_to(app: FastAPI) -> None:
    mimetypes.add_type(_JAVASCRIPT, ".js")  # some systems list another type, with which a browser refuses a module
    files = _ConsoleFiles()
    template = Template((_FOLDER / "index.html").read_text("utf-8"))
    html = template.substitute(plotly_address=f"console/{files.plotly_name}", map_style_id=_map_style_id())

    @app.get("/", include_in_schema=False)
    @public
    async def console(request: Request) -> HTMLResponse:
        """Without a key the status is 401, and the console shows its form for the key."""
        status = 401 if request.scope[ROLE] is Role.ANYONE else 200
        return HTMLResponse(html, status, _HEADERS | STATUS_HEADERS.get(status, {}))

    app.mount("/console", public(files))
