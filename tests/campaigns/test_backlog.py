"""SQLite's changes wait in the backlog before they are filed, and count once whatever happens meanwhile."""

import asyncio
import random
import threading
from contextlib import closing

import pytest
import sqlalchemy as sa

import gittins
from gittins.campaigns.edits import ALWAYS
from gittins.campaigns.events import Click, Decide
from gittins.campaigns.service import Campaigns
from gittins.campaigns.store import archive, backlog, schema
from gittins.campaigns.store.commit import DEFERRED, Request
from gittins.campaigns.store.database import Database
from gittins.campaigns.store.transaction import Transaction
from stores import Store, tables

PRUNE = Request("", Transaction.prune)


@pytest.fixture
def state(tmp_path):
    return str(tmp_path / "campaigns.db")


def rows(store, table):
    return store.scalar(sa.select(sa.func.count()).select_from(table))


def prune(store):
    store.now += backlog.WAIT_SECONDS
    while store.do(Transaction.prune, ""):
        pass


def test_a_commit_adds_one_row_and_filing_adds_one_for_each_campaign(store):
    names = [f"c{number}" for number in range(250)]
    for name in names:
        store.put(name=name)
    for step in range(250):
        store.committer.run([Request(name, Decide()) for name in names[step % 50 :: 50]])
    assert not store.do(Transaction.prune, "")
    assert (rows(store, schema.backlog), rows(store, schema.changes)) == (250, 250)
    prune(store)
    assert (rows(store, schema.backlog), rows(store, schema.changes)) == (0, 500)
    assert not store.database.backlog.waiting
    assert {store.status(name).spent for name in names} == {5}


def test_the_changes_in_memory_are_bounded(store, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_BYTES", 3_000)
    for name in "pqr":
        store.put(name=name)
    sizes = []
    for name in "pqr" * 30:
        store.decide(name)
        sizes.append(sum(len(change) for held in store.database.backlog.waiting.values() for change in held.changes))
        assert sizes[-1] == store.database.backlog.size
    assert 3_000 < max(sizes) < 4_000
    assert [store.status(name).spent for name in "pqr"] == [30] * 3


def test_filing_keeps_the_contexts_the_log_the_timeline_and_the_lift(store):
    store.put(holdout=0.3)
    for step in range(30):
        made = store.decide(count=10, context={"line\nend": f"{step % 7}\r\n\u2028"})
        store.do(Click([decision.id for decision in made[::3]]))
    store.now += backlog.WAIT_SECONDS
    before = store.status(), store.log(), store.reader.timeline("c")
    assert not store.do(Transaction.prune, "")
    assert not store.database.backlog.waiting
    assert (store.status(), store.log(), store.reader.timeline("c")) == before
    assert (before[0].segments, len(before[1])) == (7, 300)


@pytest.mark.parametrize("order", [1, -1])
def test_filing_and_a_snapshot_in_one_commit_log_each_decision_once(store, order):
    def edit(commit):
        return commit.patch("c", {"budget": 1_000}, ALWAYS)

    store.put()
    store.decide(count=3)
    store.now += backlog.WAIT_SECONDS
    store.committer.run([PRUNE, Request("c", edit)][::order])
    assert store.status().budget == 1_000
    assert len(store.log()) == sum(store.reader.timeline("c").positions[0].impressions) == 3


def test_a_new_campaign_gets_none_of_the_changes_of_a_deleted_one(store):
    store.put("abc")
    for _ in range(5):
        store.one("c")
    store.delete()
    store.now -= 60
    store.put("z")
    store.decide()
    store.reopen()
    assert store.counts() == {"z": (1, 0)}


def test_a_restore_gets_none_of_the_changes_that_the_emptied_store_had(store, tmp_path):
    store.put("a")
    store.decide()
    archive.backup(store.place, tmp_path / "backup.db")
    for _ in range(5):
        store.decide()
    store.delete()
    store.close()
    archive.restore(tmp_path / "backup.db", store.place)
    store.open()
    assert store.counts() == {"a": (1, 0)}


@pytest.mark.parametrize("lands", [False, True])
def test_a_commit_that_fails_while_filing_loses_nothing(store, lands):
    def fail(connection):
        if lands:
            connection.connection.commit()
        raise sa.exc.OperationalError(None, None, OSError("the disk failed"))

    store.put("a")
    store.decide(count=3)
    store.now += backlog.WAIT_SECONDS
    sa.event.listen(store.committer._connection, "commit", fail)
    with pytest.raises(gittins.UnavailableError):
        store.committer.run([PRUNE, Request("c", Decide(count=10))])
    assert store.status().spent == 3
    store.decide()
    assert store.status().spent == len(store.log()) == 4 + 10 * lands


def test_a_read_before_the_first_commit_sees_what_a_stop_left_in_the_backlog(store):
    async def first_status():
        campaigns = Campaigns(Database(store.place), tables)
        try:
            return await campaigns.status("c", False)
        finally:
            await campaigns.close()

    store.put()
    store.decide(count=7)
    store.close()
    assert asyncio.run(first_status()).spent == 7
    store.open()


def test_a_read_sees_every_commit_before_it_while_the_writer_files(store):
    store.put("a", log_retention_seconds=0)
    committed, done, reads = [0], threading.Event(), []

    def read():
        while not done.is_set():
            reads.append((committed[0], store.reader.status("c").spent, committed[0] + 1))

    reader = threading.Thread(target=read)
    reader.start()
    while len(reads) < 300 and reader.is_alive():
        store.now += 2
        store.committer.run([Request("c", Decide()), PRUNE])
        committed[0] += 1
    done.set()
    reader.join()
    assert len(reads) >= 300
    assert all(least <= seen <= most for least, seen, most in reads)


class Faulty(Decide):
    def apply(self, *arguments):
        raise ZeroDivisionError


@pytest.mark.parametrize("seed", range(4))
def test_random_work_on_several_campaigns_against_a_list_of_it(store, seed, monkeypatch, tmp_path):
    monkeypatch.setattr(backlog, "_FILED_CAMPAIGNS", 2)
    monkeypatch.setattr(backlog, "MAX_BYTES", [5_000, 10**9][seed % 2])
    rng, made = random.Random(seed), {name: [] for name in "pqrstu"}
    for name in made:
        store.put(name=name)

    def check(opened):
        for name, ids in made.items():
            assert opened.status(name).spent == len(ids)
            assert [row.decision for row in opened.log(name)] == ids

    for step in range(150):
        store.now += rng.choice([0, 0, 1, 4])
        name, action = rng.choice(list(made)), rng.random()
        requests = [Request(each, Decide(rng.choice([1, 1, 50]))) for each in rng.choices(list(made), k=4)]
        for extra, chance in ((PRUNE, 0.4), (Request(name, Faulty()), 0.05)):
            if rng.random() < chance:
                requests.insert(rng.randint(0, len(requests)), extra)
        for request, result in zip(requests, store.committer.run(requests), strict=True):
            if type(request.work) is Decide and result is not DEFERRED:
                made[request.name] += [decision.id for decision in result.decisions]
        if action < 0.03:
            store.reopen()
        elif action < 0.1:
            store.committer._cache.clear()
        elif action < 0.15:
            store.patch(name, budget=10_000 + step)
        elif action < 0.2:
            store.delete(name)
            store.put(name=name)
            made[name] = []
        if step % 30 == 29:
            check(store)
    archive.backup(store.place, tmp_path / "backup.db")
    with closing(Store(str(tmp_path / "backup.db"))) as copy:
        copy.now = store.now
        check(copy)
