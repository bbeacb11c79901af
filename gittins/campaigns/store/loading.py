"""Reading campaigns from their rows, and deciding what to write back."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

import sqlalchemy as sa

from gittins.campaigns.state import CampaignState
from gittins.campaigns.store import codec, schema

WANTED: Any = sa.bindparam("wanted", expanding=True)
_IN_LIST = 10_000
_ROW_BYTES = 500  # what it costs to read a row, beyond its content
_LEAST_CHANGE_BYTES = 200_000
_MOST_FITS = 32  # that a reader of the changes may have to repeat

_campaigns, _changes = schema.campaigns, schema.changes
_first = _changes.alias()
_IS_SNAPSHOT = (
    _changes.c.sequence
    == sa.select(sa.func.min(_first.c.sequence)).where(_first.c.name == _campaigns.c.name).scalar_subquery()
)
_ROWS = (
    sa.select(_changes.c.name, _changes.c.sequence, _changes.c.content, sa.case((_IS_SNAPSHOT, _campaigns.c.document)))
    .join(_campaigns, _campaigns.c.name == _changes.c.name)
    .order_by(_changes.c.name, _changes.c.sequence)
)
_LOAD = _ROWS.where(_campaigns.c.name.in_(WANTED))
_CATCH_UP = _ROWS.where(_campaigns.c.name == sa.bindparam("name"), _changes.c.sequence > sa.bindparam("after"))


@dataclass(slots=True)
class StoredCampaign:
    """A campaign, and how it stands in the store. `sequence` is that of its last row there."""

    state: CampaignState
    sequence: int
    snapshot_bytes: int = 0  # 0 where the next row must be a snapshot
    change_bytes: int = 0
    header: bytes = b""  # that of its last change
    extras_mark: tuple[int, bool, float, int] = (0, False, 0.0, 0)
    counts_before_edit: bytes = b""  # not yet stored, and made by the state that an edit replaced

    def edited(self, state: CampaignState) -> "StoredCampaign":
        return StoredCampaign(
            state, self.sequence, counts_before_edit=self.counts_before_edit + self.state.take_counts()
        )

    def next_row(self) -> tuple[bytes, bytes | None] | None:
        """The change that the events since the last row have made, and any snapshot that is to replace all the rows
        with that change. None if there were no events.

        A snapshot is due once reading the changes would cost as much as reading it, so the cost of writing
        stays in proportion to what changed.
        """
        state, counts = self.state, self.counts_before_edit + self.state.take_counts()
        mark, periods = codec.extras_mark(state.extras), state.extras.periods.changed
        first_segment = self.extras_mark[0] if periods or mark != self.extras_mark else None
        if self.snapshot_bytes and not counts and first_segment is None:
            return None
        is_snapshot = (
            not self.snapshot_bytes
            or self.change_bytes > max(self.snapshot_bytes, _LEAST_CHANGE_BYTES)
            or state.fits > _MOST_FITS
        )
        change = codec.encode_change(state, counts, self.header != codec.CHANGE_HEADER, first_segment)
        self.sequence, self.header, self.extras_mark = self.sequence + 1, codec.CHANGE_HEADER, mark
        periods.clear()
        if not is_snapshot:
            self.change_bytes += len(change) + _ROW_BYTES
            return change, None
        snapshot = codec.encode_snapshot(state.model.evidence, state.extras)
        self.snapshot_bytes, self.change_bytes, state.fits = len(snapshot), 0, 0
        self.header = self.counts_before_edit = b""
        return change, snapshot


def select_in(connection: sa.Connection, query: Any, wanted: Iterable[Any]) -> list[Any]:
    """The rows of a query that uses WANTED."""
    rows: list[Any] = []
    rest = iter(wanted)
    while part := list(islice(rest, _IN_LIST)):
        rows += connection.execute(query, {"wanted": part}).all()
    return rows


def load(connection: sa.Connection, names: Iterable[str], now: float) -> Iterator[tuple[str, StoredCampaign]]:
    """Those of the campaigns that exist. One statement reads each, so it needs no lock to be whole."""
    for name, rows in groupby(select_in(connection, _LOAD, names), lambda row: row.name):
        yield name, _with_rows(None, list(rows), now)


def caught_up(connection: sa.Connection, name: str, held: StoredCampaign, now: float) -> StoredCampaign:
    """`held` with what other processes have written since."""
    rows = connection.execute(_CATCH_UP, {"name": name, "after": held.sequence}).all()
    return _with_rows(held, list(rows), now)


def _with_rows(held: StoredCampaign | None, rows: list[Any], now: float) -> StoredCampaign:
    _, _, first, document = rows[0]
    changes = [row.content for row in rows]
    if held is None or document is not None:
        held = StoredCampaign(codec.decode_snapshot(codec.decode_document(document), first, now), 0, len(first))
        del changes[0]
    if changes:
        changed = codec.decode_changes(changes, held.header)
        codec.replay(held.state, changed, now)
        held.header = changed.header
    held.state.take_counts()
    held.sequence, held.extras_mark = rows[-1].sequence, codec.extras_mark(held.state.extras)
    held.change_bytes += sum(len(change) + _ROW_BYTES for change in changes)
    return held
