"""A build as a list of tasks, and the tables that their results make.

A task's result depends on its arguments alone, so any number of threads or machines gives the same file.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gittins._base.arrays import Floats
from gittins.solvers import lattice
from gittins.solvers.bernoulli import NEGLIGIBLE_GAMMA
from gittins.solvers.query import Tolerance, look_ahead
from gittins.tables import surfaces
from gittins.tables.format import Lattice, Surface
from gittins.tables.grid import LatticeGrid
from gittins.tables.specs import SURFACES

_BLOCK_STATES = 600_000  # bounds a task's memory
_PART_STATES = 12_000


@dataclass(frozen=True)
class Task:
    """A call, with a forecast of its seconds on one core."""

    function: Callable[..., Floats]
    arguments: tuple[Any, ...]
    seconds: float


def solve_rows(grid: tuple[Any, ...], end: float, rows: list[int], part: int, parts: int) -> Floats:
    """The fields of `lattice.Entries` as the rows of one array, which a build can save."""
    prior, gamma, tolerance = grid
    return np.array(lattice.solve(prior, gamma, end, np.array(rows), tolerance, part, parts))


def storage_type(grid: LatticeGrid) -> type[np.floating[Any]]:
    return np.float32 if grid.tolerance.absolute >= 1e-6 else np.float64


def _needs_sweep(gamma: float, horizon: float) -> bool:
    """With no future the bonus is 0."""
    return horizon > 1 and gamma >= NEGLIGIBLE_GAMMA


def lattice_tasks(grid: LatticeGrid) -> list[Task]:
    """States share sweeps when they share a last pull."""
    by_end: dict[float, list[int]] = {}
    for horizon, rows in grid.rows.items():
        for pulls in range(rows if _needs_sweep(grid.gamma, horizon) else 0):
            by_end.setdefault(horizon + pulls, []).append(pulls)
    margin = Tolerance(0.95 * grid.tolerance.absolute, 0.95 * grid.tolerance.relative)  # room to round
    tasks = []
    for end, all_rows in by_end.items():
        for block in _blocks(sorted(all_rows)):
            states = sum(block) + len(block)
            parts = max(states // _PART_STATES, 1)
            depth = min(end - block[0], block[-1] - block[0] + 8 * look_ahead(grid.gamma, math.inf))
            sweeps = min(5 * states, 4 * (states / margin(0.01)) ** (1 / 3))
            seconds = sweeps * depth * (25 + 0.7 * math.sqrt(depth)) * 1e-9 + states * 4e-7
            arguments = (grid.prior, grid.gamma, margin), end, block
            tasks += [Task(solve_rows, (*arguments, part, parts), seconds / parts) for part in range(parts)]
    return tasks


def _blocks(rows: list[int]) -> Iterator[list[int]]:
    block: list[int] = []
    states = 0
    for pulls in rows:
        if states > _BLOCK_STATES:
            yield block
            block, states = [], 0
        block.append(pulls)
        states += pulls + 1
    yield block


def assemble_lattice(grid: LatticeGrid, results: Iterator[tuple[Task, Floats]]) -> Lattice:
    horizons = np.array(sorted(grid.rows))
    rows = np.array([grid.rows[horizon] for horizon in horizons])
    sizes = rows * (rows + 1) // 2
    starts = np.cumsum(sizes) - sizes
    needs_sweep = [_needs_sweep(grid.gamma, horizon) for horizon in horizons]
    table = np.repeat(np.where(needs_sweep, np.nan, 0.0), sizes).astype(storage_type(grid))
    worst = worst_relative = 0.0
    for task, (pulls, successes, bonus, error) in results:
        start = starts[np.searchsorted(horizons, task.arguments[1] - pulls)]
        table[start + (pulls * (pulls + 1) / 2 + successes).astype(np.int64)] = bonus
        error = error + np.abs(bonus.astype(table.dtype) - bonus)
        worst = max(worst, error.max(initial=0.0))
        worst_relative = max(worst_relative, (error / bonus).max(initial=0.0))
    horizon = np.where(np.isinf(horizons), 0, horizons).astype(np.int64)
    return Lattice(grid.gamma, *grid.prior, float(worst), float(worst_relative), horizon, rows, table)


def surface_tasks(name: str) -> list[Task]:
    """A task for each plane of nodes, then one for each plane of checks."""
    first, second, ahead = (axis.tolist() for axis in SURFACES[name].axes)
    seconds, solved_ahead = len(second) * len(ahead) * SURFACES[name].node_seconds, SURFACES[name].solved_at[2].tolist()
    return [Task(surfaces.solve_nodes, (name, x, second, solved_ahead), seconds) for x in first] + [
        Task(surfaces.solve_checks, (name, i, first, second, ahead), seconds / 2) for i in range(len(first) - 1)
    ]


def assemble_surface(name: str, results: Iterator[tuple[Task, Floats]]) -> Surface:
    axes, planes = SURFACES[name].axes, [result for _, result in results]
    return surfaces.assemble(name, np.hstack(planes[: len(axes[0])]), np.hstack(planes[len(axes[0]) :]))
