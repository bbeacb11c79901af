"""The store, on both databases, with a clock that the tests move."""

import csv
import io
import random
from collections import Counter
from pathlib import Path

import numba
import numpy as np
import pytest
import sqlalchemy as sa

import gittins
from gittins.campaigns.events import AddCounts, Click, Decide, Void
from gittins.campaigns.settings import ArmSettings, Counts, Settings
from gittins.campaigns.store import archive, schema
from gittins.campaigns.store.commit import Store
from gittins.campaigns.store.database import Database
from gittins.campaigns.store.transaction import GRACE_SECONDS, Transaction
from gittins.tables.loading import default_tables

BOOK = default_tables().packed


@numba.njit
def seed_kernels(seed):
    """Ties and the holdout draw from numba's own generator."""
    np.random.seed(seed)


class Desk:
    def __init__(self, state):
        self.state, self.now = state, 1_700_000_000.0
        self.open()

    def open(self):
        self.database = Database(self.state)
        self.store = Store(self.database, lambda: self.now)

    def do(self, work, name="c"):
        (result,) = self.store.run([(name, work)])
        if isinstance(result, Exception):
            raise result
        return result

    def put(self, arms="abc", name="c", **settings):
        arms = [ArmSettings(arm) if isinstance(arm, str) else arm for arm in arms]
        return self.do(lambda t: t.configure(name, Settings(**settings), arms, BOOK), name)

    def status(self, name="c"):
        return self.do(lambda t: t.describe(name, BOOK, True), name)

    def counts(self, name="c"):
        return {arm.id: (arm.impressions, arm.clicks) for arm in self.status(name).arms}

    def decide(self, name="c", **asked):
        return self.do(Decide(BOOK, **asked), name).decisions

    def one(self, arm, name="c"):
        return self.decide(name, eligible=[arm])[0].id

    def marks(self):
        with self.database.engine.connect() as connection:
            return connection.scalar(sa.select(sa.func.count()).select_from(schema.marks))


@pytest.fixture
def desk(state):
    seed_kernels(0)
    opened = Desk(state)
    yield opened
    opened.store.close()


def reasons(receipt):
    return [rejection.reason for rejection in receipt.rejected]


def test_the_same_settings_change_no_counts(desk):
    arms = [ArmSettings("a", 1_000, 10), "b"]
    desk.put(arms, budget=500)
    desk.do(Click([desk.one("a")]))
    before = desk.status()
    desk.put(arms, budget=500)
    assert desk.status() == before
    assert (desk.counts(), before.spent) == ({"a": (1_001, 11), "b": (0, 0)}, 1)


def test_arms_change_while_clicks_are_in_flight(desk):
    desk.put()
    made = [desk.one(arm) for arm in "abc"]
    desk.put([ArmSettings("c", value=2), ArmSettings("b", paused=True), "d"])
    desk.put([ArmSettings("c", value=2), ArmSettings("b", paused=True), "d", "a"])
    receipt = desk.do(Click(made))
    assert (receipt.accepted, reasons(receipt)) == (2, ["removed"])
    assert desk.counts() == {"c": (1, 1), "b": (1, 1), "d": (0, 0), "a": (0, 0)}
    assert "b" not in {decision.arm for decision in desk.decide(count=200)}


def test_bad_ids_are_rejected_with_their_reason_and_change_nothing(desk):
    desk.put(click_window_seconds=60)
    desk.put(name="other")
    old, foreign = desk.one("a"), desk.one("a", "other")
    desk.now += 61
    desk.put(click_window_seconds=600)
    good = desk.one("a")
    forged = [good[:i] + ("A" if good[i] != "A" else "B") + good[i + 1 :] for i in range(40)]
    receipt = desk.do(Click([old, "nonsense", "é" * 40, good + "=", foreign, *forged]))
    assert reasons(receipt) == ["expired"] + ["unknown"] * 3 + ["forged"] * 41
    assert (desk.counts()["a"], desk.marks()) == ((2, 0), 0)

    desk.do(lambda t: t.delete("c"))
    with pytest.raises(gittins.NotFoundError):
        desk.status()
    desk.put()
    assert reasons(desk.do(Click([good]))) == ["forged"]


def test_a_request_id_gives_the_same_decisions_and_counts_once(desk):
    desk.put()
    first, again = desk.store.run([("c", Decide(BOOK, count=5, slots=2, request_id="r"))] * 2)
    desk.store.close()
    desk.open()
    desk.put("bc")
    assert first.decisions == again.decisions == desk.decide(count=5, slots=2, request_id="r")
    assert desk.status().spent == 10
    with pytest.raises(gittins.ConflictError):
        desk.decide(count=4, request_id="r")


def test_slots_are_distinct_and_eligible(desk):
    desk.put("abcde", holdout=0.5)
    arms = [decision.arm for decision in desk.decide(count=100, slots=3, eligible=["a", "b", "c", "d", "gone"])]
    assert all(len(set(arms[page : page + 3]) - {"e"}) == 3 for page in range(0, 300, 3))
    for asked in ({"slots": 6}, {"eligible": []}, {"count": 5_001, "slots": 2}):
        with pytest.raises(gittins.InputError):
            desk.decide(**asked)
    assert desk.status().spent == 300


def test_voids_give_the_same_counts_in_any_order(desk):
    rng = random.Random(0)
    for _ in range(12):
        desk.put(name="c")
        unshown, bot, real = (desk.one("a") for _ in range(3))
        events = [Click([unshown]), Click([bot]), Click([real]), Void([unshown]), Void(clicks=[bot, unshown])] * 2
        rng.shuffle(events)
        desk.store.run([("c", event) for event in events[:4]])
        for event in events[4:]:
            desk.do(event)
        assert desk.counts()["a"] == (2, 1)
        assert reasons(desk.do(Click([unshown, bot]))) == ["voided"] * 2
        desk.do(lambda t: t.delete("c"))


def test_aggregated_counts_count_once_and_never_pass_their_impressions(desk):
    desk.put()
    batch = AddCounts("monday", [Counts("a", 100, 3), Counts("gone", 5, 0)])
    assert [(r.duplicate, r.ignored) for r in (desk.do(batch), desk.do(batch))] == [(False, ["gone"]), (True, ["gone"])]
    for wrong in (AddCounts("monday", [Counts("a", 1, 0)]), AddCounts("late", [Counts("b", 9, 0), Counts("a", 0, 98)])):
        with pytest.raises(gittins.ConflictError):
            desk.do(wrong)
    desk.do(AddCounts("late", [Counts("a", 0, 2)]))
    assert desk.counts() == {"a": (100, 5), "b": (0, 0), "c": (0, 0)}


def test_a_half_life_forgets_by_the_impressions_age_whatever_the_order(desk):
    found = []
    for name, order in (("forward", 1), ("backward", -1)):
        start = desk.now
        desk.put("a", name, half_life_seconds=100, prior=(1, 1), click_window_seconds=9_999)
        early = desk.decide(name, count=800)
        desk.now += 100
        late = desk.decide(name, count=400)
        for event in [
            Click([d.id for d in early[:80]]),
            AddCounts("b", [Counts("a", 400, 0)], start),
            Click([late[0].id]),
        ][::order]:
            desk.now += 0.001
            desk.do(event, name)
        desk.now = start + 200
        arm = desk.status(name).arms[0]
        assert (arm.impressions, arm.clicks) == (1_600, 81)
        assert arm.weight == pytest.approx(2 + 800 / 4 + 400 / 2 + 400 / 4)
        found.append(arm.mean)
    assert found[0] == pytest.approx(found[1], rel=1e-6)


def test_late_clicks_do_not_count_as_misses(desk):
    desk.put("ab", prior=(1, 1))
    rng, coming = np.random.default_rng(0), []
    for step in range(150):
        for decision in desk.decide(count=200, eligible=["a" if step < 120 else "b"]):
            if rng.random() < 0.2:
                coming.append((desk.now + rng.exponential(1_800), decision.id))
        desk.now += 60
        desk.do(Click([click for due, click in coming if desk.now - 60 < due <= desk.now]))
    status = desk.status()
    assert status.arms[1].clicks / status.arms[1].impressions < 0.09
    assert [arm.mean for arm in status.arms] == pytest.approx([0.2, 0.2], rel=0.15)
    assert not status.clicks_stopped
    assert len(status.history) > 20


def test_the_lift_interval_holds_the_truth_and_a_silence_is_noticed(desk):
    rng, rates = random.Random(0), {"a": 0.1, "b": 0.02}
    desk.put([ArmSettings("a", 10**6, 10**5), ArmSettings("b", 10**6, 2 * 10**4)], holdout=0.3)
    desk.do(Click([d.id for _ in range(5) for d in desk.decide(count=10_000) if rng.random() < rates[d.arm]]))
    lift = desk.status().lift
    assert lift.upper - lift.lower < 0.3
    assert abs(lift.estimate - (0.1 / 0.06 - 1)) < lift.upper - lift.lower  # four standard errors
    desk.decide(count=1_000)
    desk.now += 60
    assert desk.status().clicks_stopped


def test_numeric_rewards(desk):
    desk.put(rewards="numeric")
    assert [arm.index for arm in desk.status().arms] == [None] * 3
    assert Counter(decision.arm for decision in desk.decide(count=9)) == dict.fromkeys("abc", 3)
    rng, chance = random.Random(0), {"a": 0.05, "b": 0.2, "c": 0.05}
    for _ in range(60):
        bought = [d.id for d in desk.decide(count=100) if rng.random() < chance[d.arm]]
        desk.do(Click(bought, [rng.uniform(10, 30) for _ in bought]))
        desk.now += 5
    best = desk.status().arms[1]
    assert best.impressions > 4_500
    assert best.mean == pytest.approx(4, rel=0.15)
    with pytest.raises(gittins.InputError, match="rewards"):
        desk.do(Click([desk.one("a")]))
    with pytest.raises(gittins.ConflictError):
        desk.put()
    desk.put(["a", "b", "new"], rewards="numeric")
    assert desk.decide()[0].arm == "new"


def test_storage_is_bounded_by_the_click_window(desk):
    desk.put(click_window_seconds=100)
    made = [decision.id for decision in desk.decide(count=1_000, request_id="r")]
    desk.do(Click(made[:10]))
    desk.now += 100
    desk.do(Transaction.prune)
    assert (desk.marks(), desk.do(Click(made[:1])).duplicate) == (11, 1)
    desk.now += GRACE_SECONDS + 1
    desk.do(Transaction.prune)
    assert (desk.marks(), reasons(desk.do(Click(made[:1])))) == (0, ["expired"])


def test_a_backup_restores_into_either_database(desk, tmp_path, postgres):
    desk.put()
    clicked, pending = desk.one("a"), desk.one("b")
    desk.do(Click([clicked]))
    saved = desk.status()
    assert archive.backup(desk.state, tmp_path / "backup.db") == 1
    unsaved = desk.one("c")
    with pytest.raises(gittins.ConflictError):
        archive.backup(desk.state, tmp_path / "backup.db")
    for target in (str(tmp_path / "restored.db"), postgres.new_database()):
        archive.restore(tmp_path / "backup.db", target)
        with pytest.raises(gittins.ConflictError, match="already holds"):
            archive.restore(tmp_path / "backup.db", target)
        restored = Desk(target)
        assert restored.status() == saved
        receipt = restored.do(Click([clicked, pending, unsaved]))
        assert (receipt.accepted, receipt.duplicate, reasons(receipt)) == (1, 1, ["unknown"])
        restored.store.close()


def test_export_keeps_names_as_text(desk):
    desk.put(["=1+1", 'say "hi",\nCrème', "@x"], name="+c")
    output = io.StringIO()
    archive.export(desk.state, output)
    rows = list(csv.reader(io.StringIO(output.getvalue())))[1:]
    assert [row[:2] for row in rows] == [["'+c", "'=1+1"], ["'+c", 'say "hi",\nCrème'], ["'+c", "'@x"]]


def test_a_migration_is_all_or_nothing_and_a_newer_store_is_refused(desk, monkeypatch):
    def add_table(connection):
        connection.exec_driver_sql("CREATE TABLE later (x INTEGER)")

    def reopened():
        desk.store.close()
        desk.open()
        return desk.counts()

    desk.put("a")
    with monkeypatch.context() as later:
        later.setattr(schema, "MIGRATIONS", [add_table, add_table])
        with pytest.raises(gittins.UnavailableError):
            reopened()
        later.setattr(schema, "MIGRATIONS", [add_table])
        assert reopened() == {"a": (0, 0)}
    with pytest.raises(gittins.GittinsError, match="newer version 2"):
        reopened()


def test_a_sqlite_file_takes_one_writer_and_is_private(tmp_path):
    first = Desk(str(tmp_path / "c.db"))
    first.put()
    with pytest.raises(gittins.ConflictError, match="another process"):
        Desk(f"sqlite:///{tmp_path}/../{tmp_path.name}/c.db")
    assert Path(first.state).stat().st_mode & 0o077 == 0
    first.store.close()
