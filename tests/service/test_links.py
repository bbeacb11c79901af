"""The click link, with the store well, stopped and frozen."""

import asyncio
import os
import signal
import time
from contextlib import asynccontextmanager, contextmanager
from urllib.parse import quote

import httpx
import psycopg
import pytest
import sqlalchemy as sa

from gittins import Client
from gittins.campaigns import links
from gittins.campaigns.store import link_directory
from gittins.results.fallback_ids import FallbackIds
from gittins_service.app import create_app
from gittins_service.settings import ServiceSettings
from processes import Postgres, Server, in_process, wait_for

URLS = {"a": "https://example.org/a?x=1&y=%C3%A8#top", "b": "http://example.org/b", "bare": None}
ARMS = [{"id": arm, "url": url} for arm, url in URLS.items()]


class Replica:
    def __init__(self, http):
        self.http = http

    async def put(self, name="c", arms=ARMS, **settings):
        (await self.http.put(f"/v1/campaigns/{quote(name)}", json={"arms": arms, **settings})).raise_for_status()

    async def link(self, arm="a", name="c"):
        reply = await self.http.post(f"/v1/campaigns/{quote(name)}/choose", json={"eligible": [arm]})
        return f"/c/{quote(name)}/{reply.json()['decisions'][0]['id']}"

    async def follow(self, link, method="GET", **headers):
        """Where the link leads, or else the status."""
        reply = await self.http.request(method, link, headers=headers)
        assert reply.headers["Cache-Control"] == "no-store"
        assert ("Location" in reply.headers) == (reply.status_code == 302)
        assert reply.status_code == 302 or reply.headers["Content-Type"].startswith("text/html")
        return reply.headers.get("Location", reply.status_code)

    async def clicks(self, name="c"):
        status = (await self.http.get(f"/v1/campaigns/{quote(name)}")).json()
        return sum(arm["clicks"] for arm in status["arms"] + status["retired"]) if "arms" in status else None


@asynccontextmanager
async def replica(state, api_key=None):
    async with in_process(create_app(ServiceSettings(state=state, api_key=api_key))) as http:
        http.headers.update({"Authorization": f"Bearer {api_key}"} if api_key else {})
        yield Replica(http)


async def until(call, expected):
    async with asyncio.timeout(30):
        while await call() != expected:
            await asyncio.sleep(0.02)


def forged(link):
    return link[:-1] + ("A" if link[-1] != "A" else "B")


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    """So that on a busy machine a click is counted before its reply."""
    monkeypatch.setattr(links, "WAIT_SECONDS", 30)
    monkeypatch.setattr(links, "LOOKUP_SECONDS", 30)


@pytest.fixture
def sqlite(tmp_path):
    return str(tmp_path / "c.db")


def test_only_a_real_click_counts_and_only_once(state):
    async def run():
        async with replica(state) as service:
            name = "crème 50%?"
            await service.put(name)
            link = await service.link(name=name)
            assert await service.follow(link, "HEAD") == URLS["a"]
            for header in (
                {"Sec-Purpose": "prefetch"},
                {"Sec-Purpose": "prefetch;prerender"},
                {"Purpose": "prefetch"},
                {"X-Purpose": "Preview"},
                {"X-Moz": "prefetch"},
            ):
                assert await service.follow(link, **header) == 403
            assert await service.clicks(name) == 0
            found = await asyncio.gather(*(service.follow(f"{link}?url=https://example.net/") for _ in range(20)))
            assert set(found) == {URLS["a"]}
            assert (await service.http.post(link)).status_code == 204
            assert await service.clicks(name) == 1

    asyncio.run(run())


def test_a_link_that_is_not_ours_leads_nowhere(sqlite):
    async def run():
        async with replica(sqlite) as service:
            await service.put()
            await service.put("other")
            link, bare = await service.link(), await service.link("bare")
            others = [link.replace("/c/c/", f"/c/{name}/") for name in ("other", "absent", "%00", "x" * 300)]
            for wrong in (forged(link), link[:-12], f"{link}/more", "/c/c/", "/c/c/%3Cscript%3E", *others):
                assert await service.follow(wrong) == 404
                assert (await service.http.post(wrong)).status_code == 404
            assert "script" not in (await service.http.get("/c/%3Cscript%3E/%3Cscript%3E")).text
            assert await service.follow(bare) == 404
            assert await service.clicks() == 0
            assert (await service.http.post(bare)).status_code == 204
            assert await service.clicks() == 1
            await service.http.delete("/v1/campaigns/c")
            assert await service.follow(link) == 404
            await service.put()
            assert await service.follow(link) == 404

    asyncio.run(run())


def test_retired_expired_voided_and_numeric_links_reach_their_pages(sqlite):
    async def run():
        async with replica(sqlite) as service:
            await service.put(click_window_seconds=1)
            expired, made = await service.link(), time.time()
            await service.put()
            retired, voided = await service.link("b"), await service.link()
            await service.http.post("/v1/campaigns/c/void", json={"decisions": [voided[5:]]})
            await service.put(arms=[{"id": "a", "url": "https://example.org/new"}])
            assert await service.follow(retired) == URLS["b"]

            await service.put("n", rewards="numeric")
            numeric = await service.link(name="n")
            assert await service.follow(numeric) == URLS["a"]
            assert (await service.http.post(numeric)).status_code == 204
            reported = await service.http.post(
                "/v1/campaigns/n/clicks", json={"decisions": [numeric[5:]], "rewards": [9]}
            )
            assert reported.json()["accepted"] == 1

            await asyncio.sleep(made + 1.05 - time.time())
            assert [await service.follow(link) for link in (expired, voided)] == ["https://example.org/new"] * 2
            assert await service.clicks() == 1

    asyncio.run(run())


KEYS = {f"GITTINS_{kind}_KEY": f"the-{kind.lower()}-key-of-this-test" for kind in ("API", "SERVING", "PAGE")}
API_KEY, SERVING_KEY, PAGE_KEY = KEYS.values()


class Cable(httpx.HTTPTransport):
    is_cut = False

    def handle_request(self, request):
        if self.is_cut:
            raise httpx.ConnectError("cut")
        return super().handle_request(request)


def fallback_link(key, arm="a", name="c", window=3_600):
    return f"/c/{name}/{FallbackIds(key).issue(name, window, arm, 1, {})}"


def test_links_rendered_while_the_service_was_away_lead_on_and_count_once(sqlite):
    with Server("--state", sqlite, **KEYS) as server, Client(server.url, API_KEY) as admin:

        def clicks(name):
            return sum(arm.clicks for arm in admin.get_campaign(name).arms)

        for name, key in (("serving", SERVING_KEY), ("admin", API_KEY)):
            admin.put_campaign(name, ARMS)
            with Client(server.url, key, retries=0, transport=(cable := Cable())) as client:
                client.decide(name, timeout=30)
                cable.is_cut = True
                made = client.decide(name, count=5, slots=2, eligible=["a", "b"], context={"device": "phone"})
                assert made.fallback
                early, early_beacon, link_first, client_first, beacon, peeked = made.decisions[:6]

                def follow(decision, method="GET", name=name):
                    reply = server.http.request(method, f"/c/{name}/{decision.id}")
                    expected = (204, None) if method == "POST" else (302, URLS[decision.arm])
                    assert (reply.status_code, reply.headers.get("Location")) == expected

                follow(early)
                follow(early_beacon, "POST")
                assert clicks(name) == 0
                cable.is_cut = False
                wait_for(lambda name=name: clicks(name) == 2)

                follow(link_first)
                follow(beacon, "POST")
                follow(peeked, "HEAD")
                wait_for(lambda name=name: clicks(name) == 4)
                for decision in (early, early_beacon, link_first, client_first, beacon):
                    client.click(name, decision.id)
                tally = client.flush()
                assert (tally.accepted, tally.duplicate) == (1, 4)
                for decision in (early, link_first, client_first, beacon):
                    follow(decision)
                assert clicks(name) == 5

        expired = fallback_link(API_KEY, name="admin", window=-1)
        for link in (expired, *(fallback_link(key, name="admin") for key in (PAGE_KEY, "an old key", ""))):
            assert server.http.get(link).headers["Location"] == URLS["a"]
            assert server.http.post(link).status_code == 404
        assert clicks("admin") == 5
        assert '"level":"error"' not in server.log


@pytest.mark.parametrize("key", [API_KEY, None])
def test_a_fallback_link_leads_only_to_its_arms_url(sqlite, key):
    async def run():
        async with replica(sqlite, key) as service:
            odd = 'a"\t\n1 é'
            await service.put(arms=[*ARMS, {"id": odd, "url": "https://example.org/odd"}])
            await service.put("n", rewards="numeric")
            for name in "cn":
                shown = {"batch_id": "shown", "arms": [{"id": arm, "impressions": 9} for arm in URLS]}
                (await service.http.post(f"/v1/campaigns/{name}/counts", json=shown)).raise_for_status()
            for arm in ("bare", "absent", "", "1", URLS["b"]):
                assert await service.follow(fallback_link(API_KEY, arm)) == 404
            for wrong in (fallback_link(API_KEY, name="absent"), "/c/c/offline.", "/c/c/offline.W10..x"):
                assert await service.follow(wrong) == 404
                assert (await service.http.post(wrong)).status_code == 404
            assert await service.follow(fallback_link(API_KEY, odd)) == "https://example.org/odd"
            assert await service.follow(fallback_link(API_KEY, name="n")) == URLS["a"]
            assert await service.follow(fallback_link("")) == URLS["a"]
            assert await service.clicks() == await service.clicks("n") == 0
            assert await service.follow(fallback_link(API_KEY, "b")) == URLS["b"]
            assert await service.clicks() == (1 if key else 0)

    asyncio.run(run())


def test_a_flood_of_wrong_links_shares_a_few_queries(sqlite):
    statements = []

    def note(_connection, _cursor, statement, *_):
        statements.append(statement)

    async def run():
        async with replica(sqlite) as service:
            await service.put()
            link = await service.link()
            wrong = [link.replace("/c/c/", f"/c/{number}/") for number in range(400)] + [forged(link)] * 400
            sa.event.listen(sa.Engine, "before_cursor_execute", note)
            try:
                assert set(await asyncio.gather(*map(service.follow, wrong))) == {404}
            finally:
                sa.event.remove(sa.Engine, "before_cursor_execute", note)

    asyncio.run(run())
    assert 0 < len(statements) < 20


def test_a_replica_knows_anothers_edits_at_once(postgres):
    async def run():
        state = postgres.new_database()
        async with replica(state) as first, replica(state) as second:
            for _ in range(2):
                await first.put()
                link = await first.link()
                assert await second.follow(link) == URLS["a"]
                await first.put(arms=[{"id": "a", "url": URLS["b"]}])
                assert await second.follow(link) == URLS["b"]
                await first.http.delete("/v1/campaigns/c")
            assert await second.follow(link) == 404

    asyncio.run(run())


@pytest.fixture(scope="module")
def own_postgres(require):
    require(Postgres.PROGRAM, "PostgreSQL")
    with Postgres() as cluster:
        yield cluster


@contextmanager
def stopped(cluster, _):
    cluster.crash()
    try:
        yield
    finally:
        cluster.start()


@contextmanager
def frozen(_, state):
    with psycopg.connect(state) as connection:
        others = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
        pids = [pid for (pid,) in connection.execute(others)]
        pids.append(int(connection.execute("SELECT pg_read_file('postmaster.pid')").fetchone()[0].split()[0]))
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


@pytest.fixture
def entered(monkeypatch):
    """Waits until so many directories hold a campaign, without a request that would make them look for it."""
    directories, start = [], link_directory.LinkDirectory.__init__
    monkeypatch.setattr(
        link_directory.LinkDirectory, "__init__", lambda self, *given: directories.append(self) or start(self, *given)
    )

    async def holders():
        return sum(each.get("c") is not None for each in directories)

    return lambda count: until(holders, count)


def test_the_replica_that_decides_does_not_wait_for_its_poll(postgres, entered, monkeypatch):
    monkeypatch.setattr(link_directory, "POLL_SECONDS", 3_600)
    monkeypatch.setattr(link_directory, "_SLOWEST_POLL_SECONDS", 3_600)

    async def run():
        state = postgres.new_database()
        async with replica(state) as decider, replica(state) as maker:
            await maker.put("before")
            await decider.link(name="before")
            await maker.put()
            await decider.link()
            await entered(2)

    asyncio.run(run())


@pytest.mark.parametrize("outage", [stopped, frozen])
def test_in_an_outage_links_work_on_every_replica_and_count_later(own_postgres, outage, entered, monkeypatch):
    monkeypatch.setattr(link_directory, "_OVERLAP_SECONDS", 0.5)

    async def run():
        state = own_postgres.new_database()
        async with replica(state) as older, replica(state) as maker:
            await maker.put()
            made = [await maker.link(arm) for arm in ("a", "b", "a", "a", "bare")]
            await asyncio.sleep(0.6)  # so that the newer replica must find the campaign by its scan
            async with replica(state) as newer:
                await entered(3)
                monkeypatch.setattr(links, "WAIT_SECONDS", 0.1)
                monkeypatch.setattr(links, "LOOKUP_SECONDS", 0.1)
                with outage(own_postgres, state):
                    assert await older.follow(made[3], "HEAD") == URLS["a"]
                    for service, link, arm in zip((maker, older, newer), made, "aba", strict=False):
                        assert [await service.follow(link) for _ in range(2)] == [URLS[arm]] * 2
                    assert await older.follow(made[0]) == URLS["a"]
                    assert (await older.http.post(made[4])).status_code == 204
                    assert await older.follow(forged(made[3])) == 404
                    assert await older.follow(made[3].replace("/c/c/", "/c/absent/")) == 503
                await until(maker.clicks, 4)
        async with replica(state) as later:
            assert await later.clicks() == 4

    asyncio.run(run())


def test_a_fallback_link_outlasts_an_outage_of_the_store(own_postgres):
    async def run():
        state = own_postgres.new_database()
        async with replica(state, API_KEY) as service:
            await service.put()
            with stopped(own_postgres, state):
                assert await service.follow(fallback_link(API_KEY)) == URLS["a"]
                assert await service.follow(fallback_link("an old key")) == URLS["a"]
                assert await service.follow(fallback_link(API_KEY, name="absent")) == 503

            async def report_impressions():
                shown = {"batch_id": "shown", "arms": [{"id": "a", "impressions": 2}]}
                return (await service.http.post("/v1/campaigns/c/counts", json=shown)).status_code

            await until(report_impressions, 200)
            await until(service.clicks, 1)

    asyncio.run(run())


def test_past_the_limits_on_memory(own_postgres, monkeypatch, caplog):
    monkeypatch.setattr(links, "MAX_PUT_OFF", 3)
    monkeypatch.setattr(link_directory, "MAX_URL_BYTES", 100)

    async def run():
        state = own_postgres.new_database()
        async with replica(state) as service:
            await service.put()
            await service.put("no room")
            made, roomless = [await service.link() for _ in range(5)], await service.link(name="no room")
            assert await service.follow(roomless) == URLS["a"]
            with stopped(own_postgres, state):
                assert [await service.follow(link) for link in made] == [URLS["a"]] * 5
                assert await service.follow(roomless) == 503
                away = await service.http.post("/ofrep/v1/evaluate/flags/c", json={"context": {"targetingKey": "v"}})
                assert (away.status_code, away.json()["errorCode"]) == (503, "GENERAL")
            await until(service.clicks, 3)

    asyncio.run(run())
    assert "2 clicks on links were not counted" in caplog.text
