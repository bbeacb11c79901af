"""A throw-away service, with visitors who click late."""

import heapq
import random
import signal
import socket
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

from gittins.arms import Arm
from gittins.client import Client
from gittins.errors import UnavailableError
from gittins_service.server import serve
from gittins_service.settings import ServiceSettings

_RATES = {"Dark chocolate": 0.030, "Milk chocolate": 0.022, "White chocolate": 0.015}
_TICK_SECONDS, _VISITORS_A_TICK, _DELAY_SECONDS = 0.05, 40, 1.0


def demonstrate(port: int) -> None:
    socket.create_server(("127.0.0.1", port)).close()  # or the visitors could reach someone else's service
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    threading.Thread(target=_visit, args=(f"http://127.0.0.1:{port}",), daemon=True).start()
    with tempfile.TemporaryDirectory(prefix="gittins-demo-") as folder:
        serve(ServiceSettings(port=port, state=str(Path(folder, "demo.db"))))


def _visit(url: str) -> None:
    client, created = Client(url), None
    while created is None:
        with suppress(UnavailableError):
            created = client.put_campaign("chocolate", map(Arm, _RATES), holdout=0.1, click_window_seconds=60)
    rates = ", ".join(f"{ad} {rate:.1%}" for ad, rate in _RATES.items())
    print(f"Open {url} to watch it learn. The true click rates: {rates}. Ctrl-C stops it.", flush=True)
    coming: list[tuple[float, str]] = []
    with suppress(UnavailableError):
        while True:
            now = time.monotonic()
            for decision in client.decide("chocolate", count=_VISITORS_A_TICK, fallback=False, timeout=30).decisions:
                if random.random() < _RATES.get(decision.arm, 0.02):
                    heapq.heappush(coming, (now + random.expovariate(1 / _DELAY_SECONDS), decision.id))
            due = []
            while coming and coming[0][0] <= now:
                due.append(heapq.heappop(coming)[1])
            client.send_clicks("chocolate", due)
            time.sleep(_TICK_SECONDS)
