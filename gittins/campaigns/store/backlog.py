"""Changes that are on disk in the order of their commits, and not yet under their campaigns. Only SQLite has any.

A row under a campaign dirties a page of its own, so a commit for many campaigns would write many pages. Instead a
commit appends one row to the backlog, and some seconds later all of a campaign's changes are merged and *filed* as one.

The backlog has no index, and is read only to recover from a stop. Until then the one process that has the file open
holds each campaign's waiting changes in memory.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa

from gittins.campaigns.store import codec, schema
from gittins.campaigns.store.bulk import WANTED, insert_rows, select_in

WAIT_SECONDS = 15.0  # at least, so that a campaign's changes can gather
MAX_BYTES = 100_000_000  # of waiting changes, past which a commit files its own at once
_FILED_CAMPAIGNS, _FILED_BYTES, _DROPPED_ROWS = 200, 4_000_000, 200  # in one commit

_backlog, _changes, _name = schema.backlog, schema.changes, schema.campaigns.c.name
_LAST_SEQUENCES = sa.select(_name, schema.last_sequence(_name)).where(_name.in_(WANTED))
_BEFORE: Any = sa.bindparam("before")
_OLDEST = sa.select(_backlog.c.number).where(_backlog.c.number < _BEFORE).order_by("number").limit(_DROPPED_ROWS)
_DROP_OLDEST = _backlog.delete().where(_backlog.c.number.in_(_OLDEST))

NewChange = tuple[str, int, bytes]  # the campaign's name, the change's sequence, and the change


class Waiting(NamedTuple):
    """The changes that follow a campaign's row `after`. The first came at `time`, in the backlog's row `number`."""

    after: int
    changes: list[bytes]
    number: int
    time: float


class Filed(NamedTuple):
    """`spared` has, for each campaign that was filed, by how much its `codec.reading_cost` has fallen."""

    spared: dict[str, int]
    more_is_due: bool


class Backlog:
    """The waiting changes, as of the last commit. Only the writer's thread may change them.

    `size` is their bytes. The backlog can still hold a deleted campaign's changes, all below `first_free_sequence`.
    """

    def __init__(self) -> None:
        self.waiting: dict[str, Waiting] = {}  # by campaign, oldest first
        self.size = self.next_number = self.first_free_sequence = 0

    def clear(self) -> None:
        self.waiting, self.size = {}, 0

    def of(self, names: Iterable[str]) -> dict[str, Waiting]:
        """Any thread may call it, before its transaction starts. Later, it could miss changes that were just filed."""
        return {name: held._replace(changes=held.changes.copy()) for name in names if (held := self.waiting.get(name))}


class BacklogUpdate:
    """What one commit does to the backlog. Memory follows once the commit is on disk."""

    def __init__(self, backlog: Backlog, connection: sa.Connection, now: float) -> None:
        self._backlog, self._connection, self._now = backlog, connection, now
        self._taken = set[str]()
        self._added, self._added_bytes = list[NewChange](), 0

    def take(self, name: str) -> list[bytes]:
        """A campaign's waiting changes, which the caller must store or mean to drop."""
        held = None if name in self._taken else self._backlog.waiting.get(name)
        self._taken.add(name)
        return held.changes if held else []

    def forget(self, name: str, last_sequence: int) -> None:
        """For a campaign that is deleted."""
        self.take(name)
        self._backlog.first_free_sequence = max(self._backlog.first_free_sequence, last_sequence + 1)

    def file_some(self) -> Filed:
        """File the campaigns that have waited longest, and drop rows that none needs."""
        rows, spared = list[NewChange](), dict[str, int]()
        size, needed, is_full = 0, self._backlog.next_number, False
        for name, held in self._backlog.waiting.items():
            if name not in self._taken:
                is_full = len(rows) == _FILED_CAMPAIGNS or size > _FILED_BYTES
                if is_full or abs(self._now - held.time) < WAIT_SECONDS:
                    needed = held.number
                    break
                change = codec.merged(self.take(name))
                rows.append((name, held.after + len(held.changes), change))
                spared[name] = codec.reading_cost(held.changes) - codec.reading_cost([change])
                size += len(change)
        insert_rows(self._connection, _changes, rows)
        dropped = self._connection.execute(_DROP_OLDEST, {"before": needed}).rowcount
        return Filed(spared, is_full or dropped == _DROPPED_ROWS)

    def append(self, added: list[NewChange]) -> None:
        """At most once in a commit, and with at most one change for each campaign."""
        if self._backlog.size > MAX_BYTES:
            rows = [(name, sequence, codec.merged([*self.take(name), change])) for name, sequence, change in added]
            insert_rows(self._connection, _changes, rows)
        elif added:
            listing = orjson.dumps([(name, sequence, len(change)) for name, sequence, change in added])
            content = b"".join([change for _, _, change in added])
            insert_rows(self._connection, _backlog, [(self._backlog.next_number, listing, content)])
            self._added, self._added_bytes = added, len(content)

    def committed(self) -> None:
        waiting, number = self._backlog.waiting, self._backlog.next_number
        for name in self._taken:
            if held := waiting.pop(name, None):
                self._backlog.size -= sum(map(len, held.changes))
        for name, sequence, change in self._added:
            if held := waiting.get(name):
                held.changes.append(change)
            else:
                waiting[name] = Waiting(sequence - 1, [change], number, self._now)
        self._backlog.size += self._added_bytes
        self._backlog.next_number += 1


def file_all(connection: sa.Connection) -> None:
    """Empty the backlog, from what is on disk alone. It passes over changes that were filed, replaced or deleted."""
    found = defaultdict[str, list[tuple[int, bytes]]](list)
    for _, listing, content in connection.execute(_backlog.select().order_by(_backlog.c.number)):
        end = 0
        for name, sequence, length in orjson.loads(listing):
            start, end = end, end + length
            found[name].append((sequence, content[start:end]))
    rows = list[NewChange]()
    for name, last in select_in(connection, _LAST_SEQUENCES, sorted(found)):
        if changes := [change for sequence, change in found.pop(name) if sequence > last]:
            rows.append((name, last + len(changes), codec.merged(changes)))
    insert_rows(connection, _changes, rows)
    connection.execute(_backlog.delete())
