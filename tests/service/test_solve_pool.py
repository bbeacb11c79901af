import asyncio
import json
import math
import select

import pytest

from gittins.indices.lookup import SolveCache
from gittins.solvers.posteriors import BERNOULLI
from gittins.solvers.query import DEFAULT, Query
from gittins_service import solve_pool
from gittins_service.app import create_app
from gittins_service.settings import ServiceSettings
from processes import Server, in_process, wait_for

SLOW = {"alpha": [1_000.5 + number for number in range(2_000)], "beta": [1_000], "gamma": 0.9999, "tol": 1e-9}
QUICK = "/v1/index?alpha=2.5&beta=7.25&gamma=0.93"


def test_a_quick_solve_passes_slow_requests_and_abandoned_ones_stop():
    with Server("--state", "none") as server:
        body = json.dumps(SLOW).encode()
        with server.connect() as slow:
            slow.sendall(b"POST /v1/index HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n")
            slow.sendall(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            wait_for(lambda: server.metric('gittins_states_total{answered_by="solver"}'))
            assert server.http.get(QUICK).json()["source"] == "solved"
            assert not select.select([slow], [], [], 0)[0]
        wait_for(lambda: server.metric('gittins_request_seconds_count{method="POST"'), 10)

        # Each of these takes a turn in the pool, where the slow request would have had one too.
        before = server.metric("gittins_solves_total")
        for number in range(10):
            assert (
                server.http.get(f"/v1/index?alpha=2.5&beta=7.25&gamma=0.93{number + 1}1").json()["source"] == "solved"
            )
        assert server.metric("gittins_solves_total") - before in (10, 11)  # one may have been about to start


def in_one_thread(use):
    async def run():
        async with in_process(create_app(ServiceSettings(state="none", workers=1_024))) as http:
            return await use(http)

    return asyncio.run(run())


def test_one_querys_error_does_not_fail_a_request_that_shares_another():
    asked = {"horizon": 1e8, "tol": 1e-9}

    async def use(http):
        both = http.post("/v1/index", json={"alpha": [1.5, 1e12], "beta": [1.5, 1e12], **asked})
        return await asyncio.gather(both, http.post("/v1/index", json={"alpha": [1e12], "beta": [1e12], **asked}))

    assert [reply.status_code for reply in in_one_thread(use)] == [422, 200]


def test_a_retry_after_the_deadline_goes_on_from_the_cache(monkeypatch):
    monkeypatch.setattr(solve_pool, "DEADLINE_SECONDS", 0.01)

    async def use(http):
        statuses = []
        while 200 not in statuses and len(statuses) < 3_000:
            statuses.append((await http.post("/v1/index", json=SLOW | {"alpha": SLOW["alpha"][:3]})).status_code)
        return statuses

    assert set(in_one_thread(use)) == {200, 503}


def test_the_cache_keeps_what_was_used_last():
    cache, (a, b, c) = (
        SolveCache(2),
        (Query(BERNOULLI, alpha, 1.0, 0.9, math.inf, DEFAULT) for alpha in (1.0, 2.0, 3.0)),
    )
    first = cache.solve(a)
    assert first.index == pytest.approx(0.7029, abs=1e-3)
    cache.solve(b)
    assert cache.solve(a) is first
    cache.solve(c)
    assert [cache.get(query) is not None for query in (a, b, c)] == [True, False, True]
