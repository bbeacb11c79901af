"""Old figures never look live."""

import re
import signal
from contextlib import contextmanager

import pytest
from consoles import add_traffic, cell, names, plotted, press, refresh
from playwright.sync_api import expect

from gittins import Arm, Client
from processes import Postgres, Server


def _expect_live(page):
    expect(page.locator(".freshness")).to_have_text(re.compile(r"^Live · \d\d:\d\d:\d\d"))
    expect(page.locator(".outage")).to_have_count(0)


def _expect_old(page, cause):
    """The notice is in view even at the foot of the page, and the figures stay."""
    page.evaluate("scrollTo(0, 1e6)")
    refresh(page)
    expect(page.locator(".outage")).to_contain_text(cause)
    expect(page.locator(".outage")).to_be_in_viewport(ratio=1)
    label, time = page.locator(".freshness").text_content().split(" · ")
    assert label == "Not live"
    expect(page.locator(".outage")).to_contain_text(f"the last update was at {time}")
    expect(page.locator(".page.old .rows tbody tr").first).to_be_attached()


@contextmanager
def _frozen(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


def test_a_frozen_service(visit, admin, service):
    admin.put_campaign("c", [Arm("a")])
    page = visit(campaign="c")
    _expect_live(page)
    with _frozen(service):
        _expect_old(page, "does not answer")
    _expect_live(page)


@pytest.mark.parametrize(("status", "cause"), [(502, "status 502"), (200, "could not be read"), (401, "status 401")])
def test_a_proxy_that_answers_with_a_page(visit, admin, proxy, status, cause):
    admin.put_campaign("c", [Arm("a")])
    page = visit(proxy.url)
    _expect_live(page)
    proxy.page = status
    _expect_old(page, cause)
    page.reload()
    expect(page.locator(".outage")).to_contain_text(cause)
    expect(page.locator("body")).not_to_contain_text(re.compile("No campaigns yet|Bad Gateway"))
    proxy.page = None
    refresh(page)
    expect(names(page, "Campaigns")).to_have_text(["c"])


def test_behind_a_prefix_an_edit_and_a_download_survive_an_outage(visit, admin, proxy):
    admin.put_campaign("c", [Arm("a"), Arm("b")])
    add_traffic(admin, "c", {"a": (100, 3)})
    admin.decide("c", count=500)
    page = visit(proxy.url, campaign="c")
    assert plotted(page)
    press(page, "Edit a")
    page.get_by_label("Value", exact=True).fill("2.5")
    proxy.page = 502
    press(page, "Save")
    expect(page.locator("dialog")).to_contain_text("may not have been saved")
    proxy.page = None
    press(page, "Save")
    expect(cell(page, "a", "Value")).to_have_text("2.5")

    saved = []
    page.on("download", lambda download: saved.append(download))
    proxy.cut = True
    press(page, "Download log")
    expect(page.locator(".notice")).to_contain_text("The log was not saved")
    assert not saved


def test_a_store_that_is_away_and_a_service_that_has_stopped(visit, require):
    require(Postgres.PROGRAM, "PostgreSQL")
    with Postgres() as store, Server("--state", store.new_database()) as server:
        with Client(server.url) as client:
            client.put_campaign("c", [Arm("a")])
        page = visit(server.url, key=None, campaign="c")
        _expect_live(page)
        expect(page.get_by_text("Sign out")).to_have_count(0)
        store.crash()
        try:
            _expect_old(page, "The campaign store is unavailable")
        finally:
            store.start()
        _expect_live(page)
        server.kill()
        _expect_old(page, "cannot be reached")
