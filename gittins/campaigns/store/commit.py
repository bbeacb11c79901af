"""Runs a list of requests as one durable commit. One thread at a time may use a `Committer`."""

import logging
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import sqlalchemy as sa

from gittins._base.arrays import Floats
from gittins.campaigns.events import Event
from gittins.campaigns.store import migrations, schema
from gittins.campaigns.store.cache import CampaignCache
from gittins.campaigns.store.database import Database, is_lock_timeout, reported
from gittins.campaigns.store.transaction import Transaction
from gittins.campaigns.store.trusted_time import TrustedTime
from gittins.errors import GittinsError

_WORK_SECONDS = 0.05  # after which a commit takes no more requests

log = logging.getLogger("gittins")


class Request(NamedTuple):
    """`name` is the campaign that the work needs, or "" for none."""

    name: str
    work: Event[Any] | Callable[[Transaction], Any]


class Deferred:
    """The result of a request that was not applied, because its campaign was locked or the commit was full."""


DEFERRED = Deferred()


class _FaultyRequestError(Exception):
    """Its argument is the place of the request that raised what none should."""


class Committer:
    def __init__(
        self,
        database: Database,
        packed_tables: Callable[[], Floats],
        clock: Callable[[], float] = time.time,
        steady_clock: Callable[[], float] = time.monotonic,
        cache_megabytes: float = math.inf,
    ) -> None:
        self._database, self._packed_tables, self._clock = database, packed_tables, clock
        self._trusted = TrustedTime(steady_clock)
        self._cache = CampaignCache(cache_megabytes)
        self._connection: sa.Connection | None = None
        database.claim()

    def run(self, requests: list[Request]) -> list[Any]:
        """Each request's result, `GittinsError` or DEFERRED, once all are on disk. If the commit fails, it raises."""
        settled: dict[int, Any] = {}
        may_retry = True
        with reported():
            while True:
                try:
                    return self._commit(requests, settled)
                except _FaultyRequestError as fault:
                    log.error("a request failed", exc_info=fault.__cause__)
                    settled[fault.args[0]] = GittinsError("the service failed; its log has the cause")
                except sa.exc.DBAPIError as error:
                    if is_lock_timeout(error):
                        return [settled.get(place, DEFERRED) for place in range(len(requests))]
                    # Another replica made the same campaign first, or the connection had died before the commit.
                    unsent = isinstance(error, sa.exc.IntegrityError) or (
                        error.connection_invalidated and error.statement
                    )
                    if not (unsent and may_retry):
                        raise
                    may_retry = False

    def _commit(self, requests: list[Request], settled: dict[int, Any]) -> list[Any]:
        """`settled` holds, by place, the results of requests that must not be tried again."""
        named = {name for name, _ in requests}
        names, opened = named - {""}, False
        try:
            connection = self._connect()
            with connection.begin():
                now = round(self._clock(), 3)  # as a decision id holds it
                self._trusted.note(now)
                transaction = Transaction(
                    connection, self._database, self._cache, self._packed_tables(), now, self._trusted
                )
                busy, opened = transaction.open(names, may_wait=len(named) == 1), True
                results = _apply_all(transaction, requests, settled, busy)
                transaction.write()
            transaction.committed()
        except BaseException as error:
            # The commit may or may not have landed, so only the database knows these campaigns now.
            for name in names if opened else ():
                self._cache.pop(name, None)
            if not (isinstance(error, _FaultyRequestError) or is_lock_timeout(error)):
                self._disconnect()
            raise
        self._cache.trim()
        return results

    def _connect(self) -> sa.Connection:
        if self._connection is None:
            self._connection = self._database.engine.connect()
            with self._connection.begin():
                migrations.set_up(self._connection)
                for trusted in self._connection.scalars(sa.select(schema.clock)):
                    self._trusted.note(trusted)
            self._database.backlog.clear()
        return self._connection

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.invalidate()
            connection.close()

    def close(self) -> None:
        self._disconnect()


def _apply_all(transaction: Transaction, requests: list[Request], settled: dict[int, Any], busy: set[str]) -> list[Any]:
    transaction.fetch_seen([(name, work) for name, work in requests if not callable(work) and work.lookups])
    results, deadline = list[Any](), time.perf_counter() + _WORK_SECONDS
    for place, (name, work) in enumerate(requests):
        try:
            if place in settled:
                results.append(settled[place])
            elif name in busy or (place and time.perf_counter() > deadline):
                results.append(DEFERRED)
            else:
                results.append(work(transaction) if callable(work) else transaction.apply(name, work))
        except GittinsError as error:
            results.append(error)
        except sa.exc.DBAPIError:
            raise
        except Exception as error:
            raise _FaultyRequestError(place) from error
    return results
