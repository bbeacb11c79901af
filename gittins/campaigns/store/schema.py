"""The store's tables."""

import sqlalchemy as sa

metadata = sa.MetaData()
_Name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")  # one order in both databases

version = sa.Table("gittins_version", metadata, sa.Column("version", sa.Integer, nullable=False))
# Where replicas share the store, `sequence` is that of the campaign's last change, and this row is its lock.
campaigns = sa.Table(
    "gittins_campaigns",
    metadata,
    sa.Column("name", _Name, primary_key=True),
    sa.Column("document", sa.LargeBinary, nullable=False),
    sa.Column("sequence", sa.BigInteger, nullable=False),
)
# A campaign's first row is a snapshot. Each later one is the change of one or more commits, with the last's sequence.
changes = sa.Table(
    "gittins_changes",
    metadata,
    sa.Column("name", _Name, primary_key=True),
    sa.Column("sequence", sa.BigInteger, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)
# One commit's changes, end to end, and a JSON list of each one's campaign, sequence and length. See `backlog`.
backlog = sa.Table(
    "gittins_backlog",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("listing", sa.LargeBinary, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
)
seen_events = sa.Table(
    "gittins_marks",
    metadata,
    sa.Column("key", sa.LargeBinary, primary_key=True),
    sa.Column("expires", sa.Double, nullable=False, index=True),
    sa.Column("value", sa.LargeBinary, nullable=False),
)
history = sa.Table(
    "gittins_history",
    metadata,
    sa.Column("name", _Name, primary_key=True),
    sa.Column("time", sa.Double, primary_key=True),
    sa.Column("impressions", sa.LargeBinary, nullable=False),
)
# The record of edits, each as a `Change`'s fields in JSON.
edits = sa.Table(
    "gittins_edits",
    metadata,
    sa.Column("name", _Name, primary_key=True),
    sa.Column("revision", sa.BigInteger, primary_key=True),
    sa.Column("time", sa.Double, nullable=False, index=True),
    sa.Column("fields", sa.LargeBinary, nullable=False),
)
# The next three keep what the changes held, once a snapshot has replaced them. See `journal`.
log_chunks = sa.Table(
    "gittins_log_chunks",
    metadata,
    sa.Column("name", _Name, primary_key=True),
    sa.Column("end_serial", sa.BigInteger, primary_key=True),
    sa.Column("expires", sa.Double, nullable=False, index=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)
log_outcomes = sa.Table(
    "gittins_log_outcomes",
    metadata,
    sa.Column("name", _Name, primary_key=True),
    sa.Column("block", sa.BigInteger, primary_key=True),
    sa.Column("sequence", sa.BigInteger, primary_key=True),
    sa.Column("expires", sa.Double, nullable=False, index=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)
timelines = sa.Table(
    "gittins_timelines",
    metadata,
    sa.Column("name", _Name, primary_key=True),
    sa.Column("sequence", sa.BigInteger, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)
# Each campaign's `CampaignSummary`, as of its row `sequence`, with the columns that lists search and sort by.
summaries = sa.Table(
    "gittins_summaries",
    metadata,
    sa.Column("name", _Name, primary_key=True),
    sa.Column("folded_name", _Name, nullable=False),
    sa.Column("sequence", sa.BigInteger, nullable=False),
    sa.Column("due", sa.Double, nullable=False, index=True),
    *(
        sa.Column(figure, sa.Double, nullable=False)
        for figure in ("warnings", "impressions", "clicks", "rate", "arms", "probability_best")
    ),
    sa.Column("content", sa.LargeBinary, nullable=False),
)
# At most one row: a time that has surely come. See `trusted_time`.
clock = sa.Table("gittins_clock", metadata, sa.Column("trusted", sa.Double, nullable=False))

BY_CAMPAIGN = [table for table in metadata.sorted_tables if "name" in table.c]


def last_sequence(name: sa.ColumnElement[str]) -> sa.ScalarSelect[int]:
    """That of the last row in `changes`, for the campaign that an outer query names."""
    return sa.select(sa.func.max(changes.c.sequence)).where(changes.c.name == name).scalar_subquery()
