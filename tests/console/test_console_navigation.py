"""Finding campaigns, moving about, signing in and out, and what a refresh leaves alone."""

import httpx
from consoles import ADMIN_KEY, SERVING_KEY, add_traffic, address, cell, names, press, refresh, row, sign_in
from playwright.sync_api import expect

from gittins import Arm


def test_campaigns_are_searched_sorted_and_paged_and_back_returns_to_the_same_place(visit, admin, proxy):
    page = visit(proxy.url)
    expect(page.get_by_text("No campaigns yet")).to_be_visible()
    for number in range(110):
        admin.put_campaign(f"c{number:03}", [Arm("a", number, 1_000 + number)])
    admin.put_campaign("stuck", [{"id": "a", "paused": True}])
    refresh(page)
    listed = names(page, "Campaigns")
    expect(listed.first).to_have_text("stuck")
    expect(row(page, "stuck")).to_contain_text("All ads paused")

    press(page, "Campaign")
    expect(listed.first).to_have_text("c000")
    proxy.delay = lambda path: 0.3 * ("offset=50" in path)  # so that the answers come out of order
    page.get_by_role("button", name="Next").click(click_count=4)
    expect(page.locator(".pager")).to_contain_text("101–111 of 111")
    page.wait_for_timeout(400)
    expect(listed).to_have_count(11)
    press(page, "Previous")
    expect(listed.first).to_have_text("c050")

    link = page.get_by_role("link", name="c090")
    link.scroll_into_view_if_needed()
    page.wait_for_timeout(300)
    scrolled = page.evaluate("scrollY")
    link.click()
    expect(cell(page, "a", "Impressions")).to_have_text("1,090")
    page.go_back()
    expect(link).to_be_in_viewport()
    assert page.evaluate("scrollY") == scrolled > 0

    page.get_by_label("Search campaigns").fill("C10")
    expect(listed).to_have_count(10)
    page.get_by_label("Search campaigns").fill("100%")
    expect(page.get_by_text("No campaign matches")).to_be_visible()
    page.goto(address(proxy.url, page=99, sort="nonsense"))
    expect(page.locator(".pager")).to_contain_text("101–111 of 111")
    for absent in ("gone", "..", "c001/log"):
        page.goto(address(proxy.url, campaign=absent))
        expect(page.get_by_text("No such campaign")).to_be_visible()


def test_a_refresh_keeps_the_scroll_the_focus_the_selection_and_what_was_typed(visit, admin):
    admin.put_campaign("c", [Arm(f"ad {n}") for n in range(20)])
    add_traffic(admin, "c", {f"ad {n}": (2_000 - n, 20) for n in range(20)})
    page = visit(campaign="c")
    expect(page.locator("#rates .main-svg").first).to_be_attached()
    page.get_by_label("Search ads").fill("ad")
    page.get_by_label("Chart ad 11").focus()
    row(page, "ad 11").locator(".name").evaluate("name => getSelection().selectAllChildren(name)")
    page.evaluate("scrollTo(0, 600)")
    state = "[scrollY, document.activeElement.ariaLabel, String(getSelection()), document.querySelector('input').value]"
    assert page.evaluate(state) == [600, "Chart ad 11", "ad 11", "ad"]

    add_traffic(admin, "c", {"ad 11": (50_000, 500)})
    expect(names(page).first).to_have_text("ad 11")  # by the console's own timer
    assert page.evaluate(state) == [600, "Chart ad 11", "ad 11", "ad"]


def test_rows_do_not_move_under_a_pointer_that_aims_at_their_buttons(visit, admin):
    admin.put_campaign("c", [Arm("a"), Arm("b")])
    add_traffic(admin, "c", {"a": (900, 9), "b": (100, 1)})
    page = visit(campaign="c")
    page.get_by_label("Pause a").focus()
    page.keyboard.press("Tab")
    add_traffic(admin, "c", {"b": (9_000, 90)})
    refresh(page)
    expect(cell(page, "b", "Impressions")).to_have_text("9,100")
    expect(names(page)).to_have_text(["a", "b"])
    page.get_by_label("Search ads").focus()
    refresh(page)
    expect(names(page)).to_have_text(["b", "a"])


def test_no_key_locks_the_tab_and_one_can_sign_out(visit, admin):
    admin.put_campaign("secret plan", [Arm("a")])
    page = visit(key=None)
    for key, complaint in (
        ("wrong", "not valid"),
        ("open-sеsame", "Character 7"),
        ("for-pages", "not valid"),
        ("it’s", "Character 3"),
        (" ", "Paste"),
    ):
        sign_in(page, key)
        expect(page.get_by_role("alert")).to_contain_text(complaint)
    page.reload()
    sign_in(page, f" “{ADMIN_KEY}”\u200b")
    expect(names(page, "Campaigns")).to_have_text(["secret plan"])
    page.reload()
    expect(names(page, "Campaigns")).to_have_text(["secret plan"])

    press(page, "Sign out")
    expect(page.locator("body")).not_to_contain_text("secret plan")
    page.reload()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert ADMIN_KEY not in page.evaluate("JSON.stringify([sessionStorage, localStorage, document.cookie])")


def test_the_serving_key_sees_no_controls(visit, admin):
    admin.put_campaign("c", [Arm("a", 1, 10), {"id": "b", "paused": True}])
    page = visit(key=SERVING_KEY)
    expect(page.get_by_text("Read only")).to_be_visible()
    expect(page.locator("main .button")).to_have_count(0)
    page.get_by_role("link", name="c", exact=True).click()
    expect(names(page)).to_have_count(2)
    expect(page.locator("main .button")).to_have_text(["Download log"])


def test_plotly_is_loaded_only_for_a_chart_and_can_be_cached(visit, admin, service):
    admin.put_campaign("c", [Arm("a")])
    page = visit(campaign="c")
    expect(names(page)).to_have_count(1)
    assert page.evaluate("typeof Plotly") == "undefined"

    script = httpx.get(f"{service.url}/{page.locator('meta[name=plotly]').get_attribute('content')}")
    assert "plotly.js" in script.text[:100]
    assert "immutable" in script.headers["Cache-Control"]
    assert script.num_bytes_downloaded < len(script.content) / 2
    root = httpx.get(service.url)
    assert root.status_code == 401
    assert "script-src 'self';" in root.headers["Content-Security-Policy"]
    assert "unsafe" not in root.headers["Content-Security-Policy"]
