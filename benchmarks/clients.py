"""The clients, each against what it could at best match, in one run. The server has one worker."""

import asyncio
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import httpx

import gittins
from gittins import AsyncClient, Client
from processes import Server
from timing import Figures, ads, load, seconds

NAMES = [f"c{number}" for number in range(16)]
ARMS = ads(10)
IDS = [arm.id for arm in ARMS]
ROUNDS, SECONDS = 3, 2

Calls = Callable[[int], dict[str, Any]]


def identical(number: int) -> dict[str, Any]:
    return {"name": NAMES[0]}


def different(number: int) -> dict[str, Any]:
    """No two of 1,000 calls in a row are alike."""
    return {
        "name": NAMES[number % 16],
        "context": {"device": ("phone", "tablet", "desktop")[number % 3], "country": f"country {number % 13}"},
        "eligible": IDS[number % 5 :],
        "slots": 1 + number // 16 % 2,
    }


def tasks_rate(url: str, calls: Calls, tasks: int = 256) -> float:
    async def measure() -> float:
        async def task() -> None:
            while time.perf_counter() < started + SECONDS:
                await client.decide(**calls(next(numbers)), fallback=False, timeout=30)

        async with AsyncClient(url) as client:
            started = time.perf_counter()
            await asyncio.gather(*(task() for _ in range(tasks)))
            return (next(numbers) - first) / (time.perf_counter() - started)

    numbers = count(first := time.time_ns())
    return asyncio.run(measure())


def threads_rate(call: Callable[[int], object], threads: int = 32) -> float:
    def thread(_: int) -> None:
        while time.perf_counter() < started + SECONDS:
            call(next(numbers))

    numbers, started = count(first := time.time_ns()), time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(thread, range(threads)))
    return (next(numbers) - first) / (time.perf_counter() - started)


def compared(what: str, ours: Callable[[], float], other: str, theirs: Callable[[], float], unit: str) -> Figures:
    """The two take turns, so that both meet the same noise."""
    rounds = [(ours(), theirs()) for _ in range(ROUNDS)]
    yield what, statistics.median(first for first, _ in rounds), unit
    yield f"  against {other}", statistics.median(first / second for first, second in rounds), "x"


def deciding(server: Server, client: Client) -> Figures:
    paths = [f"/v1/campaigns/{name}/choose" for name in NAMES]

    def wrk(paths: list[str], body: dict[str, Any]) -> float:
        return load(server.url, paths, body, 256, SECONDS).rate

    def decide(calls: Calls, number: int) -> None:
        client.decide(**calls(number), fallback=False, timeout=30)

    def post(calls: Calls, number: int) -> None:
        body = calls(number)
        http.post(f"/v1/campaigns/{body.pop('name')}/choose", json=body).raise_for_status().json()

    with httpx.Client(base_url=server.url, limits=httpx.Limits(max_keepalive_connections=32), timeout=30) as http:
        for what, calls in (("identical calls", identical), ("calls that all differ", different)):
            ours, plain = partial(tasks_rate, server.url, calls), partial(wrk, paths[:1], {})
            yield from compared(f"AsyncClient.decide, 256 tasks, {what}", ours, "wrk's empty calls", plain, "a second")
            if calls is different:
                alike = {name: value for name, value in calls(2).items() if name != "name"} | {"request_id": "@ID@"}
                yield "  against wrk's calls with such fields", ours() / wrk(paths, alike), "x"
            ours, bare = (partial(threads_rate, partial(each, calls)) for each in (decide, post))
            yield from compared(f"Client.decide, 32 threads, {what}", ours, "bare httpx calls", bare, "a second")
        lone, bare = (_milliseconds(partial(each, identical, 0)) for each in (decide, post))
        yield from compared("Client.decide, a lone call", lone, "the time of a bare httpx call", bare, "ms")


def _milliseconds(call: Callable[[], object]) -> Callable[[], float]:
    return lambda: seconds(call) * 1e3


def choosing(client: Client) -> Figures:
    arms = ads(10_000)
    ours, library = (_milliseconds(partial(each.choose, arms, horizon=1e6)) for each in (client, gittins))
    yield from compared("Client.choose, 10,000 arms", ours, "the library's time", library, "ms")
    ours, library = (_milliseconds(partial(_ranking, each.choose, arms)) for each in (client, gittins))
    yield from compared("  with its ranking read", ours, "the library's time", library, "ms")


def _ranking(choose: Callable[..., Any], arms: list[gittins.Arm]) -> object:
    return choose(arms, horizon=1e6).ranking


def run() -> Figures:
    with (
        tempfile.TemporaryDirectory() as folder,
        Server("--state", Path(folder, "campaigns.db")) as server,
        Client(server.url) as client,
    ):
        for name in NAMES:
            client.put_campaign(name, ARMS)
        yield from deciding(server, client)
        yield from choosing(client)
