"""A log from a file, a table or an iterable of rows, as batches of Arrow columns."""

import csv
import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from operator import attrgetter, itemgetter
from pathlib import Path
from reprlib import repr as quote
from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gittins._base.arrays import Integers
from gittins.errors import InputError, LimitError
from gittins.evaluation.headings import count_needed, find_roles, is_header
from gittins.reports.rows import read_rows

_BATCH_ROWS = 1 << 15
_BATCH_BYTES = 1 << 20  # Arrow reads dozens of blocks ahead


@dataclasses.dataclass(frozen=True)
class LogFile:
    """A log's path, with what is needed to read a file that a spreadsheet has saved.

    `encoding` is UTF-8 unless given or marked in the file. `decimal` is "." or ",". `date_order` is "dmy", "mdy"
    or "ymd". `sheet` names a workbook's sheet.

    >>> LogFile("log.csv", encoding="windows-1252").path
    'log.csv'
    """

    path: str | os.PathLike[str]
    _: dataclasses.KW_ONLY
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        for name, allowed in (("decimal", (".", ",")), ("date_order", ("dmy", "mdy", "ymd"))):
            if getattr(self, name) not in (None, *allowed):
                raise InputError(f"must be {' or '.join(map(repr, allowed))}", name)


class Batch(NamedTuple):
    columns: dict[str, pa.Array]  # by role
    rows: Integers  # each row's number, for messages
    from_text: bool = False  # whether names may be padded, or carry the apostrophe that guards a formula


def batches(log: Any) -> Iterator[Batch]:
    if isinstance(log, LogFile):
        return _file_batches(log)
    if hasattr(log, "__arrow_c_stream__"):
        table = pa.RecordBatchReader.from_stream(log)
        return _arrow_batches(table, find_roles(table.schema.names))
    if isinstance(log, Iterable) and not isinstance(log, Mapping | bytes):
        return _object_batches(iter(log))
    raise InputError(f"must be a path, a table or an iterable of rows, not {quote(log)}", "log")


def _file_batches(file: LogFile) -> Iterator[Batch]:
    path, start = Path(file.path), b""
    try:
        if path.is_file():  # a pipe can be read only once
            with pa.input_stream(path) as stream:
                start = stream.read(1 << 16)
        header = next(csv.reader(start.decode("utf-8-sig", errors="replace").splitlines()[:1]), [])
        if start.startswith(b"PAR1"):
            yield from _parquet_batches(path)
        elif is_header(header) and not (file.encoding or file.sheet):
            yield from _csv_batches(file, header)
        else:
            yield from _spreadsheet_batches(file)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"cannot read {path}, which may be damaged or cut off: {error}") from None


def _parquet_batches(path: Path) -> Iterator[Batch]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path, pre_buffer=False, buffer_size=_BATCH_BYTES) as file:
        headings = file.schema_arrow.names
        used = [headings[place] for place in find_roles(headings).values()]
        yield from _arrow_batches(file.iter_batches(_BATCH_ROWS, columns=used, use_threads=False), find_roles(used))


def _arrow_batches(tables: Iterable[pa.RecordBatch], places: dict[str, int], first: int = 1) -> Iterator[Batch]:
    for table in tables:
        for start in range(0, len(table), _BATCH_ROWS):
            part = table.slice(start, _BATCH_ROWS)
            yield Batch({role: part[place] for role, place in places.items()}, first + np.arange(len(part)))
            first += len(part)


def _csv_batches(file: LogFile, header: list[str]) -> Iterator[Batch]:
    """A comma-separated UTF-8 file of any size. From a row that Arrow refuses, the slower reader takes over."""
    places, names, done = find_roles(header), list(map(str, range(len(header)))), 0
    used = [names[place] for place in places.values()]
    try:
        with pyarrow.csv.open_csv(
            file.path,
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=1, block_size=_BATCH_BYTES, use_threads=False),
            pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(include_columns=used, column_types=dict.fromkeys(used, pa.string())),
        ) as tables:
            for batch in _arrow_batches(tables, {role: at for at, role in enumerate(places)}, 2):
                done = int(batch.rows[-1])
                yield _without_empty_rows(batch)
    except pa.ArrowInvalid as refusal:
        try:
            yield from _spreadsheet_batches(file, done)
        except LimitError:
            raise refusal from None


def _spreadsheet_batches(file: LogFile, done: int = 0) -> Iterator[Batch]:
    """The rows after the row `done`, from a workbook or from text in any dialect. The file is held in memory."""
    rows = read_rows(file.path, file.encoding, count_needed, sheet=file.sheet, decimal=file.decimal)
    header = next(rows, (0, []))[1]
    places, rows = find_roles(header), (row for row in rows if row[0] > done)
    width = max(places.values()) + 1
    while part := list(islice(rows, _BATCH_ROWS)):
        for row, cells in part:
            if len(cells) < width or any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(
                    f"row {row} has {len(cells)} cells, but the header has {len(header)}; "
                    "the file may be cut off, or the row may be a note, which must be removed"
                )
        columns = {role: pa.array([cells[place] for _, cells in part], pa.string()) for role, place in places.items()}
        yield _without_empty_rows(Batch(columns, np.array([row for row, _ in part])))


def _without_empty_rows(batch: Batch) -> Batch:
    filled = np.zeros(len(batch.rows), bool)
    for column in batch.columns.values():
        filled |= np.asarray(pc.utf8_length(pc.utf8_trim_whitespace(column))) > 0
        if filled.all():
            return Batch(batch.columns, batch.rows, from_text=True)
    return Batch({role: column.filter(filled) for role, column in batch.columns.items()}, batch.rows[filled], True)


def _object_batches(rows: Iterator[Any]) -> Iterator[Batch]:
    """Rows that are dicts, dataclasses or named tuples. The first one settles the columns."""
    for head in islice(rows, 1):
        if isinstance(head, Mapping):
            headings = [name for name in head if isinstance(name, str)]
        elif dataclasses.is_dataclass(head):
            headings = [field.name for field in dataclasses.fields(head)]
        elif not (headings := list(getattr(head, "_fields", ()))):
            raise InputError(f"must hold LogRows or dicts, not {quote(head)}", "log")
        getter = itemgetter if isinstance(head, Mapping) else attrgetter
        places, first, remaining = find_roles(headings), 1, chain([head], rows)
        while part := list(islice(remaining, _BATCH_ROWS)):
            columns = {}
            for role, place in places.items():
                try:
                    columns[role] = _column(role, list(map(getter(headings[place]), part)))
                except (KeyError, AttributeError, TypeError, UnicodeError):
                    last = first + len(part) - 1
                    raise InputError(f"a row from {first:,} to {last:,} has no usable {headings[place]}") from None
            yield Batch(columns, first + np.arange(len(part)))
            first += len(part)


def _column(role: str, values: list[Any]) -> pa.Array:
    if role == "context":
        texts = [each if isinstance(each, str) else orjson.dumps(each, default=dict) for each in values]
        return pa.array(texts, pa.string())
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):  # of mixed types
        return pa.array([None if value is None else str(value) for value in values], pa.string())
