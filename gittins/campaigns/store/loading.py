"""Reading campaigns from their rows, and deciding what to write back."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import sqlalchemy as sa

from gittins.campaigns.state import CampaignState
from gittins.campaigns.store import codec, schema
from gittins.campaigns.store.backlog import Waiting
from gittins.campaigns.store.bulk import WANTED, select_in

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
_held = (
    sa.func.unnest(
        sa.bindparam("names", type_=sa.ARRAY(sa.Text)), sa.bindparam("afters", type_=sa.ARRAY(sa.BigInteger))
    )
    .table_valued("name", "after")
    .render_derived()
)
_CATCH_UP = _ROWS.join(_held, sa.and_(_held.c.name == _changes.c.name, _held.c.after < _changes.c.sequence))


@dataclass(slots=True)
class StoredCampaign:
    """A campaign, and how it stands in the store. `sequence` is that of its last change there."""

    state: CampaignState
    sequence: int
    snapshot_bytes: int = 0  # 0 where the next row must be a snapshot
    change_bytes: int = 0
    memory_bytes: int = 0  # as of its entering the cache, or its last snapshot
    header: bytes = b""  # that of its last change
    contexts: int = 0  # how many are stored
    counts_before_edit: bytes = b""  # not yet stored, and made by the state that an edit replaced

    def edited(self, state: CampaignState) -> "StoredCampaign":
        """Each edit takes a sequence, so that the summaries of two in one commit have an order."""
        return StoredCampaign(
            state, self.sequence + 1, counts_before_edit=self.counts_before_edit + self.state.take_counts()
        )

    def note_extras_stored(self) -> None:
        extras = self.state.extras
        self.contexts, extras.changed = len(extras.segments.contexts), False
        extras.periods.changed.clear()

    def next_row(self) -> tuple[bytes, bytes | None] | None:
        """The change that the events since the last row have made, and any snapshot that is to replace all the rows
        with that change. None if there were no events.

        A snapshot is due once reading the changes would cost as much as reading it, so the cost of writing
        stays in proportion to what changed.
        """
        state, counts = self.state, self.counts_before_edit + self.state.take_counts()
        first_segment = self.contexts if state.extras.changed else None
        if self.snapshot_bytes and not counts and first_segment is None:
            return None
        is_snapshot = (
            not self.snapshot_bytes
            or self.change_bytes > max(self.snapshot_bytes, _LEAST_CHANGE_BYTES)
            or state.fits > _MOST_FITS
        )
        change = codec.encode_change(state, counts, self.header != codec.CHANGE_HEADER, first_segment)
        self.sequence, self.header = self.sequence + 1, codec.CHANGE_HEADER
        if is_snapshot or first_segment is not None:
            self.note_extras_stored()
        if not is_snapshot:
            self.change_bytes += len(change) + codec.CHANGE_COST
            return change, None
        snapshot = codec.encode_snapshot(state.model.evidence, state.extras)
        self.snapshot_bytes, self.change_bytes, state.fits = len(snapshot), 0, 0
        self.header = self.counts_before_edit = b""
        self.memory_bytes = state.memory_bytes()
        return change, snapshot


class Loaded(NamedTuple):
    """`changed` is what the changes since the campaign's snapshot hold, if there are any."""

    name: str
    held: StoredCampaign
    changed: codec.Changed | None


def load(
    connection: sa.Connection, names: Iterable[str], waiting: Mapping[str, Waiting], now: float
) -> Iterator[Loaded]:
    """Those of the campaigns that exist. One statement reads each, so it needs no lock to be whole."""
    for name, rows in groupby(select_in(connection, _LOAD, names), lambda row: row.name):
        yield _with_rows(None, list(rows), waiting.get(name), now)


def caught_up(connection: sa.Connection, behind: Mapping[str, StoredCampaign], now: float) -> Iterator[Loaded]:
    """These campaigns of a PostgreSQL store, with what other processes have written since."""
    if behind:
        asked = {"names": list(behind), "afters": [held.sequence for held in behind.values()]}
        for name, rows in groupby(connection.execute(_CATCH_UP, asked).all(), lambda row: row.name):
            yield _with_rows(behind[name], list(rows), None, now)


def _with_rows(held: StoredCampaign | None, rows: list[Any], waiting: Waiting | None, now: float) -> Loaded:
    name, _, first, document = rows[0]
    changes, changed = [row.content for row in rows], None
    if held is None or document is not None:
        held = StoredCampaign(codec.decode_snapshot(codec.decode_document(document), first, now), 0, len(first))
        del changes[0]
    held.sequence = rows[-1].sequence
    if waiting and waiting.after == held.sequence:  # or else they have been filed since
        changes += waiting.changes
        held.sequence += len(waiting.changes)
    if changes:
        changed = codec.decode_changes(changes, held.header)
        codec.replay(held.state, changed, now)
        held.header = changed.header
        held.change_bytes += codec.reading_cost(changes)
    held.state.take_counts()
    held.note_extras_stored()
    return Loaded(name, held, changed)
