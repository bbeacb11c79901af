"""What the console's tests share: a proxy to put before the service, and ways to read a page."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import urlencode

import httpx
from playwright.sync_api import expect

ADMIN_KEY, SERVING_KEY = "open-sesame", "look-only"
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
_batches = count()


def sign_in(page, key=ADMIN_KEY):
    page.get_by_label("Key", exact=True).fill(key)
    page.keyboard.press("Enter")


def address(url, **fields):
    return f"{url}/?{urlencode(fields)}"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def refresh(page):
    """Have the page fetch now, as it does when its tab comes back into view."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def names(page, table="Ads"):
    return page.get_by_role("table", name=table).locator("tbody th .name")


def row(page, name):
    return page.locator(".rows tbody tr").filter(has=page.locator("th").get_by_text(name, exact=True))


def cell(page, name, column):
    return row(page, name).locator(f"[data-label='{column}']")


def answer(page, question):
    return page.locator(".answer").filter(has=page.get_by_role("heading", name=question))


def plotted(page, chart="traffic"):
    """What Plotly holds for each series, by the name that the legend gives it."""
    expect(page.locator(f"#{chart} .main-svg").first).to_be_attached()
    script = """chart => Object.fromEntries([...document.querySelectorAll(".charts .legend tbody .name")].map(
        (name, place) => [name.textContent, document.getElementById(chart).data[place]]))"""
    return page.evaluate(script, chart)


def add_traffic(client, campaign, counts, ago=0.0, **placing):
    """`counts` holds (impressions, clicks) for each ad."""
    arms = [{"id": ad, "impressions": shown, "clicks": clicks} for ad, (shown, clicks) in counts.items()]
    client.add_counts(campaign, f"batch {next(_batches)}", arms, time=time.time() - ago, **placing)


class Proxy(ThreadingHTTPServer):
    """Serves a service below a path, and nothing beside it.

    While `page` holds a status, the API's calls get an HTML page with it. `delay` gives a path's wait in seconds.
    While `cut` is set, answers end half way.
    """

    PREFIX = "/tools/ads"

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.target, self.url = httpx.Client(base_url=target), f"http://127.0.0.1:{self.server_port}{self.PREFIX}"
        self.page, self.delay, self.cut, self.strays = None, lambda path: 0, False, []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, client_address):
        """A browser drops the requests that it no longer needs."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        self.target.close()


class _Forwarder(BaseHTTPRequestHandler):
    def forward(self):
        proxy, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.path.startswith(f"{proxy.PREFIX}/"):
            proxy.strays.append(self.path)
            return self.send_error(404)
        if proxy.page and "/v1/" in self.path:
            return self.answer(proxy.page, {"content-type": "text/html"}, b"<html><h1>Bad Gateway</h1></html>")
        headers = dict(self.headers) | {"Accept-Encoding": "identity"}
        reply = proxy.target.request(self.command, self.path.removeprefix(proxy.PREFIX), headers=headers, content=body)
        time.sleep(proxy.delay(self.path))
        return self.answer(reply.status_code, reply.headers, reply.content)

    def answer(self, status, headers, content):
        self.send_response_only(status)
        for name, value in (dict(headers) | {"content-length": len(content)}).items():
            if name != "transfer-encoding":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if self.server.cut else content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward

    def log_message(self, *_):
        pass
