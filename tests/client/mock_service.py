"""A stand-in for the service, on a real loopback socket, which a test can take away, stall or put behind a proxy."""

import http.server
import json
import threading
from collections import Counter
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote


class Received(NamedTuple):
    campaign: str
    action: str
    body: dict
    client_port: int


class MockService:
    """`/choose` gives an arm named after the campaign, and `ranking` if asked. Clicks and batches count once.

    `intercept(request)` may return (status, body) to answer in the service's place, or a function that is given the
    handler and does as it likes. `received` lists every request, and `batches` and `clicks` what was counted.
    """

    def __init__(self, tls=None):
        self.ranking = {"ranking": ["a", "b", "c"]}
        self.intercept = lambda request: None
        self.received, self.batches, self.clicks = [], {}, Counter()
        self.stopping, self._lock = threading.Event(), threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.service = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self._server.server_port}"

    def go_away(self):
        self.intercept = lambda request: (503, b"")

    def come_back(self):
        self.intercept = lambda request: None

    def bodies(self, action):
        return [request.body for request in self.received if request.action == action]

    def totals(self, field):
        """The sums of the batches' impressions or clicks, by (arm, position, *context)."""
        totals = Counter()
        for batch in self.batches.values():
            for arm in batch["arms"]:
                totals[arm["id"], batch.get("position", 1), *batch.get("context", {}).items()] += arm.get(field, 0)
        return +totals

    def answer(self, request):
        body = request.body
        with self._lock:
            if request.action == "choose":
                decisions = [{"id": body["request_id"], "arm": request.campaign}]
                return {"decisions": decisions} | (self.ranking if body.get("ranking") else {})
            if request.action == "counts":
                duplicate = body["batch_id"] in self.batches
                assert self.batches.setdefault(body["batch_id"], body) == body
                return {"duplicate": duplicate, "ignored": []}
            known = [decision for decision in body["decisions"] if not decision.startswith("offline.")]
            new = len(set(known) - set(self.clicks))
            self.clicks.update(known if request.action == "clicks" else ())
            rejected = [
                {"id": decision, "reason": "unknown"} for decision in body["decisions"] if decision not in known
            ]
            return {"accepted": new, "duplicate": len(known) - new, "rejected": rejected}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()


class _Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def handle(self):
        with suppress(OSError):
            super().handle()

    def do_POST(self):
        service, (campaign, _, action) = self.server.service, self.path.removeprefix("/v1/campaigns/").partition("/")
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        service.received.append(request := Received(unquote(campaign), action, body, self.client_address[1]))
        reply = service.intercept(request) or (200, json.dumps(service.answer(request)).encode())
        if callable(reply):
            self.close_connection = True
            reply(self)
            return
        self.send_response(reply[0])
        self.send_header("Content-Length", str(len(reply[1])))
        self.end_headers()
        self.wfile.write(reply[1])

    do_PUT = do_POST

    def log_message(self, *_):
        pass


def error(status, code):
    """A reply in the service's own error shape."""
    return status, json.dumps({"error": {"code": code, "message": code, "field": None}}).encode()
