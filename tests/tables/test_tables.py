import csv
import dataclasses
import hashlib
import json
import math
import re
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import gittins
import naive
from gittins.indices import lookup
from gittins.solvers import posteriors
from gittins.tables import format, loading, packed, reading
from gittins.tables.build import Build
from gittins.tables.grid import Grid, LatticeOptions, read_grid
from gittins.tables.specs import SURFACES
from processes import GITTINS, free_port, wait_for

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "own.h5"
    options = "--gamma 0.8,1 --horizon 1 7 inf --size 30 --prior 0.3 4.1 --tol 1e-9 --output"
    command = [sys.executable, ROOT / "scripts/build_tables.py", *options.split(), path]
    subprocess.run(command, check=True, capture_output=True)
    return path


def test_every_kind_of_entry_holds_the_reference(table):
    tables, rng = loading.Tables([table]), np.random.default_rng(0)
    for gamma, horizon in ((0.8, None), (0.8, 1), (0.8, 7), (1, 7)):
        for pulls in (0, 1, 12, 25):
            wins = rng.integers(pulls + 1)
            state = {"alpha": 0.3 + wins, "beta": 4.1 + pulls - wins}
            found = lookup.look_up(tables, posteriors.BETA, state, gamma, horizon, 1e-9).indices().first()
            assert found.source == "table"
            assert abs(found.index - naive.bernoulli_index(*state.values(), gamma, horizon)) <= found.error + 1e-14
    assert lookup.look_up(tables, posteriors.BETA, {"alpha": 0.3, "beta": 30.1}, 0.8, None, None).missing


def test_a_loose_table_does_not_break_the_promise(cli, tmp_path):
    cli("tables", "build", "--gamma", 0.93, "--size", 40, "--tol", 1e-3, "--output", tmp_path / "loose.h5")
    tables, state = loading.Tables([tmp_path / "loose.h5"]), {"alpha": 3, "beta": 4}
    assert lookup.look_up(tables, posteriors.BETA, state, 0.93, None, None).missing
    assert not lookup.look_up(tables, posteriors.BETA, state, 0.93, None, 1e-3).missing


def test_the_shipped_tables_are_those_of_their_grid():
    grid, file = read_grid(ROOT / "tables/default.toml"), format.read(loading.SHIPPED)
    assert [(g.gamma, g.entries) for g in grid.lattices] == [(t.gamma, len(t.bonus)) for t in file.lattices]
    assert all(t.max_error <= 1e-6 and t.max_relative_error <= 1e-3 for t in file.lattices)
    assert grid.surfaces == [t.name for t in file.surfaces]
    assert loading.SHIPPED.stat().st_size < 16e6


def test_verify_passes_the_shipped_tables(cli):
    assert json.loads(cli("tables", "verify", "--sample", 12, "--seed", 0, "--json"))["checked"] > 150


def test_verify_catches_wrong_numbers_under_a_right_checksum(cli, table, tmp_path):
    lattice = format.read(table).lattices[0]
    format.write(tmp_path / "wrong.h5", [dataclasses.replace(lattice, bonus=lattice.bonus + 1e-7)], [])
    assert "wrong.h5 is wrong at" in cli("tables", "verify", tmp_path / "wrong.h5", status=1)
    surface = format.read(loading.SHIPPED).surfaces[0]
    format.write(tmp_path / "wrong.h5", [], [dataclasses.replace(surface, coefficients=surface.coefficients + 0.01)])
    assert "wrong.h5 is wrong at" in cli("tables", "verify", tmp_path / "wrong.h5", "--seed", 0, status=1)


def test_plain_h5py_reads_the_layout(table):
    assert hashlib.sha256(table.read_bytes()[512:]).hexdigest().encode() in table.read_bytes()[:100]
    with h5py.File(table) as file:
        group = file["lattices/0"]
        assert (file.attrs["format_version"], group.attrs["gamma"], group.attrs["prior_alpha"]) == (1, 0.8, 0.3)
        assert (group["horizon"][:].tolist(), group["rows"][:].tolist()) == ([1, 7, 0], [26] * 3)
        assert group["bonus"].attrs["sha256"] == hashlib.sha256(group["bonus"][:].tobytes()).hexdigest()


def test_export_and_info(cli, table):
    rows = list(csv.DictReader(cli("tables", "export", table, "--gamma", 0.8).splitlines()))
    assert len(rows) == 3 * 26 * 27 // 2
    for row in rows[::97]:
        truth = gittins.solve(float(row["alpha"]), float(row["beta"]), 0.8, int(row["horizon"] or 0) or None, 1e-12)
        assert abs(float(row["index"]) - truth.index) <= float(row["error"]) + 1e-12
    assert json.loads(cli("tables", "info", table, "--json"))["lattices"][1]["horizons"] == [1, 7]
    assert "bernoulli-finite" in cli("tables", "info")


def test_any_damage_is_refused_by_name(table, tmp_path):
    rng, good, path = np.random.default_rng(0), table.read_bytes(), tmp_path / "damaged.h5"
    for trial in range(300):
        at = int(rng.integers(600 if trial % 3 == 0 else len(good)))
        flipped = good[:at] + bytes([good[at] ^ 1 << rng.integers(8)]) + good[at + 1 :]
        path.write_bytes(flipped if trial % 2 else good[:at])
        with pytest.raises(gittins.TableError, match=r"damaged\.h5"):
            format.read(path)


@pytest.mark.parametrize(
    "change",
    [{"rows": np.array([26, 26, 27])}, {"rows": np.array([26.0] * 3)}, {"gamma": "x"}, {"max_error": math.nan}],
)
def test_a_wrong_layout_is_refused(table, tmp_path, change):
    format.write(tmp_path / "odd.h5", [dataclasses.replace(format.read(table).lattices[0], **change)], [])
    with pytest.raises(gittins.TableError, match=r"odd\.h5 does not follow"):
        format.read(tmp_path / "odd.h5")


def resealed(path):
    content = path.read_bytes()[format._BLOCK :]
    path.write_bytes(format._user_block(hashlib.sha256(content).hexdigest()) + content)
    return path


@pytest.mark.parametrize("signature", [b"SNOD", b"TREE", b"HEAP"])
def test_broken_hdf5_under_a_right_checksum_is_refused(table, tmp_path, signature):
    whole, path = table.read_bytes(), tmp_path / "odd.h5"
    for found in list(re.finditer(signature, whole))[:3]:
        path.write_bytes(whole[: found.start()] + b"????" + whole[found.end() :])
        with pytest.raises(gittins.TableError, match=r"odd\.h5 does not follow"):
            format.read(resealed(path))


def test_a_small_file_that_declares_a_vast_array_is_refused(table, tmp_path):
    (path := tmp_path / "odd.h5").write_bytes(table.read_bytes())
    with h5py.File(path, "r+") as file:
        del file["lattices/0/bonus"]
        file.create_dataset("lattices/0/bonus", (10**11,), "f8", chunks=True)
    with pytest.raises(gittins.TableError, match="limit"):
        format.read(resealed(path))


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(format, "FORMAT_VERSION", 2)
        format.write(tmp_path / "future.h5", [], [])
    with pytest.raises(gittins.TableError, match=r"future\.h5 has the newer format 2"):
        format.read(tmp_path / "future.h5")


def test_a_failed_write_leaves_the_old_file(table, tmp_path):
    path = tmp_path / "kept.h5"
    path.write_bytes(table.read_bytes())
    with pytest.raises(TypeError):
        format.write(path, [object()], [])
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, table.read_bytes())]


def test_the_shipped_surfaces_have_the_axes_that_a_build_would_give_them():
    shipped = {surface.name: surface for surface in format.read(loading.SHIPPED).surfaces}
    assert shipped.keys() == SURFACES.keys()
    for name, spec in SURFACES.items():
        for stored, planned in zip(shipped[name].axes, spec.axes, strict=True):
            np.testing.assert_allclose(stored, planned, rtol=1e-14)


@pytest.mark.parametrize("family", [posteriors.BERNOULLI, posteriors.GAUSSIAN])
def test_only_an_infinite_tolerance_reads_past_a_surfaces_edge(family):
    tables, state = loading.default_tables().packed, (0.01, 500.0)
    selection = packed.select(tables, family, 0.9997, math.inf)
    assert selection.surface == packed.endless(family, selection.log_ahead).surface
    bonus, error, source = packed.read(tables, family, selection, *state, math.inf, math.inf)
    assert (bonus > 0, error, source) == (True, math.inf, reading.INTERPOLATED)
    bonus, error, source = packed.read(tables, family, selection, *state, 1.0, math.inf)
    assert (math.isnan(bonus), error, source) == (True, math.inf, reading.MISSING)


def test_a_surface_is_built_with_errors_that_hold(tmp_path, monkeypatch):
    axes = np.geomspace(10, 100, 5), np.geomspace(1e3, 1e4, 5), np.geomspace(1e4, 1e5, 5)
    monkeypatch.setitem(SURFACES, "bernoulli", SURFACES["bernoulli"]._replace(axes=axes))
    Build(Grid(surfaces=["bernoulli"]), tmp_path / "surface.h5").run()
    tables = loading.Tables([tmp_path / "surface.h5"])
    found = lookup.look_up(tables, posteriors.BETA, {"alpha": 33, "beta": 2_222}, 0.99998, None, None).indices().first()
    assert found.source == "interpolated"
    assert abs(found.bonus - gittins.solve(33, 2_222, 0.99998, certify=True).bonus) <= found.error


@pytest.mark.parametrize(
    "content",
    [
        b"[[lattice]]\ngamma = [0.9]\nsize = 20\n",
        b"\xef\xbb\xbf[lattice]\r\ngamma = 0.9 # one\r\nsize = 2e1\r\nhorizon = inf\r\n",
        "[[lattice]]\ngamma = [0.9,]\nsize = 20\nprior = [1, 1]".encode("utf-16"),
    ],
)
def test_grid_files_as_people_save_them(tmp_path, content):
    (tmp_path / "grid.toml").write_bytes(content)
    assert read_grid(tmp_path / "grid.toml") == Grid(LatticeOptions(gamma=0.9, size=20).grids())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[lattice]]\ngamma = 0,9", "line 2"),
        ("[[lattice]]\ngama = 0.9", "gama: is unknown in lattice 1"),
        ("gamma = 0.9", "gamma: is unknown"),
        ("[[lattice]]\ngamma = '0.9'", "gamma: must be a number"),
        ("[[lattice]]\ngamma = 1", "gamma: must be below 1"),
        ("[[lattice]]\ngamma = 0.9\nsurfaces = ['bernoulli']", "move it above"),
        ("[[lattice]]\ngamma = 0.9\nsize = 1e6", "the limit is 50,000,000"),
        ("[[lattice]]\ngamma = 0.9999999", "surfaces go further"),
        ("[[lattice]]\ngamma = 0.9\nprior = [2, 998]", "size: bounds alpha+beta"),
        ("surfaces = ['poisson']", "surfaces: must be among"),
        ("", "nothing to build"),
    ],
)
def test_bad_grids(cli, tmp_path, text, message):
    (tmp_path / "grid.toml").write_text(text)
    assert message in cli("tables", "build", "--grid", tmp_path / "grid.toml", "-o", tmp_path / "t.h5", status=2)


LONG_BUILD = (*GITTINS, "tables", "build", "--gamma", "0.99", "0.995", "--size", "500", "--output")


@pytest.fixture(scope="module")
def built_locally(tmp_path_factory):
    path = tmp_path_factory.mktemp("local") / "tables.h5"
    subprocess.run([*LONG_BUILD, path], check=True, capture_output=True)
    return path.read_bytes()


def finished_tasks(output):
    return len(list(Path(f"{output}.partial").glob("*.npy")))


def test_a_killed_build_resumes(tmp_path, built_locally):
    output = tmp_path / "tables.h5"
    with subprocess.Popen([*LONG_BUILD, output, "--workers", "1"], stderr=subprocess.DEVNULL) as build:
        wait_for(lambda: finished_tasks(output) >= 3)
        build.kill()
    assert not output.exists()
    left = 20 - finished_tasks(output)
    assert (
        f"{left} of 20 tasks"
        in subprocess.run([*LONG_BUILD, output], check=True, capture_output=True, text=True).stderr
    )
    assert list(tmp_path.iterdir()) == [output]
    assert output.read_bytes() == built_locally


def test_a_cluster_that_loses_a_worker_builds_the_same_file(tmp_path, built_locally):
    port, output = str(free_port()), tmp_path / "tables.h5"
    address, quiet = f"tcp://127.0.0.1:{port}", {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [sys.executable, "-m", "dask", "worker", address, "--nthreads", "1", "--no-nanny", *local]
    commands = [sys.executable, "-m", "dask", "scheduler", "--port", port, *local], worker, worker
    cluster = [subprocess.Popen(command, cwd=tmp_path, **quiet) for command in commands]
    try:
        import distributed

        with distributed.Client(address, timeout=60, set_as_default=False) as watcher:
            watcher.wait_for_workers(2, timeout=60)
        cluster.append(build := subprocess.Popen([*LONG_BUILD, output, "--scheduler", address], **quiet))
        wait_for(lambda: finished_tasks(output) >= 3, 120)
        cluster[1].kill()
        assert not output.exists()
        assert build.wait(120) == 0
    finally:
        for process in cluster:
            process.kill()
            process.wait()
    assert output.read_bytes() == built_locally
