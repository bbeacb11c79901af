"""What a web page may do: the page key, and CORS. `test_example_site` drives the same in a real browser."""

import asyncio
import re

import pytest

from gittins import InputError
from gittins_service.app import create_app
from gittins_service.route_table import route_entries
from gittins_service.settings import ServiceSettings
from processes import in_process

SITE, ELSEWHERE = "https://shop.example.org", "https://shop.example.org.example.net"
KEYS = {"api_key": "admin", "serving_key": "serving", "page_key": "page"}
ADMIN, SERVING, PAGE = ({"Authorization": f"Bearer {key}"} for key in KEYS.values())
CAMPAIGN = {"arms": [{"id": arm} for arm in "abc"], "context_fields": ["device"]}
CHOOSE, CLICKS = "/v1/campaigns/c/choose", "/v1/campaigns/c/clicks"
FOR_PAGES = {
    ("POST", path) for path in (CHOOSE, CLICKS, "/c/c/c", "/ofrep/v1/evaluate/flags", "/ofrep/v1/evaluate/flags/c")
}
PAGES = pytest.mark.parametrize(
    ("settings", "page"),
    [(KEYS, PAGE), ({"allowed_origins": (SITE,)}, {"Origin": SITE} | ADMIN)],
    ids=["the page key", "a listed origin without keys"],
)


@pytest.fixture
def serve(tmp_path):
    """Runs a coroutine with a client of a service that holds the campaign `c`, and that service's every route."""

    def run(settings, visit):
        app = create_app(ServiceSettings(state=str(tmp_path / "c.db"), **settings))
        app.post("/added/later")(lambda: 1)
        routes = {
            (method, re.sub(r"{.*?}", "c", entry.path)): entry.public
            for entry in route_entries(app)
            for method in entry.methods or ()
        }

        async def start():
            async with in_process(app) as http:
                await http.put("/v1/campaigns/c", json=CAMPAIGN, headers=ADMIN)
                await visit(http, routes)

        asyncio.run(start())

    return run


async def logged(http):
    return (await http.get("/v1/campaigns/c/log", headers=ADMIN)).json()["rows"]


@PAGES
def test_a_page_reaches_no_other_route(serve, settings, page):
    async def visit(http, routes):
        guarded = [route for route, public in routes.items() if not public]
        found = {route: (await http.request(*route, json={}, headers=page)).status_code for route in guarded}
        assert {route for route, status in found.items() if status != 403} == FOR_PAGES - {("POST", "/c/c/c")}
        assert {("POST", "/v1/decisions"), ("GET", "/metrics"), ("POST", "/added/later")} <= found.keys()
        assert (await http.get("/", headers=page)).status_code == 401

    serve(settings, visit)


@PAGES
def test_a_page_decides_and_clicks_for_one_visitor(serve, settings, page):
    async def visit(http, _):
        for path, body, field in (
            (CHOOSE, {"ranking": True}, "ranking"),
            (CHOOSE, {"count": 2}, "count"),
            (CHOOSE, {"slots": 11}, "slots"),
            (CLICKS, {"decisions": ["x"], "rewards": [1e9]}, "rewards"),
            (CLICKS, {"decisions": ["x"] * 101}, "decisions"),
        ):
            reply = await http.post(path, json=body, headers=page)
            assert (reply.status_code, reply.json()["error"]["field"]) == (403, field)
        for body in ({"count": "2"}, {"slots": []}, {"request_id": 7}):
            assert (await http.post(CHOOSE, json=body, headers=page)).status_code == 422
        assert (await http.post(CHOOSE, content=b" " * 70_000, headers=page)).status_code == 413
        assert not await logged(http)

        context = {"device": "phone", "email": "someone@example.org", **dict.fromkeys("0123456789", 1)}
        asked = {"slots": 2, "eligible": ["a", "c"], "visitor": "v", "context": context}
        made = (await http.post(CHOOSE, json=asked, headers=page)).json()
        assert {key for key, value in made.items() if value} == {"decisions"}
        assert {each["arm"] for each in made["decisions"]} == {"a", "c"}
        plain = page | {"Content-Type": "text/plain;charset=UTF-8"}
        receipt = await http.post(CLICKS, json={"decisions": [made["decisions"][0]["id"]]}, headers=plain)
        assert receipt.json()["accepted"] == 1
        assert [(row["context"], row["reward"]) for row in await logged(http)] == [
            ({"device": "phone"}, n) for n in (1, 0)
        ]

        own, again, servers = [
            (await http.post(CHOOSE, json={"request_id": "1"}, headers=each)).json() for each in (page, page, ADMIN)
        ]
        assert own == again != servers

    serve(settings, visit)


@pytest.mark.parametrize("keys", [{}, KEYS], ids=["without keys", "with keys"])
@pytest.mark.parametrize("listed", [(), (SITE,)], ids=["by default", "listed"])
def test_cors_is_only_for_listed_origins_and_a_pages_routes(serve, keys, listed):
    async def visit(http, routes):
        allowed = set()
        for origin in (SITE, ELSEWHERE, "null"):
            for method, path in routes:
                asks = {"Access-Control-Request-Method": method, "Access-Control-Request-Headers": "authorization"}
                preflight = await http.options(path, headers={"Origin": origin, **asks})
                reply = await http.request(method, path, headers={"Origin": origin, **PAGE})
                for kind, each in (("preflight", preflight), ("reply", reply)):
                    assert "Access-Control-Allow-Credentials" not in each.headers
                    if granted := each.headers.get("Access-Control-Allow-Origin"):
                        assert kind == "reply" or each.status_code == 200
                        allowed.add((granted, origin, kind, (method, path)))
        kinds = "preflight", "reply"
        assert allowed == {(site, site, kind, route) for site in listed for kind in kinds for route in FOR_PAGES}

    serve({**keys, "allowed_origins": listed}, visit)


def test_without_keys_only_a_listed_origin_can_send_what_needs_no_preflight(serve):
    async def visit(http, _):
        decision = (await http.post(CHOOSE)).json()["decisions"][0]["id"]
        for origin in (ELSEWHERE, "null"):
            for path in (CHOOSE, f"/c/c/{decision}", "/ofrep/v1/evaluate/flags/c"):
                for kind in ({}, {"Content-Type": "text/plain"}):
                    assert (await http.post(path, headers={"Origin": origin, **kind})).status_code == 415
        rebound = {"Origin": SITE, "Host": "shop.example.org"}
        assert (await http.post(CHOOSE, headers=rebound)).status_code == 403
        assert [row["reward"] for row in await logged(http)] == [0]
        assert (await http.post(f"/c/c/{decision}", headers={"Origin": SITE})).status_code == 204

    serve({"allowed_origins": (SITE,)}, visit)


def test_origins_are_read_as_browsers_write_them(monkeypatch):
    monkeypatch.setenv("GITTINS_ALLOWED_ORIGINS", "HTTPS://Example.org:443/, http://crème.example:8080 http://[::1]")
    settings = ServiceSettings.from_environment()
    assert settings.allowed_origins == ("https://example.org", "http://xn--crme-6oa.example:8080", "http://[::1]")
    for variable, value in settings.as_environment().items():
        monkeypatch.setenv(variable, value)
    assert ServiceSettings.from_environment() == settings
    for wrong in ("*", "null", "example.org", "https://*.example.org", "https://example.org/shop", "https://u@a.org"):
        with pytest.raises(InputError, match="allowed_origins"):
            ServiceSettings(allowed_origins=(wrong,))


@pytest.mark.parametrize("others", [{}, {"api_key": "page"}, {"api_key": "admin", "serving_key": "page"}])
def test_the_page_key_needs_an_api_key_and_must_differ(others):
    with pytest.raises(InputError, match="GITTINS_PAGE_KEY"):
        ServiceSettings(page_key="page", **others)
