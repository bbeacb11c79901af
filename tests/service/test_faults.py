"""Campaigns against real processes that die."""

import heapq
import os
import random
import resource
import signal
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import psycopg
import pytest

import gittins
from gittins import Arm, Client
from gittins.simulation import Scenario, simulate
from processes import PgBouncer, Server, wait_for

ARMS = [Arm("a"), Arm("b"), Arm("c")]


def insist(servers, action, body, name="c"):
    """Sends the same request, to any of the servers, until one acknowledges it."""

    def attempt():
        try:
            reply = random.choice(servers).http.post(f"/v1/campaigns/{name}/{action}", json=body)
        except httpx.TransportError:
            return None
        return reply.status_code != 503 and reply.raise_for_status().json()

    return wait_for(attempt, 120)


def counts(server, name="c"):
    arms = server.http.get(f"/v1/campaigns/{name}").json()["arms"]
    assert all(arm["clicks"] <= arm["impressions"] for arm in arms)
    return tuple(Counter({arm["id"]: arm[kind] for arm in arms}) for kind in ("impressions", "clicks"))


def create(server, name="c", **settings):
    with Client(server.url) as client:
        client.put_campaign(name, ARMS, **settings)


def under_load(servers, disturb):
    """Returns the impressions and clicks that were acknowledged while `disturb` ran."""
    stop = threading.Event()

    def visitor(_):
        shown, clicked = Counter(), Counter()
        while not stop.is_set():
            made = insist(servers, "choose", {"count": 3, "request_id": uuid.uuid4().hex})["decisions"]
            receipt = insist(servers, "clicks", {"decisions": [made[0]["id"]]})
            assert receipt["accepted"] + receipt["duplicate"] == 1
            shown.update(decision["arm"] for decision in made)
            clicked[made[0]["arm"]] += 1
        return shown, clicked

    with ThreadPoolExecutor(4) as pool:
        results = pool.map(visitor, range(4))
        try:
            disturb()
        finally:
            stop.set()
        shown, clicked = (sum(parts, Counter()) for parts in zip(*results, strict=True))
    assert shown.total() > 100
    return shown, clicked


def test_twenty_kills_lose_and_double_nothing(state):
    with Server("--state", state) as server:
        create(server)

        def kill_often():
            for _ in range(20):
                time.sleep(random.uniform(0.05, 0.2))
                server.kill()
                server.start()

        assert under_load([server], kill_often) == counts(server)


def test_one_click_sent_twenty_times_at_once_and_after_a_restart(state):
    with Server("--state", state) as server, ThreadPoolExecutor(20) as pool:
        create(server)
        body = {"decisions": [insist([server], "choose", {})["decisions"][0]["id"]]}
        receipts = list(pool.map(lambda _: insist([server], "clicks", body), range(20)))
        assert sorted(receipt["accepted"] for receipt in receipts) == [0] * 19 + [1]
        server.kill()
        assert insist([server.start()], "clicks", body)["duplicate"] == 1
        assert counts(server)[1].total() == 1


def test_two_replicas_with_one_killed(postgres):
    state = postgres.new_database()
    with Server("--state", state) as first, Server("--state", state, "--workers", 2) as second:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(create, [first, second] * 4))

        def kill_one():
            time.sleep(1.5)
            first.kill()
            time.sleep(0.5)

        assert under_load([first, second], kill_one) == counts(second)


def test_the_database_goes_down_and_comes_back(postgres):
    with Server("--state", postgres.new_database()) as server:
        create(server)

        def outage():
            time.sleep(0.5)
            postgres.crash()
            try:
                refused = server.http.post("/v1/campaigns/c/choose")
                assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
                assert server.http.get("/v1/index?alpha=1&beta=1&gamma=0.9").status_code == 200
                assert server.http.get("/readyz").status_code == 200
            finally:
                postgres.start()
            time.sleep(0.5)

        assert under_load([server], outage) == counts(server)
        assert "s3cret" not in server.log

        postgres.crash()
        postgres.start()
        assert server.http.post("/v1/campaigns/c/choose").status_code == 200


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_disk_that_takes_no_writes(tmp_path):
    with Server("--state", tmp_path / "c.db") as server:
        create(server)
        made = insist([server], "choose", {"count": 5})["decisions"]
        click, before = {"decisions": [made[0]["id"]]}, counts(server)
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
        for action, body in (("choose", {}), ("clicks", click)):
            assert server.http.post(f"/v1/campaigns/c/{action}", json=body).status_code == 503
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
        assert counts(server) == before
        assert insist([server], "clicks", click)["accepted"] == 1


def test_the_client_carries_on_while_the_service_is_away(tmp_path):
    with Server("--state", tmp_path / "c.db") as server, Client(server.url, timeout=0.5) as client:
        client.put_campaign("c", [Arm("poor", 1, 10**5), Arm("good", 900, 10**4), Arm("fair", 500, 10**5)], timeout=30)
        start = counts(server)
        online = client.decide("c", eligible=["good"], timeout=30).decisions[0]

        server.process.send_signal(signal.SIGSTOP)  # the request is taken, and counted later, but never answered
        stalled = client.decide("c", eligible=["good"], timeout=0.2)
        server.process.send_signal(signal.SIGCONT)
        wait_for(lambda: not client.flush().pending and counts(server)[0] - start[0] == {"good": 2})
        server.kill()
        away = client.decide("c", count=2, slots=2, eligible=["poor", "fair"])
        assert stalled.fallback
        assert away.fallback
        assert sorted(decision.arm for decision in away.decisions) == ["fair", "fair", "poor", "poor"]
        assert [decision.position for decision in away.decisions] == [1, 2] * 2
        for arguments in ({"name": "never seen"}, {"name": "c", "fallback": False}):
            with pytest.raises(gittins.UnavailableError):
                client.decide(**arguments)

        offline = away.decisions[0].id
        for decision in (online.id, online.id, offline, offline, offline[:-2] + "xx", "\ud800"):
            client.click("c", decision)
        assert client.flush().pending == 6
        server.start()
        wait_for(lambda: not client.clicks.pending)
        assert client.clicks == gittins.client.ClickTally(sent=6, accepted=2, duplicate=2, rejected=2)
        now = counts(server)
        assert (now[0] - start[0], now[1] - start[1]) == (
            {"good": 2, "fair": 2, "poor": 2},
            {"good": 1, away.decisions[0].arm: 1},
        )

        server.kill()
        client.click("c", online.id)
    assert (client.clicks.sent, client.clicks.dropped, client.clicks.pending) == (7, 1, 0)


def test_a_whole_run_has_exact_counts_and_the_simulators_losses(state):
    """Twelve campaigns, with late, doubled and reordered clicks, and a kill in the middle."""
    rates, steps, block, late_steps = {"a": 0.03, "b": 0.05, "c": 0.08}, 100, 200, 5
    rng, names = random.Random(0), [f"run {i}" for i in range(12)]
    shown, clicked, coming = {name: Counter() for name in names}, {name: Counter() for name in names}, []
    with Server("--state", state) as server:
        for name in names:
            create(server, name, budget=steps * block)
        for step in range(steps + 1):
            if step == steps // 2:
                server.kill()
                server.start()
            for name in names if step < steps else ():
                for decision in insist([server], "choose", {"count": block}, name)["decisions"]:
                    shown[name][decision["arm"]] += 1
                    if rng.random() < rates[decision["arm"]]:
                        clicked[name][decision["arm"]] += 1
                        due = step + rng.expovariate(1 / late_steps)
                        for again in (0, 3)[: rng.randint(1, 2)]:
                            heapq.heappush(coming, (due + again, name, decision["id"]))
            due = {}
            while coming and (coming[0][0] < step + 1 or step == steps):
                _, name, decision = heapq.heappop(coming)
                due.setdefault(name, []).append(decision)
            for name, decisions in due.items():
                assert not insist([server], "clicks", {"decisions": decisions}, name)["rejected"]
        assert all(counts(server, name) == (shown[name], clicked[name]) for name in names)

    lost = np.mean([sum(count * (0.08 - rates[arm]) for arm, count in shown[name].items()) for name in names])
    scenario = Scenario(list(rates.values()), steps * block, block=block // 4, batch=block, delay=late_steps * block)
    expected = simulate(scenario, ["default"], runs=2_400)["default"].lost.reshape(-1, len(names)).mean(axis=1)
    assert 0.7 * expected.min() < lost < 1.3 * expected.max()


def test_sigterm_ends_the_service_while_the_database_is_paused(postgres):
    state = postgres.new_database()
    with Server("--state", state, "--drain-seconds", 1) as server, ThreadPoolExecutor(2) as pool:
        create(server)
        counts(server)
        with psycopg.connect(state) as connection:
            others = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
            backends = [pid for (pid,) in connection.execute(others)]
        assert len(backends) >= 2  # the one that writes, and one or two that read
        for pid in backends:
            os.kill(pid, signal.SIGSTOP)
        try:
            stuck = [
                pool.submit(server.http.request, *call)
                for call in (("POST", "/v1/campaigns/c/choose"), ("GET", "/v1/campaigns/c"))
            ]
            time.sleep(0.3)
            assert not any(request.done() for request in stuck)
            server.process.terminate()
            server.process.wait(35)
        finally:
            for pid in backends:
                os.kill(pid, signal.SIGCONT)


def test_behind_pgbouncer_in_transaction_mode(postgres, require):
    require(PgBouncer.PROGRAM, "PgBouncer")
    with PgBouncer(postgres.new_database()) as pooler, Server("--state", pooler.url, "--workers", 2) as server:
        create(server)
        with ThreadPoolExecutor(8) as pool:
            replies = list(pool.map(lambda _: server.http.post("/v1/campaigns/c/choose").status_code, range(600)))
        assert (set(replies), counts(server)[0].total()) == ({200}, 600)
        with psycopg.connect(pooler.url) as first, psycopg.connect(pooler.url) as second:
            assert [other.execute("SHOW lock_timeout").fetchone() for other in (first, second)] == [("0",)] * 2
