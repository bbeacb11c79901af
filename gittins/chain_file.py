"""A Markov chain from CSV: a row for each state, with its chance of each next state and then its reward."""

from itertools import chain
from pathlib import Path

import numpy as np

from gittins.arrays import Floats
from gittins.errors import InputError
from gittins.markov import SUM_TOLERANCE
from gittins.reports.cells import find_decimal, parse_number
from gittins.reports.rows import read_rows

Rows = list[tuple[int, list[str]]]


def read_chain(path: Path, encoding: str | None, decimal: str | None) -> tuple[list[str], Floats, Floats]:
    """The states' names, the transitions and the rewards. An empty chance is 0.

    A header is known by its last cell, `reward`, and a column of names by the table's width.
    """
    rows = [(number, [cell.strip() for cell in cells]) for number, cells in read_rows(path, encoding, _merit)]
    width = max((i + 1 for _, cells in rows for i, cell in enumerate(cells) if cell), default=0)
    header = rows.pop(0)[1][:width] if rows and _is_header(rows[0][1]) else None
    named = width - len(rows) - 1
    if not rows or named not in (0, 1):
        raise InputError(
            f"{path} has {len(rows)} rows of {width} cells. Each row needs a chance for each row and then a "
            "reward; a header row must end in 'reward'"
        )
    names = [cells[0] for _, cells in rows] if named else header[:-1] if header else list(map(str, range(len(rows))))
    if header and header[named:-1] != names:
        raise InputError(f"the columns of {path} must name the same states as its rows, in the same order")

    decimal = decimal or find_decimal(chain.from_iterable(cells[named:][:50] for _, cells in rows[:50]))
    table = np.array([_numbers(number, cells[named:width], len(rows), decimal) for number, cells in rows])
    return names, table[:, :-1], table[:, -1]


def _is_header(cells: list[str]) -> bool:
    return [cell.strip().lower() for cell in cells if cell.strip()][-1:] in (["reward"], ["rewards"])


def _merit(cells: list[str]) -> int:
    """Titles have no more than one cell. A decimal comma cuts cells that still hold the true delimiter."""
    whole = not any(mark in cell for cell in cells for mark in ";\t")
    return (whole and sum(map(bool, cells)) > 1) + _is_header(cells)


def _numbers(row: int, cells: list[str], states: int, decimal: str | None) -> Floats:
    if len(cells) <= states or not cells[-1]:
        raise InputError(f"row {row}: it needs {states} chances and a reward")
    try:
        numbers = np.array(cells if decimal == "." else [""], float)  # the quick way, for plain numbers
    except ValueError:
        try:
            numbers = np.array([_number(cell, decimal) for cell in cells])
        except InputError as error:
            raise InputError(f"row {row}: {error}") from None
    if not (abs(numbers[:-1].sum() - 1.0) <= SUM_TOLERANCE and numbers[:-1].min() >= 0):
        raise InputError(f"row {row}: chances must be at least 0 and sum to 1; these sum to {numbers[:-1].sum():.9g}")
    return numbers


def _number(cell: str, decimal: str | None) -> float:
    return (parse_number(cell.removesuffix("%"), decimal) or 0.0) / (100 if cell.endswith("%") else 1)
