"""Statuses and lists, read on a connection of their own. They take no lock, and never wait for the writer."""

import time
from collections.abc import Callable
from typing import TypeVar

import orjson
import sqlalchemy as sa

from gittins._base.arrays import Floats
from gittins.campaigns import status
from gittins.campaigns.store import loading, schema
from gittins.campaigns.store.database import Database, reported
from gittins.campaigns.store.transaction import not_found
from gittins.results.campaigns import CampaignNames, CampaignStatus

Result = TypeVar("Result")


class Reader:
    def __init__(
        self, database: Database, packed_tables: Callable[[], Floats], clock: Callable[[], float] = time.time
    ) -> None:
        self._database, self._packed_tables, self._clock = database, packed_tables, clock

    def _read(self, query: Callable[[sa.Connection], Result]) -> Result:
        """A connection that had died while idle costs one more try."""
        with reported():
            try:
                with self._database.engine.connect() as connection:
                    return query(connection)
            except sa.exc.DBAPIError as error:
                if not error.connection_invalidated:
                    raise
            with self._database.engine.connect() as connection:
                return query(connection)

    def status(self, name: str, with_history: bool = False) -> CampaignStatus:
        now, history = round(self._clock(), 3), schema.history
        moments = sa.select(history.c.time, history.c.impressions).where(history.c.name == name)

        def query(connection: sa.Connection) -> CampaignStatus:
            for _, held in loading.load(connection, [name], now):
                noted = (
                    [(at, orjson.loads(counts)) for at, counts in connection.execute(moments)] if with_history else None
                )
                return status.describe(name, held.state, self._packed_tables(), now, noted)
            raise not_found(name)

        return self._read(query)

    def names(self, after: str, limit: int) -> CampaignNames:
        name = schema.campaigns.c.name
        query = sa.select(name).where(name > after).order_by(name).limit(limit + 1)
        found = self._read(lambda connection: list(connection.scalars(query)))
        return CampaignNames(found[:limit], found[limit - 1] if len(found) > limit else None)
