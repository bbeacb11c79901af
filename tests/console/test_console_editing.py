"""Running a campaign from the console."""

import csv

from consoles import cell, names, press, row
from playwright.sync_api import expect

from gittins import Arm


def _fill(page, **texts):
    for label, text in texts.items():
        page.locator("dialog").get_by_label(label.replace("_", " "), exact=True).fill(text)


def _patches(page):
    sent = []
    page.on("request", lambda request: request.method == "PATCH" and sent.append(request.post_data_json))
    return sent


def test_creating_by_hand_never_replaces_a_campaign(visit, admin):
    admin.put_campaign("taken", [Arm("kept")])
    page = visit()
    press(page, "New campaign")
    fault = page.locator("dialog .fault")
    for texts, complaint in (
        ({"Name": "a/b"}, "slash"),
        ({"Name": "taken", "Ads": "dark\ndark"}, "listed twice"),
        ({"Ads": "dark, 70%\n\n milk ", "Budget": "1.000"}, "whole number"),
        ({"Budget": "1,204,000", "Holdout": "0,5"}, "with a point"),
        ({"Holdout": "7%"}, "exists already"),
    ):
        _fill(page, **texts)
        press(page, "Create")
        expect(fault).to_contain_text(complaint)
        expect(page.locator("dialog [aria-invalid=true]")).to_be_focused()
    _fill(page, Name="spring sale")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("spring sale")
    made = admin.get_campaign("spring sale")
    assert ([arm.id for arm in made.arms], made.budget, made.holdout) == (["dark, 70%", "milk"], 1_204_000, 0.07)
    assert [arm.id for arm in admin.get_campaign("taken").arms] == ["kept"]


def test_each_edit_sends_only_what_changed_and_is_recorded(visit, admin):
    admin.put_campaign("c", [Arm("a", 5, 100), Arm("b", 9, 100)], budget=5_000, holdout=1 / 30)
    page = visit(campaign="c")
    sent, latest = _patches(page), page.locator(".changes li").first

    page.get_by_label("Pause a").dblclick()
    expect(latest).to_contain_text("Paused a.")
    press(page, "Resume a")
    expect(latest).to_contain_text("Resumed a.")
    press(page, "Edit a")
    _fill(page, Value="12,345.67", Minimum_share="60", Maximum_share="50")
    press(page, "Save")
    expect(page.locator("dialog .fault")).to_contain_text("above the maximum")
    _fill(page, Minimum_share="12.5")
    press(page, "Save")
    expect(latest).to_contain_text("Changed the value of a from 1 to 12,345.67.")
    expect(row(page, "a")).to_contain_text("At least 12.5%")
    press(page, "Settings")
    _fill(page, Budget="")
    press(page, "Save")
    expect(latest).to_contain_text("Changed the budget from 5,000 to none.")
    press(page, "Add ads")
    _fill(page, Ads="b")
    press(page, "Add")
    expect(page.locator("dialog .fault")).to_contain_text("in this campaign already")
    _fill(page, Ads="new")
    press(page, "Add")
    press(page, "Edit b")
    press(page, "Retire ad")
    expect(row(page, "b")).to_contain_text("Retired")
    press(page, "Bring back b")
    expect(latest).to_contain_text("Brought back b.")
    expect(cell(page, "b", "Clicks")).to_have_text("9")
    assert sent == [
        {"arms": [{"id": "a", "paused": True}]},
        {"arms": [{"id": "a", "paused": False}]},
        {"arms": [{"id": "a", "value": 12_345.67, "min_share": 0.125, "max_share": 0.5}]},
        {"budget": None},
        {"arms": [{"id": "new"}]},
        {"arms": [{"id": "b", "retired": True}]},
        {"arms": [{"id": "b", "retired": False}]},
    ]
    assert admin.get_campaign("c").holdout == 1 / 30


def test_a_stale_edit_is_caught_and_what_was_typed_is_kept(visit, admin):
    admin.put_campaign("c", [Arm("a"), Arm("b")])
    page = visit(campaign="c")
    press(page, "Settings")
    _fill(page, Holdout="20")
    admin.update_campaign("c", budget=9_000)
    expect(page.locator(".facts")).to_contain_text("9,000")  # a refresh behind the dialog must not hide the conflict
    press(page, "Save")
    expect(page.locator("dialog")).to_contain_text("nothing was saved. Budget is now 9,000.")
    assert admin.get_campaign("c").holdout == 0
    press(page, "Save")
    expect(page.locator("dialog")).to_have_count(0)
    saved = admin.get_campaign("c")
    assert (saved.budget, saved.holdout) == (9_000, 0.2)


def test_quick_edits_of_ones_own_are_not_stale(visit, admin, proxy):
    admin.put_campaign("c", [Arm("a"), Arm("b"), Arm("d")])
    page = visit(proxy.url, campaign="c")
    expect(names(page)).to_have_count(3)
    proxy.delay = lambda path: 0.3
    press(page, "Pause a")
    press(page, "Pause b")
    expect(page.locator(".facts")).to_contain_text("2 paused")


def test_deleting_asks_first(visit, admin):
    admin.put_campaign("c", [Arm("a", 5, 1_204)])
    page = visit(campaign="c")
    for confirmed in (False, True):
        press(page, "Settings")
        press(page, "Delete campaign")
        expect(page.get_by_role("dialog", name="Delete c?")).to_contain_text("1,204 impressions")
        assert admin.list_campaigns() == ["c"]
        press(page, "Delete for good") if confirmed else page.keyboard.press("Enter")
    expect(page.get_by_text("No campaigns yet")).to_be_visible()
    assert admin.list_campaigns() == []


def test_the_log_is_downloaded_with_the_key(visit, admin):
    admin.put_campaign("crème", [Arm("a"), Arm("b")])
    made = admin.decide("crème", count=300).decisions
    page = visit(campaign="crème")
    with page.expect_download() as download:
        press(page, "Download log")
    assert download.value.suggested_filename == "crème-log.csv"
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [line["arm"] for line in rows] == [decision.arm for decision in made]


def test_creating_from_a_report_shows_how_it_was_read(visit, admin, tmp_path):
    report = tmp_path / "May.csv"
    report.write_text(
        'Day,Ad,Seen by,Clicks\n2026-05-01,Dark,"1,204",19\n2026-05-02,Dark,900,11\n2026-05-01,Milk,870,7\n'
    )
    page = visit()
    press(page, "Create from a report")
    page.get_by_label("Report", exact=True).set_input_files(report)
    expect(page.locator("dialog [role=alert]")).to_contain_text("the option “Impressions column”")
    _fill(page, Impressions_column="Seen by")
    press(page, "Read again")
    expect(page.locator(".preview")).to_contain_text("2 ads with 2,974 impressions and 37 clicks, in 2 periods.")
    assert admin.list_campaigns() == []
    _fill(page, Holdout="5")
    press(page, "Create")
    expect(cell(page, "Dark", "Impressions")).to_have_text("2,104")
    expect(page.get_by_text("No traffic in this span")).to_be_visible()
    assert admin.get_campaign("May").holdout == 0.05
