"""OpenFeature, click links and beacons, with one worker on PostgreSQL. wrk, and PostgreSQL, have the other core."""

import time

from gittins import Client
from processes import Postgres, Server, wait_for
from timing import Figures, load, seconds

ARMS = [{"id": f"ad {number}", "url": f"https://example.org/{number}"} for number in range(10)]


def run() -> Figures:
    with Postgres() as postgres, Server("--state", postgres.new_database()) as server, Client(server.url) as client:

        def follow() -> None:
            assert server.http.get(unclicked.pop()).status_code == 302

        def clicks() -> int:
            return sum(arm.clicks for arm in client.get_campaign("one").arms)

        client.put_campaign("one", ARMS)
        links = [f"/c/one/{each.id}" for _ in range(5) for each in client.decide("one", count=10_000).decisions]
        unclicked, visitor = links[:10_000], {"context": {"targetingKey": "@ID@"}}
        flags = load(server.url, ["/ofrep/v1/evaluate/flags/one"], visitor)
        yield "OpenFeature, each for a new visitor, 64 connections", flags.rate, "a second"
        yield "A click link, until its redirect", seconds(follow) * 1e3, "ms"
        postgres.crash()
        yield "  with the store stopped", seconds(follow) * 1e3, "ms"
        postgres.start()
        started = time.perf_counter()
        wait_for(lambda: clicks() == 10_000 - len(unclicked))
        yield "  from the store's return until those clicks are counted", time.perf_counter() - started, "s"
        yield "Clicks by beacon, 64 connections", load(server.url, links[10_000:], {}).rate, "a second"
