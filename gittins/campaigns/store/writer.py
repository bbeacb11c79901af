"""Group commit: requests that come while one commit is under way go together into the next."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from gittins.campaigns.events import Result
from gittins.campaigns.store.commit import Request, Store, Work
from gittins.campaigns.store.transaction import Transaction
from gittins.errors import GittinsError, UnavailableError

MAX_WAITING = 10_000
_MAX_GROUP = 1_000
_PATIENCE_SECONDS = 8.0
_PRUNE_SECONDS = 10.0

Waiting = list[tuple[Request, asyncio.Future[Any]]]
log = logging.getLogger("gittins")


class Writer:
    """Make it inside the event loop that will use it."""

    def __init__(self, store: Store) -> None:
        self._store, self._loop = store, asyncio.get_running_loop()
        self._thread = ThreadPoolExecutor(1, "store")
        self._waiting: Waiting = []
        self._wake = asyncio.Event()
        self._failure = ""
        self._tasks = [asyncio.create_task(self._commit_forever()), asyncio.create_task(self._prune_forever())]

    def submit(self, name: str, work: Work[Result]) -> asyncio.Future[Result]:
        """The future ends once the request is on disk."""
        if len(self._waiting) >= MAX_WAITING:
            raise UnavailableError("the campaign store is overloaded; try again shortly")
        future = self._loop.create_future()
        self._waiting.append(((name, work), future))
        self._wake.set()
        return future

    async def _commit_forever(self) -> None:
        while True:
            await self._wake.wait()
            group, self._waiting = self._waiting[:_MAX_GROUP], self._waiting[_MAX_GROUP:]
            if not self._waiting:
                self._wake.clear()
            if not group:
                continue
            job = self._loop.run_in_executor(self._thread, self._store.run, [request for request, _ in group])
            while not (await asyncio.wait([job], timeout=_PATIENCE_SECONDS))[0]:
                stuck, self._waiting = group + self._waiting, []
                _settle(stuck, [UnavailableError("the campaign store does not answer")] * len(stuck))
            error = job.exception()
            _settle(group, job.result() if error is None else [self._public(error)] * len(group))
            if error is None and self._failure:
                self._failure = ""
                log.info("the campaign store is back")

    def _public(self, error: BaseException) -> GittinsError:
        """Callers learn that the store failed, and the log learns why, once for each outage."""
        expected = isinstance(error, GittinsError)
        if str(error) != self._failure:
            self._failure = str(error)
            log.error("%s", error, exc_info=None if expected else error)
        if expected:
            return UnavailableError("the campaign store is unavailable; the service's log has the cause")
        return GittinsError("the service failed; its log has the cause")

    async def _prune_forever(self) -> None:
        while True:
            try:
                more = await self.submit("", Transaction.prune)
            except GittinsError:
                more = False
            await asyncio.sleep(0.02 if more else _PRUNE_SECONDS)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await self._loop.run_in_executor(self._thread, self._store.close)
        self._thread.shutdown()


def _settle(group: Waiting, results: list[Any]) -> None:
    for (_, future), result in zip(group, results, strict=True):
        if future.done():
            continue
        if isinstance(result, GittinsError):
            future.set_exception(type(result)(result.message, result.field))
        else:
            future.set_result(result)
