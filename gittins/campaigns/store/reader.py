"""Statuses, logs and lists, read on a connection of their own. They take no lock, and never wait for the writer."""

import time
from collections.abc import Callable
from typing import TypeVar

import orjson
import sqlalchemy as sa

from gittins._base.arrays import Floats
from gittins.campaigns import log, status, timeline
from gittins.campaigns.allocation import allocation_of
from gittins.campaigns.contexts import Context
from gittins.campaigns.store import journal, loading, schema, summaries
from gittins.campaigns.store.database import Database, reported
from gittins.campaigns.store.loading import Loaded
from gittins.campaigns.store.transaction import not_found
from gittins.results.campaigns import CampaignNames, Change, Changes, FieldChange
from gittins.results.choices import Allocation
from gittins.results.log import LogPage
from gittins.results.overview import Order, Overview
from gittins.results.status import CampaignStatus
from gittins.results.timeline import Timeline

Result = TypeVar("Result")
_MOST_DUE = 1_000
_CHANGE_PAGE_BYTES = 4_000_000  # a page of edits ends once it is this large


class Reader:
    def __init__(
        self, database: Database, packed_tables: Callable[[], Floats], clock: Callable[[], float] = time.time
    ) -> None:
        self._database, self._packed_tables, self._clock = database, packed_tables, clock

    def _read(self, query: Callable[[sa.Connection], Result]) -> Result:
        """A connection that had died while idle costs one more try."""
        with reported():
            try:
                with self._database.at_one_moment() as connection:
                    return query(connection)
            except sa.exc.DBAPIError as error:
                if not error.connection_invalidated:
                    raise
            with self._database.at_one_moment() as connection:
                return query(connection)

    def _with_campaign(self, name: str, query: Callable[[sa.Connection, Loaded, float], Result]) -> Result:
        now, waiting = round(self._clock(), 3), self._database.backlog.of([name])

        def with_loaded(connection: sa.Connection) -> Result:
            for loaded in loading.load(connection, [name], waiting, now):
                return query(connection, loaded, now)
            raise not_found(name)

        return self._read(with_loaded)

    def status(self, name: str, with_history: bool = False, context: Context = ()) -> CampaignStatus:
        moments = sa.select(schema.history.c.time, schema.history.c.impressions).filter_by(name=name)

        def query(connection: sa.Connection, loaded: Loaded, now: float) -> CampaignStatus:
            noted = [(at, orjson.loads(counts)) for at, counts in connection.execute(moments)] if with_history else None
            return status.describe(name, loaded.held.state, self._packed_tables(), now, noted, context)

        return self._with_campaign(name, query)

    def allocation(self, name: str, count: int, context: Context = ()) -> Allocation:
        return self._with_campaign(
            name, lambda _, loaded, now: allocation_of(loaded.held.state, self._packed_tables(), now, count, context)
        )

    def log(self, name: str, after: str | None, limit: int) -> LogPage:
        def query(connection: sa.Connection, loaded: Loaded, now: float) -> LogPage:
            return log.read_page(loaded.held.state, journal.StoredLog(connection, loaded), after, limit, now)

        return self._with_campaign(name, query)

    def timeline(self, name: str, span: float | None = None, arm: str | None = None) -> Timeline:
        def query(connection: sa.Connection, loaded: Loaded, now: float) -> Timeline:
            return timeline.timeline(loaded.held.state, journal.timeline_cells(connection, loaded, now), now, span, arm)

        return self._with_campaign(name, query)

    def changes(self, name: str, before: int | None, limit: int) -> Changes:
        table = schema.edits
        rows = table.select().filter_by(name=name).order_by(table.c.revision.desc()).limit(limit + 1)
        rows = rows if before is None else rows.where(table.c.revision < before)

        def query(connection: sa.Connection) -> Changes:
            if connection.scalar(sa.select(schema.campaigns.c.name).filter_by(name=name)) is None:
                raise not_found(name)
            found, size = list[Change](), 0
            with connection.execute(rows.execution_options(yield_per=20)) as stored:
                for row in stored:
                    if len(found) == limit or size > _CHANGE_PAGE_BYTES:
                        return Changes(found, found[-1].revision)
                    found.append(Change(row.revision, row.time, [FieldChange(**f) for f in orjson.loads(row.fields)]))
                    size += len(row.fields)
            return Changes(found, None)

        return self._read(query)

    def names(self, after: str, limit: int) -> CampaignNames:
        name = schema.campaigns.c.name
        query = sa.select(name).where(name > after).order_by(name).limit(limit + 1)
        found = self._read(lambda connection: list(connection.scalars(query)))
        return CampaignNames(found[:limit], found[limit - 1] if len(found) > limit else None)

    def overview(self, search: str, order: Order, descending: bool, offset: int, limit: int) -> Overview:
        return self._read(lambda connection: summaries.overview(connection, search, order, descending, offset, limit))

    def totals(self) -> summaries.StoreTotals:
        return self._read(summaries.totals)

    def behind_their_summaries(self) -> list[str]:
        return self._read(summaries.behind)

    def due_for_summaries(self) -> list[str]:
        return self._read(lambda connection: summaries.due(connection, self._clock(), _MOST_DUE))

    def new_summaries(self, names: list[str], seconds: float) -> tuple[int, list[summaries.Row]]:
        """New summaries for as many of the first names as `seconds` allows, and how many names that was."""
        waiting = self._database.backlog.of(names)

        def query(connection: sa.Connection) -> tuple[int, list[summaries.Row]]:
            rows, deadline, now = list[summaries.Row](), time.perf_counter() + seconds, round(self._clock(), 3)
            for done, name in enumerate(names):
                if done and time.perf_counter() > deadline:
                    return done, rows
                for _, held, _ in loading.load(connection, [name], waiting, now):
                    rows.append(
                        summaries.row_of(status.describe(name, held.state, self._packed_tables(), now), held, now)
                    )
            return len(names), rows

        return self._read(query)
