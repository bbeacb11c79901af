"""What a release stored must open whole in every later one. The samples never change."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

import gittins
from gittins.campaigns.events import Click, Void
from gittins.campaigns.store.database import Database
from gittins.indices import lookup
from gittins.solvers import posteriors
from gittins.tables import format, loading
from stores import Store, counts, reasons

SAMPLES = Path(__file__).with_name("formats")


def test_table_format_1():
    file, tables = format.read(SAMPLES / "tables-1.h5"), loading.Tables([SAMPLES / "tables-1.h5"])
    assert [len(lattice.bonus) for lattice in file.lattices] == [2 * 55]
    assert sorted(surface.name for surface in file.surfaces) == sorted(format.SURFACE_NAMES[:5])
    for form, state, discount, source in (
        (posteriors.BETA, (3.5, 6), (0.8, None), "table"),
        (posteriors.BETA, (0.5, 11), (0.8, 5), "table"),
        (posteriors.BETA, (33, 2_222), (0.99997, None), "interpolated"),
        (posteriors.BETA, (33, 2_222), (None, 33_333), "interpolated"),
        (posteriors.BETA, (33, 22_222), (None, 33_333), "interpolated"),
        (posteriors.NORMAL_GAMMA, (1, 33, 2_222, 9), (0.99997, None), "interpolated"),
        (posteriors.NORMAL_GAMMA, (1, 33, 2_222, 9), (None, 33_333), "interpolated"),
    ):
        fields = dict(zip(form.checks, state, strict=True))
        found = lookup.look_up(tables, form, fields, *discount, None).indices().first()
        truth = lookup.look_up(loading.Tables([]), form, fields, *discount, None).solved().indices().first()
        assert (found.source, truth.source) == (source, "solved")
        assert abs(found.index - truth.index) <= found.error + truth.error


@pytest.fixture(params=["sqlite", "postgres"])
def opened(request, tmp_path):
    """Opens a sample store, as it is or after its rows were copied into PostgreSQL."""
    stores = []

    def open_sample(name):
        place = str(shutil.copy(SAMPLES / name, tmp_path))
        if request.param == "postgres":
            source, place = Database(place), request.getfixturevalue("postgres").new_database()
            tables = sa.MetaData()
            tables.reflect(source.engine)
            with (
                closing(source),
                closing(Database(place)) as target,
                source.engine.connect() as rows,
                target.engine.begin() as copy,
            ):
                for table in tables.tables.values():
                    for column in table.columns:
                        column.type = sa.Double() if isinstance(column.type, sa.Float) else column.type.as_generic()
                    table.create(copy)
                    for row in rows.execute(table.select()).mappings():
                        copy.execute(table.insert(), dict(row))
        stores.append(Store(place))
        stores[-1].now += 60
        return stores[-1]

    yield open_sample
    stores[-1].close()


def test_store_version_1(opened):
    ids, store = json.loads((SAMPLES / "campaigns-1.json").read_text()), opened("campaigns-1.db")
    status = store.status("crème")
    assert (status.budget, status.holdout, status.half_life_seconds, status.prior) == (9_000, 0.1, 60, [2, 98])
    assert [(arm.id, arm.value, arm.paused) for arm in status.arms] == [("a", 0.5, False), ("b", 1, True)]
    assert store.counts("crème") == {"a": (1_149, 11), "b": (40, 2)}
    assert status.arms[0].weight == pytest.approx(100 + 1_149 / 2)
    assert status.arms[0].mean == pytest.approx((2 + 11 / 2) / (100 + 1_149 / 2))
    assert 0 < status.delay_seconds < 0.25  # its one delay was 0, which that release took as 0.1 s
    assert [moment.impressions for moment in status.history] == [[1_150, 0]]
    assert store.status("revenue").arms[0].reward_sum == 7.5

    assert [decision.id for decision in store.decide("crème", count=150, request_id="first")][:3] == ids
    receipt = store.do(Click(ids), "crème")
    assert (receipt.duplicate, reasons(receipt), receipt.accepted) == (1, ["voided"], 1)
    assert store.do(counts("monday", {"b": (40, 2)}), "crème").duplicate
    with pytest.raises(gittins.NotFoundError):
        store.status("absent")


def test_store_version_1_with_late_clicks_on_their_way(opened):
    """The JSON holds the status that release 0.1.0 gave, and ids that it had not been told were clicked."""
    before, store = json.loads((SAMPLES / "campaigns-1-late.json").read_text()), opened("campaigns-1-late.db")
    store.now = before["now"]
    for name, old in before["campaigns"].items():
        status = store.status(name)
        for arm, was in zip(status.arms, old["arms"], strict=True):
            assert (arm.id, arm.impressions, arm.clicks) == (was["id"], was["impressions"], was["clicks"])
            assert arm.reward_sum == pytest.approx(was["reward_sum"])
        leader, old_leader = max(status.arms, key=lambda arm: arm.mean), max(old["arms"], key=lambda arm: arm["mean"])
        assert (leader.id, leader.mean) == (old_leader["id"], pytest.approx(old_leader["mean"], rel=0.1))
        assert status.delay_seconds == pytest.approx(old["delay_seconds"], rel=0.3)
        assert (status.spent, status.lift.estimate) == (old["spent"], pytest.approx(old["lift"]["estimate"]))
        clicks = Click(old["unclicked"], [5.0] * 3 if status.numeric else None)
        assert [receipt.accepted for receipt in store.run([clicks, clicks], name)] == [3, 0]
        store.do(Void(old["unclicked"]), name)
        assert (store.reader.timeline(name).arms, store.log(name)) == ([], [])  # both begin at the upgrade


def test_store_version_2(opened):
    ids, store = json.loads((SAMPLES / "campaigns-2.json").read_text()), opened("campaigns-2.db")
    status = store.status("crème")
    assert (status.budget, status.holdout, status.half_life_seconds, status.prior) == (90_000, 0.2, 3_600, [2, 98])
    assert store.counts("crème") == {arm: tuple(pair) for arm, pair in ids["counts"].items()}
    assert [arm.mean for arm in status.arms] == pytest.approx(ids["means"], rel=0.05)
    assert (status.segments, status.position_factors) == (2, pytest.approx(ids["position_factors"], rel=0.05))
    assert (status.delay_seconds, status.lift.estimate) == pytest.approx((ids["delay_seconds"], ids["lift"]), rel=0.05)
    assert status.modelled_lift.gained == pytest.approx(ids["modelled_gain"], rel=0.02)  # at the value before an edit
    assert len(status.history) == ids["moments"]
    (earner,) = store.status("revenue").arms
    assert (earner.impressions, earner.reward_sum) == (2, 7.5)  # from a filed row, and from the backlog

    again = store.decide("crème", count=2, slots=2, request_id="last", context={"device": "phone"})
    assert [decision.id for decision in again] == ids["decisions"]
    receipt = store.do(Click(ids["decisions"]), "crème")
    assert (receipt.duplicate, reasons(receipt), receipt.accepted) == (1, ["voided"], 2)
    assert store.do(counts("monday", {"b": (40, 2)}), "crème").duplicate
