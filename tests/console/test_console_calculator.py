"""The calculator agrees with the library, and reads numbers as people write them."""

from consoles import cell, press
from playwright.sync_api import expect

import gittins
from gittins import Arm

_PASTE = """(input, text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", text);
    input.dispatchEvent(new ClipboardEvent("paste", {clipboardData, cancelable: true}));
}"""
_CALL = """async ([module, name, texts]) => {
    const parse = (await import(`./console/${module}.js`))[name];
    return texts.map((text) => {
        try { return parse(text); } catch (error) { return error.field === null ? null : String(error); }
    });
}"""


def test_the_look_ahead_decides_the_answer(visit):
    page = visit(view="calculator")
    page.get_by_label("Name of option 1").evaluate(_PASTE, "Ad\tImpressions\tClicks\nold\t24,000\t1,204\nnew\t60\t2\n")
    expect(page.locator(".verdict")).to_contain_text("Try new next")
    expect(page.locator(".verdict")).to_contain_text("old looks better so far")
    for ranked in gittins.choose([Arm("old", 1_204, 24_000), Arm("new", 2, 60)]).ranking:
        expect(cell(page, ranked.id, "Priority")).to_have_text(f"{ranked.score:.2%}")
    expect(page.locator(".sensitivity dd").first).to_have_text("old")

    page.get_by_label("How long will you keep choosing?").select_option("horizon")
    page.get_by_label("Tries left").fill("1")
    expect(page.locator(".verdict")).to_contain_text("Try old next")
    page.reload()
    expect(page.locator(".verdict")).to_contain_text("Try old next")
    page.get_by_label("Impressions of option 2").fill("1")
    expect(page.get_by_role("alert")).to_contain_text("at least the 2 clicks")
    expect(page.locator(".verdict")).to_have_count(0)


def test_wins_and_losses_give_the_textbook_index(visit):
    page = visit(view="calculator")
    page.get_by_label("Wins of option 1").fill("0")
    page.get_by_label("What do you expect of an untried option?").select_option("uniform")
    page.get_by_label("How long will you keep choosing?").select_option("gamma")
    page.get_by_label("Discount", exact=True).fill("0.9")
    expect(cell(page, "Option 1", "Priority")).to_have_text("70.29%")
    page.get_by_label("Losses of option 2").press_sequentially("1,204")
    expect(cell(page, "Option 2", "Estimated rate")).to_have_text("0.08%")
    page.get_by_label("Discount", exact=True).fill("1")
    expect(page.get_by_role("alert")).to_contain_text("below 1")
    press(page, "Clear")
    expect(page.get_by_label("Losses of option 2")).to_have_value("")


def test_numbers_and_pasted_lines_are_read_or_refused(visit):
    page = visit(view="calculator")

    def check(module, name, expected, view=lambda found: found):
        found = page.evaluate(_CALL, [module, name, list(expected)])
        assert {text: each and view(each) for text, each in zip(expected, found, strict=True)} == expected

    refused = dict.fromkeys(["1.204", "1.000", "1,20", "0,500", "12,3456", "-1", "", "1e99", "0x10", "1,,204", "NaN"])
    counts = {"1,204": 1_204, " 1 204 ": 1_204, "1\u202f204": 1_204, "12,34,567": 1_234_567, "1e6": 1e6, "１２": 12}
    check("base/numbers", "parseCount", counts | refused)
    check("base/numbers", "parseNumber", {"12,345.67": 12_345.67, ".5": 0.5, "0,5": None, "1.2.3": None, ".": None})
    check("base/numbers", "parsePercent", {"7": 0.07, "12.5 %": 0.125, "101": None})
    lines = {
        "A\t1,204\t30,000": ["A|1,204|30,000|"],
        "Red shoe 2 1,204 30,000\nB: 3 4": ["Red shoe 2|1,204|30,000|", "B|3|4|"],
        "A, 1,204, 30,000": ["A|1,204|30,000|"],
        "A,12,300\r\n7,9": ["A|12|300|", "|7|9|"],
        '"Dark, 70%","1,204","30,000"': ["Dark, 70%|1,204|30,000|"],
        "A;5;6;0.4": ["A|5|6|0.4"],
        "name, wins, losses\nA, 5, 6": ["A|5|6|"],
        "Option Losses Wins\nBig red 6 5": ["Big red|5|6|"],
        "A,1,204,30000": None,
        "A,1,204,30,000": None,
        "Ad,Clicks,Impressions\nA,1,204,30000": None,
        "A\t5\t6\nB\tmany\t6": None,
    }
    check("calculator/paste", "parsePasted", lines, lambda found: ["|".join(row.values()) for row in found["rows"]])
