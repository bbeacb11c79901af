"""Selecting, inserting and deleting many rows with few statements.

A driver's `executemany` gives up the GIL for each row, and winning it back from a busy event loop costs far more than
the row does. One statement with many rows gives it up once.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import sqlalchemy as sa

WANTED: Any = sa.bindparam("wanted", expanding=True)
_IN_LIST = 10_000
_MOST_ROWS = 100  # in one statement, so that the driver's cache holds a statement of each length


def select_in(connection: sa.Connection, query: Any, wanted: Iterable[Any]) -> list[Any]:
    """The rows of a query that uses WANTED."""
    rows: list[Any] = []
    rest = iter(wanted)
    while part := list(islice(rest, _IN_LIST)):
        rows += connection.execute(query, {"wanted": part}).all()
    return rows


def delete_expired(table: sa.Table, most_rows: int) -> sa.Delete:
    """A statement for some of the rows that expire before the parameter `time`. It passes over locked rows."""
    expired = sa.select(*table.primary_key).where(table.c.expires < sa.bindparam("time")).limit(most_rows)
    return table.delete().where(sa.tuple_(*table.primary_key).in_(expired.with_for_update(skip_locked=True)))


def insert_rows(
    connection: sa.Connection, table: sa.Table, rows: list[tuple[Any, ...]], before: str = "", after: str = ""
) -> None:
    """Each row has a value for each of the table's columns, in their order. `before` and `after` are SQL."""
    mark = "?" if connection.dialect.paramstyle == "qmark" else "%s"
    for start in range(0, len(rows), _MOST_ROWS):
        some = rows[start : start + _MOST_ROWS]
        connection.exec_driver_sql(
            before + _statement(table, len(some), mark) + after, tuple(chain.from_iterable(some))
        )


@lru_cache(maxsize=1_000)
def _statement(table: sa.Table, rows: int, mark: str) -> str:
    columns, row = ", ".join(f'"{column.name}"' for column in table.columns), ",".join([mark] * len(table.columns))
    return f"INSERT INTO {table.name} ({columns}) VALUES {','.join([f'({row})'] * rows)}"
