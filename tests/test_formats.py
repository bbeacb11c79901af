"""What a release stored must open whole in every later one. The samples never change."""

import json
import shutil
from pathlib import Path

import pytest

import gittins
from campaigns.test_campaigns import Desk, reasons
from gittins.campaigns.events import AddCounts, Click
from gittins.campaigns.settings import Counts
from gittins.indices import lookup
from gittins.solvers import posteriors
from gittins.tables import format, loading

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


def test_store_version_1(tmp_path):
    ids = json.loads((SAMPLES / "campaigns-1.json").read_text())
    desk = Desk(str(shutil.copy(SAMPLES / "campaigns-1.db", tmp_path)))
    desk.now += 60
    status = desk.status("crème")
    assert (status.budget, status.holdout, status.half_life_seconds, status.prior) == (9_000, 0.1, 60, [2, 98])
    assert [(arm.id, arm.value, arm.paused) for arm in status.arms] == [("a", 0.5, False), ("b", 1, True)]
    assert desk.counts("crème") == {"a": (1_149, 11), "b": (40, 2)}
    assert status.arms[0].weight == pytest.approx(100 + 1_149 / 2)
    assert [moment.impressions for moment in status.history] == [[1_150, 0]]
    assert desk.status("revenue").arms[0].reward_sum == 7.5

    assert [decision.id for decision in desk.decide("crème", count=150, request_id="first")][:3] == ids
    receipt = desk.do(Click(ids), "crème")
    assert (receipt.duplicate, reasons(receipt), receipt.accepted) == (1, ["voided"], 1)
    assert desk.do(AddCounts("monday", [Counts("b", 40, 2)]), "crème").duplicate
    with pytest.raises(gittins.NotFoundError):
        desk.status("absent")
    desk.store.close()
