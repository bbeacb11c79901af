"""Opening SQLite or PostgreSQL so that a commit is on disk and no call waits for ever."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import platformdirs
import sqlalchemy as sa

from gittins.errors import ConflictError, InputError, UnavailableError

_POSTGRES_SETTINGS = {
    "synchronous_commit": "on",
    "lock_timeout": "5s",
    "idle_in_transaction_session_timeout": "20s",  # or a frozen replica would hold its campaigns for good
}
_POSTGRES_CONNECTION = {"connect_timeout": "3", "tcp_user_timeout": "10000", "keepalives_idle": "10"}


def default_path() -> Path:
    return platformdirs.user_data_path("gittins", appauthor=False) / "campaigns.db"


class Database:
    """`state` is a postgresql:// or sqlite:/// URL, or a file's path; None is the file in the user's data folder."""

    def __init__(self, state: str | Path | None) -> None:
        url = _parsed(default_path() if state is None else state)
        self.path = Path(url.database).expanduser().resolve() if url.drivername == "sqlite" and url.database else None
        self._lock = filelock.FileLock(f"{self.path}.lock", thread_local=False) if self.path else None
        if self.path:
            self.engine = sa.create_engine(sa.URL.create("sqlite", database=str(self.path)), hide_parameters=True)
            sa.event.listen(self.engine, "connect", _set_up_sqlite)
            sa.event.listen(self.engine, "begin", lambda connection: connection.connection.execute("BEGIN"))
            return
        try:
            url = url.set(query=_POSTGRES_CONNECTION | dict(url.query))
            self.engine = sa.create_engine(url, hide_parameters=True, isolation_level="READ COMMITTED")
        except ImportError:
            raise InputError('needs psycopg: install this package with its extra, ".[postgres]"', "state") from None
        sa.event.listen(self.engine, "connect", _set_up_postgres)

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


def _parsed(state: str | Path) -> sa.URL:
    remedy = "give a file, a sqlite:/// or postgresql:// URL, or none"
    try:
        is_url = isinstance(state, str) and ":/" in state[2:]
        url = sa.make_url(str(state)) if is_url else sa.URL.create("sqlite", database=str(state))
    except (sa.exc.ArgumentError, ValueError):
        raise InputError(f"is not a database URL; {remedy}", "state") from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite":
        raise InputError(f"cannot use {url.get_backend_name()}; {remedy}", "state")
    if url.database in (None, "", ":memory:") or url.query:
        raise InputError(f"SQLite in memory or with options could lose clicks; {remedy}", "state")
    return url.set(drivername="sqlite")


def _set_up_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # the driver's own BEGIN leaves out reads and CREATE
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "fullfsync = ON", "journal_size_limit = 67108864"):
        connection.execute(f"PRAGMA {pragma}")


def _set_up_postgres(connection: Any, _: object) -> None:
    for name, value in _POSTGRES_SETTINGS.items():
        connection.execute("SELECT set_config(%s, %s, false)", (name, value))
    connection.commit()
