"""Look up a query from a lattice, a surface or a solver, whichever first meets its tolerance.

The solvers are imported when they are first needed, because they load numba, which a single table read does not need.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from gittins._base.arrays import Floats, broadcast
from gittins.results.indices import Index, Indices
from gittins.solvers.posteriors import Parameterisation, States
from gittins.solvers.query import ANY, DEFAULT, Query, Tolerance, check_discount, check_tol
from gittins.solvers.solution import Solution
from gittins.tables import reading
from gittins.tables.loading import Tables, default_tables

Item = TypeVar("Item")
Result = TypeVar("Result")

_SOURCES = np.array([None, "table", "interpolated", "solved", "solved"])  # by the codes in `reading`
_CERTIFIED = np.array([False, True, False, False, True])


class SolveCache:
    """The solutions used last. Unlike `functools.lru_cache`, it can be asked without starting a solve.

    Threads share it with no lock, which a fork could inherit held: each step on the dictionary is atomic.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._solutions: OrderedDict[Query, Solution] = OrderedDict()

    def get(self, query: Query) -> Solution | None:
        with suppress(KeyError):
            self._solutions.move_to_end(query)
        return self._solutions.get(query)

    def solve(self, query: Query) -> Solution:
        if (solution := self.get(query)) is None:
            from gittins.solvers import dispatch

            solution = self._solutions[query] = dispatch.solve(query)
            if len(self._solutions) > self._size:
                self._solutions.popitem(last=False)
        return solution


SOLVE_CACHE = SolveCache(30_000)


def map_on_all_cores(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    from concurrent.futures import ThreadPoolExecutor

    from gittins._base.jit import CORES

    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(function, items))


class Lookup:
    """Bonuses for some states: what the tables hold at once, and the rest after `fill` or `solved`.

    `gamma` and `horizon` hold one number for all the states, or one for each.
    """

    __slots__ = ("_out", "gamma", "horizon", "missing", "states", "tolerance")

    def __init__(self, tables: Tables, states: States, gamma: Floats, horizon: Floats, tolerance: Tolerance):
        family, first, second, _, scale = self.states = states
        if scale is not None and len(scale) and tolerance != ANY:
            tolerance = tolerance.at_scale(float(scale.max()))
        self.gamma, self.horizon, self.tolerance = gamma, horizon, tolerance
        self._out = np.empty((3, len(first)))
        self.missing = tables.read_many(tables.packed, family, gamma, horizon, first, second, *tolerance, self._out)

    def queries(self, most: int = -1) -> dict[Query, list[int]]:
        """What is left to solve, each query once, with the states that wait for it; `most` stops early."""
        states, found = self.states, dict[Query, list[int]]()
        places = np.flatnonzero(self._out[2] == reading.MISSING)
        tolerance = DEFAULT if self.tolerance == ANY else self.tolerance
        columns = (states.first, states.second, self.gamma, self.horizon)
        rows = zip(*(column.take(places, mode="clip").tolist() for column in columns), strict=True)
        for place, (first, second, gamma, horizon) in zip(places.tolist(), rows, strict=True):
            query = Query(states.family, first, second, gamma, horizon, tolerance)
            found.setdefault(query, []).append(place)
            if len(found) == most:
                break
        return found

    def fill(self, queries: Mapping[Query, list[int]], solutions: Iterable[Solution]) -> None:
        for places, found in zip(queries.values(), solutions, strict=True):
            source = reading.SOLVED_CERTIFIED if found.certified else reading.SOLVED
            self._out[:, places] = [[found.bonus], [found.error], [source]]
        self.missing = 0

    def solved(self) -> "Lookup":
        """Solve what is missing here and now, on all cores if there is much."""
        if self.missing:
            queries = self.queries()
            self.fill(queries, (map if len(queries) < 32 else map_on_all_cores)(SOLVE_CACHE.solve, queries))
        return self

    @property
    def bonus_and_error(self) -> Floats:
        """Two rows, in the states' own scale."""
        return self._out[:2] if self.states.scale is None else self._out[:2] * self.states.scale

    def indices(self) -> Indices:
        mean, (bonus, error), codes = self.states.mean, self.bonus_and_error, self._out[2].astype(np.intp)
        return Indices(*(x.tolist() for x in (mean + bonus, mean, bonus, error, _CERTIFIED[codes], _SOURCES[codes])))

    def first(self) -> Index:
        """The first state's index, without the cost of arrays."""
        mean, (bonus, error), code = self.states.mean.item(0), self.bonus_and_error[:, 0].tolist(), int(self._out[2, 0])
        return Index(mean + bonus, mean, bonus, error, _CERTIFIED.item(code), _SOURCES.item(code))


def look_up(
    tables: Tables, form: Parameterisation, fields: Mapping[str, Any], gamma: Any, horizon: Any, tol: Any
) -> Lookup:
    """Check a caller's fields, which are numbers or flat arrays, and look them up."""
    discount, tolerance = np.array(check_discount(gamma, horizon))[:, None], check_tol(tol)
    _, columns = broadcast(form.checked(fields))
    return Lookup(tables, form.states(*columns), discount[0], discount[1], tolerance)


def bonus(family: int, first: float, second: float, gamma: float, horizon: float, tolerance: Tolerance) -> float:
    """One standard bonus, without the cost of arrays."""
    tables, (absolute, relative) = default_tables(), tolerance
    found, _, source = tables.read_one(tables.packed, family, first, second, gamma, horizon, absolute, relative)
    if source != reading.MISSING:
        return found
    return SOLVE_CACHE.solve(Query(family, first, second, gamma, horizon, tolerance)).bonus
