"""Ten minutes of mixed traffic, with the service's memory each minute."""

import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gittins import Client
from processes import Server
from timing import Figures, ads, megabytes

MINUTES = 10


def _traffic(server: Server, deadline: float) -> int:
    rounds = 0
    with Client(server.url) as client:
        while time.monotonic() < deadline:
            rounds, name, arms = rounds + 1, f"c{random.randrange(50)}", ads(10, random.getrandbits(32))
            client.choose(arms)
            client.allocate(arms, 10_000)
            client.index([random.uniform(0.5, 50) for _ in range(20)], 7.5, random.uniform(0.3, 0.9), tol=1e-7)
            for decision in client.decide(name, count=100, timeout=30).decisions[:3]:
                client.click(name, decision.id)
            client.get_campaign(name, history=True)
            client.put_campaign(f"brief {id(client)}", arms)
            client.delete_campaign(f"brief {id(client)}")
            assert server.http.get(f"/v1/index?{random.random()}=1").status_code == 422
            assert server.http.get(f"/{random.random()}").status_code == 404
    return rounds


def run() -> Figures:
    with tempfile.TemporaryDirectory() as folder, Server("--state", Path(folder, "c.db")) as server:
        with Client(server.url) as client:
            for number in range(50):
                client.put_campaign(f"c{number}", ads(10, number), click_window_seconds=60, half_life_seconds=600)
        deadline = time.monotonic() + 60 * MINUTES
        with ThreadPoolExecutor(3) as pool:
            rounds = pool.map(_traffic, [server] * 3, [deadline] * 3)
            for minute in range(1, MINUTES + 1):
                time.sleep(60)
                yield f"memory after minute {minute}", megabytes(server.process.pid, "VmRSS"), "MB"
            yield "requests", 9 * sum(rounds), ""
