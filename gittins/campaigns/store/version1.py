"""The migration from store version 1, which release 0.1.0 wrote.

There a campaign's state was one array of doubles: a header of 6; a model of the delays, as a mixture of 16
exponentials; for each arm its counts, faded by any half-life; and for each arm its exact tallies. It knew nothing of
time, segments or slots, so the counts become one bucket, and those whose clicks were still awaited become a second.
"""

from typing import Any, NamedTuple

import numpy as np
import orjson
import sqlalchemy as sa

from gittins._base.arrays import Floats
from gittins.campaigns import idempotency
from gittins.campaigns.document import Document
from gittins.campaigns.lift import Period, Tally
from gittins.campaigns.state import Extras
from gittins.campaigns.store import codec, schema
from gittins.policy import delays, model
from gittins.policy.buckets import MIXED_AMOUNTS
from gittins.policy.records import BUCKET, CELL, Evidence

_SCALE_SECONDS = 0.1 * 3.0 ** np.arange(16)
_HEADER = np.dtype(
    [
        *((name, "<f8") for name in ("serial", "spent", "last_click", "spent_at_click", "moment", "spent_at_moment")),
        *((name, "<f8") for name in ("now", "timed", "click_events", "fitted_at")),
        ("waiting", "<f8", 16),
        ("weights", "<f8", 16),
        ("delays", "<f8", 34),
    ]
)
_POLICY, _HOLDOUT, _AGGREGATED = range(3)
_DELAY_CLICKS = 100  # the most that the old delays are worth
_KEY_BYTES = 8
_ROWS = 1_000


class _Sums(NamedTuple):
    """Each has an entry for each arm."""

    impressions: Floats
    clicks: Floats
    reward: Floats
    squares: Floats


def migrate(connection: sa.Connection) -> None:
    connection.exec_driver_sql("ALTER TABLE gittins_campaigns ADD COLUMN sequence BIGINT NOT NULL DEFAULT 0")
    schema.metadata.create_all(connection)
    old = sa.table("gittins_states", sa.column("name"), sa.column("state", sa.LargeBinary))
    campaigns = schema.campaigns
    for name in connection.scalars(sa.select(campaigns.c.name)).all():
        query = sa.select(campaigns.c.document, old.c.state).where(
            campaigns.c.name == name, old.c.name == campaigns.c.name
        )
        document, snapshot = _converted(*connection.execute(query).one())
        connection.execute(campaigns.update().filter_by(name=name).values(document=codec.encode_document(document)))
        connection.execute(schema.changes.insert(), {"name": name, "sequence": 0, "content": snapshot})
    connection.exec_driver_sql("DROP TABLE gittins_states")
    _migrate_seen_events(connection)


def _converted(stored_document: bytes, state: bytes) -> tuple[Document, bytes]:
    header, fields = np.frombuffer(state, _HEADER, 1).copy()[0], orjson.loads(stored_document)
    if header["delays"].any() and not header["weights"].any():  # not yet fitted; there are two bins to each scale
        header["weights"] = np.bincount(np.minimum(np.arange(34) // 2, 15), header["delays"]) / header["delays"].sum()
    fields["arms_numbered"] = fields.pop("numbered")
    fields["timeline_from_serial"] = int(header["serial"])
    fields["gaps"] = [(first, int(header["serial"]), before) for first, before in fields["gaps"]]
    document = codec.decode_document(orjson.dumps(fields))
    rows = np.frombuffer(state, "<f8", offset=_HEADER.itemsize).reshape(-1, len(document.arms))
    faded, waiting, tallies = _Sums(*rows[:4]), rows[5:21], rows[21:].reshape(3, 4, -1)
    exact, aggregated = _Sums(*tallies.sum(axis=0)), _Sums(*tallies[_AGGREGATED])

    late = delays.EDGES[1] < _SCALE_SECONDS  # a shorter delay now counts as none
    evidence = _counts(document, header, faded, header["weights"][late] @ waiting[late])
    for field, column in (("impressions", exact.impressions), ("clicks", exact.clicks)):
        evidence.arms[field], evidence.arms[f"aggregated_{field}"] = column, getattr(aggregated, field)
    if exact.impressions.sum() > header["spent"]:  # some were starting counts, and which ones is not known
        evidence.cells["starting"] = ~evidence.cells["decided"]
    held = np.bincount(evidence.cells["arm"], evidence.cells["reward"], len(document.arms))
    evidence.arms["other_reward"] = (exact.reward - held) * document.settings.numeric
    totals = evidence.totals[0]
    totals["stream"], totals["decisions"], totals["spent"] = int(document.key, 16), header["serial"], header["spent"]
    totals["last_click_time"], totals["spent_at_click"] = header["last_click"], header["spent_at_click"]

    extras, values = Extras(), np.array([arm.value for arm in document.arms])
    extras.history.time, extras.history.spent = float(header["moment"]), int(header["spent_at_moment"])
    policy, random = (_tally(_Sums(*tallies[source]), values) for source in (_POLICY, _HOLDOUT))
    if document.settings.holdout or random.impressions:
        share = document.settings.holdout or random.impressions / (random.impressions + policy.impressions)
        extras.periods.put(Period(0, share, policy, random))
        extras.periods.start(int(header["serial"]), document.settings.holdout)
    return document, codec.encode_snapshot(evidence, extras)


def _counts(document: Document, header: Any, faded: _Sums, awaited: Floats) -> Evidence:
    """`awaited` holds each arm's impressions whose clicks had not come."""
    evidence, arm_count = model.no_evidence(len(document.arms)), len(document.arms)
    awaited = np.clip(awaited, 0.0, np.maximum(faded.impressions - faded.clicks, 0.0))
    awaited *= awaited.sum() >= 1.0
    cells, buckets = np.zeros((2, arm_count), CELL), np.zeros(2, BUCKET)
    cells["arm"], cells["bucket"][1], cells["decided"][1] = np.arange(arm_count), 1, True
    cells["exposure"], cells["clicks"][0] = (faded.impressions - awaited, awaited), faded.clicks
    cells["impressions"] = cells["exposure"]
    if document.settings.numeric:
        cells["reward"][0], cells["squares"][0] = (np.where(faded.clicks > 0, x, 0.0) for x in faded[2:])
        cells["magnitude"][0] = MIXED_AMOUNTS
    buckets["impressions"], buckets["decided"] = cells["exposure"].sum(axis=1), (header["timed"], awaited.sum())
    buckets["start"] = buckets["end"] = header["now"]
    if document.settings.half_life_seconds is None:  # old enough to have shown every delay
        buckets["start"][0] = buckets["end"][0] = max(header["now"] - 10.0 * header["weights"] @ _SCALE_SECONDS, 0.0)
    longer = np.exp(-delays.EDGES[:, None] / _SCALE_SECONDS) @ header["weights"]
    evidence.delays["earlier_clicks"] = -np.diff(longer, append=0.0) * min(header["click_events"], _DELAY_CLICKS)
    size = 2 if awaited.any() else 1
    return evidence._replace(buckets=buckets[:size], cells=cells[:size].ravel())


def _tally(sums: _Sums, values: Floats) -> Tally:
    tally = Tally()
    tally.add(
        int(sums.impressions.sum()),
        int(sums.clicks.sum()),
        float(sums.reward @ values),
        float(sums.squares @ values**2),
    )
    return tally


def _migrate_seen_events(connection: sa.Connection) -> None:
    """The answers kept for a `request_id` or a `batch_id` have a new form."""
    table, after = schema.seen_events, b""
    save = table.update().where(table.c.key == sa.bindparam("which"))
    some = sa.select(table.c.key, table.c.value).order_by(table.c.key).limit(_ROWS)
    while rows := connection.execute(some.where(table.c.key > after)).all():
        after, changed = rows[-1].key, []
        for key, value in rows:
            if (kind := key[_KEY_BYTES : _KEY_BYTES + 1]) != idempotency.DECISION:
                old = orjson.loads(value[idempotency.DIGEST_BYTES :])
                new = _decision_batch(*old) if kind == idempotency.REQUEST else {"ignored": old}
                changed.append({"which": key, "value": value[: idempotency.DIGEST_BYTES] + orjson.dumps(new)})
        if changed:
            connection.execute(save, changed)


def _decision_batch(serial: int, milliseconds: int, window: int, picks: list[int], names: list[Any]) -> list[Any]:
    """A pick was twice the arm's number, plus 1 in the holdout."""
    placements = [(arm, pick >> 1, bool(pick & 1), 0, 0.0) for pick, arm in names]
    places = {pick: place for place, (pick, _) in enumerate(names)}
    return [1, serial, milliseconds, window, 0, placements, [places[pick] for pick in picks]]
