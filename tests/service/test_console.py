import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from gittins import Arm, Client
from processes import GITTINS, Server

expect.set_options(timeout=30_000)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def page(require):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require(shutil.which("chromium"), "Chromium"), args=QUIET)
        opened, errors = browser.new_page(), []
        opened.on("pageerror", lambda error: errors.append(error))
        yield opened
        browser.close()
        assert not errors


def test_the_console_needs_the_key_and_keeps_names_as_text(page, tmp_path):
    name, arm = "<img src=x onerror=alert(1)> 50%?", "<b>crème</b>"
    with Server("--state", tmp_path / "c.db", GITTINS_API_KEY="open-sesame") as server:
        with Client(server.url, "open-sesame") as client:
            client.put_campaign(name, [Arm(arm, 500, 1_000), Arm("other", 1, 10)])
            client.decide(name, count=500, timeout=30)
            client.put_campaign("revenue", [Arm("untried")], rewards="numeric")
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        assert page.goto(server.url).status == 401
        for key, shown in (("wrong", "#notice:has-text('not valid')"), ("open-sesame", ".campaign")):
            page.locator("#key input").fill(key)
            page.keyboard.press("Enter")
            expect(page.locator(shown).first).to_be_visible()

        expect(page.locator(".campaign h2")).to_have_text([name, "revenue"])
        expect(page.locator("tbody td").first).to_have_text(arm)
        expect(page.locator("main img, main b")).to_have_count(0)
        expect(page.locator(".warning:visible")).to_have_count(1)
        expect(page.locator(".posteriors polygon")).to_have_count(3)

        for gamma, printed in (("0.9", "index 0.70288"), ("1", "gamma: must be below 1")):
            for field, value in {"alpha": "1", "beta": "1", "gamma": gamma, "horizon": ""}.items():
                page.locator(f"[name={field}]").fill(value)
            page.get_by_text("Calculate").click()
            expect(page.locator("output")).to_contain_text(printed)
        assert all(url.startswith(server.url) and "sesame" not in url for url in fetched)


def test_the_demo_learns(page):
    with Server(command=(*GITTINS, "demo")) as demo:
        page.goto(demo.url)
        expect(page.locator(".lift")).to_contain_text("95% interval")
        expect(page.locator(".traffic polygon")).to_have_count(3)
        expect(page.locator(".warning")).to_be_hidden()
