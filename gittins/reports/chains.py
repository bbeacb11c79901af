"""A Markov chain from a file: a row for each state, with its chance of each next state and its reward."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gittins._base.arrays import Floats
from gittins.errors import InputError, LimitError
from gittins.reports.cells import BLANKS, clean, find_decimal, is_number, parse_number
from gittins.reports.rows import Row, read_rows
from gittins.reports.vocabulary import kind_of
from gittins.solvers.chain_limits import MAX_CHAIN_STATES, ROW_SUM_TOLERANCE

_SAMPLE_ROWS = 20
_MAX_OTHER_COLUMNS = 20  # beside the chances: the names, the reward and notes


class _Survey(NamedTuple):
    header: list[str]  # empty if there is none
    sample: list[list[str]]  # the first rows
    labels: dict[int, list[str]]  # every cell of each column that could hold the states' names
    width: int


def read_chain(
    path: Path, encoding: str | None, decimal: str | None, sheet: str | None = None
) -> tuple[list[str], Floats, Floats]:
    """The n states' names, the (n, n) transitions and the n rewards. An empty chance is 0.

    A header is known by its cell `reward`. With a header and a column of names, the columns may come in any order.
    """
    source = partial(read_rows, path, encoding, _merit, sheet=sheet, decimal=decimal)
    survey = _survey(source)
    names, columns = _by_name(survey) or _by_place(survey)
    some = columns[:5] + columns[-50:]
    decimal = decimal or find_decimal(
        cells[at].strip(" %") for cells in survey.sample for at in some if at < len(cells)
    )
    table = np.empty((len(names), len(names) + 1))
    for state, (number, cells) in enumerate(islice(_filled(source), bool(survey.header), None)):
        cells += [""] * (survey.width - len(cells))
        table[state] = _numbers(number, [cells[at] for at in columns], decimal)
    return names, table[:, :-1], table[:, -1]


def _filled(source: Callable[[], Iterator[Row]]) -> Iterator[Row]:
    for number, cells in source():
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            yield number, cells


def _survey(source: Callable[[], Iterator[Row]]) -> _Survey:
    """A first pass over the file, whose text takes too much room to keep."""
    rows = (cells for _, cells in _filled(source))
    sample = list(islice(rows, _SAMPLE_ROWS))
    header = list(map(clean, sample.pop(0))) if sample and _is_header(sample[0]) else []
    if not sample:
        raise InputError("the chain has 0 rows")
    headings, width = {heading.casefold() for heading in header if heading}, len(header)
    likely = [at for at, cell in enumerate(sample[0][:width]) if clean(cell).casefold() in headings]
    likely.sort(key=lambda at: is_number(sample[0][at]))
    labels: dict[int, list[str]] = {at: [] for at in (0, *likely[:_MAX_OTHER_COLUMNS])}
    for cells in chain(sample, rows):
        for at, column in labels.items():
            column.append(clean(cells[at]) if at < len(cells) else "")
        width = max(width, len(cells))
        if max(len(labels[0]), width - _MAX_OTHER_COLUMNS) > MAX_CHAIN_STATES:
            raise LimitError(f"the chain has more than {MAX_CHAIN_STATES:,} states")
    return _Survey(header, sample, labels, width)


def _by_name(survey: _Survey) -> tuple[list[str], list[int]] | None:
    """The names, and the columns of the chances and then the reward, if one column's cells each head another."""
    headings = [heading.casefold() for heading in survey.header]
    places = {heading: at for at, heading in enumerate(headings) if heading}
    for own, names in survey.labels.items():
        columns = [places.get(name.casefold(), own) for name in names]
        if own not in columns and len(set(columns)) == len(names):
            taken = {own, *columns}
            rewards = [at for at, heading in enumerate(headings) if kind_of(heading) == "reward" and at not in taken]
            chosen = {headings[at] for at in columns}
            if len(rewards) != 1 or sum(heading in chosen for at, heading in enumerate(headings) if at != own) > len(
                names
            ):
                raise InputError("the header must name each state once, and have one column 'reward'")
            return names, columns + rewards
    return None


def _by_place(survey: _Survey) -> tuple[list[str], list[int]]:
    """As `_by_name`, where the chances are in the order of the rows. Columns of text are names or notes."""
    header, firsts = survey.header, survey.labels[0]
    columns = [at for at in range(survey.width) if not _is_text(survey, at)]
    if not header and len(columns) == len(firsts) + 2 and columns[0] == 0:  # the names are numbers
        del columns[0]
    named = 0 not in columns and all(firsts)
    if header and named:
        headings = {heading.casefold() for heading in header}
        name = next((name for name in firsts if name.casefold() not in headings), None)
        cause = "two rows name the same state" if name is None else f"the state {name[:60]!r} has no column"
        raise InputError(f"{cause}; each state needs one row and one column, and there must be no other rows")
    if len(columns) != len(firsts) + 1 or (header and columns[-1] >= len(header)):
        raise InputError(
            f"the chain has {len(firsts)} rows of {len(columns)} numbers. Each row needs a chance for each row and "
            "then a reward; a header row must hold 'reward'; and there must be no other rows or columns of numbers"
        )
    if not header:
        return firsts if named else list(map(str, range(len(firsts)))), columns
    columns.sort(key=lambda at: kind_of(header[at]) == "reward")
    return [header[at] for at in columns[:-1]], columns


def _is_text(survey: _Survey, at: int) -> bool:
    """Whether a column is headed as notes are, or starts with words and no number."""
    kind = kind_of(survey.header[at]) if at < len(survey.header) else ""
    cells = [cells[at].strip() for cells in survey.sample if at < len(cells) and cells[at].strip() not in BLANKS]
    wordy = bool(cells) and not any(is_number(cell.removesuffix("%")) or cell[0].isdigit() for cell in cells)
    unheaded = at < len(survey.header) and not survey.header[at] and not cells
    return kind == "notes" or unheaded or (wordy and kind != "reward")


def _is_header(cells: list[str]) -> bool:
    return any(kind_of(cell) == "reward" for cell in cells if cell.strip()[:1].isalpha())


def _merit(cells: list[str]) -> int:
    """Titles have no more than one cell. A decimal comma cuts cells that still hold the true delimiter."""
    whole = not any(mark in cell for cell in cells for mark in ";\t")
    return (sum(map(bool, cells)) > 1) * (whole + 2 * _is_header(cells))


def _numbers(row: int, cells: list[str], decimal: str | None) -> Floats:
    if not cells[-1].strip():
        raise InputError(f"row {row}: it needs {len(cells) - 1} chances and a reward")
    try:
        numbers = np.array(cells if decimal == "." else [""], float)  # the quick way, for plain numbers
    except ValueError:
        try:
            numbers = np.array([_number(cell.strip(), decimal) for cell in cells])
        except InputError as error:
            raise InputError(f"row {row}: {error}") from None
    with np.errstate(all="ignore"):
        total = numbers[:-1].sum()
    if not (abs(total - 1.0) <= ROW_SUM_TOLERANCE and numbers[:-1].min() >= 0):
        raise InputError(f"row {row}: chances must be at least 0 and sum to 1; these sum to {total:.9g}")
    return numbers


def _number(cell: str, decimal: str | None) -> float:
    return (parse_number(cell.removesuffix("%"), decimal) or 0.0) / (100 if cell.endswith("%") else 1)
