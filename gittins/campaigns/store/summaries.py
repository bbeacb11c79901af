"""Each campaign's summary, kept in a table so that a list of many campaigns need not fit each one's model."""

from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa

from gittins._base.validation import adapter
from gittins.campaigns.store import schema
from gittins.campaigns.store.loading import StoredCampaign
from gittins.results.overview import CampaignSummary, Order, Overview
from gittins.results.status import CampaignStatus

_LEAST_WAIT_SECONDS = 60.0
_NEVER = 1e18

_table = schema.summaries
_ADD = _table.insert()
_SAVE = _table.update().where(_table.c.name == sa.bindparam("which"), _table.c.sequence <= sa.bindparam("as_of"))
_WARNED_FIRST = (_table.c.warnings > 0).desc()

Row = dict[str, Any]


class StoreTotals(NamedTuple):
    campaigns: int
    impressions: float
    clicks: float
    warnings: float


def row_of(status: CampaignStatus, held: StoredCampaign, now: float) -> Row:
    """A warning can come with no event, as late clicks fail to arrive. So a summary is due again once the campaign
    has been quiet for twice as long.
    """
    ends = held.state.model.evidence.buckets["end"]
    wait = max(now - float(ends.max()), _LEAST_WAIT_SECONDS) if len(ends) else _NEVER
    return _row(CampaignSummary.of(status, now), held.sequence, now + wait)


def _row(summary: CampaignSummary, sequence: int, due: float) -> Row:
    return {
        "name": summary.name,
        "folded_name": summary.name.casefold(),
        "sequence": sequence,
        "due": due,
        "warnings": len(summary.warnings),
        "impressions": summary.impressions,
        "clicks": summary.clicks,
        "rate": summary.clicks / max(summary.impressions, 1),
        "arms": summary.arms,
        "probability_best": summary.probability_best or 0.0,
        "content": orjson.dumps(summary),
    }


def add_blank(connection: sa.Connection, name: str) -> None:
    """It is due at once."""
    connection.execute(_ADD, _row(CampaignSummary(name), -1, 0.0))


def add_blanks(connection: sa.Connection) -> None:
    """For the campaigns that have no summary, as after a migration."""
    names = schema.campaigns.c.name
    for name in connection.scalars(sa.select(names).where(names.not_in(sa.select(_table.c.name)))).all():
        add_blank(connection, name)


def save(connection: sa.Connection, rows: list[Row]) -> None:
    """A summary never replaces a newer one, and is dropped if its campaign has gone."""
    ordered = sorted(rows, key=lambda row: row["name"])  # so that two replicas lock the rows in one order
    connection.execute(_SAVE, [row | {"which": row["name"], "as_of": row["sequence"]} for row in ordered])


def behind(connection: sa.Connection) -> list[str]:
    """The campaigns that have changed since their summaries. It reads them all."""
    return list(
        connection.scalars(sa.select(_table.c.name).where(_table.c.sequence < schema.last_sequence(_table.c.name)))
    )


def due(connection: sa.Connection, now: float, limit: int) -> list[str]:
    return list(connection.scalars(sa.select(_table.c.name).where(_table.c.due <= now).order_by("due").limit(limit)))


def overview(
    connection: sa.Connection, search: str, order: Order, descending: bool, offset: int, limit: int
) -> Overview:
    """In the order of warnings, the campaigns that have some come first, and then those with the most impressions."""
    matches = _table.c.folded_name.contains(search.casefold(), autoescape=True) if search else sa.true()
    column = _table.c.folded_name if order == "name" else _table.c[order]
    keys = (
        [_WARNED_FIRST, _table.c.impressions.desc()]
        if order == "warnings"
        else [column.desc() if descending else column]
    )
    page = sa.select(_table.c.content).where(matches).order_by(*keys, _table.c.name).offset(offset).limit(limit)
    total, matching = connection.execute(
        sa.select(sa.func.count(), sa.func.count().filter(matches)).select_from(_table)
    ).one()
    return Overview(total, matching, list(map(adapter(CampaignSummary).validate_json, connection.scalars(page))))


def totals(connection: sa.Connection) -> StoreTotals:
    sums = (sa.func.coalesce(sa.func.sum(_table.c[name]), 0.0) for name in StoreTotals._fields[1:])
    return StoreTotals(*connection.execute(sa.select(sa.func.count(), *sums)).one())
