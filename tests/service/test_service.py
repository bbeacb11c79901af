import asyncio
import json
import select
import shutil
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import httpx
import numpy as np
import pytest

import gittins
from gittins import Arm
from processes import GITTINS, Server, clean_environment, wait_for

ARMS = [Arm("dark", clicks=19, impressions=1204, value=0.42), Arm("new", alpha=1, beta=99), Arm("crème", 7, 870)]
JSON = {"Content-Type": "application/json"}


def test_the_client_gets_what_the_library_gives(client):
    assert client.choose(ARMS, horizon=1e6, prior=(2, 80)) == gittins.choose(ARMS, horizon=1e6, prior=(2, 80))
    assert client.choose(ARMS) == gittins.choose(ARMS)
    assert client.allocate(ARMS, 5_000, seed=1) == gittins.allocate(ARMS, 5_000, seed=1)
    assert client.index(1, 1, 0.9) == gittins.index(1, 1, 0.9)
    assert client.index([1, 2.5, 47], [1, 7.25, 12_198], 0.9, details=True).source == [
        "table",
        "solved",
        "interpolated",
    ]
    assert client.normal_index(1, 5, 2, gamma=0.99) == gittins.normal.index(1, 5, 2, gamma=0.99)
    assert client.normal_gamma_index([1], 5, 2, 3, horizon=50) == [gittins.normal_gamma.index(1, 5, 2, 3, horizon=50)]
    gaussian = [Arm("a", mean=1, n=4), Arm("b", mean=1, kappa=4, a=2, b=2)]
    assert client.choose(gaussian, gamma=0.9) == gittins.choose(gaussian, gamma=0.9)
    assert client.tables().files[0].name == "default.h5"


def test_get_agrees_with_post(server, client):
    for path, state, call in (
        ("index", {"alpha": 2, "beta": 198}, client.index),
        ("normal/index", {"mean": -1, "n": 3}, client.normal_index),
        ("normal_gamma/index", {"mean": 0, "kappa": 3, "a": 2, "b": 1}, client.normal_gamma_index),
    ):
        assert server.http.get(f"/v1/{path}", params=state | {"horizon": "2e2"}).json() == asdict(
            call(**state, horizon=200, details=True)
        )


def test_the_async_client(server):
    async def use():
        async with gittins.AsyncClient(server.url) as client:
            with pytest.raises(gittins.InputError, match="gamma"):
                await client.index(1, 1, gamma=1)
            return await asyncio.gather(client.choose(ARMS, gamma=0.9999), client.allocate(ARMS, 10, seed=0))

    assert asyncio.run(use()) == [gittins.choose(ARMS, gamma=0.9999), gittins.allocate(ARMS, 10, seed=0)]


@pytest.mark.parametrize("discount", [{"gamma": 0.999999}, {"horizon": 1_000_000}])
def test_posteriors_of_a_production_size_come_from_a_table(client, discount):
    """The ranges are those of the Open Bandit Dataset's recommender."""
    rng = np.random.default_rng(0)
    weight, rate = 10 ** rng.uniform(3.34, 5.44, 160), rng.uniform(0.0009, 0.005, 160)
    alpha, beta = (weight * rate).tolist(), (weight * (1 - rate)).tolist()
    found = client.index(alpha, beta, **discount, details=True)
    assert set(found.source) == {"interpolated"}
    for a, b, bonus, error in zip(alpha, beta, found.bonus, found.error, strict=True):
        assert abs(bonus - gittins.solve(a, b, **discount, tol=1e-4 * bonus).bonus) <= error <= 1e-3 * bonus


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("choose", '{"arms": [{"id": "a", "value": NaN}]}', "arms[0].value"),
        ("choose", '{"arms": [{"id": "a"}, {"id": "b", "alpha": 1e999, "beta": 1}]}', "arms[1].alpha"),
        ("choose", '{"arms": [{"id": "a", "clicks": true, "impressions": 2}]}', "arms[0].clicks"),
        ("choose", '{"arms": [{"id": "a", "clicks": 3, "impressions": 2}]}', "arms[0].clicks"),
        ("choose", '{"arms": [{"id": "a", "click": 3}]}', "arms[0].click"),
        ("choose", '{"arms": [{"id": "a"}, {"id": "a"}]}', "arms[1].id"),
        ("choose", '{"arms": [{"id": "\\ud800"}]}', "body"),
        ("choose", '{"arms": []}', "arms"),
        ("choose", '{"arms": [{"id": "a"}], "gamma": 1}', "gamma"),
        ("choose", '{"arms": [{"id": "a"}], "prior": {"alpha": 1, "beta": 1}}', "prior"),
        ("choose", json.dumps({"arms": [{"id": str(i)} for i in range(10_001)]}), "arms"),
        ("choose?gamma=0.9", '{"arms": [{"id": "a"}]}', "query"),
        ("choose", "[" * 100_000, "body"),
        ("choose", "", "arms"),
        ("allocate", '{"arms": [{"id": "a"}], "count": -1}', "count"),
        ("index", '{"alpha": [1, true], "beta": [1, 1], "gamma": 0.9}', "alpha[1]"),
        ("index", '{"alpha": [1, 2], "beta": [1, 2, 3], "gamma": 0.9}', "beta"),
        ("index", '{"alpha": [-Infinity], "beta": [1], "gamma": 0.9}', "alpha"),
        ("index", '{"alpha": [1e6], "beta": [1e7], "horizon": 1e8, "tol": 1e-12}', "tol"),
        ("index", json.dumps({"alpha": [1] * 100_001, "beta": [1], "gamma": 0.9}), "alpha"),
        ("index", json.dumps({"alpha": list(range(1, 10_002)), "beta": [0.01], "gamma": 0.9}), "body"),
        ("index?alpha=nan&beta=1&gamma=0.9", None, "alpha"),
        ("index?alpha=1&alpha=2&beta=1&gamma=0.9", None, "alpha"),
        ("index?alpha=1&beta=1&gama=0.9", None, "gama"),
        ("index?alpha=1&beta=1&horizon=1e10", None, "horizon"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_bad_input_gets_one_short_error(server, path, body, field):
    reply = server.http.request("GET" if body is None else "POST", f"/v1/{path}", content=body, headers=JSON)
    assert (reply.status_code, reply.json()["error"]["field"]) == (422, field)
    assert reply.json()["error"].keys() == {"code", "field", "message"}
    assert len(reply.content) < 300


def test_other_refusals_have_the_same_shape(server):
    chunks = (b" " * 2**20 for _ in range(9))
    for status, reply in (
        (404, server.http.get("/v1/nothing")),
        (405, server.http.delete("/v1/choose")),
        (413, server.http.post("/v1/choose", content=b" " * 9 * 2**20, headers=JSON)),
        (413, server.http.post("/v1/choose", content=chunks, headers=JSON)),
        (415, server.http.post("/v1/choose", content="{}", headers={"Content-Type": "text/plain"})),
        (415, server.http.post("/v1/campaigns/any/choose", headers={"Origin": "https://example.org"})),
        (403, server.http.get("/v1/tables", headers={"Host": "localhost.example.org"})),
    ):
        assert (reply.status_code, reply.json()["error"].keys()) == (status, {"code", "field", "message"})
    assert server.http.get("/v1/tables", headers={"Host": "[::1]:80"}).status_code == 200


def test_identical_queries_share_one_solve(server):
    before, url = server.metric("gittins_solves_total"), "/v1/index?alpha=3.3&beta=3&gamma=0.99997&tol=1e-9"
    with ThreadPoolExecutor(12) as pool:
        assert len(set(pool.map(lambda _: server.http.get(url).json()["index"], range(36)))) == 1
    assert server.metric("gittins_solves_total") == before + 1


def test_a_full_pool_refuses_solves_while_tables_answer():
    with Server("--state", "none", "--workers", 1) as server:
        held = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(200)]
        for number, connection in enumerate(held):
            query = f"alpha={1_000 + number}&beta=1000&gamma=0.99997&tol=1e-9"
            connection.sendall(f"GET /v1/index?{query} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        wait_for(lambda: server.metric('gittins_request_seconds_count{method="GET",route="/v1/index",status="503"'))
        replies = b"".join(connection.recv(4_096) for connection in select.select(held, [], [], 10)[0])
        assert b"HTTP/1.1 503" in replies
        assert b"retry-after: 1" in replies
        assert server.http.get("/v1/index?alpha=1&beta=1&gamma=0.9").json()["source"] == "table"
        assert server.http.get("/v1/campaigns").status_code == 404
        server.kill()
        for connection in held:
            connection.close()


def test_nothing_compiles_once_it_is_ready(tmp_path):
    """Numba reports each kernel that it loads or compiles."""
    with Server("--state", tmp_path / "c.db", NUMBA_DEBUG_CACHE="1", PYTHONUNBUFFERED="1") as server:
        ready = server.log.count("[cache]")
        with gittins.Client(server.url) as client:
            test_the_client_gets_what_the_library_gives(client)
            client.index([0.01, 5e9], [3, 5e9], horizon=1e9)
            client.markov_indices([[0, 1, 0], [0, 0, 1], [1, 0, 0]], [1, 2, 3], 0.9)
            for settings, rewards in (
                ({"half_life_seconds": 60, "budget": 99}, None),
                ({"rewards": "numeric"}, [1, 2]),
            ):
                client.put_campaign(str(rewards), map(Arm, "abc"), holdout=0.5, **settings)
                made = [d.id for d in client.decide(str(rewards), slots=2, eligible=["a", "b"]).decisions]
                client.send_clicks(str(rewards), made, rewards)
                client.void(str(rewards), made)
                client.get_campaign(str(rewards), history=True)
        assert server.log.count("[cache]") == ready > 0


def test_keys(tmp_path):
    keys = {"GITTINS_API_KEY": "all-of-it", "GITTINS_SERVING_KEY": "just-serving"}
    with (
        Server("--state", tmp_path / "c.db", **keys) as server,
        gittins.Client(server.url, "all-of-it") as admin,
        gittins.Client(server.url, "just-serving") as serving,
        gittins.Client(server.url, "guessed") as stranger,
    ):
        admin.put_campaign("c", ARMS[:1])
        assert serving.send_clicks("c", [serving.decide("c").decisions[0].id]).accepted == 1
        assert serving.get_campaign("c").spent == 1
        for change in (lambda: serving.put_campaign("c", ARMS[2:]), lambda: serving.delete_campaign("c")):
            with pytest.raises(gittins.ForbiddenError):
                change()
        with pytest.raises(gittins.AuthError):
            stranger.choose(ARMS)
        paths = ("/healthz", "/readyz", "/", "/metrics", "/openapi.json", "/v1/tables", "/v1/campaigns")
        assert [server.http.get(path).status_code for path in paths] == [200] * 2 + [401] * 5
        assert all(json.loads(line)["level"] == "info" for line in server.log.splitlines())
        assert not any(key in server.log for key in (*keys.values(), "guessed"))


@pytest.mark.parametrize(
    ("arguments", "environment", "remedy"),
    [
        (["--host", "0.0.0.0"], {}, "GITTINS_API_KEY"),
        ([], {"GITTINS_HOST": "::", "GITTINS_API_KEY": " "}, "GITTINS_API_KEY"),
        ([], {"GITTINS_SERVING_KEY": "alone"}, "GITTINS_API_KEY"),
        (["--port", "eighty"], {}, "port"),
        (["--workers", "2", "--state", "c.db"], {}, "--state none"),
        (["--state", "sqlite://"], {}, "in memory"),
        (["--state", "mysql://user:s3cret@127.0.0.1/x"], {}, "postgresql://"),
        (["--state", "none", "--tables", "absent"], {}, "absent does not exist"),
    ],
)
def test_an_unsafe_set_up_is_refused(arguments, environment, remedy, tmp_path):
    command = [*GITTINS, "serve", *arguments]
    done = subprocess.run(command, env=clean_environment(**environment), cwd=tmp_path, capture_output=True, timeout=60)
    assert done.returncode
    assert remedy.encode() in done.stderr
    assert b"Traceback" not in done.stderr
    assert b"s3cret" not in done.stderr


def test_missed_queries_become_a_table_that_every_worker_takes_under_load(cli, tmp_path):
    folder, url = tmp_path / "served", "/v1/index?alpha=2.5&beta=7.25&gamma=0.93"
    folder.mkdir()
    with Server("--state", "none", "--workers", 2, "--tables", folder) as server:
        stop, statuses = threading.Event(), []

        def load():
            with httpx.Client(base_url=server.url, headers={"Connection": "close"}) as fresh:
                while not stop.is_set():
                    statuses.append(fresh.get(url).status_code)

        with ThreadPoolExecutor(1) as pool:
            loading = pool.submit(load)
            try:
                assert server.http.get(url).json()["source"] == "solved"
                server.http.get("/v1/index?alpha=9.5&beta=4.25&gamma=0.93")
                (tmp_path / "grid.toml").write_text(server.http.get("/v1/tables/misses").text)
                cli("tables", "build", "--grid", tmp_path / "grid.toml", "--output", folder / "missed.h5")
                wait_for(lambda: server.metric('gittins_table_swaps_total{outcome="taken"}') == 2)
                assert server.http.get(url).json()["source"] == "table"

                shutil.copy(tmp_path / "grid.toml", folder / "missed.h5")
                wait_for(lambda: server.metric('gittins_table_swaps_total{outcome="refused"}') >= 2)
                assert "missed.h5" in server.http.get("/v1/tables").json()["refused"]
                assert server.http.get(url).json()["source"] == "table"
            finally:
                stop.set()
            loading.result()
        assert set(statuses) == {200}


def test_sigterm_lets_requests_finish():
    with Server("--state", "none") as server, ThreadPoolExecutor(1) as pool:
        slow = pool.submit(server.http.get, "/v1/index?alpha=1000&beta=1000&gamma=0.99997&tol=1e-9")
        wait_for(lambda: server.metric('gittins_states_total{answered_by="solver"}'))
        assert not slow.done()
        server.process.terminate()
        assert slow.result().json()["certified"]
        server.process.wait(30)


def test_an_idempotency_key_stands_for_a_request_id_or_a_batch_id(server, client):
    def post(action, body, key=None):
        headers = {} if key is None else {"Idempotency-Key": key}
        return server.http.post(f"/v1/campaigns/keyed/{action}", json=body, headers=headers).json()

    client.put_campaign("keyed", [Arm("a")])
    first = post("choose", {}, 'k"1')
    assert first == post("choose", {}, r'"k\"1"') == post("choose", {"request_id": 'k"1'}) != post("choose", {}, "k2")
    assert post("choose", {"count": 2}, "k2")["error"]["code"] == "conflict"
    assert client.get_campaign("keyed").spent == 2
    batch = {"arms": [{"id": "a", "impressions": 10}]}
    for body, key in ((batch, "b"), (batch, "b"), (batch | {"batch_id": "b"}, None), (batch | {"batch_id": "b"}, "b")):
        assert "error" not in post("counts", body, key)
    assert client.get_campaign("keyed").arms[0].impressions == 12

    assert post("counts", batch)["error"]["field"] == "batch_id"
    for body, key in (({"request_id": "other"}, "k2"), ({}, ""), ({}, "k" * 1_001), ({}, "é".encode())):
        assert post("choose", body, key)["error"]["field"] == "Idempotency-Key"
    client.delete_campaign("keyed")


def test_context_and_positions_through_the_client(client):
    client.put_campaign("placed", [Arm("a"), Arm("b", alpha=2, beta=98)])
    made = client.decide("placed", slots=3, context={"device": "phone", "referrer": "\ud800" * 500}, timeout=30)
    assert [decision.position for decision in made.decisions] == [1, 2]
    assert (sum(made.shares.values()), made.click_window_seconds) == (pytest.approx(1), 86_400)
    assert client.decide("placed", eligible=[], timeout=30).decisions == []
    for position, clicks in ((1, 900), (2, 300)):
        arms = [{"id": arm, "impressions": 10_000, "clicks": clicks} for arm in "ab"]
        client.add_counts("placed", str(position), arms, context={"device": "tv"}, position=position)
    status = client.get_campaign("placed")
    assert (status.segments, status.position_factors) == (2, pytest.approx([1, 1 / 3], rel=0.1))
