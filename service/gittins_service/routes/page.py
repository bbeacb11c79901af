"""The page at the service's root. Its files hold no data: the page asks the API, with the viewer's key."""

from importlib.resources import files

from fastapi import Response

from gittins_service.auth import Role
from gittins_service.fast_path import Api, Handler

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def _file(name: str, media_type: str) -> Response:
    return Response((files("gittins_service") / "static" / name).read_bytes(), 200, _HEADERS, media_type)


def _serving(response: Response) -> Handler:
    async def static_file() -> Response:
        return response

    return static_file


def add_routes(api: Api) -> None:
    page = _file("index.html", "text/html")
    api.add("GET", "/", _serving(page), refusal=page, include_in_schema=False)  # a 401 shows the form for the key
    for name, media_type in (
        ("page.js", "text/javascript"),
        ("charts.js", "text/javascript"),
        ("page.css", "text/css"),
    ):
        api.add("GET", f"/static/{name}", _serving(_file(name, media_type)), Role.ANYONE, include_in_schema=False)
