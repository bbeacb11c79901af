"""One group commit: lock the campaigns that it touches, apply its events in memory, and write back what changed."""

import random
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
import orjson
import sqlalchemy as sa

from gittins._base.arrays import Floats
from gittins.campaigns import status
from gittins.campaigns.campaign import LAST_MOMENT, SPENT, SPENT_AT_MOMENT, Campaign, configured
from gittins.campaigns.events import Event
from gittins.campaigns.idempotency import SeenEvents
from gittins.campaigns.settings import ArmSettings, Settings
from gittins.campaigns.store import schema
from gittins.errors import LimitError, NotFoundError
from gittins.policy.evidence import SERVED
from gittins.results.campaigns import CampaignNames, CampaignStatus, Deleted, Moment

MAX_CAMPAIGNS = 100_000
GRACE_SECONDS = 600  # marks outlast their events by this much, so replicas' clocks may differ by as much
_PRUNED_AT_ONCE = 5_000
_IN_LIST = 10_000

_states, _marks, _history = schema.states, schema.marks, schema.history
_WANTED: Any = sa.bindparam("wanted", expanding=True)
_LOCK = (
    sa.select(_states.c.name, _states.c.stamp)
    .where(_states.c.name.in_(_WANTED))
    .order_by(_states.c.name)
    .with_for_update()
)
_LOAD = (
    sa.select(_states.c.name, _states.c.stamp, _states.c.state, schema.campaigns.c.document)
    .join(schema.campaigns, schema.campaigns.c.name == _states.c.name)
    .where(_states.c.name.in_(_WANTED))
)
_FIND_MARKS = sa.select(_marks.c.key, _marks.c.value).where(_marks.c.key.in_(_WANTED))
_SAVE_STATE = _states.update().where(_states.c.name == sa.bindparam("which"))
_SAVE_MARK = _marks.update().where(_marks.c.key == sa.bindparam("which"))
_ADD_MARK, _ADD_MOMENT = _marks.insert(), _history.insert()

# Campaigns by name, each with the stamp of the stored state that it matches.
Cache = dict[str, tuple[int, Campaign]]


def stored(campaign: Campaign) -> bytes:
    return campaign.state.astype("<f8", copy=False).tobytes()


def loaded(state: bytes) -> Floats:
    return np.frombuffer(state, "<f8").astype(np.float64)


class Transaction:
    """`shared` says that other processes write too, so that the cache must be checked under a lock."""

    def __init__(self, connection: sa.Connection, cache: Cache, shared: bool, names: set[str], now: float) -> None:
        self._connection, self._cache, self._now = connection, cache, now
        self._changed: dict[str, Campaign] = {}
        self._marks = SeenEvents({})
        if shared:
            stamps = dict(self._select(_LOCK, sorted(names)))
            for name in names - stamps.keys():
                cache.pop(name, None)
            stale = [name for name, stamp in stamps.items() if name not in cache or cache[name][0] != stamp]
        else:
            stale = [name for name in names if name not in cache]
        for name, stamp, state, document in self._select(_LOAD, stale):
            campaign = cache[name][1] if name in cache else None
            if campaign and campaign.document == document:
                campaign.state[:] = loaded(state)
            else:
                campaign = Campaign(name, document, loaded(state))
            cache[name] = stamp, campaign

    def _select(self, query: Any, wanted: Iterable[Any]) -> list[Any]:
        rows: list[Any] = []
        rest = iter(wanted)
        while part := list(islice(rest, _IN_LIST)):
            rows += self._connection.execute(query, {"wanted": part}).all()
        return rows

    def _campaign(self, name: str) -> Campaign:
        if name not in self._cache:
            raise NotFoundError(f"there is no campaign {name!r}", "name")
        return self._cache[name][1]

    def fetch_marks(self, events: Iterable[tuple[str, Event[Any]]]) -> None:
        cache = self._cache
        keys = {
            cache[name][1].key + key for name, event in events if event.keys and name in cache for key in event.keys
        }
        self._marks.found.update(self._select(_FIND_MARKS, keys))

    def apply(self, name: str, event: Event[Any]) -> Any:
        campaign = self._changed[name] = self._campaign(name)
        return event.apply(campaign, self._marks, self._now)

    def configure(self, name: str, settings: Settings, arms: list[ArmSettings], tables: Floats) -> CampaignStatus:
        stamp, old = self._cache.get(name, (0, None))
        new, run = configured(old, name, settings, arms, self._now), self._connection.execute
        if old:
            run(schema.campaigns.update().where(schema.campaigns.c.name == name).values(document=new.document))
        else:
            if run(sa.select(sa.func.count()).select_from(schema.campaigns)).scalar_one() >= MAX_CAMPAIGNS:
                raise LimitError(f"a store holds at most {MAX_CAMPAIGNS:,} campaigns; delete some", "name")
            run(schema.campaigns.insert(), {"name": name, "document": new.document})
            run(_states.insert(), {"name": name, "stamp": stamp, "state": stored(new)})
        self._cache[name], self._changed[name] = (stamp, new), new
        return status.describe(new, tables, None)

    def describe(self, name: str, tables: Floats, with_history: bool) -> CampaignStatus:
        held = self._campaign(name)
        campaign = Campaign(name, held.document, held.state.copy())  # a look must change nothing
        campaign.advance(self._now)
        if not with_history:
            return status.describe(campaign, tables, None)
        query = sa.select(_history.c.time, _history.c.impressions).where(_history.c.name == name).order_by("time")
        moments = ((time, dict(orjson.loads(counts))) for time, counts in self._connection.execute(query))
        history = [Moment(time, [counts.get(number, 0) for number in campaign.numbers]) for time, counts in moments]
        return status.describe(campaign, tables, history)

    def delete(self, name: str) -> Deleted:
        """Its marks are left to expire. No later campaign can meet them, because each has its own random key."""
        self._campaign(name)
        for table in (schema.campaigns, _states, _history):
            self._connection.execute(table.delete().where(table.c.name == name))
        del self._cache[name]
        self._changed.pop(name, None)
        return Deleted(name)

    def names(self, after: str, limit: int) -> CampaignNames:
        name = schema.campaigns.c.name
        found = list(self._connection.scalars(sa.select(name).where(name > after).order_by(name).limit(limit + 1)))
        return CampaignNames(found[:limit], found[limit - 1] if len(found) > limit else None)

    def prune(self) -> bool:
        """Drop some expired marks, and say whether there may be more."""
        key, expired = _marks.c.key, _marks.c.expires < self._now - GRACE_SECONDS
        some = sa.select(key).where(expired).limit(_PRUNED_AT_ONCE).with_for_update(skip_locked=True)
        return self._connection.execute(_marks.delete().where(key.in_(some))).rowcount == _PRUNED_AT_ONCE

    def write(self) -> None:
        moments = [_moment(c, self._now) for c in self._changed.values() if _moment_is_due(c, self._now)]
        states = []
        for name, campaign in self._changed.items():
            stamp = random.getrandbits(63)
            self._cache[name] = stamp, campaign
            states.append({"which": name, "stamp": stamp, "state": stored(campaign)})
        new, old = [], []
        for key, (value, expires) in self._marks.written.items():
            if key in self._marks.found:
                old.append({"which": key, "value": value})
            else:
                new.append({"key": key, "value": value, "expires": expires})
        for statement, rows in ((_SAVE_STATE, states), (_ADD_MARK, new), (_SAVE_MARK, old), (_ADD_MOMENT, moments)):
            if rows:
                self._connection.execute(statement, rows)


def _moment_is_due(campaign: Campaign, now: float) -> bool:
    """Each time that the impressions have grown by 5%, so that a billion of them leave some 300 rows."""
    state = campaign.state
    return bool(state[SPENT] >= 1.05 * state[SPENT_AT_MOMENT] + 100 and now >= state[LAST_MOMENT] + 0.5)


def _moment(campaign: Campaign, now: float) -> dict[str, Any]:
    campaign.state[LAST_MOMENT], campaign.state[SPENT_AT_MOMENT] = now, campaign.state[SPENT]
    impressions = campaign.tallies[:, SERVED].sum(axis=0).astype(np.int64).tolist()
    counts = orjson.dumps(list(zip(campaign.numbers, impressions, strict=True)))
    return {"name": campaign.name, "time": now, "impressions": counts}
