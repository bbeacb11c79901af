"""Durable campaigns of ten arms, with one worker. wrk, and PostgreSQL, have the other core."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gittins import Client
from processes import Postgres, Server
from timing import Figures, ads, load, megabytes, seconds

ONE = ["/v1/campaigns/one/choose"]


def run() -> Figures:
    with tempfile.TemporaryDirectory() as folder, Server("--state", Path(folder, "campaigns.db")) as server:
        yield from _one_campaign("SQLite", server)
        yield from _many_campaigns(server)
    with Postgres() as postgres, Server("--state", postgres.new_database()) as server:
        yield from _one_campaign("PostgreSQL", server)


def _one_campaign(store: str, server: Server) -> Figures:
    with Client(server.url) as client:
        client.put_campaign("one", ads(10))
        single = load(server.url, ONE, {})
        yield f"{store}: single decisions, 64 connections", single.rate, "a second"
        yield "  p99", single.p99_ms, "ms"
        yield "  each with a request_id", load(server.url, ONE, {"request_id": "@ID@"}).rate, "a second"
        yield "  in batches of 1,000", 1_000 * load(server.url, ONE, {"count": 1_000}, 8).rate, "a second"
        yield "  Client.decide", seconds(lambda: client.decide("one")) * 1e3, "ms"
        made = [decision.id for _ in range(5) for decision in client.decide("one", count=10_000).decisions]
        started = time.perf_counter()
        for decision in made:
            client.click("one", decision)
        assert client.flush().accepted == len(made)
        yield "  Client.click, until on disk", len(made) / (time.perf_counter() - started), "a second"
        segmented = {"context": {"device": "phone", "country": "@SEGMENT@"}}
        client.put_campaign("segmented", ads(10))
        rate = load(server.url, ["/v1/campaigns/segmented/choose"], segmented).rate
        yield "  single decisions over 1,000 segments", rate, "a second"
        client.put_campaign("wide", ads(10_000))
        yield (
            "  single decisions among 10,000 arms",
            load(server.url, ["/v1/campaigns/wide/choose"], {}).rate,
            "a second",
        )


def _many_campaigns(server: Server) -> Figures:
    names, arms = [f"c{number}" for number in range(10_000)], ads(10)
    paths = [f"/v1/campaigns/{name}/choose" for name in names]
    with Client(server.url) as client, ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: client.put_campaign(name, arms), names))
    made = 0.0
    while made < 1e7:
        made += 5 * 1_000 * load(server.url, paths, {"count": 1_000}, 8, 5).rate
    spread, single = load(server.url, paths, {}), load(server.url, ONE, {})
    yield "10,000 campaigns, 10 million decisions made: single decisions over all", spread.rate, "a second"
    yield "  against the same on one campaign", spread.rate / single.rate, "x"
    yield "  p99", spread.p99_ms, "ms"
    yield "  in batches of 1,000", 1_000 * load(server.url, paths, {"count": 1_000}, 8).rate, "a second"
    yield "  peak memory", megabytes(server.process.pid), "MB"
    server.kill()
    started = time.perf_counter()
    server.start().http.post(paths[0]).raise_for_status()
    yield "  from a kill to the next decision", time.perf_counter() - started, "s"
