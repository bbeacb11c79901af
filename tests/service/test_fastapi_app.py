"""`create_app` gives an ordinary FastAPI app, and the fast path answers as FastAPI does."""

import asyncio
import json
from collections import Counter
from typing import Annotated

import pytest
from fastapi import APIRouter, Depends, FastAPI, Header, HTTPException, Request, Response, WebSocket
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from gittins import InputError
from gittins_service import metrics
from gittins_service.app import create_app
from gittins_service.auth import ADMIN_ONLY, public
from gittins_service.fast_path import fast, fast_route
from gittins_service.route_table import route_entries
from gittins_service.routing import service_router
from gittins_service.settings import ServiceSettings
from processes import in_process

KEYS = {"api_key": "admin", "serving_key": "serving"}
ADMIN, SERVING = ({"Authorization": f"Bearer {key}"} for key in KEYS.values())
JSON = {"Content-Type": "application/json"}
ARMS = '[{"id": "crème", "clicks": 7, "impressions": 870}, {"id": "b", "alpha": 1, "beta": 99999}]'
HOT = [
    ("POST", "/v1/choose", f'{{"arms": {ARMS}}}'),
    ("GET", "/v1/index?alpha=47&beta=12198&horizon=1e6", None),
    ("POST", "/v1/campaigns/c/choose", "{}"),
    ("POST", "/v1/campaigns/c/clicks", '{"decisions": ["made up"]}'),
    ("POST", "/v1/allocate", f'{{"arms": {ARMS}, "count": 50, "seed": 1}}'),
    ("POST", "/v1/decisions", '{"calls": [{"campaign": "c", "eligible": []}, {"campaign": "absent"}]}'),
    ("POST", "/v1/choose/columns", '{"clicks": [7, 0], "impressions": [870, 9]}'),
    ("POST", "/ofrep/v1/evaluate/flags/c", '{"context": {"targetingKey": "v", "gittins.eligible": []}}'),
    ("POST", "/ofrep/v1/evaluate/flags", '{"context": {"targetingKey": "v"}}'),
]
OTHERS = [
    ("HEAD", "/v1/index?alpha=1&beta=1&gamma=0.9", None),
    ("GET", "/v1/index?alpha=2.5&beta=7.25&gamma=0.93", None),
    ("GET", "/v1/index?alpha=%31&&beta=+1&gamma=.9", None),
    ("GET", "/v1/index?alpha=1&alpha=2&beta=1&gamma=0.9", None),
    ("GET", "/v1/index?alpha=nan&beta=1&gamma=0.9", None),
    ("GET", "/v1/index?alpha=1&beta=1&gama=0.9", None),
    ("GET", "/v1/index?alpha=1&beta=1&gamma=", None),
    ("GET", "/v1/index", None),
    ("POST", "/v1/choose?gamma=0.9", '{"arms": [{"id": "a"}]}'),
    ("POST", "/v1/choose", '{"arms": [{"id": "a", "value": NaN}]}'),
    ("POST", "/v1/choose", '{"arms": [{"id": "a", "click": 1}]}'),
    ("POST", "/v1/choose", '{"arms": [{"id": "\\ud800"}]}'),
    ("POST", "/v1/choose", '{"arms": [3]}'),
    ("POST", "/v1/choose", " " * 9 * 2**20),
    *(("POST", "/v1/choose", body) for body in ("", "null", "[]", "{", '{"arms": {}}')),
    ("POST", "/v1/campaigns/c/choose", ""),
    ("POST", "/v1/campaigns/c/choose", '{"count": 3, "request_id": "once", "eligible": ["a"]}'),
    ("POST", "/v1/campaigns/c/choose", '{"count": 4, "request_id": "once"}'),
    ("POST", "/v1/campaigns/c/choose", '{"count": true}'),
    ("POST", "/v1/campaigns/caf%C3%A9%20%3F/choose", "{}"),
    ("POST", "/v1/campaigns/%00/choose", "{}"),
    ("POST", "/v1/campaigns/c/clicks", '{"decisions": [1]}'),
    ("POST", "/ofrep/v1/evaluate/flags/a/b?x=1", '{"context": {"targetingKey": "v"}}'),
    *((method, "/c/c/made/up?utm_source=x", None) for method in ("GET", "HEAD", "POST")),
]


@pytest.fixture
def make_app(tmp_path_factory):
    def make(dependencies=(), **settings):
        state = str(tmp_path_factory.mktemp("state") / "c.db")
        return create_app(ServiceSettings(state=state, **settings), dependencies=dependencies)

    return make


def replies(app, requests, headers=(JSON,)):
    """Each request's reply with each set of headers, after a campaign `c` has been made."""

    async def run():
        async with in_process(app) as http:
            await http.put("/v1/campaigns/c", json={"arms": [{"id": "a"}]}, headers=ADMIN)
            return [
                await http.request(method, url, content=body, headers=each)
                for each in headers
                for method, url, body in requests
            ]

    return asyncio.run(run())


def statuses(*arguments):
    return [reply.status_code for reply in replies(*arguments)]


def fast_routes(app):
    return {entry.path for entry in route_entries(app) if fast_route(entry)}


async def nothing():
    pass


def test_the_hot_routes_and_no_others_skip_fastapi(make_app):
    app, routed = make_app(), []

    def watch(inner):
        async def call(scope, receive, send):
            await inner(scope, receive, send)
            routed.append("route" in scope)

        return call

    app.add_middleware(watch)
    assert statuses(app, [*HOT, ("GET", "/healthz", None)]) == [200] * (len(HOT) + 1)
    assert routed == [True, *[False] * len(HOT), True]
    assert len(fast_routes(app) - {"/c/{name}/{decision:path}"}) == len(HOT) == len(fast_routes(app)) - 1


@pytest.mark.parametrize("keys", [{}, KEYS], ids=["without keys", "with keys"])
def test_both_paths_agree_on_replies_errors_keys_and_metrics(make_app, keys):
    headers = [
        JSON | ADMIN,
        JSON | SERVING | {"Idempotency-Key": "once"},
        JSON | {"Authorization": "Bearer guessed"},
        [*JSON.items(), ("Authorization", "Bearer guessed"), *ADMIN.items()],
        JSON | SERVING | {"Host": "example.org"},
        SERVING | {"Content-Type": "text/plain"},
        SERVING | {"Origin": "https://example.org"},
    ]

    def counts():
        lines = (line.rpartition(" ") for line in metrics.exposition().decode().splitlines())
        return Counter({name: float(n) for name, _, n in lines if name.startswith("gittins_request_seconds_count")})

    def observed(app):
        before, seen = counts(), []
        for reply in replies(app, HOT + OTHERS, headers):
            body = {"page": reply.text} if reply.text.startswith("<") else json.loads(reply.content or "{}")
            for decision in body.get("decisions", ()):
                decision["id"] = len(decision["id"])  # each store signs with its own secret
            seen.append((reply.status_code, body, reply.headers.keys(), reply.headers["content-type"]))
        return seen, counts() - before

    slow = make_app([Depends(nothing)], **keys)
    assert not fast_routes(slow)
    by_fast_path = observed(make_app(**keys))
    assert by_fast_path == observed(slow)
    refusals = {401} if keys else {403, 415}
    assert {status for status, *_ in by_fast_path[0]} == {200, 404, 409, 413, 422} | refusals


def test_a_dependency_runs_on_the_hot_routes(make_app):
    async def deny(x_let_in: Annotated[bool, Header()] = False):
        if not x_let_in:
            raise HTTPException(403, "not today")

    assert statuses(make_app([Depends(deny)]), HOT[:2], [JSON | {"X-Let-In": "1"}]) == [200] * 2
    for reply in replies(make_app([Depends(deny)]), HOT):
        assert reply.status_code == 403
        assert reply.json() == {"error": {"code": "forbidden", "field": None, "message": "not today"}}


def test_middleware_and_exception_handlers_reach_the_hot_routes(make_app):
    app = make_app(**KEYS)
    app.add_middleware(CORSMiddleware, allow_origins=["https://example.org"], allow_methods=["*"])
    app.add_exception_handler(InputError, lambda *_: JSONResponse("mine", 418))

    @app.middleware("http")
    async def stamp(request, call_next):
        response = await call_next(request)
        response.headers["X-Stamp"] = "1"
        return response

    requests = [*HOT, ("GET", "/v1/index?alpha=0&beta=1&gamma=0.9", None), ("OPTIONS", "/v1/choose", None)]
    found = replies(
        app, requests, [SERVING | {"Origin": "https://example.org", "Access-Control-Request-Method": "POST"}]
    )
    assert [reply.status_code for reply in found] == [200] * len(HOT) + [418, 200]
    assert all({"x-stamp", "access-control-allow-origin"} <= reply.headers.keys() for reply in found)


def test_a_hot_route_that_needs_fastapi_gets_it(make_app):
    app, routes, guarded = make_app(), service_router(), service_router()

    @routes.get("/plain/{name}")
    @guarded.get("/guarded/{name}")
    @routes.get("/created/{name}", status_code=201)
    @fast
    async def plain(name: str) -> str:
        return name

    @routes.get("/number/{number}")
    @fast
    async def number(number: int) -> int:
        return number + 1

    @routes.get("/request")
    @fast
    async def with_request(request: Request) -> str:
        return request.method

    @routes.get("/response")
    @fast
    async def response() -> Response:
        return Response("0")

    @routes.get("/blocking")
    @fast
    def blocking() -> int:
        return 7

    app.include_router(routes, prefix="/new")
    app.include_router(guarded, prefix="/new", dependencies=[Depends(nothing)])
    assert {path for path in fast_routes(app) if path.startswith("/new")} == {
        "/new/plain/{name}",
        "/new/request",
        "/new/response",
    }
    paths = ("plain/a", "guarded/b", "created/c", "number/1", "request", "response", "blocking")
    found = replies(app, [("GET", f"/new/{path}", None) for path in paths])
    assert [reply.json() for reply in found] == ["a", "b", "c", 2, "GET", 0, 7]


def test_an_earlier_route_comes_before_a_hot_one(make_app):
    app = make_app()
    app.post("/v1/campaigns/c/choose")(lambda: "mine")
    app.router.routes.insert(0, app.router.routes.pop())
    assert replies(app, HOT)[2].json() == "mine"


def test_added_routes_work_and_are_guarded(make_app, tmp_path):
    app, routes = make_app(**KEYS), APIRouter()
    (tmp_path / "note.txt").write_text("a file")

    class Note(BaseModel):
        size: int

    @app.get("/stream")
    async def stream():
        return StreamingResponse(iter("abc"))

    @app.get("/open")
    @public
    def anyone():
        return 1

    @routes.post("/note", dependencies=[ADMIN_ONLY])
    def note(note: Note):
        return 1 / note.size

    app.include_router(routes, prefix="/extra")
    app.mount("/files", StaticFiles(directory=tmp_path))
    requests = [("GET", path, None) for path in ("/stream", "/open", "/files/note.txt")]
    requests.append(("POST", "/extra/note", '{"size": 2}'))
    bad = [("POST", "/extra/note", body) for body in ('{"size": NaN}', "{", " " * 9 * 2**20, '{"size": 0}')]
    found = replies(app, requests + bad, [JSON | ADMIN, JSON | SERVING, JSON])
    assert [reply.text for reply in found[:4]] == ["abc", "1", "a file", "0.5"]
    assert [(reply.status_code, *map(reply.json()["error"].get, ("code", "field"))) for reply in found[4:8]] == [
        (422, "invalid", "size"),
        (422, "invalid", "body"),
        (413, "limit", "body"),
        (500, "error", None),
    ]
    assert [reply.status_code for reply in found[8:12]] == [200, 200, 200, 403]
    assert [reply.status_code for reply in found[16:20]] == [401, 200, 401, 401]
    assert "/extra/note" in app.openapi()["paths"]


def test_an_added_websocket_needs_a_key(make_app):
    app = make_app(**KEYS)

    @app.websocket("/live")
    async def live(socket: WebSocket):
        await socket.accept()

    async def first_message(headers):
        received, sent = asyncio.Queue(), asyncio.Queue()
        received.put_nowait({"type": "websocket.connect"})
        await app(
            {"type": "websocket", "path": "/live", "query_string": b"", "headers": headers}, received.get, sent.put
        )
        return sent.get_nowait()["type"]

    assert asyncio.run(first_message([])) == "websocket.close"
    assert asyncio.run(first_message([(b"authorization", b"Bearer serving")])) == "websocket.accept"


def test_a_fault_on_the_fast_path_is_a_plain_500(make_app):
    app, routes = make_app(), service_router()

    @routes.get("/fault")
    @fast
    async def fault() -> int:
        raise KeyError("s3cret")

    app.include_router(routes)
    (reply,) = replies(app, [("GET", "/fault", None)])
    assert (reply.status_code, reply.json()["error"]["code"]) == (500, "error")
    assert "s3cret" not in reply.text


def test_the_app_can_be_mounted(make_app):
    app = make_app(**KEYS)
    outer = FastAPI(lifespan=lambda _: app.router.lifespan_context(app))
    outer.mount("/ads", app)
    requests = [("GET", f"/ads{HOT[1][1]}", None), ("GET", "/ads/healthz", None)]
    assert statuses(outer, requests, [SERVING, {}]) == [200, 200, 401, 200]


def test_allow_names_every_method_and_only_on_a_405(make_app):
    paths = (
        "/nothing",
        "/console/absent.js",
        "/healthz",
        "/v1/index",
        "/v1/choose",
        "/v1/campaigns/c",
        "/console/console.js",
    )
    found = replies(make_app(), [("GET" if place < 2 else "OPTIONS", path, None) for place, path in enumerate(paths)])
    assert [(reply.status_code, reply.json()["error"]["code"], reply.headers.get("allow")) for reply in found] == [
        (404, "not_found", None),
        (404, "not_found", None),
        (405, "invalid", "GET, HEAD"),
        (405, "invalid", "GET, HEAD, POST"),
        (405, "invalid", "POST"),
        (405, "invalid", "DELETE, GET, HEAD, PATCH, PUT"),
        (405, "invalid", "GET, HEAD"),
    ]


def test_a_body_shorter_than_its_length_is_refused(make_app):
    requests = [("POST", f"/v1/campaigns/c/{action}", None) for action in ("choose", "void")]
    assert statuses(make_app(), requests, [JSON | {"Content-Length": "12"}]) == [400, 400]


def test_the_document_says_which_routes_need_a_key(make_app):
    document = replies(make_app(**KEYS), [("GET", "/openapi.json", None)], [SERVING])[0].json()
    assert document["security"] == [{"key": []}]
    operations = [(path, each) for path, methods in document["paths"].items() for each in methods.values()]
    link = "/c/{name}/{decision}"
    assert [path for path, each in operations if each.get("security") == []] == [*[link] * 2, "/healthz", "/readyz"]
    assert "HTTPValidationError" not in document["components"]["schemas"]


def test_a_caller_can_ask_for_its_role(make_app):
    asked = [("GET", "/v1/role", None)]
    admin, serving, nobody = replies(make_app(**KEYS), asked, [ADMIN, SERVING, {}])
    assert (admin.json(), serving.json(), nobody.status_code) == ({"role": "admin"}, {"role": "serving"}, 401)
    assert replies(make_app(), asked)[0].json() == {"role": "admin"}
