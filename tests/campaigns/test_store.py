"""The store, on both databases, with a clock that the tests move."""

import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import gittins
from gittins.campaigns.events import Click, Decide, Void
from gittins.campaigns.idempotency import GRACE_SECONDS
from gittins.campaigns.store import migrations
from gittins.campaigns.store.transaction import Transaction
from stores import Store, counts, reasons


def test_the_same_settings_change_no_counts(store):
    arms = [{"id": "a", "impressions": 1_000, "clicks": 10}, "b"]
    store.put(arms, budget=500)
    store.do(Click([store.one("a")]))
    before = store.status()
    store.put(arms, budget=500)
    assert store.status() == before
    assert (store.counts(), before.spent) == ({"a": (1_001, 11), "b": (0, 0)}, 1)


def test_arms_change_while_clicks_are_in_flight(store):
    store.put()
    made = [store.one(arm) for arm in "abc"]
    store.put([{"id": "c", "value": 2}, {"id": "b", "paused": True}, "d"])
    store.put([{"id": "c", "value": 2}, {"id": "b", "paused": True}, "d", "a"])
    receipt = store.do(Click(made))
    assert (receipt.accepted, reasons(receipt)) == (3, [])
    assert store.counts() == {"c": (1, 1), "b": (1, 1), "d": (0, 0), "a": (1, 1)}
    assert "b" not in {decision.arm for decision in store.decide(count=200)}


def test_bad_ids_are_rejected_with_their_reason_and_change_nothing(store):
    store.put(click_window_seconds=60)
    store.put(name="other")
    old, foreign = store.one("a"), store.one("a", "other")
    store.now += 61
    store.put(click_window_seconds=600)
    good = store.one("a")
    forged = [good[:i] + ("A" if good[i] != "A" else "B") + good[i + 1 :] for i in range(40)]
    receipt = store.do(Click([old, "nonsense", "é" * 40, good + "=", foreign, *forged]))
    assert reasons(receipt) == ["expired"] + ["unknown"] * 3 + ["forged"] * 41
    assert (store.counts()["a"], store.seen_events()) == ((2, 0), 0)

    store.delete()
    with pytest.raises(gittins.NotFoundError):
        store.status()
    store.put()
    assert reasons(store.do(Click([good]))) == ["forged"]


def test_a_request_id_gives_the_same_decisions_and_counts_once(store):
    store.put()
    first, again = store.run([Decide(count=5, slots=2, request_id="r")] * 2)
    store.reopen()
    store.put("bc")
    assert first.decisions == again.decisions == store.decide(count=5, slots=2, request_id="r")
    assert store.status().spent == 10
    with pytest.raises(gittins.ConflictError):
        store.decide(count=4, request_id="r")


def test_slots_are_distinct_and_eligible(store):
    store.put("abcde", holdout=0.5)
    arms = [decision.arm for decision in store.decide(count=100, slots=3, eligible=["a", "b", "c", "d", "gone"])]
    assert all(len(set(arms[page : page + 3]) - {"e"}) == 3 for page in range(0, 300, 3))
    with pytest.raises(gittins.LimitError):
        store.decide(count=5_001, slots=2)
    assert store.status().spent == 300


def test_too_few_ads_give_a_shorter_page_and_none_an_empty_one(store):
    store.put(["a", "b", {"id": "c", "paused": True}])
    assert [decision.position for decision in store.decide(count=2, slots=6)] == [1, 2, 1, 2]
    assert store.decide(eligible=[]) == store.decide(eligible=["c", "gone"], request_id="r") == []
    assert store.status().spent == 4


def test_voids_give_the_same_counts_in_any_order(store):
    rng = random.Random(0)
    for _ in range(12):
        store.put(name="c")
        unshown, bot, real = (store.one("a") for _ in range(3))
        events = [Click([unshown]), Click([bot]), Click([real]), Void([unshown]), Void(clicks=[bot, unshown])] * 2
        rng.shuffle(events)
        store.run(events[:4])
        for event in events[4:]:
            store.do(event)
        assert store.counts()["a"] == (2, 1)
        assert reasons(store.do(Click([unshown, bot]))) == ["voided"] * 2
        store.delete()


def test_aggregated_counts_count_once_and_never_pass_their_impressions(store):
    store.put()
    batch = counts("monday", {"a": (100, 3), "gone": (5, 0)})
    assert [(r.duplicate, r.ignored) for r in (store.do(batch), store.do(batch))] == [
        (False, ["gone"]),
        (True, ["gone"]),
    ]
    for wrong in (counts("monday", {"a": (1, 0)}), counts("late", {"b": (9, 0), "a": (0, 98)})):
        with pytest.raises(gittins.ConflictError):
            store.do(wrong)
    store.do(counts("late", {"a": (0, 2)}))
    assert store.counts() == {"a": (100, 5), "b": (0, 0), "c": (0, 0)}


def test_a_half_life_forgets_by_the_impressions_age_whatever_the_order(store):
    found = []
    for name, order in (("forward", 1), ("backward", -1)):
        start = store.now
        store.put("a", name, half_life_seconds=100, prior=(1, 1), click_window_seconds=9_999)
        early = store.decide(name, count=800)
        store.do(Click([decision.id for decision in early[:80]]), name)
        store.now += 100
        late = store.decide(name, count=400)
        for event in [counts("b", {"a": (400, 40)}, time=start), Click([d.id for d in late[:40]])][::order]:
            store.now += 0.001
            store.do(event, name)
        store.now = start + 200
        arm = store.status(name).arms[0]
        assert (arm.impressions, arm.clicks) == (1_600, 160)
        found.append((arm.mean, arm.weight))
    assert found[0] == pytest.approx(found[1], rel=1e-6)
    assert found[0][0] == pytest.approx(51 / 502, rel=0.01)
    assert 0.9 * 502 < found[0][1] <= 502  # 2 + 800/4 + 400/2 + 400/4, less what the arm may have drifted


def test_late_clicks_do_not_count_as_misses(store):
    store.put("ab", prior=(1, 1))
    rng, coming = np.random.default_rng(0), []
    for step in range(150):
        for decision in store.decide(count=200, eligible=["a" if step < 120 else "b"]):
            if rng.random() < 0.2:
                coming.append((store.now + rng.exponential(1_800), decision.id))
        store.now += 60
        store.do(Click([click for due, click in coming if store.now - 60 < due <= store.now]))
    status = store.status()
    assert status.arms[1].clicks / status.arms[1].impressions < 0.09
    assert [arm.mean for arm in status.arms] == pytest.approx([0.2, 0.2], rel=0.15)
    assert not status.clicks_stopped
    assert len(status.history) > 20


def test_the_lift_interval_holds_the_truth_and_a_silence_is_noticed(store):
    rng, rates = random.Random(0), {"a": 0.1, "b": 0.02}
    store.put(
        [{"id": "a", "impressions": 10**6, "clicks": 10**5}, {"id": "b", "impressions": 10**6, "clicks": 2 * 10**4}],
        holdout=0.3,
    )
    store.do(Click([d.id for _ in range(5) for d in store.decide(count=10_000) if rng.random() < rates[d.arm]]))
    lift = store.status().lift
    assert lift.upper - lift.lower < 0.3
    assert abs(lift.estimate - (0.1 / 0.06 - 1)) < lift.upper - lift.lower  # four standard errors
    store.decide(count=1_000)
    store.now += 60
    assert store.status().clicks_stopped


def test_numeric_rewards(store):
    store.put(rewards="numeric")
    assert {decision.arm for decision in store.decide(count=9)} == set("abc")
    rng, chance = random.Random(0), {"a": 0.05, "b": 0.2, "c": 0.05}
    for _ in range(60):
        bought = [d.id for d in store.decide(count=100) if rng.random() < chance[d.arm]]
        store.do(Click(bought, [rng.uniform(10, 30) for _ in bought]))
        store.now += 5
    best = store.status().arms[1]
    assert best.impressions > 4_500
    assert best.mean == pytest.approx(4, rel=0.15)
    with pytest.raises(gittins.InputError, match="rewards"):
        store.do(Click([store.one("a")]))
    with pytest.raises(gittins.ConflictError):
        store.put()
    store.put(["a", "b", "new"], rewards="numeric")
    assert 0 < Counter(decision.arm for decision in store.decide(count=2_000))["new"] < 1_000


def test_storage_is_bounded_by_the_click_window(store):
    store.put(click_window_seconds=100)
    made = [decision.id for decision in store.decide(count=1_000, request_id="r")]
    store.do(Click(made[:10]))
    store.now += 100
    store.do(Transaction.prune)
    assert (store.seen_events(), store.do(Click(made[:1])).duplicate) == (11, 1)
    store.now += GRACE_SECONDS + 1
    store.do(Transaction.prune)
    assert (store.seen_events(), reasons(store.do(Click(made[:1])))) == (0, ["expired"])


def test_a_migration_is_all_or_nothing_and_a_newer_store_is_refused(store, monkeypatch):
    def add_table(connection):
        connection.exec_driver_sql("CREATE TABLE later (x INTEGER)")

    def reopened():
        store.reopen()
        return store.counts()

    store.put("a")
    with monkeypatch.context() as later:
        later.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS[:1], add_table, add_table])
        with pytest.raises(gittins.UnavailableError):
            reopened()
        later.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS[:1], add_table])
        assert reopened() == {"a": (0, 0)}
    with pytest.raises(gittins.GittinsError, match="newer version 3"):
        reopened()


def test_a_sqlite_file_takes_one_writer_and_is_private(tmp_path):
    first = Store(str(tmp_path / "c.db"))
    first.put()
    with pytest.raises(gittins.ConflictError, match="another process"):
        Store(f"sqlite:///{tmp_path}/../{tmp_path.name}/c.db")
    assert Path(first.place).stat().st_mode & 0o077 == 0
    first.close()
