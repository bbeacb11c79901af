"""The console in Chromium, with 10,000 campaigns and with 10,000 ads."""

import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from gittins import Arm, Client
from processes import Server
from timing import Figures

SIZE = 10_000
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def fill(client: Client) -> None:
    def create(number: int) -> None:
        client.put_campaign(f"campaign {number}", [Arm("a", number % 50, 1_000 + number), Arm("b", 20, 1_000)])

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(create, range(SIZE - 1)))
    client.put_campaign("large", [Arm(f"ad {number}", number % 50, 1_000 + number) for number in range(SIZE)])
    client.decide("large", count=SIZE, timeout=60)


def timed(page: Page, what: str, act: Callable[[], object], ready: str) -> Figures:
    """Until the selector `ready` matches: the wall time, and the processor time of the page's thread."""
    metrics = page.context.new_cdp_session(page)
    metrics.send("Performance.enable", {"timeDomain": "threadTicks"})
    started = time.perf_counter()
    act()
    page.wait_for_selector(ready)
    yield what, 1e3 * (time.perf_counter() - started), "ms"
    spent = {each["name"]: each["value"] for each in metrics.send("Performance.getMetrics")["metrics"]}
    yield "  of the browser's processor", 1e3 * spent["TaskDuration"], "ms"
    metrics.detach()


def run() -> Figures:
    with tempfile.TemporaryDirectory() as folder, Server("--state", Path(folder, "campaigns.db")) as server:
        with Client(server.url) as client:
            fill(client)
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
            search, by_name = page.get_by_role("searchbox"), page.get_by_role("button", name="Ad", exact=True)
            yield from timed(page, "open 10,000 campaigns", lambda: page.goto(server.url), ".pager")
            yield from timed(page, "search them", lambda: search.fill("large"), "text=1 of 10,000")
            yield from timed(page, "open a campaign of 10,000 ads", page.get_by_role("link", name="large").click, ".ad")
            yield from timed(page, "then load Plotly and draw the charts", lambda: None, "#rates .main-svg")
            yield from timed(page, "sort the ads by name", by_name.click, ".rows >> text='ad 0'")
            yield from timed(page, "search them", lambda: search.fill("ad 9999"), ".rows >> text='ad 9999'")
