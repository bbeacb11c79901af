import shutil

import pytest
from consoles import ADMIN_KEY, SERVING_KEY, Proxy, address, sign_in
from playwright.sync_api import expect, sync_playwright

from gittins import Client
from processes import Server

expect.set_options(timeout=30_000)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    keys = {"GITTINS_API_KEY": ADMIN_KEY, "GITTINS_SERVING_KEY": SERVING_KEY, "GITTINS_PAGE_KEY": "for-pages"}
    with Server("--state", tmp_path_factory.mktemp("console") / "campaigns.db", **keys) as running:
        running.http.headers["Authorization"] = f"Bearer {ADMIN_KEY}"
        yield running
        assert '"level":"error"' not in running.log


@pytest.fixture
def admin(service):
    """A client of the service, which has no campaigns at the start of a test."""
    with Client(service.url, ADMIN_KEY) as client:
        yield client
        for name in client.list_campaigns():
            client.delete_campaign(name)


@pytest.fixture
def proxy(service):
    with Proxy(service.url) as running:
        yield running
        assert not running.strays


@pytest.fixture(scope="module")  # Playwright keeps an event loop running, which other folders' tests must not meet
def browser(require):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require(shutil.which("chromium"), "Chromium"), args=QUIET)


@pytest.fixture
def visit(browser, service, admin):
    """Opens the console in a new window. A script error, a breach of its policy or a request elsewhere fails."""
    windows, faults = [], []

    def opened(url=service.url, key=ADMIN_KEY, window=None, **fields):
        windows.append(browser.new_context(**{"viewport": {"width": 1360, "height": 800}} | (window or {})))
        page = windows[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda note: "Content Security Policy" in note.text and faults.append(note.text))
        page.on("request", lambda sent: (url not in sent.url or ADMIN_KEY in sent.url) and faults.append(sent.url))
        page.goto(address(url, **fields))
        if key:
            sign_in(page, key)
            expect(page.get_by_role("navigation")).to_be_visible()
        return page

    yield opened
    for window in windows:
        window.close()
    assert not faults
