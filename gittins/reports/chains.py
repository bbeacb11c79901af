"""A Markov chain from CSV: a row for each state, with its chance of each next state and then its reward."""

from itertools import chain, islice
from pathlib import Path

import numpy as np

from gittins._base.arrays import Floats
from gittins.errors import InputError, LimitError
from gittins.markov import MAX_STATES, SUM_TOLERANCE
from gittins.reports.cells import find_decimal, parse_number
from gittins.reports.rows import read_rows


def read_chain(path: Path, encoding: str | None, decimal: str | None) -> tuple[list[str], Floats, Floats]:
    """The states' names, the transitions and the rewards. An empty chance is 0.

    A header is known by its last cell, `reward`, and a column of names by the table's width.
    """
    header, firsts, sample, width = _survey(path, encoding)
    states = len(firsts)
    named = width - states - 1
    if not states or named not in ((1,) if firsts[0][:1].isalpha() else (0, 1)):
        raise InputError(
            f"{path} has {states} rows of {width} cells. Each row needs a chance for each row and then a "
            "reward; a header row must end in 'reward'; and there must be no other rows or columns"
        )
    names = firsts if named else header[: width - 1] or list(map(str, range(states)))
    if header and list(map(str.casefold, header[named : width - 1])) != list(map(str.casefold, names)):
        raise InputError(f"the columns of {path} must name the same states as its rows, in the same order")

    decimal = decimal or find_decimal(chain.from_iterable(cells[named:] for cells in sample))
    table = np.empty((states, states + 1))
    rows = ((number, cells) for number, cells in read_rows(path, encoding, _merit) if any(map(str.strip, cells)))
    for state, (number, cells) in enumerate(islice(rows, bool(header), None)):
        table[state] = _numbers(number, cells[named:width], states, decimal)
    return names, table[:, :-1], table[:, -1]


def _survey(path: Path, encoding: str | None) -> tuple[list[str], list[str], list[list[str]], int]:
    """The header, each other row's first cell, some more cells, and the width. Text takes too much room to keep."""
    header: list[str] = []
    firsts: list[str] = []
    sample, width = [], 0
    for _, cells in read_rows(path, encoding, _merit):
        while cells and not cells[-1].strip():
            cells.pop()
        if not (header or firsts) and _is_header(cells):
            header = [cell.strip() for cell in cells]
        elif cells:
            firsts.append(cells[0].strip())
            sample.append(cells[:5] + cells[5:][-5:])
        width = max(width, len(cells))
        if max(len(firsts), width - 2) > MAX_STATES:
            raise LimitError(f"{path} has more than {MAX_STATES:,} states")
    return header, firsts, sample, width


def _is_header(cells: list[str]) -> bool:
    return [cell.strip().lower() for cell in cells if cell.strip()][-1:] in (["reward"], ["rewards"])


def _merit(cells: list[str]) -> int:
    """Titles have no more than one cell. A decimal comma cuts cells that still hold the true delimiter."""
    whole = not any(mark in cell for cell in cells for mark in ";\t")
    return (whole and sum(map(bool, cells)) > 1) + _is_header(cells)


def _numbers(row: int, cells: list[str], states: int, decimal: str | None) -> Floats:
    if len(cells) <= states or not cells[-1].strip():
        raise InputError(f"row {row}: it needs {states} chances and a reward")
    try:
        numbers = np.array(cells if decimal == "." else [""], float)  # the quick way, for plain numbers
    except ValueError:
        try:
            numbers = np.array([_number(cell.strip(), decimal) for cell in cells])
        except InputError as error:
            raise InputError(f"row {row}: {error}") from None
    if not (abs(numbers[:-1].sum() - 1.0) <= SUM_TOLERANCE and numbers[:-1].min() >= 0):
        raise InputError(f"row {row}: chances must be at least 0 and sum to 1; these sum to {numbers[:-1].sum():.9g}")
    return numbers


def _number(cell: str, decimal: str | None) -> float:
    return (parse_number(cell.removesuffix("%"), decimal) or 0.0) / (100 if cell.endswith("%") else 1)
