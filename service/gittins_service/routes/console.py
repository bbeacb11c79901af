"""The console at the service's root. Its files hold no data: the console asks the API, with the viewer's key."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from gittins_service.auth import ROLE, Role, public
from gittins_service.errors import STATUS_HEADERS

_FOLDER = Path(__file__).parents[1] / "console"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class _ConsoleFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def add_to(app: FastAPI) -> None:
    html = (_FOLDER / "index.html").read_bytes()

    @app.get("/", include_in_schema=False)
    @public
    async def console(request: Request) -> HTMLResponse:
        """Without a key the status is 401, and the console shows its form for the key."""
        status = 401 if request.scope[ROLE] is Role.ANYONE else 200
        return HTMLResponse(html, status, _HEADERS | STATUS_HEADERS.get(status, {}))

    app.mount("/console", public(_ConsoleFiles(directory=_FOLDER)))
