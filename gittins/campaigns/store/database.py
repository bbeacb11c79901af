"""Opening SQLite or PostgreSQL so that a commit is on disk and no call waits for ever."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import platformdirs
import sqlalchemy as sa

from gittins.campaigns.store.backlog import Backlog
from gittins.errors import ConflictError, InputError, UnavailableError

# For one transaction only, since a pooler hands the connection to others. A lock is waited for briefly, and then
# tried again in a later commit. Without the last limit, a frozen replica would hold its campaigns for good.
# It is a condition that is always true, so that it can ride on a transaction's first statement.
POSTGRES_LIMITS = sa.text(
    "(SELECT set_config('synchronous_commit', 'on', true) || set_config('lock_timeout', '25ms', true) "
    "|| set_config('idle_in_transaction_session_timeout', '20s', true)) IS NOT NULL"
)
_LOCK_NOT_AVAILABLE = "55P03"
_POSTGRES_FORM = re.compile(r"\s*(postgres(ql)?(\+\w+)?://|\w+\s*=)|.*password\s*=", re.IGNORECASE | re.DOTALL)
_REMEDY = "give a file, a sqlite:/// or postgresql:// URL, a libpq connection string, or none"
_POSTGRES_CONNECTION = {"connect_timeout": "3", "tcp_user_timeout": "10000", "keepalives_idle": "10"}
_SQLITE_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "fullfsync = ON",
    "journal_size_limit = 67108864",
    "secure_delete = FAST",  # some builds would write zeros over each page that the backlog frees and soon uses again
)


def default_path() -> Path:
    return platformdirs.user_data_path("gittins", appauthor=False) / "campaigns.db"


class Database:
    """`place` is a path, a sqlite:/// URL, or whatever libpq takes; None is the file in the user's data folder."""

    def __init__(self, place: str | Path | None) -> None:
        self.path: Path | None = None
        self.backlog, self._lock = Backlog(), None
        if isinstance(place, str) and _POSTGRES_FORM.match(place):
            self.engine = _postgres_engine(place)
            return
        self.path = _sqlite_path(default_path() if place is None else place)
        self._lock = filelock.FileLock(f"{self.path}.lock", thread_local=False)
        url = sa.URL.create("sqlite", database=str(self.path))
        self.engine = sa.create_engine(url, hide_parameters=True, connect_args={"cached_statements": 512})
        sa.event.listen(self.engine, "connect", _set_up_sqlite)
        sa.event.listen(self.engine, "begin", lambda connection: connection.connection.execute("BEGIN"))

    def claim(self) -> None:
        """Become a SQLite file's one writer. Two would starve each other, and older SQLite can corrupt its log."""
        if self.path and self._lock:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire(blocking=False)
            except filelock.Timeout:
                raise ConflictError(
                    f"another process is serving {self.path}; stop it, or give another --state "
                    "(a file, a postgresql:// URL, or none)",
                    "state",
                ) from None
            if not self.path.exists():
                self.path.touch(0o600)  # it holds the secrets that sign decision ids

    def at_one_moment(self) -> sa.Connection:
        """A connection whose statements all see the store as it was at the first. SQLite's transactions always do."""
        connection = self.engine.connect()
        return connection if self.path else connection.execution_options(isolation_level="REPEATABLE READ")

    def close(self) -> None:
        self.engine.dispose()
        if self._lock:
            self._lock.release(force=True)


@contextmanager
def reported() -> Iterator[None]:
    """Turn the database's failures into one error, without its SQL or its URL."""
    try:
        yield
    except sa.exc.DBAPIError as error:
        raise UnavailableError(f"the campaign store failed: {str(error.orig).partition(chr(10))[0]}") from error


def is_lock_timeout(error: BaseException) -> bool:
    return getattr(getattr(error, "orig", None), "sqlstate", None) == _LOCK_NOT_AVAILABLE


def _postgres_engine(place: str) -> sa.Engine:
    try:
        import psycopg
    except ImportError:
        raise InputError('needs psycopg: install this package with its extra, ".[postgres]"', "state") from None
    try:
        given = psycopg.conninfo.conninfo_to_dict(re.sub(r"^\s*postgres(ql)?(\+\w+)?://", "postgresql://", place))
    except psycopg.ProgrammingError:  # whose message could hold the password
        raise InputError(f"is not a connection string that libpq takes; {_REMEDY}", "state") from None
    # No prepared statements, which a pooler in transaction mode would lose.
    arguments = _POSTGRES_CONNECTION | given | {"prepare_threshold": None}
    return sa.create_engine(
        "postgresql+psycopg://", connect_args=arguments, hide_parameters=True, isolation_level="READ COMMITTED"
    )


def _sqlite_path(place: str | Path) -> Path:
    if isinstance(place, str) and ":/" in place[2:]:
        try:
            url = sa.make_url(place)
        except (sa.exc.ArgumentError, ValueError):
            raise InputError(f"is not a database URL; {_REMEDY}", "state") from None
        if url.get_backend_name() != "sqlite":
            raise InputError(f"cannot use {url.get_backend_name()}; {_REMEDY}", "state")
        place = "" if url.query else url.database or ""
    if place in ("", ":memory:"):
        raise InputError(f"SQLite in memory or with options could lose clicks; {_REMEDY}", "state")
    return Path(place).expanduser().resolve()


def _set_up_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # the driver's own BEGIN leaves out reads and CREATE
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
