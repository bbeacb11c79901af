"""Lattice builds, beside a NumPy sweep over a grid of pays."""

import math
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from gittins._base.arrays import Floats
from gittins.solvers import lattice
from gittins.solvers.query import Tolerance
from gittins.tables.build import Build
from gittins.tables.grid import Grid, LatticeOptions
from timing import Figures, command_cost, seconds


def grid_of_pays(rows: int, gamma: float, pays: int, depth: int) -> Floats:
    pay, found = np.linspace(0, 1, pays), []
    value = np.maximum((1 + np.arange(depth + 1))[:, None] / (2 + depth) - pay, 0) / (1 - gamma)
    for t in range(depth - 1, -1, -1):
        mean = (1 + np.arange(t + 1))[:, None] / (2 + t)
        value = np.maximum(mean - pay + gamma * (mean * value[1:] + (1 - mean) * value[:-1]), 0)
        if t < rows:
            found.append(((value > 0).sum(axis=1) - 0.5) / (pays - 1) - mean[:, 0])
    return np.concatenate(found[::-1])


def run() -> Figures:
    ours = partial(lattice.solve, (1.0, 1.0), 0.99, math.inf, np.arange(99), Tolerance(5e-5, math.inf))
    started = time.perf_counter()
    theirs = grid_of_pays(99, 0.99, 12_501, 360)
    baseline, took = time.perf_counter() - started, seconds(ours)
    assert abs(ours()[2] - theirs).max() < 1.5e-4
    yield "4,950 states, gamma 0.99, to 5e-5, one thread", took * 1e3, "ms"
    yield "  against a NumPy sweep over 12,501 pays", baseline / took, "x"

    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "tables.h5")
        build = Build(Grid(LatticeOptions(gamma=0.99, size=1_000).grids()), output)
        two, one = seconds(partial(build.run, 2)), seconds(partial(build.run, 1))
        yield "alpha+beta <= 1,000, gamma 0.99, two cores, with the file", two, "s"
        yield "  against one core", one / two, "x"
        for size in (1_000, 3_200):
            took, peak = command_cost(*f"tables build --gamma 0.99 --size {size} --output".split(), str(output))
            yield f"gittins tables build --size {size}", took, "s"
            yield "  peak memory", peak, "MB"
