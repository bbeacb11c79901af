"""The campaign store: runs a list of requests as one durable commit. One thread at a time may use it."""

import time
from collections.abc import Callable
from itertools import islice
from typing import Any

import sqlalchemy as sa

from gittins.campaigns.events import Event, Result
from gittins.campaigns.store import schema
from gittins.campaigns.store.database import Database, reported
from gittins.campaigns.store.transaction import Cache, Transaction
from gittins.errors import GittinsError

_CACHED_NUMBERS = 12_000_000  # about 30,000 campaigns of ten arms

Work = Event[Result] | Callable[[Transaction], Result]
Request = tuple[str, Work[Any]]  # with the name of the campaign that it needs


class Store:
    def __init__(self, database: Database, clock: Callable[[], float] = time.time) -> None:
        self._database, self._clock = database, clock
        self._cache: Cache = {}
        self._connection: sa.Connection | None = None
        self._cached_when_trimmed = 0
        database.claim()

    def run(self, requests: list[Request]) -> list[Any]:
        """Each request's result or its `GittinsError`, once all are on disk. If the commit fails, it raises."""
        names = {name for name, _ in requests}
        with reported():
            try:
                return self._commit(requests, names)
            except sa.exc.DBAPIError as error:
                # Another replica made the same campaign first, or the connection had died before the commit.
                if isinstance(error, sa.exc.IntegrityError) or (error.connection_invalidated and error.statement):
                    return self._commit(requests, names)
                raise

    def _commit(self, requests: list[Request], names: set[str]) -> list[Any]:
        try:
            connection = self._connect()
            with connection.begin():
                now = round(self._clock(), 3)  # as a decision id holds it
                transaction = Transaction(connection, self._cache, self._database.path is None, names, now)
                transaction.fetch_marks((name, work) for name, work in requests if not callable(work))
                results = []
                for name, work in requests:
                    try:
                        results.append(work(transaction) if callable(work) else transaction.apply(name, work))
                    except GittinsError as error:
                        results.append(error)
                transaction.write()
        except BaseException:
            # The commit may or may not have landed, so only the database knows these campaigns now.
            for name in names:
                self._cache.pop(name, None)
            self._disconnect()
            raise
        self._trim_cache()
        return results

    def _connect(self) -> sa.Connection:
        if self._connection is None:
            self._connection = self._database.engine.connect()
            with self._connection.begin():
                schema.migrate(self._connection)
        return self._connection

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.invalidate()
            self._connection.close()
            self._connection = None

    def _trim_cache(self) -> None:
        if len(self._cache) > 1.1 * self._cached_when_trimmed:
            if sum(campaign.state.size for _, campaign in self._cache.values()) > _CACHED_NUMBERS:
                for name in list(islice(self._cache, len(self._cache) // 2)):
                    del self._cache[name]
            self._cached_when_trimmed = len(self._cache)

    def close(self) -> None:
        self._disconnect()
        self._database.close()
