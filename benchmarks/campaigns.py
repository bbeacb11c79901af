"""Durable campaigns of ten arms, with one worker. wrk, and PostgreSQL, have the other core."""

import signal
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, median_low
from typing import Any

from gittins import Client
from processes import Postgres, Server
from timing import Figures, Load, ads, command_cost, load, megabytes, seconds

ONE = ["/v1/campaigns/one/choose"]


def run() -> Figures:
    with tempfile.TemporaryDirectory() as folder, Server("--state", Path(folder, "campaigns.db")) as server:
        yield from _one_campaign("SQLite", server)
        yield from _while_reading(server)
        yield from _download(server, Path(folder))
        yield from _many_campaigns(server)
    with Postgres() as postgres:
        with Server("--state", postgres.new_database()) as server:
            yield from _one_campaign("PostgreSQL", server)
        yield from _two_workers(postgres.new_database())


def _against(rate: Callable[[], float], baseline: Callable[[], float], rounds: int = 3) -> float:
    """The median ratio of rounds that take turns, since a rate over HTTP drifts from minute to minute."""
    return median(rate() / baseline() for _ in range(rounds))


def _rate(server: Server, names: list[str], body: Any = None, connections: int = 64) -> Callable[[], float]:
    return lambda: load(server.url, [f"/v1/campaigns/{name}/choose" for name in names], body or {}, connections, 2).rate


def _one_campaign(store: str, server: Server) -> Figures:
    with Client(server.url) as client:
        for name in ("one", "segmented"):
            client.put_campaign(name, ads(10))
        client.put_campaign("unlogged", ads(10), log_retention_seconds=0)
        client.put_campaign("limited", [arm.as_dict() | {"min_share": 0.02} for arm in ads(10)])
        client.put_campaign("wide", ads(10_000))
        single, one = load(server.url, ONE, {}), _rate(server, ["one"])
        yield f"{store}: single decisions, 64 connections", single.rate, "a second"
        yield "  p99", single.p99_ms, "ms"
        yield "  against no log", _against(one, _rate(server, ["unlogged"])), "x"
        segmented = {"context": {"device": "phone", "country": "@SEGMENT@"}}
        for what, rate in (
            ("each with a request_id", _rate(server, ["one"], {"request_id": "@ID@"})),
            ("each for a new visitor", _rate(server, ["one"], {"visitor": "@ID@"})),
            ("with share limits", _rate(server, ["limited"])),
            ("over 1,000 segments", _rate(server, ["segmented"], segmented)),
            ("among 10,000 arms", _rate(server, ["wide"])),
        ):
            yield f"  {what}, against the plain ones", _against(rate, one), "x"
        batches, unlogged = (_rate(server, [name], {"count": 1_000}, 8) for name in ("one", "unlogged"))
        yield "  in batches of 1,000", 1_000 * batches(), "a second"
        yield "    against no log", _against(batches, unlogged), "x"
        yield "  Client.decide", seconds(lambda: client.decide("one")) * 1e3, "ms"
        made = [decision.id for _ in range(5) for decision in client.decide("one", count=10_000).decisions]
        started = time.perf_counter()
        for decision in made:
            client.click("one", decision)
        assert client.flush().accepted == len(made)
        yield "  Client.click, until on disk", len(made) / (time.perf_counter() - started), "a second"


def _while_reading(server: Server) -> Figures:
    """A console asks for its pages every two seconds, and a download asks without a pause."""
    one, campaign = _rate(server, ["one"]), "/v1/campaigns/one"
    for what, paths, pause in (
        ("a status", [campaign], 0.5),
        ("a console's refresh", [campaign, f"{campaign}/timeline", f"{campaign}/changes", "/v1/overview"], 2.0),
        ("a page of 10,000 rows of the log, with its wait", [f"{campaign}/log?limit=10000"], 0.0),
    ):
        took: list[float] = []
        share = _against(lambda: _beside(one, server, paths, pause, took), one)  # noqa: B023
        yield f"{what}, with decisions at full rate", median(took) * 1e3, "ms"
        yield "  the decisions' rate meanwhile", share, "x"


def _beside(rate: Callable[[], float], server: Server, paths: list[str], pause: float, took: list[float]) -> float:
    """The rate while a thread reads the paths again and again. Adds the seconds of each reading to `took`."""
    done = threading.Event()

    def read() -> None:
        while not done.wait(0.2 if not took else pause / 2):
            started = time.perf_counter()
            for path in paths:
                server.http.get(path).raise_for_status()
            took.append(time.perf_counter() - started)
            done.wait(pause / 2)

    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read)
        try:
            return rate()
        finally:
            done.set()
            reading.result()


def _download(server: Server, folder: Path) -> Figures:
    with Client(server.url) as client:
        client.put_campaign("million", ads(10), holdout=0.1)
        for _ in range(100):
            made = client.decide("million", count=10_000, timeout=30).decisions
            client.send_clicks("million", [each.id for each in made[::50]])
    for name in ("log.csv", "log.parquet"):
        took, peak = command_cost("campaigns", "log", "million", "--url", server.url, "--output", str(folder / name))
        yield f"gittins campaigns log, a million decisions to {name}", took, "s"
        yield "  peak memory", peak, "MB"


def _two_workers(database: str) -> Figures:
    names = [f"c{number}" for number in range(100)]
    with Server("--state", database) as single, Server("--state", database, "--workers", 2) as double:
        with Client(single.url) as client:
            for name in names:
                client.put_campaign(name, ads(10))
        for what, some in (("one campaign", names[:1]), ("100 campaigns", names)):
            yield (
                f"PostgreSQL: two workers against one, {what}",
                _against(_rate(double, some), _rate(single, some)),
                "x",
            )


def _beside_one_campaign(server: Server, paths: list[str]) -> list[tuple[Load, Load]]:
    """The server is frozen between its rounds, so it does none of its background work in the other's time. It files
    its backlog about once in two rounds.
    """
    rounds = []
    with tempfile.TemporaryDirectory() as folder, Server("--state", Path(folder, "one.db")) as alone:
        with Client(alone.url) as client:
            client.put_campaign("one", ads(10))
        for _ in range(7):
            spread = load(server.url, paths, {}, duration=10)
            server.process.send_signal(signal.SIGSTOP)
            try:
                rounds.append((spread, load(alone.url, ONE, {}, duration=3)))
            finally:
                server.process.send_signal(signal.SIGCONT)
    return rounds


def _many_campaigns(server: Server) -> Figures:
    names, arms = [f"c{number}" for number in range(10_000)], ads(10)
    paths = [f"/v1/campaigns/{name}/choose" for name in names]
    with Client(server.url) as client, ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: client.put_campaign(name, arms), names))
    made = 0.0
    while made < 1e7:
        made += 5 * 1_000 * load(server.url, paths, {"count": 1_000}, 8, 5).rate
    rounds = _beside_one_campaign(server, paths)
    spread = median_low(spread for spread, _ in rounds)
    yield "10,000 campaigns, 10 million decisions made: single decisions over all", spread.rate, "a second"
    yield "  against one campaign of that service", _against(_rate(server, names), _rate(server, ["one"]), 15), "x"
    yield "  against a new service with one campaign", median(spread.rate / one.rate for spread, one in rounds), "x"
    yield "  p99", spread.p99_ms, "ms"
    yield "  in batches of 1,000", 1_000 * load(server.url, paths, {"count": 1_000}, 8).rate, "a second"
    yield "  a page of the overview", seconds(lambda: server.http.get("/v1/overview").raise_for_status()) * 1e3, "ms"
    yield "  peak memory", megabytes(server.process.pid), "MB"
    server.kill()
    started = time.perf_counter()
    server.start().http.post(paths[0]).raise_for_status()
    yield "  from a kill to the next decision", time.perf_counter() - started, "s"
