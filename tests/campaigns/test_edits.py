"""No edit loses data, and each is recorded."""

from dataclasses import asdict

import pytest

import gittins
from gittins import Arm, Campaign, FieldChange, InputError, StaleError
from gittins._base.validation import checked
from gittins.campaigns import edits
from gittins.campaigns.edits import Precondition
from gittins.campaigns.events import Click, Decide
from gittins.results.edits import GivenDefinition
from stores import counts, tables


def test_an_arm_left_out_is_retired_with_its_counts_and_late_clicks_and_comes_back_whole(store):
    store.put([{"id": "a", "impressions": 500, "clicks": 9}, "b", "c"], budget=9_000)
    late = store.one("a")
    status = store.put([{"id": "c"}, "b"])
    assert ([arm.id for arm in status.arms], [arm.id for arm in status.retired]) == (["c", "b"], ["a"])
    assert status.budget is None
    assert {each.arm for each in store.decide(count=200, slots=3)} == {"b", "c"}
    assert store.decide(eligible=["a"]) == []
    assert store.do(Click([late])).accepted == 1
    assert store.do(counts("late report", {"a": (10, 1)})).ignored == []
    store.reopen()
    back = store.put(["b", {"id": "a", "impressions": 7, "clicks": 7}])
    assert [(arm.id, arm.impressions, arm.clicks) for arm in back.arms] == [("b", 200, 0), ("a", 511, 11)]
    assert [arm.id for arm in back.retired] == ["c"]


def test_a_patch_changes_only_what_it_names(store):
    store.put([{"id": "a", "value": 2, "url": "https://example.org/a"}, "b", "c"], budget=9_000, holdout=0.1)
    status = store.patch(arms=[{"id": "a", "paused": True}, {"id": "c", "retired": True}, {"id": "d", "value": 3}])
    assert (status.budget, status.holdout) == (9_000, 0.1)
    assert [(arm.id, arm.value, arm.paused) for arm in status.arms] == [
        ("a", 2, True),
        ("b", 1, False),
        ("d", 3, False),
    ]
    assert status.arms[0].url == "https://example.org/a"
    status = store.patch(budget=None, arms=[{"id": "a", "value": None}, {"id": "c", "paused": None}])
    assert (status.budget, status.holdout, status.retired) == (None, 0.1, [])
    assert (status.arms[0].value, status.arms[0].paused) == (1, True)


@pytest.mark.parametrize(
    ("patch", "field"),
    [
        ({"arms": [{"id": "b"}, {"id": "a", "min_share": 0.9}]}, "arms[1].min_share"),
        ({"arms": [{"id": "a"}, {"id": "a"}]}, "arms[1].id"),
        ({"arms": [{"id": "typo", "retired": True}]}, "arms[0].id"),
        ({"arms": [{"value": 2}]}, "arms[0].id"),
        ({"arms": [{"id": "a", "url": "javascript:alert(1)"}]}, "arms[0].url"),
        ({"arms": [{"id": "a", "retired": True}, {"id": "b", "retired": True}]}, "arms"),
        ({"arms": [{"id": "b", "retired": True}]}, "arms"),
        ({"arms": [{"id": "b", "max_share": 0.4}]}, "arms"),
        ({"arms": [{"id": "a", "min_share": 0.5}, {"id": "b", "min_share": 0.6}]}, "arms"),
        ({"arms": [{"id": "b", "min_share": 0.9}], "holdout": 0.4}, "arms"),
        ({"arms": [{"id": "a", "max_share": 0.1}], "holdout": 0.4}, "holdout"),
        ({"budjet": 5}, "budjet"),
        ({"sigma": 5}, "sigma"),
    ],
)
def test_a_bad_patch_names_its_field_and_changes_nothing(patch, field):
    campaign = Campaign([{"id": "a", "max_share": 0.5}, {"id": "b"}], clock=lambda: 1.0)
    before = campaign.status()
    with pytest.raises(InputError) as caught:
        campaign.update(**patch)
    assert (caught.value.field, campaign.status(), len(campaign.changes())) == (field, before, 1)


@pytest.mark.parametrize("rewards", ["clicks", "numeric"])
def test_a_status_is_a_definition_that_changes_nothing(store, rewards):
    store.put(
        [{"id": "a", "min_share": 0.25}, {"id": "b", "paused": True}, "c"], rewards=rewards, context_fields=["os"]
    )
    store.patch(arms=[{"id": "c", "retired": True}], holdout=0.5)
    store.do(Click([store.one("a")], [2.5] if rewards == "numeric" else None))
    before = store.status()
    store.do(lambda commit: commit.put("c", checked(GivenDefinition, asdict(before)), Precondition(before.etag)))
    assert store.status() == before
    store.patch(**{name: value for name, value in asdict(before).items() if name != "name"})
    assert store.status() == before


def test_a_stale_edit_is_refused_and_traffic_makes_no_edit_stale(store):
    def put(**conditions):
        definition = checked(GivenDefinition, {"arms": [{"id": "z"}]})
        return store.do(lambda commit: commit.put("c", definition, Precondition(**conditions)))

    with pytest.raises(StaleError):
        put(if_match="*")
    first = store.put().etag
    store.decide(count=50)
    with pytest.raises(StaleError, match="exists"):
        put(if_none_match="*")
    assert put(if_match=f'"other", W/{first}').document.etag != first
    with pytest.raises(StaleError):
        put(if_match=first)
    store.delete()
    assert store.put().etag != first


def test_each_edit_is_recorded_with_its_time(store, monkeypatch):
    monkeypatch.setattr(edits, "MAX_CHANGES", 3)
    store.put([{"id": "a", "value": 2}, "b"], budget=100)
    store.now += 60
    store.put([{"id": "a", "value": 2}, "b"], budget=100)
    store.put([{"id": "a", "value": 3}])
    store.reopen()
    newest, oldest = store.reader.changes("c", None, 10).changes
    assert (oldest.revision, newest.revision, newest.time - oldest.time) == (1, 2, 60)
    assert oldest.fields[1] == FieldChange("added", "a", None, {"value": 2})
    assert newest.fields == [
        FieldChange("budget", None, 100, None),
        FieldChange("value", "a", 2, 3),
        FieldChange("retired", "b", False, True),
    ]
    for budget in (1, 2):
        store.patch(budget=budget)
    page = store.reader.changes("c", None, 2)
    rest = store.reader.changes("c", page.next, 2)
    assert ([change.revision for change in page.changes + rest.changes], rest.next) == ([4, 3, 2], None)


def test_events_on_both_sides_of_an_edit_in_one_commit_are_all_kept(store):
    store.put()
    store.run([Decide(5), lambda commit: commit.patch("c", {"arms": [{"id": "d"}]}, Precondition()), Decide(7)])
    store.reopen()
    assert store.status().spent == len(store.log()) == 12
    assert sum(sum(series.impressions) for series in store.reader.timeline("c").arms) == 12


def test_too_many_retired_arms_are_refused(monkeypatch):
    monkeypatch.setattr(edits, "MAX_ARMS_EVER", 2)
    campaign = Campaign([Arm("a"), Arm("b")])
    with pytest.raises(gittins.LimitError, match="retired"):
        campaign.update([{"id": "a", "retired": True}, {"id": "c"}])


def test_an_arm_in_an_edit_changes_its_value_only_if_it_was_given_one():
    campaign = Campaign([Arm("a", value=3), Arm("b", value=3)])
    assert [arm.value for arm in campaign.update([Arm("a"), Arm("b", value=1.0)]).arms] == [3, 1]


def test_an_edit_is_described_as_it_left_the_campaign_and_the_later_of_two_summaries_stays(store):
    def patch(budget):
        return lambda commit: commit.patch("c", {"budget": budget}, Precondition())

    store.put()
    first, _, second, _ = store.run([patch(100), Decide(5), patch(200), Decide(7)])
    described = [edited.described(tables()) for edited in (second, first)]
    assert [(status.budget, status.spent) for status, _ in described] == [(200, 5), (100, 0)]
    for _, summary in described:
        store.do(lambda commit, row=summary: commit.save_summaries([row]), "")
    assert store.reader.overview("", "name", False, 0, 1).campaigns[0].budget == 200
