"""`Campaigns`: the stored campaigns, as the HTTP service uses them."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from gittins._base.arrays import Floats
from gittins.arms import check_campaign_name
from gittins.campaigns.contexts import Context
from gittins.campaigns.edits import ALWAYS, Precondition
from gittins.campaigns.events import Event, Result
from gittins.campaigns.links import Links
from gittins.campaigns.starting import started
from gittins.campaigns.store.commit import Committer, Request
from gittins.campaigns.store.database import Database
from gittins.campaigns.store.edited import EditedCampaign
from gittins.campaigns.store.link_directory import LinkEntry
from gittins.campaigns.store.reader import Reader
from gittins.campaigns.store.summaries import StoreTotals
from gittins.campaigns.store.summariser import Summariser
from gittins.campaigns.store.threads import DatabaseThread
from gittins.campaigns.store.transaction import Transaction
from gittins.campaigns.store.writer import PATIENCE_SECONDS, Writer
from gittins.errors import UnavailableError
from gittins.results.campaigns import CampaignNames, Changes, Deleted
from gittins.results.choices import Allocation
from gittins.results.log import LogPage
from gittins.results.overview import Order, Overview
from gittins.results.settings import CampaignDefinition, CountsBatch
from gittins.results.status import CampaignStatus
from gittins.results.timeline import Timeline

_BUSY_EVENTS_A_SECOND, _BUSY_LOG_SHARE, _LONGEST_PAUSE_SECONDS = 300, 0.15, 1.0

log = logging.getLogger("gittins")


def prepare_store(database: Database) -> None:
    """Create or migrate the store, or raise where it cannot be used. The database is closed afterwards."""
    with closing(database), closing(Committer(database, lambda: np.empty(0))) as committer:
        committer.run([])


class Campaigns:
    """Make it inside the event loop that will use it. `packed_tables` gives those that are in service.

    A write returns once it is on disk. Reads see every write that has returned. A click link counts a
    client's fallback decision if one of `keys` signed its id. `cache_megabytes` bounds the campaigns in memory.
    """

    def __init__(
        self,
        database: Database,
        packed_tables: Callable[[], Floats],
        keys: Iterable[str | None] = (),
        cache_megabytes: float = math.inf,
    ) -> None:
        self._database = database
        self._writer = Writer(Committer(database, packed_tables, cache_megabytes=cache_megabytes))
        self._reader, self._reading = Reader(database, packed_tables), DatabaseThread("reads")
        self._summariser = Summariser(self._reader, self._writer, self._read)
        self._next_page_at = 0.0
        self.links = Links(database, self._writer, keys)
        self._packed_tables = packed_tables

    def apply(self, name: str, event: Event[Result]) -> Awaitable[Result]:
        """Decide, click, void or add counts."""
        self.links.directory.expect(check_campaign_name(name))
        return self._writer.submit(Request(name, event))

    def put(
        self, name: str, definition: CampaignDefinition, precondition: Precondition = ALWAYS
    ) -> Awaitable[CampaignStatus]:
        return self._edit(name, lambda commit: commit.put(name, definition, precondition))

    async def create(self, name: str, definition: CampaignDefinition, batches: Iterable[CountsBatch]) -> CampaignStatus:
        """A new campaign that starts from these batches. It is stored whole or not at all."""
        new = await asyncio.to_thread(started, definition, batches, self._packed_tables(), time.time())
        return await self._edit(name, lambda commit: commit.create(name, new))

    def patch(self, name: str, patch: dict[str, Any], precondition: Precondition = ALWAYS) -> Awaitable[CampaignStatus]:
        return self._edit(name, lambda commit: commit.patch(name, patch, precondition))

    async def delete(self, name: str, precondition: Precondition = ALWAYS) -> Deleted:
        deleted = await self._write(name, lambda commit: commit.delete(name, precondition))
        self.links.directory.enter(name, None)
        return deleted

    async def _edit(self, name: str, work: Callable[[Transaction], EditedCampaign]) -> CampaignStatus:
        edited = await self._write(name, work)
        self.links.directory.enter(name, LinkEntry.of(edited.document))
        described, summary = await asyncio.to_thread(edited.described, self._packed_tables())
        await self._summariser.save(summary)
        return described

    def _write(self, name: str, work: Callable[[Transaction], Result]) -> Awaitable[Result]:
        return self._writer.submit(Request(check_campaign_name(name), work))

    def status(self, name: str, history: bool, context: Context = ()) -> Awaitable[CampaignStatus]:
        return self._read(partial(self._reader.status, check_campaign_name(name), history, context))

    def allocation(self, name: str, count: int, context: Context) -> Awaitable[Allocation]:
        return self._read(partial(self._reader.allocation, check_campaign_name(name), count, context))

    async def log(self, name: str, after: str | None, limit: int) -> LogPage:
        """While events come thick and fast, pages are spaced out, so that a download leaves them most of the time."""
        await asyncio.sleep(max(self._next_page_at - time.monotonic(), 0.0))
        started, events = time.monotonic(), self._writer.events
        page = await self._read(partial(self._reader.log, check_campaign_name(name), after, limit))
        took = time.monotonic() - started
        if self._writer.events - events > _BUSY_EVENTS_A_SECOND * took:
            self._next_page_at = started + min(took / _BUSY_LOG_SHARE, took + _LONGEST_PAUSE_SECONDS)
        return page

    def timeline(self, name: str, span: float | None, arm: str | None) -> Awaitable[Timeline]:
        return self._read(partial(self._reader.timeline, check_campaign_name(name), span, arm))

    def changes(self, name: str, before: int | None, limit: int) -> Awaitable[Changes]:
        return self._read(partial(self._reader.changes, check_campaign_name(name), before, limit))

    def names(self, after: str, limit: int) -> Awaitable[CampaignNames]:
        return self._read(partial(self._reader.names, after, limit))

    async def overview(self, search: str, order: Order, descending: bool, offset: int, limit: int) -> Overview:
        """Its figures are fresh unless many campaigns are busy; each summary says when it was taken."""
        await self._summariser.catch_up()
        return await self._read(partial(self._reader.overview, search, order, descending, offset, limit))

    def totals(self) -> Awaitable[StoreTotals]:
        """Over all the campaigns' summaries."""
        return self._read(self._reader.totals)

    async def _read(self, query: Callable[[], Result]) -> Result:
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await self._writer.set_up_store()
                return await self._reading.submit(query)
        except (TimeoutError, UnavailableError) as error:
            log.warning("a read of the campaign store failed: %s", error or "it does not answer")
            raise UnavailableError("the campaign store is unavailable; the service's log has the cause") from None

    async def close(self) -> None:
        self._summariser.close()
        await self.links.close()
        await self._writer.close()
        self._reading.stop()
        self._database.close()
