"""What a commit writes, and how campaigns share the writer."""

import asyncio
import random

import numpy as np
import psycopg
import pytest
import sqlalchemy as sa

import gittins
from gittins._base.validation import checked
from gittins.campaigns.events import Click, Decide
from gittins.campaigns.service import Campaigns, prepare_store
from gittins.campaigns.store import codec, schema, writer
from gittins.campaigns.store.commit import Request
from gittins.campaigns.store.database import Database
from gittins.results.settings import CampaignDefinition
from stores import Store, tables

STORED_BYTES = sa.select(sa.func.sum(sa.func.length(schema.changes.c.content)))


def test_a_commit_writes_only_what_changed_and_the_rows_stay_bounded(store):
    store.put([{"id": str(i), "impressions": 1_000, "clicks": i % 30} for i in range(1_000)])
    snapshot = store.scalar(STORED_BYTES)
    store.decide()
    store.reopen()
    assert snapshot > 100_000
    assert 0 < store.scalar(STORED_BYTES) - snapshot < 1_500
    for _ in range(400):
        store.decide(count=30)
    store.reopen()
    assert store.scalar(STORED_BYTES) < 3 * snapshot
    assert store.status().spent == 12_001


def test_a_restart_keeps_what_was_learnt(store):
    rng, rates = random.Random(0), {"a": 0.02, "b": 0.08}
    store.put("ab")
    for step in range(120):
        store.now += 10
        context = {"device": "pq"[step % 2]}
        made = store.decide(count=100, slots=2, context=context)
        store.do(Click([d.id for d in made if rng.random() < rates[d.arm] * (1 + step % 2) / d.position]))
    store.reopen()
    status = store.status()
    assert (status.segments, status.position_factors) == (2, pytest.approx([1, 0.5], rel=0.3))
    assert status.arms[1].mean == pytest.approx(0.12, rel=0.15)
    assert store.decide(context={"device": "q"})[0].arm == "b"


def test_a_snapshot_is_read_by_name_and_what_it_lacks_is_zero():
    state = gittins.Campaign([gittins.Arm("a", 3, 100)])._state
    arms = np.zeros(1, [("later", "f4"), ("clicks", "i2"), ("impressions", "i8")])
    arms["clicks"], arms["impressions"] = 3, 100
    snapshot = codec.encode_snapshot(state.model.evidence._replace(arms=arms), state.extras)
    read = codec.decode_snapshot(state.document, snapshot, 0.0).model.evidence.arms[0]
    assert (read["clicks"], read["impressions"], read["aggregated_clicks"]) == (3, 100, 0)


def test_an_unexpected_exception_fails_only_its_own_request(store):
    class Faulty(Decide):
        def apply(self, *arguments):
            super().apply(*arguments)
            raise ZeroDivisionError

    store.put()
    first, faulty, last = store.run([Decide(count=2), Faulty(count=100), Decide(count=3)])
    assert (len(first.decisions), type(faulty), len(last.decisions)) == (2, gittins.GittinsError, 3)
    assert store.status().spent == 5


def serving(place, use):
    async def run():
        campaigns = Campaigns(Database(place), tables)
        try:
            return await use(campaigns)
        finally:
            await campaigns.close()

    prepare_store(Database(place))
    return asyncio.run(run())


def definition(arms):
    return checked(CampaignDefinition, {"arms": [{"id": str(i)} for i in range(arms)]})


def test_heavy_batches_leave_a_small_campaign_its_turn_and_a_refusal_counts_nothing(state, monkeypatch):
    async def use(campaigns):
        await campaigns.put("wide", definition(10_000))
        await campaigns.put("small", definition(1))
        monkeypatch.setattr(writer, "WAIT_SECONDS", 1.0)
        heavy = [campaigns.apply("wide", Decide(count=10_000)) for _ in range(200)]
        await asyncio.sleep(0)
        await campaigns.apply("small", Decide())
        waiting = sum(not batch.done() for batch in heavy)
        results = await asyncio.gather(*heavy, return_exceptions=True)
        return waiting, results, await campaigns.status("wide", False)

    waiting, results, status = serving(state, use)
    refused = sum(isinstance(result, gittins.UnavailableError) for result in results)
    assert waiting > 150
    assert refused > 0
    assert status.spent == 10_000 * (200 - refused)


def test_a_locked_row_stalls_only_its_own_campaign_and_no_read(postgres):
    place = postgres.new_database()

    async def use(campaigns):
        for name in ("locked", "free"):
            await campaigns.put(name, definition(2))
        with psycopg.connect(place) as other:
            other.execute("SELECT * FROM gittins_campaigns WHERE name = 'locked' FOR UPDATE")
            stalled = campaigns.apply("locked", Decide())
            for _ in range(5):
                await asyncio.sleep(0.02)
                await campaigns.apply("free", Decide())
            await campaigns.patch("free", {"budget": 100})
            assert (await campaigns.status("locked", False)).spent == 0
            assert not stalled.done()
        await stalled
        return [(await campaigns.status(name, False)).spent for name in ("locked", "free")]

    assert serving(place, use) == [1, 5]


def test_a_replica_does_not_take_a_new_campaign_for_the_deleted_one_of_its_name(postgres):
    first = Store(postgres.new_database())
    second = Store(first.place)
    first.put("a")
    assert second.decide()[0].arm == "a"
    first.now += 1
    first.delete()
    first.put("z")
    first.decide()
    assert second.decide()[0].arm == "z"
    first.close()
    second.close()


def test_a_replica_catches_up_on_several_campaigns_in_one_commit(postgres):
    first = Store(postgres.new_database())
    second, names = Store(first.place), ["é", "B", "a{,}", "edited", "same"]
    for name in names:
        first.put(name=name)
        second.decide(name)
    for commits, name in enumerate(names[:4], 1):
        for _ in range(commits):
            first.decide(name, count=2)
    first.patch("edited", budget=100)
    second.committer.run([Request(name, Decide()) for name in names])
    assert [second.committer._cache[name].state.totals["spent"] for name in names] == [4, 6, 8, 10, 2]
    assert [len(first.log(name)) for name in names] == [4, 6, 8, 10, 2]
    first.close()
    second.close()


def test_libpqs_connection_strings_and_lists_of_hosts(postgres):
    parts = psycopg.conninfo.conninfo_to_dict(postgres.new_database())
    hosts = f"postgresql://gittins:s3cret@127.0.0.1:1,127.0.0.1:{parts['port']}/{parts['dbname']}"
    for name, place in (("keywords", psycopg.conninfo.make_conninfo(**parts)), ("hosts", hosts)):
        store = Store(place)
        store.put(name=name)
        names = store.reader.names("", 10).campaigns
        store.close()
    assert names == ["hosts", "keywords"]


@pytest.mark.parametrize(
    "place",
    [
        "Host=db;Password=s3cret",
        "hots=db password=s3cret",
        "host=db password='s3cret",
        "jdbc:postgresql://db/x?password=s3cret",
    ],
)
def test_a_connection_string_never_becomes_a_file(place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(gittins.InputError) as caught:
        prepare_store(Database(place))
    assert "s3cret" not in str(caught.value)
    assert not list(tmp_path.iterdir())


def test_the_cache_keeps_to_its_size_and_traffic_that_goes_round_still_finds_some_of_it(store):
    store.cache_megabytes = 1
    store.reopen()
    cache = store.committer._cache
    names, hits = [f"c{number}" for number in range(80)], 0
    for name in names:
        store.put(name=name)
    for name in names * 3:
        hits += name in cache
        store.decide(name)
        assert sum(held.memory_bytes for held in cache.values()) < 1.1e6
    assert 60 < hits < 220
    assert {store.status(name).spent for name in names} == {3}


def test_a_change_restores_the_totals_that_its_counts_do_not(store):
    store.put([{"id": "a", "impressions": 9_000, "clicks": 90}, "b", "c"])
    for eligible in (None, ["a", "b"]) * 10:
        store.decide(count=3, eligible=eligible)
    before = store.committer._cache["c"].state.totals.copy()
    store.reopen()
    store.decide(eligible=[])
    after = store.committer._cache["c"].state.totals
    for name in ("stream", "decisions", "restricted", "anchor_debt", "spent"):
        assert after[name] == before[name] != 0
