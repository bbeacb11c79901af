"""Keeps the campaigns' summaries up to date, in the background and off the decisions' path.

Each process summarises the campaigns that it has written to, longest waiting first. While decisions are being made,
that takes a small share of the time, so with very many busy campaigns the summaries are older.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from gittins.campaigns.store.commit import Request
from gittins.campaigns.store.reader import Reader
from gittins.campaigns.store.summaries import Row
from gittins.campaigns.store.writer import Writer
from gittins.errors import GittinsError

_ROUND_SECONDS = 0.05  # of work at a time
_MOST_IN_A_ROUND = 200
_BUSY_SHARE = 0.02
_PAUSE_SECONDS = 5.0  # once nothing waits
_ON_REQUEST_SECONDS = 1.0  # the longest that a list waits for fresher figures


class Summariser:
    """Make it inside the event loop that will use it. `read` runs a call on the reader's thread."""

    def __init__(self, reader: Reader, writer: Writer, read: Callable[[Callable[[], Any]], Awaitable[Any]]) -> None:
        self._reader, self._writer, self._read = reader, writer, read
        self._waiting = writer.changed
        self._round: asyncio.Task[None] | None = None
        self._first_look = asyncio.create_task(self._find_those_behind())
        self._task = asyncio.create_task(self._work_forever())

    async def catch_up(self) -> None:
        """Do one round of work, or join the one under way."""
        await asyncio.wait([self._first_look], timeout=_ON_REQUEST_SECONDS)
        if self._waiting and not self._round:
            self._round = asyncio.create_task(self._one_round())
        if self._round:
            await asyncio.wait([self._round], timeout=_ON_REQUEST_SECONDS)

    async def save(self, row: Row) -> None:
        """Keep a summary that was made elsewhere. If the store is away, a later round makes it again."""
        try:
            await self._save([row])
        except GittinsError:
            self._waiting[row["name"]] = None

    def _save(self, rows: list[Row]) -> Awaitable[None]:
        return self._writer.submit(Request("", lambda commit: commit.save_summaries(rows)))

    async def _one_round(self) -> None:
        names = list(islice(self._waiting, _MOST_IN_A_ROUND))
        for name in names:  # first, so that a change made meanwhile is noted again
            del self._waiting[name]
        done = 0
        try:
            count, rows = await self._read(partial(self._reader.new_summaries, names, _ROUND_SECONDS))
            if rows:
                await self._save(rows)
            done = count
        except GittinsError:  # the store is away, which is logged elsewhere
            await asyncio.sleep(_ON_REQUEST_SECONDS)
        finally:
            for name in reversed(names[done:]):
                self._waiting[name] = None
                self._waiting.move_to_end(name, last=False)
            self._round = None

    async def _find_those_behind(self) -> None:
        """A crash or a migration leaves some."""
        while True:
            with suppress(GittinsError):
                await self._writer.set_up_store()
                self._waiting.update(dict.fromkeys(await self._read(self._reader.behind_their_summaries)))
                return
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _work_forever(self) -> None:
        await self._first_look
        while True:
            await asyncio.sleep(_PAUSE_SECONDS)
            with suppress(GittinsError):
                self._waiting.update(dict.fromkeys(await self._read(self._reader.due_for_summaries)))
            left, events = len(self._waiting), self._writer.events
            while left > 0 and self._waiting:
                started, before = time.perf_counter(), len(self._waiting)
                await self.catch_up()
                busy, events = self._writer.events > events, self._writer.events
                await asyncio.sleep(
                    min(time.perf_counter() - started, _ROUND_SECONDS) * (1 / _BUSY_SHARE if busy else 1)
                )
                left -= max(before - len(self._waiting), 1)

    def close(self) -> None:
        for task in filter(None, (self._task, self._first_look, self._round)):
            task.cancel()
