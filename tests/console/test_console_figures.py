"""What a campaign's page says is true."""

import re

import pytest
from consoles import add_traffic, answer, cell, names, plotted, press, refresh, row
from playwright.sync_api import expect

from gittins import Arm


def test_the_summary_says_who_leads_how_surely_what_is_shown_and_what_it_earned(visit, admin):
    admin.put_campaign("c", [Arm("milk"), Arm("dark")])
    page = visit(campaign="c")
    expect(answer(page, "leads")).to_contain_text("None yet")
    expect(answer(page, "shown now")).to_contain_text("No ad server has asked")

    add_traffic(admin, "c", {"dark": (9_000, 450), "milk": (1_000, 10)})
    refresh(page)
    expect(answer(page, "leads")).to_contain_text(
        re.compile(r"dark is the leader, .* about [45]\.\d\d%.* rival is milk")
    )
    expect(answer(page, "How sure")).to_contain_text(re.compile(r">99\.9%.* is settled"))
    expect(answer(page, "shown now")).to_contain_text(re.compile(r"dark took 90\.0% of the 10,000 .* because it leads"))
    expect(answer(page, "earned")).to_contain_text("10,000 impressions brought 460 clicks")
    expect(answer(page, "earned")).to_contain_text(re.compile(r"estimated by the model, is \+\d\d\.\d%"))

    for term in (
        answer(page, "How sure").get_by_role("button", name="settled"),
        page.get_by_label("Explain “priority”"),
    ):
        term.press("Enter")
        expect(page.locator("#definition")).to_contain_text(term.get_attribute("title"))
        expect(page.locator("#definition")).to_be_in_viewport(ratio=1)
        page.keyboard.press("Escape")
        expect(page.locator("#definition")).to_be_hidden()


def test_only_traffic_that_happened_is_drawn(visit, admin):
    admin.put_campaign("c", [Arm("old", 9_800, 980_000), Arm("new")])
    page = visit(campaign="c")
    expect(page.get_by_text("No traffic in this span")).to_be_visible()

    add_traffic(admin, "c", {"old": (900, 9), "new": (100, 1)}, ago=7_200)
    refresh(page)
    expect(answer(page, "shown now")).to_contain_text("No ad has been shown for over 15 minutes")
    expect(cell(page, "old", "Traffic now")).to_have_text("–")
    bars = plotted(page)
    assert (bars["old"]["y"][0], bars["new"]["y"][0]) == (900, 100)
    assert len(bars["old"]["y"]) > 40
    assert not any(bars["old"]["y"][1:] + bars["new"]["y"][1:])

    add_traffic(admin, "c", {"old": (9_000, 90)}, ago=30)
    admin.update_campaign("c", [{"id": "old", "paused": True}])
    admin.decide("c", count=50)
    page.reload()
    expect(answer(page, "shown now")).to_contain_text("new took 100% of the 50 impressions")
    expect(names(page)).to_have_text(["new", "old"])
    expect(cell(page, "old", "Traffic now")).to_have_text("–")
    assert {name: sum(filter(None, bar["y"])) for name, bar in plotted(page).items()} == {"old": 9_900, "new": 150}


def test_every_one_of_many_ads_can_be_found_and_the_one_being_served_comes_first(visit, admin):
    admin.put_campaign("c", [Arm(f"ad {n}", 100, 100_000) for n in range(9_999)] + [Arm("fresh")])
    admin.decide("c", count=40, eligible=["fresh"], timeout=60)
    page = visit(campaign="c")
    expect(names(page).first).to_have_text("fresh")
    expect(cell(page, "fresh", "Traffic now")).to_have_text("100%")
    expect(page.locator(".pager").first).to_contain_text("1–25 of 10,000")
    assert page.locator("main *").count() < 2_500

    press(page, "Ad")
    press(page, "Next")
    expect(names(page).first).to_have_text("ad 25")
    page.get_by_label("Search ads").fill("AD 999")
    expect(names(page)).to_have_text(["ad 999", *(f"ad 999{n}" for n in range(9))])
    page.reload()
    expect(names(page)).to_have_count(10)


def _dot(page, ad):
    return row(page, ad).locator(".range").evaluate("range => parseFloat(range.style.getPropertyValue('--mean'))")


def test_ads_are_compared_by_value_in_one_unit_and_nothing_is_made_up(visit, admin):
    clicked, dear = Arm("clicked", 5_000, 100_000, value=1_000), Arm("dear", 1_000, 100_000, value=12_345.67)
    admin.put_campaign("c", [clicked, dear, Arm("unseen", value=0.00125)])
    page = visit(campaign="c")
    expect(row(page, "dear")).to_contain_text("Leader")
    assert _dot(page, "dear") > _dot(page, "clicked")
    expect(cell(page, "dear", "Value")).to_have_text("12,345.67")
    expect(cell(page, "unseen", "Value")).to_have_text("0.00125")
    expect(cell(page, "dear", "Click rate")).to_have_text("1.00%")
    expect(answer(page, "earned")).to_contain_text("17,345,670.00")
    for column in ("Earns per 1,000", "Priority"):
        figure = cell(page, "dear", column).inner_text().split()[0]
        assert float(figure.replace(",", "")) == pytest.approx(123_456.7, rel=0.15)
    expect(cell(page, "unseen", "Earns per 1,000")).to_have_text("Not shown yet")
    expect(row(page, "unseen")).not_to_contain_text("%")


def test_numeric_campaigns_show_their_rewards_even_below_zero(visit, admin):
    admin.put_campaign("c", [Arm("cheap"), Arm("costly")], rewards="numeric", sigma=1.0)
    counts = {"impressions": 400, "clicks": 400, "reward_squares": 1e4}
    arms = [{"id": "cheap", "reward_sum": -400.5, **counts}, {"id": "costly", "reward_sum": -1_234.56, **counts}]
    admin.add_counts("c", "all", arms)
    page = visit(campaign="c")
    expect(cell(page, "costly", "Rewards")).to_have_text("−1,234.56")
    expect(cell(page, "cheap", "Earns per impression")).to_contain_text("−1.00")
    assert 100 > _dot(page, "cheap") > _dot(page, "costly") > 0
    assert plotted(page, "rates")["costly"]["y"] == [pytest.approx(-1_234.56 / 400)]


def test_no_two_series_share_a_colour_and_the_rest_are_summed(visit, admin):
    admin.put_campaign("c", [Arm(f"ad {n}") for n in range(20)])
    add_traffic(admin, "c", {f"ad {n}": (1_000 - n, 20) for n in range(20)})
    page = visit(campaign="c")
    bars = plotted(page)
    assert len({bar["marker"]["color"] for bar in bars.values()}) == len(bars) == 13
    assert sum(filter(None, bars["All other ads"]["y"])) == sum(1_000 - n for n in range(12, 20))
    expect(page.locator(".rows .swatch.hollow")).to_have_count(8)

    press(page, "Chart ad 19")
    expect(page.locator(".legend [aria-pressed=true]")).to_have_text("ad 19")
    expect(page.locator("#traffic .trace.bars")).to_have_count(1)


def test_segments_and_positions(visit, admin):
    admin.put_campaign("c", [Arm("tap"), Arm("box")])
    add_traffic(admin, "c", {"tap": (30_000, 2_400), "box": (30_000, 600)}, context={"device": "phone"})
    add_traffic(admin, "c", {"tap": (10_000, 200), "box": (10_000, 800)}, context={"device": "desk"})
    add_traffic(admin, "c", {"box": (500, 5)}, context={"device": "desk"}, position=2)
    page = visit(campaign="c")
    expect(row(page, "tap")).to_contain_text("Leader")
    page.get_by_label("Segment for the estimates").select_option(label="device: desk")
    expect(row(page, "box")).to_contain_text("Leader")

    assert all(arm.lower < arm.rate < arm.upper for arm in admin.get_campaign("c").arms)

    legend = page.locator(".charts .legend tbody tr")
    press(page, "By segment")
    expect(legend).to_have_text(["device: phone60,00074.5%5.00%", "device: desk20,50025.5%4.90%"])
    press(page, "By position")
    expect(legend).to_have_text(["Position 180,00099.4%5.00%", "Position 25000.6%1.00%"])
    expect(page.locator("#rates .ytick").last).to_contain_text("%")
    expect(page.locator("#traffic .xtick").first).to_contain_text(re.compile(r"\d\d:\d\d"))


def test_names_are_text_everywhere(visit, admin):
    campaign = "<img src=x onerror=alert(1)> 50%?#&a=b+c \\ ẞ"
    ads = ["<b>crème</b>", '<a href="x">%{y}</a>', "__proto__", "$\\alpha$ &amp;"]
    admin.put_campaign(campaign, map(Arm, ads))
    for context in ("<i>phone</i>", "<br>"):
        add_traffic(admin, campaign, dict.fromkeys(ads, (1_000, 30)), context={"<u>": context})
    page = visit()
    page.get_by_role("link", name=campaign).click()
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text(campaign)
    expect(page.locator("#traffic .trace.bars")).to_have_count(4)
    assert sorted(names(page).all_inner_texts()) == sorted(ads)
    expect(page.locator(".legend .name")).to_have_text(ads)
    press(page, f"Pause {ads[0]}")
    expect(page.locator(".changes")).to_contain_text(f"Paused {ads[0]}.")
    press(page, "By segment")
    expect(page.locator(".legend .name")).to_have_text(["<u>: <i>phone</i>", "<u>: <br>"])
    expect(page.locator("main :is(img, b, i, u, br, a[href=x])")).to_have_count(0)
