"""A throw-away service, with simulated visitors."""

import signal
import socket
import sys
import tempfile
import threading
from pathlib import Path

from gittins_service.demo.scenes import DAY_SECONDS
from gittins_service.demo.visitors import visit
from gittins_service.server import serve
from gittins_service.settings import ServiceSettings

__all__: list[str] = []


def demonstrate(port: int) -> None:
    """Serve until interrupted, and then delete the campaigns."""
    socket.create_server(("127.0.0.1", port)).close()  # or the visitors could reach someone else's service
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    threading.Thread(target=_send_visitors, args=(f"http://127.0.0.1:{port}",), daemon=True).start()
    with tempfile.TemporaryDirectory(prefix="gittins-demo-") as folder:
        serve(ServiceSettings(port=port, state=str(Path(folder, "demo.db"))))


def _send_visitors(url: str) -> None:
    def announce(stories: list[str]) -> None:
        opening = f"\nOpen {url} to watch these campaigns learn. A day's traffic passes in {DAY_SECONDS} seconds.\n"
        print(opening, *stories, "\nPause, add or change any ad, and the visitors follow. Ctrl-C stops it.", sep="\n")
        sys.stdout.flush()

    visit(url, announce)
