"""Group commit: requests that come while one commit is under way go together into the next.

Campaigns take turns, and a commit does a bounded amount of work, so a busy or locked campaign cannot hold up the
others. A request that has waited too long is refused before it is applied, and so counts for nothing.
"""

import asyncio
import logging
from collections import OrderedDict, deque
from functools import partial
from typing import Any, NamedTuple

from gittins.campaigns.store.commit import DEFERRED, Committer, Request
from gittins.campaigns.store.threads import DatabaseThread
from gittins.campaigns.store.transaction import Transaction
from gittins.errors import GittinsError, UnavailableError

MAX_WAITING = 10_000
WAIT_SECONDS = 5.0  # for a turn
PATIENCE_SECONDS = 8.0  # for the database
_CAMPAIGN_SHARE = 0.9  # of the waiting requests' room, at most
_MAX_GROUP = 1_000
_PRUNE_SECONDS = 10.0
_LOCKED_PAUSE_SECONDS = 0.005
_CLOSE_SECONDS = 2.0

log = logging.getLogger("gittins")


class _Waiting(NamedTuple):
    request: Request
    future: asyncio.Future[Any]
    deadline: float


class Writer:
    """Make it inside the event loop that will use it.

    `changed` collects the campaigns that events have been applied to, and `events` counts those events.
    """

    def __init__(self, committer: Committer) -> None:
        self._committer, self._loop = committer, asyncio.get_running_loop()
        self._thread = DatabaseThread("store")
        self._queues: dict[str, deque[_Waiting]] = {}  # by campaign, the next to be served first
        self._count = self.events = 0
        self.changed = OrderedDict[str, None]()
        self._wake = asyncio.Event()
        self._failure, self._is_set_up = "", False
        self._tasks = [asyncio.create_task(self._commit_forever()), asyncio.create_task(self._prune_forever())]

    def submit(self, request: Request) -> asyncio.Future[Any]:
        """The future ends once the request is on disk."""
        queue = self._queues.get(request.name)
        if self._count >= MAX_WAITING or (queue and len(queue) >= _CAMPAIGN_SHARE * MAX_WAITING):
            raise UnavailableError("the campaign store is overloaded; try again shortly")
        if queue is None:
            queue = self._queues[request.name] = deque()
        future = self._loop.create_future()
        queue.append(_Waiting(request, future, self._loop.time() + WAIT_SECONDS))
        self._count += 1
        self._wake.set()
        return future

    async def set_up_store(self) -> None:
        """Wait for the first commit, which creates, migrates or recovers the store."""
        if not self._is_set_up:
            await self.submit(Request("", lambda _: None))
            self._is_set_up = True

    def _next_group(self, most: int) -> list[_Waiting]:
        """One request of each campaign in turn, starting with the campaigns that have only one."""
        group, now = list[_Waiting](), self._loop.time()
        turns = deque(sorted(self._queues.items(), key=lambda item: len(item[1]) > 1))
        while turns and len(group) < most:
            name, queue = turns.popleft()
            waiting = queue.popleft()
            self._count -= 1
            if queue:
                turns.append((name, queue))
            if waiting.deadline < now:
                _settle(waiting, UnavailableError("the campaign is too busy, or locked; nothing was counted"))
            elif not waiting.future.done():
                group.append(waiting)
        self._queues = dict(turns)
        return group

    async def _commit_forever(self) -> None:
        while True:
            await self._wake.wait()
            group = self._next_group(_MAX_GROUP)
            if not self._queues:
                self._wake.clear()
            if not group:
                continue
            results = await self._commit(group)
            for waiting, result in zip(reversed(group), reversed(results), strict=True):
                if result is DEFERRED:
                    self._queues.setdefault(waiting.request.name, deque()).appendleft(waiting)
                    self._count += 1
                    self._wake.set()
            for waiting, result in zip(group, results, strict=True):
                if result is not DEFERRED:
                    _settle(waiting, result)
                    if not (isinstance(result, GittinsError) or callable(waiting.request.work)):
                        self.changed[waiting.request.name] = None
                        self.events += 1
            if all(result is DEFERRED for result in results):
                await asyncio.sleep(_LOCKED_PAUSE_SECONDS)

    async def _commit(self, group: list[_Waiting]) -> list[Any]:
        job = self._thread.submit(partial(self._committer.run, [waiting.request for waiting in group]))
        while not (await asyncio.wait([job], timeout=PATIENCE_SECONDS))[0]:
            for waiting in group + self._next_group(MAX_WAITING):
                _settle(waiting, UnavailableError("the campaign store does not answer"))
        if (error := job.exception()) is not None:
            return [self._public(error)] * len(group)
        if self._failure:
            self._failure = ""
            log.info("the campaign store is back")
        return job.result()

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
                more = await self.submit(Request("", Transaction.prune))
            except GittinsError:
                more = False
            await asyncio.sleep(0.02 if more else _PRUNE_SECONDS)

    async def close(self) -> None:
        """A database that does not answer is left behind."""
        for task in self._tasks:
            task.cancel()
        await asyncio.wait([self._thread.submit(self._committer.close)], timeout=_CLOSE_SECONDS)
        self._thread.stop()


def _settle(waiting: _Waiting, result: Any) -> None:
    if waiting.future.done():
        return
    if isinstance(result, GittinsError):
        waiting.future.set_exception(type(result)(result.message, result.field))
    else:
        waiting.future.set_result(result)
