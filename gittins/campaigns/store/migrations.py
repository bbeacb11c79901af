"""Bringing a store of any earlier version up to today's."""

from collections.abc import Callable

import sqlalchemy as sa

from gittins.campaigns.store import backlog, schema, summaries, version1
from gittins.errors import GittinsError

# Entry i takes version i + 1 to version i + 2. A new database starts at the latest.
MIGRATIONS: list[Callable[[sa.Connection], object]] = [version1.migrate]
_MIGRATION_LOCK = 0x6769_7474_696E_73


def latest_version() -> int:
    return len(MIGRATIONS) + 1


def stored_version(connection: sa.Connection) -> int:
    """0 for a database that holds no store."""
    if not sa.inspect(connection).has_table(schema.version.name):
        return 0
    found = int(connection.execute(sa.select(schema.version)).scalar_one())
    if found > latest_version():
        raise GittinsError(
            f"the campaign store has the newer version {found}, and this release reads {latest_version()}. "
            "Upgrade gittins-index"
        )
    return found


def set_up(connection: sa.Connection) -> None:
    """Leave the store in today's version, with no backlog. Call it in a transaction, which makes it all or nothing."""
    if connection.dialect.name == "postgresql":  # replicas may start at once, and must wait for each other
        connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    found = stored_version(connection)
    if found == 0:
        schema.metadata.create_all(connection)
        connection.execute(schema.version.insert().values(version=latest_version()))
    elif found < latest_version():
        for step in MIGRATIONS[found - 1 :]:
            step(connection)
        summaries.add_blanks(connection)
        connection.execute(schema.version.update().values(version=latest_version()))
    backlog.file_all(connection)
