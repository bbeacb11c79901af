"""The decision log and the timeline hold exactly what was acknowledged."""

import random
from collections import Counter

import numpy as np
import pytest
import sqlalchemy as sa

from gittins import Arm, Campaign, InputError
from gittins.campaigns import contexts, log, timeline
from gittins.campaigns.events import Click, Decide, Void
from gittins.campaigns.store import archive, journal, loading, schema
from gittins.campaigns.store.transaction import Transaction
from stores import Store, counts

DAY = 86_400


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(loading, "_LEAST_CHANGE_BYTES", 3_000)
    monkeypatch.setattr(log, "BLOCK_SERIALS", 64)
    monkeypatch.setattr(journal, "_MOST_TIMELINE_ROWS", 3)


def rows_in(store, table):
    return store.scalar(sa.select(sa.func.count()).select_from(table))


def test_the_log_holds_each_decision_once_with_its_late_outcome(store, tmp_path):
    rng, expected = random.Random(0), {}
    store.put(holdout=0.2, rewards="numeric")
    value = 1.0
    for step in range(60):
        store.now += 7
        context, asked = {"page": f"={step % 3}"}, {"count": rng.randint(1, 9), "slots": 2, "request_id": str(step)}
        for each in store.decide(context=context, **asked) + store.decide(context=context, **asked):
            expected[each.id] = [store.now, each.arm, each.position, context, value if each.arm == "a" else 1, 0, False]
        clicked, voided = rng.sample(sorted(expected), 2)
        if store.do(Click([clicked], [step + 1.5])).accepted:
            expected[clicked][5] = step + 1.5
        store.do(Void([voided]))
        expected[voided][5:] = 0, True
        if step % 25 == 24:
            store.patch(arms=[{"id": "a", "value": (value := step / 100)}, {"id": "b", "retired": step < 30}])
            store.reopen()
    store.do(counts("not ours", {"c": (0, 0), "a": (500, 0)}))

    rows = store.log(limit=37)
    assert rows_in(store, schema.log_chunks) > 5
    found = [(r.decision, [r.time, r.arm, r.position, r.context, r.value, r.reward, r.voided]) for r in rows]
    assert found == list(expected.items())
    assert all(row.clicked == (row.reward > 0) and 0.2 / row.eligible <= row.propensity <= 1 for row in rows)

    archive.backup(store.place, tmp_path / "backup.db")
    archive.restore(tmp_path / "backup.db", str(tmp_path / "restored.db"))
    restored = Store(str(tmp_path / "restored.db"))
    restored.now = store.now
    (later,) = restored.decide()
    assert [row.decision for row in restored.log()] == [*expected, later.id]
    assert restored.log()[:-1] == rows
    restored.close()
    store.delete()
    assert not any(rows_in(store, table) for table in schema.BY_CAMPAIGN)


def test_pages_end_where_the_log_ended_and_a_cursor_goes_on_from_there(store):
    store.put()
    first = store.decide(count=5)
    page = store.reader.log("c", None, 3)
    later = store.decide(count=2)
    rest = store.reader.log("c", page.next, 3)
    assert ([row.decision for row in page.rows + rest.rows], rest.next) == ([each.id for each in first], None)
    assert [row.decision for row in store.reader.log("c", rest.cursor, 3).rows] == [each.id for each in later]
    store.put(name="other")
    for cursor in (rest.cursor, "7", "٣"):
        with pytest.raises(InputError, match="cursor"):
            store.reader.log("other", cursor, 3)


def test_the_log_is_bounded_by_its_retention_which_can_change(store):
    store.put(log_retention_seconds=DAY)
    for _ in range(40):
        store.now += 3_600
        store.do(Click([store.decide(count=50)[0].id]))
    assert len(store.log()) == 25 * 50
    store.patch(log_retention_seconds=3 * DAY)
    assert len(store.log()) == 25 * 50
    store.now += 2 * DAY
    assert len(store.log()) == 25 * 50
    store.do(Transaction.prune, "")
    assert len(store.log()) == 25 * 50
    chunks = rows_in(store, schema.log_chunks)
    store.patch(log_max_decisions=120)
    assert len(store.log()) == 120
    store.patch(log_max_decisions=None)
    assert len(store.log()) == 120
    assert rows_in(store, schema.log_chunks) < chunks
    store.now += 2 * DAY
    store.do(Transaction.prune, "")
    assert (store.log(), rows_in(store, schema.log_chunks), rows_in(store, schema.log_outcomes)) == ([], 0, 0)

    store.decide()
    store.patch(log_retention_seconds=0)
    store.decide()
    store.patch(log_retention_seconds=None)
    assert store.log() == []


def test_the_log_in_memory_is_bounded_too_and_keeps_contexts_that_overflow(monkeypatch):
    monkeypatch.setattr(contexts, "MAX_SEGMENTS", 2)
    campaign = Campaign([Arm("a"), Arm("b")], log_max_decisions=700)
    made = [campaign.decide(context={"n": str(number % 5)}).decisions[0].id for number in range(3_000)]
    campaign.click(made[::10])
    rows = list(campaign.log())
    assert [(row.decision, row.reward) for row in rows] == [(id, i % 10 == 0) for i, id in enumerate(made)][-700:]
    assert [row.context["n"] for row in rows[:5]] == list("01234")
    assert len(campaign._log._chunks) <= 3
    assert len(campaign._log._outcomes) <= 20


def test_the_timeline_has_only_traffic_that_happened(store):
    store.put([{"id": "old", "impressions": 10**6, "clicks": 9}, *map(str, range(30))])
    began, shown = store.now, Counter()
    for hour in range(48):
        store.now = began + 3_600 * hour
        eligible = [str(hour % 20)] if hour < 47 else ["29"]
        made = store.do(Decide(100 if hour < 47 else 3, eligible=eligible, context={"os": "ab"[hour % 2]})).decisions
        store.do(Click([made[0].id]))
        shown[store.now] = len(made)
    store.now += DAY
    whole = store.reader.timeline("c")
    assert whole.start <= began < whole.start + whole.step_seconds
    for series in (whole.arms, whole.segments, whole.positions):
        by_step = np.sum([each.impressions for each in series], axis=0)
        assert {i: n for i, n in enumerate(by_step) if n} == {
            (t - whole.start) // whole.step_seconds: n for t, n in shown.items()
        }
        assert sum(sum(each.clicks) for each in series) == 48
    names = [each.arm for each in whole.arms]
    assert ("29" in names, "old" in names, names[-1], len(names)) == (True, False, None, 13)
    assert "19" in [each.arm for each in store.reader.timeline("c", arm="19").arms]
    assert [each.context for each in whole.segments] == [{"os": "a"}, {"os": "b"}]
    assert store.reader.timeline("c", 3_600).arms == []


def test_a_year_of_cells_stays_small_and_any_span_has_even_steps():
    cells = np.zeros(300_000, timeline.CELL)
    now = 1_800_000_000
    cells["start"], cells["seconds"], cells["impressions"] = now - np.geomspace(1, 365 * DAY, len(cells)), 1, 1
    merged = timeline.merged(timeline.merged(cells, now), now + DAY)
    assert (len(merged) < 1_000, merged["impressions"].sum()) == (True, len(cells))
    assert all(merged["start"] % merged["seconds"] == 0)


def test_a_log_in_memory_that_was_turned_off_does_not_come_back():
    campaign = Campaign([Arm("a")])
    campaign.decide(6)
    campaign.update(log_retention_seconds=0)
    campaign.update(log_retention_seconds=None)
    assert list(campaign.log()) == []


def test_the_first_step_of_a_span_is_whole(store):
    store.put()
    times = []
    for _ in range(300):
        store.now += 61
        times.append(store.now)
        store.decide()
    for span in (1_000, 5_000, 12_345):
        found = store.reader.timeline("c", span)
        assert (
            found.positions[0].impressions
            == np.bincount([int(t - found.start) // found.step_seconds for t in times if t >= found.start]).tolist()
        )
