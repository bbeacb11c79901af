"""Checks a table file against the solvers."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from gittins._base import checks
from gittins._base.jit import CORES
from gittins.errors import TableError
from gittins.solvers import bernoulli
from gittins.solvers.dispatch import solve
from gittins.solvers.posteriors import BERNOULLI
from gittins.solvers.query import DEFAULT, MIN_TOL, Query, Tolerance
from gittins.solvers.solution import Solution
from gittins.tables import format, reading, surfaces
from gittins.tables.specs import SURFACES

# A query, and the bonus and error that the file gives for it.
Claim = tuple[Query, float, float]


def verify(path: Path, sample: int, seed: int | None) -> tuple[int, float]:
    """How many states were solved again, and the largest share of its stated error that one used."""
    sample, rng = checks.whole(sample, "sample", 1, 10**6), np.random.default_rng(checks.seed(seed))
    file = format.read(path)
    claims = [claim for table in file.lattices for claim in _lattice_claims(table, sample, rng)]
    certified = len(claims)
    claims += [claim for table in file.surfaces for claim in _surface_claims(table, sample, rng)]

    def solve_again(place: int) -> Solution:
        query = claims[place][0]
        return bernoulli.solve(*query[1:], certify=True) if place < certified else solve(query)

    worst = 0.0
    with ThreadPoolExecutor(CORES) as pool:
        for (query, bonus, error), found in zip(claims, pool.map(solve_again, range(len(claims))), strict=True):
            gap = max(found.least_bonus - bonus, bonus - found.most_bonus, 0.0)
            if gap > error:
                raise TableError(
                    f"{path} is wrong at ({query.first:g}, {query.second:g}), gamma {query.gamma:.12g}, horizon "
                    f"{query.horizon:g}: it gives the bonus {bonus:.9g} ± {error:.2g}, the solver {found.bonus:.9g}"
                )
            worst = max(worst, gap / error if gap else 0.0)
    return len(claims), worst


def _lattice_claims(table: format.Lattice, sample: int, rng: np.random.Generator) -> Iterator[Claim]:
    places = rng.choice(len(table.bonus), min(sample, len(table.bonus)), replace=False)
    for alpha, beta, horizon, bonus, error in table.entries(places).T.tolist():
        tolerance = Tolerance(max(error / 10, MIN_TOL), math.inf)
        yield Query(BERNOULLI, alpha, beta, table.gamma, horizon or math.inf, tolerance), bonus, error


def _surface_claims(table: format.Surface, sample: int, rng: np.random.Generator) -> Iterator[Claim]:
    """Random states, of which only those that the surface would answer by default make a claim."""
    alone, spec = reading.pack([], [table]), SURFACES[table.name]
    for _ in range(sample):
        first, second, ahead = (math.exp(rng.uniform(*np.log(axis[[0, -1]]))) for axis in table.axes)
        query = surfaces.query_at(spec, first, second, round(ahead) if spec.finite else ahead)
        bonus, error, source = surfaces.read_query(alone, query, DEFAULT)
        if source != reading.MISSING:
            yield query, bonus, error
