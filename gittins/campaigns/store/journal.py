"""The decision log and the timeline, in the store.

Both are written as part of a commit's change, which costs no further statement. When a snapshot replaces those
changes, what they held is filed in tables of its own, in the same transaction. A reader joins the two.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import sqlalchemy as sa

from gittins._base.arrays import Records
from gittins.campaigns import log, timeline
from gittins.campaigns.log_entries import LogLines
from gittins.campaigns.state import CampaignState
from gittins.campaigns.store import codec, schema
from gittins.campaigns.store.bulk import delete_expired
from gittins.campaigns.store.loading import Loaded

_MOST_TIMELINE_ROWS = 64  # of a campaign, past which they are merged into one
_CHUNKS_AT_ONCE = 8
_PRUNED_AT_ONCE = 200

_changes, _chunks, _outcomes, _timelines = schema.changes, schema.log_chunks, schema.log_outcomes, schema.timelines
_NAME: Any = sa.bindparam("which")
_FIRST: Any = sa.bindparam("first")
_CHANGES = sa.select(_changes.c.content).where(_changes.c.name == _NAME).order_by(_changes.c.sequence).offset(1)
_DROP_CHANGES = _changes.delete().where(_changes.c.name == _NAME)
_DROP_CHUNKS = _chunks.delete().where(_chunks.c.name == _NAME, _chunks.c.end_serial <= _FIRST)
_DROP_OUTCOMES = _outcomes.delete().where(_outcomes.c.name == _NAME, _outcomes.c.block < _FIRST)
_TIMELINE_ROWS = sa.select(sa.func.count()).where(_timelines.c.name == _NAME)
_ADD_CHANGE, _ADD_CHUNK = _changes.insert(), _chunks.insert()
_ADD_OUTCOMES, _ADD_TIMELINE = _outcomes.insert(), _timelines.insert()
_DROP_EXPIRED = [delete_expired(table, _PRUNED_AT_ONCE) for table in (_chunks, _outcomes)]


def replace_rows(
    connection: sa.Connection,
    name: str,
    sequence: int,
    campaign: CampaignState,
    snapshot: bytes,
    last: list[bytes],
    now: float,
) -> None:
    """Put a snapshot in place of a campaign's rows, and file what they held. `last` holds the later changes."""
    run, which = connection.execute, {"which": name}
    if changes := [*connection.scalars(_CHANGES, which), *last]:
        changed = codec.decode_changes(changes)
        _file_log(connection, name, sequence, campaign, changed.log, now)
        if len(cells := timeline.cells_of(campaign, changed.counts, now)):
            if run(_TIMELINE_ROWS, which).scalar_one() >= _MOST_TIMELINE_ROWS:
                cells = timeline.merged(np.append(_filed_cells(connection, name), cells), now)
                run(_timelines.delete().filter_by(name=name))
            run(_ADD_TIMELINE, {"name": name, "sequence": sequence, "content": log.packed(cells.tobytes())})
    run(_DROP_CHANGES, which)
    run(_ADD_CHANGE, {"name": name, "sequence": sequence, "content": snapshot})


def _file_log(
    connection: sa.Connection, name: str, sequence: int, campaign: CampaignState, lines: LogLines, now: float
) -> None:
    run, kept = connection.execute, {"name": name, "expires": now + campaign.settings.log_retention_seconds}
    if lines.decisions and campaign.keeps_log:
        run(
            _ADD_CHUNK, kept | {"end_serial": int(campaign.totals["decisions"]), "content": log.packed(lines.decisions)}
        )
    if lines.outcomes and campaign.keeps_log:
        blocks = log.by_block(lines.outcomes).items()
        run(_ADD_OUTCOMES, [kept | {"block": block, "sequence": sequence, "content": line} for block, line in blocks])
    if oldest := log.oldest_serial(campaign):
        run(_DROP_CHUNKS, {"which": name, "first": oldest})
        run(_DROP_OUTCOMES, {"which": name, "first": oldest // log.BLOCK_SERIALS})


def change_retention(connection: sa.Connection, name: str, before: CampaignState, after: CampaignState) -> None:
    """A new retention holds for what is logged already."""
    longer = after.settings.log_retention_seconds - before.settings.log_retention_seconds
    for table in (_chunks, _outcomes):
        if before.keeps_log and not after.keeps_log:
            connection.execute(table.delete().filter_by(name=name))
        elif longer:
            connection.execute(table.update().filter_by(name=name).values(expires=table.c.expires + longer))


def prune(connection: sa.Connection, time: float) -> bool:
    """Drop some of the log that had expired by this time, and say whether there may be more."""
    return _PRUNED_AT_ONCE in [connection.execute(each, {"time": time}).rowcount for each in _DROP_EXPIRED]


def _filed_cells(connection: sa.Connection, name: str) -> Records:
    rows = connection.scalars(sa.select(_timelines.c.content).filter_by(name=name))
    return np.frombuffer(b"".join(map(log.unpacked, rows)), timeline.CELL)


def timeline_cells(connection: sa.Connection, loaded: Loaded, now: float) -> Records:
    """The connection must see the store as it was when the campaign was loaded."""
    filed, changed = _filed_cells(connection, loaded.name), loaded.changed
    return np.append(filed, timeline.cells_of(loaded.held.state, changed.counts, now)) if changed else filed


class StoredLog:
    """One campaign's log. The connection must see the store as it was when the campaign was loaded."""

    def __init__(self, connection: sa.Connection, loaded: Loaded) -> None:
        self._connection, self._name = connection, loaded.name
        self._retention = loaded.held.state.settings.log_retention_seconds
        self._unfiled = loaded.changed.log if loaded.changed else LogLines(b"", b"")

    def chunks(self, serial: int, since: float) -> Iterator[bytes]:
        query = (
            sa.select(_chunks.c.end_serial, _chunks.c.content)
            .where(_chunks.c.name == self._name, _chunks.c.end_serial > _FIRST)
            .where(_chunks.c.expires + 0.0 >= since + self._retention)  # the sum keeps the planner off this index
            .order_by(_chunks.c.end_serial)
            .limit(_CHUNKS_AT_ONCE)
        )
        while rows := self._connection.execute(query, {"first": serial}).all():
            serial = rows[-1].end_serial
            yield from (log.unpacked(row.content) for row in rows)
        yield self._unfiled.decisions

    def outcomes(self, block: int) -> bytes:
        query = sa.select(_outcomes.c.content).filter_by(name=self._name, block=block).order_by(_outcomes.c.sequence)
        return b"".join([*self._connection.scalars(query), self._unfiled.outcomes])
