import asyncio
import http.server
import math
import threading
import time

import pytest

import gittins
from gittins import Arm, AsyncClient, Client
from gittins.client import ClickTally


@pytest.fixture
def flaky():
    """A server that follows a script of statuses; 0 trickles a reply for ever."""
    script, seen = [], []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.path)
            status, body = script.pop(0), b'{"files": [], "refused": null}'
            self.send_response(status or 200)
            self.send_header("Content-Length", str(len(body) if status else 10**6))
            self.end_headers()
            try:
                self.wfile.write(body)
                while not status:
                    time.sleep(0.02)
                    self.wfile.write(b" ")
            except OSError:
                pass

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/prefix/", script, seen
        server.shutdown()


def blocking(url, **options):
    with Client(url, **options) as client:
        return client.tables()


def awaited(url, **options):
    async def use():
        async with AsyncClient(url, **options) as client:
            return await client.tables()

    return asyncio.run(use())


@pytest.mark.parametrize("tables", [blocking, awaited])
def test_retries_and_deadlines(flaky, tables):
    url, script, seen = flaky
    script += [503, 502, 200]
    assert tables(url).files == []
    assert seen == ["/prefix/v1/tables"] * 3
    for steps, options, error in (
        ([503, 503], {"retries": 1}, gittins.UnavailableError),
        ([500], {}, gittins.GittinsError),
        ([0], {"timeout": 0.3}, gittins.UnavailableError),
    ):
        script += steps
        with pytest.raises(error):
            tables(url, **options)
        assert not script


def test_errors_are_typed(client):
    with pytest.raises(gittins.LimitError) as caught:
        client.index(1, 1, horizon=1e12)
    assert caught.value.field == "horizon"
    with pytest.raises(gittins.NotFoundError):
        client.get_campaign("absent")
    for wrong in (
        lambda: client.choose([Arm("a")], horizon=math.nan),
        lambda: client.index([1, math.inf], [1, 1], 0.9),
        lambda: client.add_counts("c", "b", [{"id": "a", "impressions": 9, "clicks": math.nan}]),
        lambda: client.get_campaign("../tables"),
        lambda: client.send_clicks("c", "one id"),
        lambda: Client("127.0.0.1:8000"),
        lambda: Client(api_key="two\nlines"),
    ):
        with pytest.raises(gittins.InputError):
            wrong()


def test_names_stay_text_in_urls(client):
    names = ["50% off?", "a#b&c=d", "crème brûlée", "%2F"]
    for name in names:
        assert client.put_campaign(name, [Arm("a")]).name == client.get_campaign(name).name == name
    assert set(names) <= set(client.list_campaigns())
    for name in names:
        client.delete_campaign(name)
    assert not set(names) & set(client.list_campaigns())


def test_the_async_client_runs_a_campaign(server):
    async def use():
        async with AsyncClient(server.url) as client:
            await client.put_campaign("async", [{"id": "a"}, {"id": "b", "paused": True}], rewards="numeric")
            first, second = (await client.decide("async", count=2, timeout=30)).decisions
            client.click("async", first.id, 2.5)
            while client.clicks.pending:
                await asyncio.sleep(0.02)
            await client.void("async", [second.id])
            await client.add_counts(
                "async", "b1", [{"id": "a", "impressions": 9, "clicks": 1, "reward_sum": 4, "reward_squares": 16}]
            )
            status = await client.get_campaign("async")
            client.click("async", first.id, 2.5)
        return status.arms[0], client.clicks

    arm, tally = asyncio.run(use())
    assert (arm.impressions, arm.clicks, arm.reward_sum) == (10, 2, 6.5)
    assert tally == ClickTally(sent=2, accepted=1, duplicate=1)
