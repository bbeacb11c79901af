"""One group commit: lock the campaigns that it touches, apply its requests in memory, and write what changed."""

from copy import deepcopy
from typing import Any

import orjson
import sqlalchemy as sa

from gittins._base.arrays import Floats
from gittins.campaigns import edits
from gittins.campaigns.edits import Precondition
from gittins.campaigns.events import Event, Result
from gittins.campaigns.idempotency import GRACE_SECONDS, SeenEvents
from gittins.campaigns.state import CampaignState
from gittins.campaigns.store import codec, journal, loading, schema, summaries
from gittins.campaigns.store.backlog import BacklogUpdate
from gittins.campaigns.store.bulk import WANTED, delete_expired, insert_rows, select_in
from gittins.campaigns.store.cache import CampaignCache
from gittins.campaigns.store.database import POSTGRES_LIMITS, Database
from gittins.campaigns.store.edited import EditedCampaign
from gittins.campaigns.store.loading import StoredCampaign
from gittins.campaigns.store.trusted_time import TrustedTime
from gittins.errors import ConflictError, LimitError, NotFoundError
from gittins.results.campaigns import Change, Deleted
from gittins.results.settings import CampaignDefinition

MAX_CAMPAIGNS = 100_000
_PRUNED_AT_ONCE = 5_000
_SEQUENCES_A_SECOND = 1_000_000

_campaigns, _changes, _seen, _history = schema.campaigns, schema.changes, schema.seen_events, schema.history
_WHICH: Any = sa.bindparam("which")
_EXISTING = sa.select(_campaigns.c.name).where(_campaigns.c.name.in_(WANTED))
_HEADS = _EXISTING.add_columns(_campaigns.c.sequence).where(POSTGRES_LIMITS).order_by(_campaigns.c.name)
_LOCK_FREE, _LOCK_WAITING = _HEADS.with_for_update(skip_locked=True), _HEADS.with_for_update()
_FIND_SEEN = sa.select(_seen.c.key, _seen.c.value).where(_seen.c.key.in_(WANTED))
_SAVE_HEAD = _campaigns.update().where(_campaigns.c.name == _WHICH)
_SAVE_SEEN = _seen.update().where(_seen.c.key == _WHICH)
_DROP_SEEN = delete_expired(_seen, _PRUNED_AT_ONCE)
_WITH_NEW_HEADS = (  # wraps the insert of the changes, to spare a round trip
    "WITH added AS (",
    " RETURNING name, sequence) UPDATE gittins_campaigns AS head SET sequence = added.sequence "
    "FROM added WHERE head.name = added.name",
)


def not_found(name: str) -> NotFoundError:
    return NotFoundError(f"there is no campaign {name!r}", "name")


class Transaction:
    """Other processes write to PostgreSQL too, so there the cache is checked under a lock and there is no backlog."""

    def __init__(
        self,
        connection: sa.Connection,
        database: Database,
        cache: CampaignCache,
        packed_tables: Floats,
        now: float,
        trusted: TrustedTime,
    ) -> None:
        self._connection, self._cache, self._packed_tables = connection, cache, packed_tables
        self._shared, self._backlog = database.path is None, database.backlog
        self._backlog_update = BacklogUpdate(database.backlog, connection, now)
        self._now, self._trusted = now, trusted
        self._touched: dict[str, StoredCampaign] = {}
        self._seen = SeenEvents()

    def open(self, names: set[str], may_wait: bool) -> set[str]:
        """Load and lock these campaigns. Returns those that another process holds, which must not be touched.

        `may_wait` says that there is no other work, so it can wait for a lock, up to the transaction's `lock_timeout`.
        """
        cache, busy = self._cache, set[str]()
        if self._shared and not names:
            self._connection.execute(sa.select(POSTGRES_LIMITS))
        elif self._shared:
            heads = dict(select_in(self._connection, _LOCK_WAITING if may_wait else _LOCK_FREE, sorted(names)))
            busy = {name for (name,) in select_in(self._connection, _EXISTING, names - heads.keys())}
            stale = [name for name in (names - busy) & cache.keys() if cache[name].sequence != heads.get(name)]
            dropped = {name: cache.pop(name) for name in stale}
            behind = {name: held for name, held in dropped.items() if held.sequence < heads.get(name, -1)}
            for name, held, _ in loading.caught_up(self._connection, behind, self._now):
                cache.add(name, held)
            names = set(heads)
        cache.prefetch(names)
        absent = [name for name in names if name not in cache]
        for name, held, _ in loading.load(self._connection, absent, self._backlog.waiting, self._now):
            cache.add(name, held)
        return busy

    def _campaign(self, name: str) -> StoredCampaign:
        if name not in self._cache:
            raise not_found(name)
        return self._cache[name]

    def fetch_seen(self, events: list[tuple[str, Event[Any]]]) -> None:
        cache, seen, asked = self._cache, self._seen, set[bytes]()
        for lookup in range(2):
            wanted = ((cache[name].state, event) for name, event in events if event.lookups > lookup and name in cache)
            keys = {state.key + key for state, event in wanted for key in event.keys(state, seen)}
            seen.found.update(select_in(self._connection, _FIND_SEEN, keys - asked))
            asked |= keys

    def apply(self, name: str, event: Event[Result]) -> Result:
        campaign = self._touched[name] = self._campaign(name)
        return event.apply(campaign.state, self._seen, self._packed_tables, self._now)

    def put(self, name: str, definition: CampaignDefinition, precondition: Precondition) -> EditedCampaign:
        old = self._cache.get(name)
        precondition.check(old.state.document if old else None)
        return self._keep(name, *edits.edited(old.state if old else None, definition, self._now))

    def create(self, name: str, new: edits.Edited) -> EditedCampaign:
        """It keeps a copy, because later events change what is kept and the commit may be tried again."""
        if name in self._cache:
            raise ConflictError(f"the campaign {name!r} exists already", "name")
        evidence, extras = deepcopy((new.state.model.evidence, new.state.extras))
        return self._keep(name, CampaignState(new.state.document, evidence, extras, self._now), new.change)

    def _keep(self, name: str, state: CampaignState, change: Change | None) -> EditedCampaign:
        old, run = self._cache.get(name), self._connection.execute
        if not old and run(sa.select(sa.func.count()).select_from(_campaigns)).scalar_one() >= MAX_CAMPAIGNS:
            raise LimitError(f"a store holds at most {MAX_CAMPAIGNS:,} campaigns; delete some", "name")
        state.take_counts()  # so that those of later events in this commit are kept
        # A new campaign starts past any that had its name, so that neither a replica nor the backlog mistakes the two.
        first_sequence = max(int(self._now * _SEQUENCES_A_SECOND), self._backlog.first_free_sequence)
        new = old.edited(state) if old else StoredCampaign(state, first_sequence)
        fields = {"document": codec.encode_document(state.document), "sequence": new.sequence}
        run(_SAVE_HEAD, {"which": name, **fields}) if old else run(_campaigns.insert(), {"name": name, **fields})
        if old:
            journal.change_retention(self._connection, name, old.state, state)
        else:
            summaries.add_blank(self._connection, name)
        if change:
            self._record(name, change)
        self._cache.add(name, new)
        self._touched[name] = new
        snapshot = codec.encode_snapshot(state.model.evidence, state.extras)
        return EditedCampaign(name, state.document, snapshot, new.sequence + 1, self._now)  # as `write` will leave it

    def save_summaries(self, rows: list[summaries.Row]) -> None:
        summaries.save(self._connection, rows)

    def patch(self, name: str, patch: dict[str, Any], precondition: Precondition) -> EditedCampaign:
        document = self._campaign(name).state.document
        precondition.check(document)
        return self.put(name, edits.patched(document, patch), edits.ALWAYS)

    def _record(self, name: str, change: Change) -> None:
        table, run = schema.edits, self._connection.execute
        run(table.insert(), {"name": name, **vars(change), "fields": orjson.dumps(change.fields)})
        if change.revision > edits.MAX_CHANGES:
            run(table.delete().filter_by(name=name, revision=change.revision - edits.MAX_CHANGES))

    def delete(self, name: str, precondition: Precondition) -> Deleted:
        """Its seen events are left to expire. No later campaign can meet them, because each has its own random key."""
        precondition.check(self._campaign(name).state.document)
        for table in schema.BY_CAMPAIGN:
            self._connection.execute(table.delete().where(table.c.name == name))
        self._backlog_update.forget(name, self._cache.pop(name).sequence)
        self._touched.pop(name, None)
        return Deleted(name)

    def prune(self) -> bool:
        """Drop some expired seen events and log, file some of the backlog, and say whether there may be more."""
        run, trusted = self._connection.execute, self._trusted.earliest
        count = run(_DROP_SEEN, {"time": trusted - GRACE_SECONDS}).rowcount
        if not run(schema.clock.update().values(trusted=trusted)).rowcount:
            run(schema.clock.insert().values(trusted=trusted))
        filed = self._backlog_update.file_some()
        for name in filed.spared.keys() & self._cache.keys():
            self._cache[name].change_bytes -= filed.spared[name]
        return journal.prune(self._connection, trusted) or filed.more_is_due or count == _PRUNED_AT_ONCE

    def write(self) -> None:
        added, moments, behind = [], [], max(self._trusted.latest - self._now, 0.0)  # in case the clock has jumped back
        for name, campaign in self._touched.items():
            extras = campaign.state.extras
            while extras.changed and extras.history.moments:
                time, counts = extras.history.moments.pop()
                moments.append((name, time, orjson.dumps(counts)))
            change, snapshot = campaign.next_row() or (b"", None)
            if snapshot:
                last, at = [*self._backlog_update.take(name), change], self._now + behind
                journal.replace_rows(self._connection, name, campaign.sequence, campaign.state, snapshot, last, at)
                if self._shared:
                    self._connection.execute(_SAVE_HEAD, {"which": name, "sequence": campaign.sequence})
            elif change:
                added.append((name, campaign.sequence, change))
        new, old = [], []
        for key, (value, expires) in self._seen.written.items():
            if key in self._seen.found:
                old.append({"which": key, "value": value, "expires": expires + behind})
            else:
                new.append((key, expires + behind, value))
        if self._shared:
            insert_rows(self._connection, _changes, added, *_WITH_NEW_HEADS)
        else:
            self._backlog_update.append(added)
        insert_rows(self._connection, _seen, new)
        insert_rows(self._connection, _history, moments)
        if old:
            self._connection.execute(_SAVE_SEEN, old)

    def committed(self) -> None:
        self._backlog_update.committed()
