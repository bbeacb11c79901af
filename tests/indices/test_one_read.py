"""`gittins index` reads its table in the interpreter, and must give what the kernels give."""

import json
import math
import subprocess
import sys

import numpy as np
import pytest

import gittins
from gittins.solvers.posteriors import BERNOULLI, GAUSSIAN
from gittins.solvers.query import ANY, DEFAULT
from gittins.tables import format, loading, reading
from processes import clean_environment

SCRIPT = "import sys, gittins.cli; gittins.cli.main(sys.argv[1:]); print('numba' in sys.modules, file=sys.stderr)"


@pytest.mark.parametrize(
    ("arguments", "source", "index"),
    [
        ("12 90 --gamma 0.99", "table", lambda: gittins.index(12, 90, 0.99)),
        ("47 12198 --horizon 1e6", "interpolated", lambda: gittins.index(47, 12_198, horizon=1e6)),
        ("--normal 1 470 2 --gamma 0.9999", "interpolated", lambda: gittins.normal.index(1, 470, 2, 0.9999)),
        ("2.5 7 --gamma 0.9 --horizon 5", "solved", lambda: gittins.index(2.5, 7, 0.9, 5)),
    ],
)
def test_only_a_solve_loads_numba(arguments, source, index):
    command = [sys.executable, "-W", "error", "-c", SCRIPT, "index", "--json", *arguments.split()]
    done = subprocess.run(command, env=clean_environment(), capture_output=True, text=True, check=True)
    found = json.loads(done.stdout)
    assert (found["source"], done.stderr.strip()) == (source, str(source == "solved"))
    assert found["index"] == pytest.approx(index(), rel=1e-12)


@pytest.mark.parametrize("family", [BERNOULLI, GAUSSIAN])
@pytest.mark.parametrize(
    ("gamma", "horizon"),
    [
        *((gamma, math.inf) for gamma in (0.0, 1e-300, 0.99, 0.99997, 1 - 1e-9)),
        *((1.0, horizon) for horizon in (1.0, 2.0, 150.0, 5_000.0, 1e9)),
        (0.99, 50.0),
        (0.99, 1e6),
    ],
)
def test_the_interpreter_on_a_subset_agrees_with_the_kernel_on_the_whole(family, gamma, horizon):
    rng = np.random.default_rng(0)
    states = [rng.integers(1, 40, (2, 60)), 10 ** rng.uniform(-1, 9, (2, 120)), 10 ** rng.uniform(-30, 30, (2, 120))]
    first, second = np.hstack(states)
    if family == GAUSSIAN:
        first, second = first.clip(1e-3, 1e15), np.where(rng.random(300) < 0.2, math.inf, second + 0.51)
    subset = loading.Tables([loading.SHIPPED], format.Subset(family, gamma, horizon))
    assert len(subset.packed) < len(loading.default_tables().packed) / 4
    for tolerance in (DEFAULT, ANY):
        found, expected = np.empty((2, 3, len(first)))
        for tables, out in ((subset, found), (loading.default_tables(), expected)):
            discount = np.array([gamma]), np.array([horizon])
            tables.read_many(tables.packed, family, *discount, first, second, *tolerance, out)
        np.testing.assert_array_equal(found[2], expected[2])
        answered = expected[2] != reading.MISSING
        rounding = 1e-12 if tolerance == DEFAULT else 1e-5  # extrapolating far past an edge magnifies it
        np.testing.assert_allclose(found[:2, answered], expected[:2, answered], rtol=rounding, atol=1e-300)
