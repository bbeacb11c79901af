"""What one caller can do with a socket: each case ends in a refusal or a fair share, in bounded memory."""

import json
import select
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from processes import GITTINS, Server, read_reply, wait_for

HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
POST = b"POST /v1/choose HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
UPGRADE = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAEAAEAAAAIAAAAB\r\n"
BODY = b'{"arms": [{"id": "a"}]}'
SIZED = b"Content-Length: %d\r\n\r\n%s" % (len(BODY), BODY)
CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(BODY), BODY)
MIB = 2**20


@pytest.fixture(scope="module")
def shared():
    with Server("--state", "none") as running:
        yield running


@pytest.fixture
def service(shared):
    yield shared
    assert shared.http.get("/healthz").status_code == 200
    assert shared.peak_megabytes < 500
    assert '"level":"error"' not in shared.log


def all_replies(server, *packets):
    """The replies to these packets, until the server closes the connection."""
    with server.connect() as connection, connection.makefile("rb") as stream:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for packet in packets:
            connection.sendall(packet)
            time.sleep(0.002)
        return list(iter(lambda: read_reply(stream), None))


def refusal(reply):
    return reply[0], json.loads(reply[1])["error"]["code"]


@pytest.mark.parametrize("ending", [SIZED, CHUNKED], ids=["sized", "chunked"])
def test_an_offer_to_upgrade_is_served_however_it_is_split(service, ending):
    requests = POST + UPGRADE + ending + POST + UPGRADE + b"Connection: close\r\n" + ending
    splits = [(requests[:place], requests[place:]) for place in range(len(requests))]
    for packets in [*splits, [bytes([byte]) for byte in requests]]:
        assert [(status, json.loads(body)["arm"]) for status, body in all_replies(service, *packets)] == [
            (200, "a")
        ] * 2


def test_pipelined_requests_are_answered_in_order_before_a_bad_one(service):
    ask = b"GET /v1/index?alpha=%d&beta=1&gamma=0.9 HTTP/1.1\r\nHost: localhost\r\n\r\n"
    for bad in (
        b"nonsense\r\n",
        POST + b"Transfer-Encoding: chunked\r\n\r\nzz",
        b"CONNECT localhost:1 HTTP/1.1\r\n\r\n",
    ):
        *good, last = all_replies(service, b"".join(ask % alpha for alpha in range(1, 200)) + bad)
        assert [json.loads(body)["mean"] for _, body in good] == [alpha / (alpha + 1) for alpha in range(1, 200)]
        assert refusal(last) == (400, "invalid")


def test_a_flood_of_pipelined_requests_waits_in_the_socket(service):
    def flood():
        with suppress(OSError):
            connection.sendall(HEALTH * (20 * MIB // len(HEALTH)))

    before = service.peak_megabytes
    with ThreadPoolExecutor(1) as pool, service.connect() as connection, connection.makefile("rb") as stream:
        pool.submit(flood)
        try:
            assert {read_reply(stream)[0] for _ in range(10_000)} == {200}
            assert service.http.get("/healthz").status_code == 200
        finally:
            connection.shutdown(socket.SHUT_RDWR)
    assert service.peak_megabytes < before + 20


def test_many_floods_at_once_take_bounded_memory(service):
    before = service.peak_megabytes
    with ExitStack() as held:
        for _ in range(800):
            with suppress(ConnectionError):
                held.enter_context(service.connect()).sendall(HEALTH * 6_000)
        assert service.http.get("/healthz").status_code == 200
    assert service.peak_megabytes < before + 100


@pytest.mark.parametrize(
    ("start", "filling"),
    [
        (b"GET /", b"a"),
        (b"GET / HTTP/1.1\r\nX: ", b"a"),
        (b"GET / HTTP/1.1\r\n", b"X: a\r\n"),
        (b"", b"\r\n"),
        (POST + b"Transfer-Encoding: chunked\r\n\r\n1;", b"a"),
        (POST + b"Transfer-Encoding: chunked\r\n\r\n0\r\nX: ", b"a"),
    ],
    ids=["URL", "header", "headers", "blank lines", "chunk extension", "trailer"],
)
def test_an_endless_head_is_refused(service, start, filling):
    assert list(map(refusal, all_replies(service, start + filling * 100_000))) == [(431, "limit")]


def test_a_head_within_the_limits_is_served(service):
    headers = {f"X-{number}": "a" * 300 for number in range(90)}
    assert [service.http.get("/healthz", headers=headers).status_code for _ in range(3)] == [200] * 3


def test_a_trailer_is_not_a_header(service):
    request = (
        b"GET /healthz HTTP/1.1\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nHost: localhost\r\n\r\n"
    )
    assert list(map(refusal, all_replies(service, request))) == [(403, "forbidden")]


def test_stalled_connections_are_dropped_and_live_ones_kept(service):
    def dripping():
        with service.connect() as connection, connection.makefile("rb") as stream:
            connection.sendall(b"GET /healthz HTTP/1.1\r\nX: ")
            for _ in range(30):
                if select.select([connection], [], [], 1)[0]:
                    return read_reply(stream)
                connection.sendall(b"a")
            return None

    def slow_upload():
        with service.connect() as connection, connection.makefile("rb") as stream:
            connection.sendall(POST + b"Content-Length: %d\r\n\r\n" % (16 * 2**15 + len(BODY)))
            for _ in range(16):
                connection.sendall(b" " * 2**15)
                time.sleep(1)
            connection.sendall(BODY)
            return read_reply(stream)

    def never_reading():
        with service.connect() as connection:
            connection.settimeout(60)
            with pytest.raises(ConnectionError):
                connection.sendall(HEALTH.replace(b"healthz", b"metrics") * 500_000)

    with ThreadPoolExecutor(8) as pool, service.connect() as idle, idle.makefile("rb") as stream:
        idle.sendall(HEALTH)
        assert read_reply(stream)[0] == 200
        starts = (b"", HEALTH[:-2], POST + SIZED[:-1], HEALTH + HEALTH[:9])
        stalled = [pool.submit(all_replies, service, start) for start in starts]
        drip, upload, deaf = map(pool.submit, (dripping, slow_upload, never_reading))
        assert [[status for status, _ in each.result()] for each in stalled] == [[], [408], [408], [200, 408]]
        assert refusal(drip.result()) == (408, "limit")
        assert upload.result()[0] == 200
        deaf.result()
        idle.sendall(HEALTH)
        assert read_reply(stream)[0] == 200


@pytest.mark.parametrize("sent", [HEALTH[:-2], HEALTH], ids=["half-sent", "idle"])
def test_more_connections_than_files_leave_room_for_a_new_one(sent):
    command = ("sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", *GITTINS, "serve")
    with Server("--state", "none", command=command) as server, ExitStack() as held:
        for _ in range(300):
            held.enter_context(server.connect()).sendall(sent)
        assert all_replies(server, HEALTH[:-2] + b"Connection: close\r\n\r\n")[0][0] == 200


def fields(count):
    return ",".join(f'"{number:x}":0' for number in range(count))


@pytest.mark.parametrize("path", ["/v1/choose", "/v1/index"])
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: f"{{{fields(800_000)}}}", "at most 200,000 strings"),
        (lambda: f"{{{fields(190_000)}}}", "wrong or unknown fields"),
        (lambda: f'{{"arms": [{{{fields(190_000)}}}]}}', ""),
        (lambda: f'{{"arms": [{"{}," * 2_700_000}0]}}', "at most 50,000 arrays and objects"),
        (lambda: f'{{"gamma": [{"0," * 4_000_000}0]}}', "at most 500,000 values"),
    ],
    ids=["fields", "fewer fields", "an arm's fields", "objects", "numbers"],
)
def test_a_body_that_is_costly_to_parse_is_refused(service, path, make, message):
    body = make()
    for _ in range(6):  # an error that kept its input until the next collection would add up
        reply = service.http.post(path, content=body, headers={"Content-Type": "application/json"})
    assert reply.status_code == 422
    assert message in reply.json()["error"]["message"]
    assert len(reply.content) < 300


def test_the_largest_valid_bodies_are_served(service):
    unset = dict.fromkeys(("alpha", "beta", "mean", "n", "sigma", "kappa", "a", "b"))
    arms = [{"id": '\\"[{,' * 60 + f"{n}\\", "clicks": 1, "impressions": 9, "value": 1} | unset for n in range(10_000)]
    assert len(service.http.post("/v1/choose", json={"arms": arms}).json()["ranking"]) == 10_000
    states = {name: [2.0] * 100_000 for name in ("mean", "kappa", "a", "b")}
    assert len(service.http.post("/v1/normal_gamma/index", json=states | {"gamma": 0.9}).json()["index"]) == 100_000


def test_many_large_bodies_at_once_are_refused_while_small_ones_go_on(service):
    with ExitStack() as held:
        for _ in range(50):
            held.enter_context(service.connect()).sendall(
                POST + b"Content-Length: %d\r\n\r\n" % (8 * MIB) + b" " * 7 * MIB
            )
        wait_for(
            lambda: service.metric('gittins_request_seconds_count{method="POST",route="/v1/choose",status="503"'), 5
        )
        assert service.http.post("/v1/choose", json={"arms": [{"id": "a"}]}).status_code == 200
    padded = {"content": BODY + b" " * 7 * MIB, "headers": {"Content-Type": "application/json"}}
    wait_for(lambda: service.http.post("/v1/choose", **padded).status_code == 200, 5)
