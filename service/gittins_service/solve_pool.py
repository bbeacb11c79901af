"""Solves on demand: off the event loop, in a bounded pool, cached, with identical queries sharing one solve."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from gittins.errors import GittinsError, LimitError, UnavailableError
from gittins.indices.lookup import Lookup
from gittins.solvers.dispatch import solve
from gittins.solvers.query import Query
from gittins.solvers.solution import Solution
from gittins_service import metrics
from gittins_service.misses import Misses

MAX_SOLVES = 10_000  # for one request
MAX_JOBS = 128
DEADLINE_SECONDS = 20.0
_CACHED = 30_000

Result = TypeVar("Result")
Outcomes = dict[Query, Solution | GittinsError]


class SolvePool:
    """All but the jobs themselves runs on the event loop, so nothing here needs a lock."""

    def __init__(self, threads: int) -> None:
        self._executor = ThreadPoolExecutor(threads, "solve")
        self._jobs = 0
        self._cache: OrderedDict[Query, Solution] = OrderedDict()
        self._running: dict[Query, asyncio.Future[Outcomes]] = {}
        self.misses = Misses()

    def submit(self, job: Callable[[], Result]) -> "asyncio.Future[Result]":
        if self._jobs >= MAX_JOBS:
            raise UnavailableError("the solver is busy; try again shortly")
        self._jobs += 1
        future = asyncio.get_running_loop().run_in_executor(self._executor, job)
        future.add_done_callback(self._release)
        return future

    def _release(self, _: object) -> None:
        self._jobs -= 1

    async def complete(self, answers: Lookup) -> None:
        """Fill in what the tables lacked."""
        metrics.FROM_TABLES.inc(len(answers.states.first) - answers.missing)
        if not answers.missing:
            return
        queries = answers.queries(most=MAX_SOLVES + 1)
        if len(queries) > MAX_SOLVES:
            raise LimitError(f"one request may hold at most {MAX_SOLVES:,} states that no table holds", "body")
        metrics.FROM_SOLVER.inc(answers.missing)
        self.misses.note(queries)

        found: Outcomes = {query: self._cache[query] for query in queries if query in self._cache}
        for query in found:
            self._cache.move_to_end(query)
        if fresh := [query for query in queries if query not in found and query not in self._running]:
            job = self.submit(partial(_solve_all, fresh, time.monotonic() + DEADLINE_SECONDS))
            job.add_done_callback(partial(self._remember, fresh))
            self._running.update(dict.fromkeys(fresh, job))
        for job in {self._running[query] for query in queries if query not in found}:
            found |= await asyncio.shield(job)
        answers.fill(queries, (_solution(found.get(query)) for query in queries))

    def _remember(self, queries: list[Query], job: "asyncio.Future[Outcomes]") -> None:
        for query in queries:
            del self._running[query]
        if not job.cancelled() and job.exception() is None:
            metrics.SOLVES.inc(len(job.result()))
            self._cache.update((q, found) for q, found in job.result().items() if isinstance(found, Solution))
            while len(self._cache) > _CACHED:
                self._cache.popitem(last=False)

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)


def _solve_all(queries: list[Query], deadline: float) -> Outcomes:
    outcomes: Outcomes = {}
    for query in queries:
        if time.monotonic() > deadline:
            break
        try:
            outcomes[query] = solve(query)
        except GittinsError as error:
            outcomes[query] = error
            break
    return outcomes


def _solution(outcome: Solution | GittinsError | None) -> Solution:
    if isinstance(outcome, Solution):
        return outcome
    raise outcome or UnavailableError("the solver ran out of time; what it solved is cached, so try again")
