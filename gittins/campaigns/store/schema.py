"""The store's tables, and the migrations that bring any earlier version up to them."""

from collections.abc import Callable

import sqlalchemy as sa

from gittins.errors import GittinsError

metadata = sa.MetaData()
_Name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")  # one order in both databases

version = sa.Table("gittins_version", metadata, sa.Column("version", sa.Integer, nullable=False))
campaigns = sa.Table(
    "gittins_campaigns",
    metadata,
    sa.Column("name", _Name, primary_key=True),
    sa.Column("document", sa.LargeBinary, nullable=False),
)
# Apart from the document, so that a decision rewrites no settings. `stamp` changes at every write.
states = sa.Table(
    "gittins_states",
    metadata,
    sa.Column("name", _Name, primary_key=True),
    sa.Column("stamp", sa.BigInteger, nullable=False),
    sa.Column("state", sa.LargeBinary, nullable=False),
)
marks = sa.Table(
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

# Entry i takes version i + 1 to version i + 2. A new database starts at the latest.
MIGRATIONS: list[Callable[[sa.Connection], object]] = []
_MIGRATION_LOCK = 0x6769_7474_696E_73


def stored_version(connection: sa.Connection) -> int:
    """0 for a database that holds no store."""
    if not sa.inspect(connection).has_table(version.name):
        return 0
    found, latest = int(connection.execute(sa.select(version)).scalar_one()), len(MIGRATIONS) + 1
    if found > latest:
        raise GittinsError(
            f"the campaign store has the newer version {found}, and this release reads {latest}. Upgrade gittins-index"
        )
    return found


def migrate(connection: sa.Connection) -> None:
    """Call it in a transaction, which makes it all or nothing."""
    if connection.dialect.name == "postgresql":  # replicas may start at once
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    found, latest = stored_version(connection), len(MIGRATIONS) + 1
    if found == 0:
        metadata.create_all(connection)
        connection.execute(version.insert().values(version=latest))
    elif found < latest:
        for step in MIGRATIONS[found - 1 :]:
            step(connection)
        connection.execute(version.update().values(version=latest))
