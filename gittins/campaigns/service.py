"""`Campaigns`: the stored campaigns, as the HTTP service uses them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial

import numpy as np

from gittins._base.arrays import Floats
from gittins.arms import check_campaign_name
from gittins.campaigns.events import Event, Result
from gittins.campaigns.store.commit import Committer, Request
from gittins.campaigns.store.database import Database
from gittins.campaigns.store.reader import Reader
from gittins.campaigns.store.threads import DatabaseThread
from gittins.campaigns.store.writer import PATIENCE_SECONDS, Writer
from gittins.errors import UnavailableError
from gittins.results.campaigns import CampaignNames, CampaignStatus, Deleted
from gittins.results.settings import CampaignDefinition

log = logging.getLogger("gittins")


def prepare_store(database: Database) -> None:
    """Create or migrate the store, or raise where it cannot be used. The database is closed afterwards."""
    with closing(database), closing(Committer(database, lambda: np.empty(0))) as committer:
        committer.run([])


class Campaigns:
    """Make it inside the event loop that will use it. `packed_tables` gives those that are in service.

    A write returns once it is on disk. Reads see every write that has returned.
    """

    def __init__(self, database: Database, packed_tables: Callable[[], Floats]) -> None:
        self._database, self._writer = database, Writer(Committer(database, packed_tables))
        self._reader, self._reading = Reader(database, packed_tables), DatabaseThread("reads")

    def apply(self, name: str, event: Event[Result]) -> Awaitable[Result]:
        """Decide, click, void or add counts."""
        return self._writer.submit(Request(check_campaign_name(name), event))

    def put(self, name: str, definition: CampaignDefinition) -> Awaitable[CampaignStatus]:
        return self._writer.submit(Request(check_campaign_name(name), lambda commit: commit.put(name, definition)))

    def delete(self, name: str) -> Awaitable[Deleted]:
        return self._writer.submit(Request(check_campaign_name(name), lambda commit: commit.delete(name)))

    def status(self, name: str, history: bool) -> Awaitable[CampaignStatus]:
        return self._read(partial(self._reader.status, check_campaign_name(name), history))

    def names(self, after: str, limit: int) -> Awaitable[CampaignNames]:
        return self._read(partial(self._reader.names, after, limit))

    async def _read(self, query: Callable[[], Result]) -> Result:
        try:
            return await asyncio.wait_for(self._reading.submit(query), PATIENCE_SECONDS)
        except (TimeoutError, UnavailableError) as error:
            log.warning("a read of the campaign store failed: %s", error or "it does not answer")
            raise UnavailableError("the campaign store is unavailable; the service's log has the cause") from None

    async def close(self) -> None:
        await self._writer.close()
        self._reading.stop()
        self._database.close()
