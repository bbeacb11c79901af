"""The example shop in a real browser. The shop and the service have different origins."""

import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from processes import Server, wait_for

SHOP = Path(__file__).parents[2] / "docs" / "examples" / "site" / "shop.py"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
KEYS = {"GITTINS_API_KEY": "admin-key", "GITTINS_PAGE_KEY": "page-key"}
FETCH = """([url, options]) => fetch(url, options).then(reply => reply.status, () => "blocked")"""
PREFETCH = """link => document.head.append(Object.assign(document.createElement("script"), {
    type: "speculationrules", textContent: JSON.stringify({prefetch: [{source: "list", urls: [link]}]})}))"""
expect.set_options(timeout=30_000)


class Shop(Server):
    def use(self, service):
        self._command += ["--service", service.url]

    def _is_ready(self):
        assert self.process.poll() is None, self.log
        return "Uvicorn running" in self.log


@pytest.fixture
def page(require):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require(shutil.which("chromium"), "Chromium"), args=QUIET)
        opened, errors = browser.new_page(), []
        opened.on("pageerror", lambda error: errors.append(error))
        yield opened
        browser.close()
        assert not errors


@pytest.mark.parametrize("keys", [{}, KEYS], ids=["without keys", "with keys"])
def test_the_shop_shows_ads_and_counts_their_clicks(page, tmp_path, keys):
    def logged(name):
        return [(row["arm"], row["reward"]) for row in service.http.get(f"/v1/campaigns/{name}/log").json()["rows"]]

    shop = Shop(command=(sys.executable, SHOP), **keys)
    service = Server("--state", tmp_path / "c.db", "--allow-origin", shop.url, **keys)
    shop.use(service)
    service.http.headers["Authorization"] = "Bearer admin-key"
    with service, shop:
        page.goto(shop.url)
        expect(page.locator("#tips a")).to_have_count(2)
        tips, link = page.locator("#tips a").all_text_contents(), page.locator("#banner").get_attribute("href")
        assert "admin-key" not in page.content()
        assert link.startswith(f"{service.url}/c/")

        page.evaluate(PREFETCH, link)
        wait_for(lambda: service.metric('gittins_request_seconds_count{method="GET",route="/c/'))
        ((banner, reward),) = logged("shop-banner")
        assert reward == 0
        page.locator("#banner").click()
        expect(page).to_have_url(f"{shop.url}/sweets/{banner}")
        wait_for(lambda: logged("shop-banner") == [(banner, 1)], 20)

        page.goto(shop.url)
        expect(page.locator("#tips a")).to_have_text(tips)
        page.locator("#tips a").last.click()
        expect(page.locator("h1")).to_have_text(tips[1].capitalize())
        wait_for(lambda: logged("shop-tips") == [(tips[0], 0), (tips[1], 1)], 20)

        campaign = f"{service.url}/v1/campaigns/shop-tips"
        headers = {"Authorization": "Bearer page-key", "Content-Type": "application/json"}
        post = {"method": "POST", "headers": headers, "body": '{"ranking": true}'}
        assert page.evaluate(FETCH, [f"{campaign}/choose", post]) == 403
        for options in ({}, {"headers": headers}, {"method": "DELETE", "headers": headers}):
            assert page.evaluate(FETCH, [campaign, options]) == "blocked"

        page.goto(shop.url.replace("127.0.0.1", "localhost") + "/sweets/dark")  # an origin that is not listed
        for options in (post | {"body": "{}"}, {"method": "POST", "body": "{}"}):
            assert page.evaluate(FETCH, [f"{campaign}/choose", options]) == "blocked"
        assert (len(logged("shop-tips")), len(logged("shop-banner"))) == (2, 1)

        service.kill()
        page.goto(shop.url)
        page.locator("#banner").click()
        expect(page.locator("h1")).to_have_text("Dark")
