"""Solves on demand: off the event loop, in a bounded pool, with identical queries sharing one solve.

A request gets a thread for one short job at a time, and then goes to the back of the queue, so a request with many
slow queries cannot hold up one with a single quick query. A job that no caller waits for any more is not started.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, Generic, TypeVar

from gittins.errors import GittinsError, LimitError, UnavailableError
from gittins.indices.lookup import SOLVE_CACHE, Lookup
from gittins.solvers.query import Query
from gittins.solvers.solution import Solution
from gittins_service import metrics
from gittins_service.disconnects import RECEIVE, disconnect
from gittins_service.misses import Misses

MAX_SOLVES = 10_000  # for one request
MAX_JOBS = 128
DEADLINE_SECONDS = 20.0
_JOB_SECONDS = 0.02  # a job starts no solve after this long
_JOB_QUERIES = 256

Result = TypeVar("Result")
Outcomes = dict[Query, Solution | GittinsError]


class _Job(Generic[Result]):
    def __init__(self, executor: ThreadPoolExecutor, work: Callable[[], Result]) -> None:
        self._queued = executor.submit(work)
        self.future = asyncio.wrap_future(self._queued)
        self._waiters = 0

    async def result(self, given_up: "asyncio.Future[Any]") -> Result:
        self._waiters += 1
        try:
            await asyncio.wait((self.future, given_up), return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._waiters -= 1
            if not self._waiters:
                self._queued.cancel()  # which does nothing once the job has started
        if not self.future.done():
            raise UnavailableError("the solver ran out of time; what it solved is cached, so try again")
        return self.future.result()

    @property
    def can_be_joined(self) -> bool:
        return not (self._queued.cancelled() or self.future.done())


class SolvePool:
    """All but the jobs themselves runs on the event loop."""

    def __init__(self, threads: int) -> None:
        self._executor = ThreadPoolExecutor(threads, "solve")
        self._jobs: dict[object, _Job[Any]] = {}  # a job of queries is found by its first
        self._locks = [threading.Lock() for _ in range(1_024)]  # by a query's hash, so that no two threads solve it
        self.misses = Misses()

    async def run(self, work: Callable[[], Result]) -> Result:
        """Run other slow work in the pool, as one job."""
        self._check_room()
        with _giving_up() as given_up:
            return await self._start(work, work).result(given_up)

    async def complete(self, lookup: Lookup) -> None:
        """Fill in what the tables lacked."""
        metrics.FROM_TABLES.inc(len(lookup.states.first) - lookup.missing)
        if not lookup.missing:
            return
        queries = lookup.queries(most=MAX_SOLVES + 1)
        if len(queries) > MAX_SOLVES:
            raise LimitError(f"one request may hold at most {MAX_SOLVES:,} states that no table holds", "body")
        metrics.FROM_SOLVER.inc(lookup.missing)
        self.misses.note(queries)
        solutions = {query: cached for query in queries if (cached := SOLVE_CACHE.get(query))}
        if unsolved := [query for query in queries if query not in solutions]:
            solutions |= await self._solve(unsolved)
        lookup.fill(queries, map(solutions.__getitem__, queries))

    async def _solve(self, queries: list[Query]) -> dict[Query, Solution]:
        outcomes: Outcomes = {}
        solutions = {}
        if queries[0] not in self._jobs:
            self._check_room()
        with _giving_up() as given_up:
            for place, query in enumerate(queries):
                if query not in outcomes:
                    job = self._jobs.get(query)
                    if job is None or not job.can_be_joined:
                        job = self._start(query, partial(self._solve_some, queries[place : place + _JOB_QUERIES]))
                    outcomes |= await job.result(given_up)
                if isinstance(outcome := outcomes[query], GittinsError):
                    raise type(outcome)(outcome.message, outcome.field)
                solutions[query] = outcome
        return solutions

    def _solve_some(self, queries: list[Query]) -> Outcomes:
        """In a thread: the first query, and as many more as fit in one job."""
        outcomes: Outcomes = {}
        until = time.monotonic() + _JOB_SECONDS
        for query in queries:
            with self._locks[hash(query) % len(self._locks)]:
                if SOLVE_CACHE.get(query) is None:
                    metrics.SOLVES.inc()
                try:
                    outcomes[query] = SOLVE_CACHE.solve(query)
                except GittinsError as error:
                    outcomes[query] = error
            if time.monotonic() > until:
                break
        return outcomes

    def _check_room(self) -> None:
        if len(self._jobs) >= MAX_JOBS:
            raise UnavailableError("the solver is busy; try again shortly")

    def _start(self, key: object, work: Callable[[], Result]) -> _Job[Result]:
        def forget(future: "asyncio.Future[Result]") -> None:
            if not future.cancelled():
                future.exception()  # or asyncio would log an error that no caller waited for
            if self._jobs.get(key) is job:
                del self._jobs[key]

        job = self._jobs[key] = _Job(self._executor, work)
        job.future.add_done_callback(forget)
        return job

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _giving_up() -> Iterator["asyncio.Future[Any]"]:
    """A future that ends when the current request's caller has gone, or its time is up."""
    gone = asyncio.ensure_future(disconnect(RECEIVE.get()))
    timer = asyncio.get_running_loop().call_later(DEADLINE_SECONDS, gone.cancel)
    try:
        yield gone
    finally:
        timer.cancel()
        gone.cancel()
