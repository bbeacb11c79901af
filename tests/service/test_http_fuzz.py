"""Seeded mutations of valid requests. FUZZ_EXAMPLES=20000 runs them at length, and FUZZ_SEED picks others."""

import asyncio
import json
import os
import random
import re
import socket
import time
from contextlib import suppress
from itertools import pairwise
from urllib.parse import quote_from_bytes

from fastapi import Depends

from gittins_service.app import create_app
from gittins_service.settings import ServiceSettings
from processes import Server, in_process, read_reply

EXAMPLES, SEED = int(os.environ.get("FUZZ_EXAMPLES", "1000")), int(os.environ.get("FUZZ_SEED", "0"))
VALUES = [
    *rb'null true 0 -0 -1 0.5 1.0 2 1e-320 1e15 1e30 1e308 1e999 NaN -Infinity 18446744073709551616 "" "a" "1"'.split(),
    *rb'[] {} [1,1] [[]] ["a"] [null] [1e308] {"id":"z"} {"a":1,"b":1} "\ud800" "\u0000" "\ud83d\ude00"'.split(),
    b"9" * 400,
    b"9" * 5_000,
    b"[" * 300 + b"]" * 300,
    b"[" * 1_000 + b"]" * 1_000,
]
MARKS = [*b'" \\ , : { } [ ] & = + % %00 %ff %2F %0A ? # / .. _ e - \xff \xc3\xa9 \x00'.split(), b" "]
FRAMING = [
    *(b"\r\n", b"\n", b"\r", b" ", b"\t", b"\x00", b"\xff", b"0", b"f", b"%", b";", b"*", b"http://localhost"),
    *(b"\r\n" + line for line in (b"Content-Length: 3", b"Transfer-Encoding: chunked", b"Expect: 100-continue")),
    *(b"\r\n" + line for line in (b"Connection: upgrade", b"Upgrade: websocket", b"Upgrade:", b"Connection: close")),
    *(b"CONNECT", b"HTTP/1.0", b"HTTP/2.0", b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", b"9" * 19, b"a" * 3_000),
]
REQUESTS = [
    (b"/v1/choose", b'{"arms":[{"id":"a","clicks":1,"impressions":9,"value":2}],"gamma":0.9,"prior":[1,9],"seed":1}'),
    (b"/v1/choose", b'{"arms":[{"id":"a","alpha":1,"beta":2},{"id":"b","alpha":3,"beta":2}],"horizon":9,"seed":1}'),
    (
        b"/v1/choose",
        b'{"arms":[{"id":"a","mean":1,"n":2,"sigma":3},{"id":"b","mean":1,"kappa":2,"a":2,"b":1}],"seed":1}',
    ),
    (b"/v1/campaigns/c/choose", b'{"count":2,"slots":1,"eligible":["a"],"request_id":null,"ranking":false}'),
    (b"/v1/campaigns/c/clicks", b'{"decisions":["AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"],"rewards":null}'),
    (b"/v1/index?alpha=2&beta=3&gamma=0.9&horizon=20&tol=0.001", None),
]


def mutated(rng, text, insertions):
    for _ in range(rng.choice((1, 1, 2, 4))):
        start = rng.randrange(len(text) + 1)
        end, other = start + rng.choice((0, 0, 1, 1, 8)), rng.randrange(len(text) + 1)
        new = rng.choice(
            (rng.choice(insertions), rng.choice(insertions), rng.randbytes(1), text[other : other + 20], b"")
        )
        text = text[:start] + new + text[end:]
    return text


def with_other_values(rng, text):
    for _ in range(rng.choice((1, 1, 2))):
        if found := list(re.finditer(rb'(?<=[:=\[])(?:"\w*"|\[[^][]*\]|[\w.]+)', text)):
            value = rng.choice(found)
            text = text[: value.start()] + rng.choice(VALUES) + text[value.end() :]
    return text


def check_error(status, body):
    assert 400 <= status < 500
    assert json.loads(body)["error"].keys() == {"code", "field", "message"}
    assert len(body) < 1_000


def test_the_fast_path_answers_anything_as_fastapi_does(tmp_path):
    async def nothing():
        pass

    def comparable(reply):
        body = reply.json() if reply.url.path != "/" else reply.text  # a mutation can reach the console
        return reply.status_code, [each["arm"] for each in body["decisions"]] if "decisions" in body else body

    async def run():
        rng = random.Random(SEED)
        fast_app = create_app(ServiceSettings(state=str(tmp_path / "fast.db")))
        slow_app = create_app(ServiceSettings(state=str(tmp_path / "slow.db")), dependencies=[Depends(nothing)])
        served = 0
        async with in_process(fast_app) as fast, in_process(slow_app) as slow:
            for http in (fast, slow):
                await http.put("/v1/campaigns/c", json={"arms": [{"id": "a"}]})
            for _ in range(EXAMPLES):
                (url, body), headers = rng.choice(REQUESTS), {"Content-Type": "application/json"}
                text = with_other_values(rng, body or url) if rng.random() < 0.6 else mutated(rng, body or url, MARKS)
                url, body = (url, text) if body else (text, None)
                if rng.random() < 0.1:
                    url, headers["Idempotency-Key"] = mutated(rng, url, MARKS), mutated(rng, b'"key"', MARKS)
                request = {
                    "method": "GET" if body is None else "POST",
                    "url": "http://localhost/" + quote_from_bytes(url[1:], "/?&=%+"),
                    "content": body,
                    "headers": headers,
                }
                reply, expected = await fast.request(**request), await slow.request(**request)
                if reply.status_code != 200:
                    assert reply.status_code < 500, request
                    check_error(reply.status_code, reply.content)
                assert comparable(reply) == comparable(expected), request
                served += reply.status_code == 200
        assert EXAMPLES / 20 < served < EXAMPLES / 2

    asyncio.run(run())


def test_any_bytes_get_well_formed_replies_however_they_are_split(tmp_path):
    def on_the_wire(url, body):
        head = b" %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n" % url
        head += rng.choice((b"", b"Connection: Upgrade\r\nUpgrade: h2c\r\n"))
        if body is None:
            return b"GET" + head + b"\r\n"
        sized = b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
        chunked = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\nX: y\r\n\r\n" % (len(body), body)
        return b"POST" + head + rng.choice((sized, chunked))

    def replies(packets):
        """None if the server rightly waits for more. The NULs end any other request."""
        with server.connect() as connection, connection.makefile("rb") as stream:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.settimeout(1)
            with suppress(TimeoutError, ConnectionError):
                for packet in (*packets, bytes(2_000)):
                    connection.sendall(packet)
                    time.sleep(0.0002)
                return list(iter(lambda: read_reply(stream), None))
        return None

    rng, compared = random.Random(SEED), 0
    with Server("--state", tmp_path / "c.db") as server:
        for _ in range(EXAMPLES):
            sent = mutated(rng, b"".join(on_the_wire(*each) for each in rng.choices(REQUESTS, k=3)), FRAMING)
            cuts = [0, *sorted(rng.sample(range(len(sent)), 3)), len(sent)]
            whole, split = replies([sent]), replies([sent[start:end] for start, end in pairwise(cuts)])
            for status, body in (whole or []) + (split or []):
                if status not in (100, 200):
                    check_error(status, body)
            if whole and split:
                # The last request may be answered from its head alone, before the fault in its body comes.
                final = [[reply for reply in each if reply[0] != 100] for each in (whole, split)]
                assert final[0][:-1] == final[1][:-1], sent
                compared += 1
        assert compared > EXAMPLES / 2
        assert server.peak_megabytes < 500
        assert '"level":"error"' not in server.log
