"""The stateless routes and the clients, with one worker. wrk has the other core."""

import asyncio
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from gittins import Arm, AsyncClient, Client
from processes import Server
from timing import Figures, ads, load, megabytes, seconds

CHOOSE = ["/v1/choose"]


def run() -> Figures:
    small = {"arms": [Arm(f"ad {i}", i, 100 + 9 * i).as_dict() for i in range(10)], "gamma": 0.99}
    large = {"arms": [arm.as_dict() for arm in ads(10)], "horizon": 10**6}
    plain = Server(command=(sys.executable, str(Path(__file__).with_name("plain_fastapi.py"))))
    with plain, Server("--state", "none") as server:
        for what, body in (("a lattice", small | {"prior": [1, 1]}), ("a surface", large), ("cached solves", small)):
            rates = [[load(each.url, CHOOSE, body, duration=2).rate for each in (server, plain)] for _ in range(3)]
            ours, theirs = np.median(rates, axis=0)
            yield f"POST /v1/choose, 10 arms, from {what}", ours, "a second"
            yield "  against an ordinary FastAPI route with a ready-made answer", ours / theirs, "x"
        yield "  peak memory", megabytes(server.process.pid), "MB"
        yield from _clients(server)

        idle = load(server.url, CHOOSE, large, connections=16).p99_ms
        slow = [f"/v1/index?alpha={1_000 + i}&beta=1000&gamma=0.99997&tol=1e-9" for i in range(90)]
        with ThreadPoolExecutor(len(slow)) as pool:
            solving = [pool.submit(server.http.get, path) for path in slow]
            time.sleep(1)
            busy = load(server.url, CHOOSE, large, connections=16).p99_ms
            assert not all(solve.done() for solve in solving)
        yield "p99 of table hits, 16 connections", idle, "ms"
        yield "  while slow solves fill the pool", busy / idle, "x that"


def _clients(server: Server) -> Figures:
    with Client(server.url) as client:
        yield "Client.index", seconds(lambda: client.index(47, 12_198, horizon=1e6)) * 1e3, "ms"
        yield "  a bare httpx GET of /healthz", seconds(lambda: server.http.get("/healthz")) * 1e3, "ms"
        alpha = np.linspace(10, 1e4, 100_000)
        yield "Client.index, 100,000 states", seconds(lambda: client.index(alpha, 99 * alpha, horizon=1e6)) * 1e3, "ms"
        for count in (10, 10_000):
            arms = ads(count)
            yield f"Client.choose, {count:,} arms", seconds(partial(client.choose, arms, horizon=1e6)) * 1e3, "ms"
            yield "  allocate 1e6 impressions", seconds(partial(client.allocate, arms, 10**6)) * 1e3, "ms"
        chain = np.random.default_rng(0).dirichlet(np.ones(500), 500)
        yield (
            "Client.markov_indices, 500 states",
            seconds(lambda: client.markov_indices(chain, chain[0], 0.9)) * 1e3,
            "ms",
        )

    async def choose_often(tasks: int, arms: list[Arm]) -> float:
        async def task() -> None:
            for _ in range(2_048 // tasks):
                await client.choose(arms, horizon=1e6)

        async with AsyncClient(server.url) as client:
            started = time.perf_counter()
            await asyncio.gather(*(task() for _ in range(tasks)))
            return 2_048 / (time.perf_counter() - started)

    for tasks in (1, 64, 512):
        yield f"AsyncClient.choose, 10 arms, {tasks} at once", asyncio.run(choose_often(tasks, ads(10))), "a second"
