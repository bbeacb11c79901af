"""The console by keyboard, on a phone, and in both themes."""

from pathlib import Path

import pytest
from consoles import PHONE, add_traffic, cell, plotted, press, sign_in
from playwright.sync_api import expect

from gittins import Arm

AXE = Path(__file__).with_name("node_modules") / "axe-core" / "axe.min.js"
_VIOLATIONS = """async () => {
    const {violations} = await axe.run({runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]});
    return violations.flatMap(({id, nodes}) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
}"""
_CUT_OFF = """() =>
    [...document.querySelectorAll("html, dialog, .dialog-body, .table-frame, tbody :is(th, td), .answer")]
    .filter((each) => each.scrollWidth > each.clientWidth + 1 || each.getBoundingClientRect().right > screen.width + 1)
    .map((each) => each.outerHTML.slice(0, 200))"""


@pytest.fixture
def campaign(admin):
    long = "a_very_long_name_without_any_space_in_it_" * 4
    arms = [Arm("dark", value=12_345.67), Arm(long, 10**9, 10**12), {"id": "off", "paused": True}, Arm("unseen")]
    admin.put_campaign("c", arms, budget=100, holdout=0.1)
    admin.put_campaign(long, [Arm(long, 5, 100)])
    add_traffic(admin, "c", {"dark": (12_000, 367), long: (500, 3)}, context={"device": "phone"})


@pytest.mark.parametrize(
    "window", [{"color_scheme": "light"}, PHONE | {"color_scheme": "dark"}], ids=["light desktop", "dark phone"]
)
def test_every_view_meets_wcag_aa_and_cuts_nothing_off(visit, campaign, require, window):
    page = visit(key=None, window=window)
    page.evaluate(require(AXE.exists() and AXE.read_text(), "axe-core (npm --prefix tests/console ci)"))

    def check(ready):
        expect(page.locator(ready).first).to_be_visible()
        assert page.evaluate(_VIOLATIONS) == []
        assert page.evaluate(_CUT_OFF) == []

    sign_in(page, "wrong")
    check(".fault")
    sign_in(page)
    check(".badge.warn")
    page.get_by_role("link", name="c", exact=True).click()
    check("#rates .main-svg")
    expect(cell(page, "dark", "Clicks")).to_have_text("367")
    press(page, "Edit dark")
    check("dialog")
    press(page, "Cancel")
    page.get_by_role("link", name="Calculator").click()
    press(page, "Fill in an example")
    check(".verdict")


def test_no_width_cuts_off_a_figure(visit, admin):
    admin.put_campaign("c", [Arm("dark", 367, 12_000, value=2.5), Arm("milk", 10_000, 1_000_000, value=1 / 7)])
    page = visit(campaign="c")
    expect(cell(page, "dark", "Clicks")).to_have_text("367")
    expect(cell(page, "milk", "Value")).to_have_text("≈0.142857")
    for width in (320, 700, 1_020, 1_200, 1_900):
        page.set_viewport_size({"width": width, "height": 800})
        page.evaluate("new Promise(requestAnimationFrame)")
        assert page.evaluate(_CUT_OFF) == []
    expect(page.locator("[data-cards]")).to_have_count(0)


def _luminance(colour):
    channels = [int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5)]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def test_both_themes_have_enough_contrast_and_the_charts_follow_them(visit, campaign):
    page = visit(campaign="c")
    texts = [(text, on, 4.5) for text in ("text", "muted", "accent") for on in ("page", "surface", "sunken")]
    tones = [(tone, on, 4.5) for tone in ("accent", "good", "warn", "danger") for on in (f"{tone}-soft", "surface")]
    marks = [(mark, "surface", 3) for mark in ("line-strong", "series-rest", *(f"series-{n}" for n in range(1, 13)))]
    pairs = [*texts, *tones, *marks, ("on-accent", "accent", 4.5), ("on-accent", "danger", 4.5)]
    read = "names => names.map((name) => getComputedStyle(document.body).getPropertyValue(`--${name}`))"
    used = sorted({name for pair in pairs for name in pair[:2]})
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours = dict(zip(used, page.evaluate(read, used), strict=True))
        for front, back, least in pairs:
            darker, lighter = sorted(_luminance(colours[name]) for name in (front, back))
            assert (lighter + 0.05) / (darker + 0.05) >= least, (scheme, front, back)
        fill = "rgb({}, {}, {})".format(*bytes.fromhex(colours["series-1"][1:]))
        expect(page.locator("#traffic .trace.bars").first.locator("path").last).to_have_css("fill", fill)


def test_a_campaign_can_be_run_by_keyboard_alone(visit, campaign, admin):
    page = visit()

    def tab_to(target):
        expect(target).to_be_visible()
        for _ in range(80):
            if target.evaluate("element => element === document.activeElement"):
                return expect(target).not_to_have_css("outline-style", "none")
            page.keyboard.press("Tab")
        pytest.fail("the Tab key never got there")

    tab_to(page.get_by_role("link", name="c", exact=True))
    page.keyboard.press("Enter")
    edit = page.get_by_label("Edit dark")
    tab_to(edit)
    page.keyboard.press("Enter")
    page.keyboard.press("Control+A")
    page.keyboard.type("2\n")
    expect(cell(page, "dark", "Value")).to_have_text("2")
    expect(edit).to_be_focused()

    steps = plotted(page)["dark"]["y"]
    tab_to(page.locator(".chart").first)
    page.keyboard.press("End")
    expect(page.locator(".cursor")).to_have_count(2)
    page.keyboard.press("Home")
    for _ in range(steps.index(12_000)):
        page.keyboard.press("ArrowRight")
    expect(page.locator(".legend tbody tr").first).to_contain_text("12,000")
