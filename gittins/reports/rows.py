"""A delimited text file or a workbook, as numbered rows of cells."""

import csv
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice

import webencodings

from gittins.errors import InputError, LimitError
from gittins.reports.workbooks import read_sheet

MAX_BYTES = 500_000_000
MAX_TITLE_ROWS = 100
_DELIMITERS = "\t;|,"
_ZIP = b"PK\x03\x04"
_NOT_TEXT = (b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"%PDF")
_CHUNK = 1 << 18

Row = tuple[int, list[str]]  # its number and its cells
Score = Callable[[list[str]], int]


def read_rows(
    path: str | os.PathLike[str],
    encoding: str | None = None,
    score: Score = lambda cells: len(cells) > 1,
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    warnings: list[str] | None = None,
) -> Iterator[Row]:
    """Yield each row that is not empty, with its number as a spreadsheet shows it. Cells may end in spaces.

    The table starts at the earliest row with the best `score`, which also settles the delimiter or the sheet.
    Rows above it are titles, and are skipped. A workbook's numbers are written with the mark `decimal`.
    """
    data = _read_bytes(path)
    if not data.startswith(_ZIP):
        if sheet is not None:
            raise InputError(f"{path} is not a workbook, so it has no sheets; leave out --sheet")
        return _text_rows(_decode(data, path, encoding), score)
    warnings = [] if warnings is None else warnings
    rows = read_sheet(data, sheet, decimal or ".", lambda rows: _find_start(rows, score)[0], warnings)
    head = list(islice(rows, MAX_TITLE_ROWS + 1))
    numbered = islice(enumerate(chain(head, rows), 1), _find_start(head, score)[1], None)
    return ((row, cells) for row, cells in numbered if any(cells))


def _find_start(rows: Iterable[list[str]], score: Score) -> tuple[int, int]:
    """The best score among the first rows, and the number of rows above the first row that has it."""
    best, titles = -1, 0
    with suppress(csv.Error):
        for at, cells in enumerate(islice(rows, MAX_TITLE_ROWS + 1)):
            if any(cells) and (merit := score(cells)) > best:
                best, titles = merit, at
    return best, titles


def _text_rows(text: str, score: Score) -> Iterator[Row]:
    declared = re.match(r'"?sep=([^\r\n" ])"?[\t;, ]*(?=[\r\n])', text, re.IGNORECASE)
    text = text[declared.end() :] if declared else text
    split = partial(csv.reader, skipinitialspace=True)
    starts = {
        delimiter: _find_start(split(io.StringIO(text[:_CHUNK], newline=""), delimiter=delimiter), score)
        for delimiter in (declared[1] if declared else _DELIMITERS)
    }
    delimiter = max(starts, key=lambda delimiter: (starts[delimiter][0], -starts[delimiter][1]))
    lines, row = _lines(text), starts[delimiter][1]
    try:
        list(islice(split(lines, delimiter=delimiter), row))
        for cells in split(lines, delimiter=delimiter, strict=True):
            row += 1
            if any(cells):
                yield row, cells
    except csv.Error as error:
        raise InputError(
            f"row {row + 1}: a quote is stray or never closed, or the file is cut off ({error}); "
            "mend the row or export the file again"
        ) from None


def _read_bytes(path: str | os.PathLike[str]) -> bytes:
    try:
        with open(path, "rb") as file:
            large = os.fstat(file.fileno()).st_size > MAX_BYTES
            data = b"" if large else file.read(MAX_BYTES + 1)  # a pipe states no size
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if large or len(data) > MAX_BYTES:
        raise LimitError(f"{path} is larger than {MAX_BYTES:,} bytes; sum its rows first")
    return data


def _decode(data: bytes, path: str | os.PathLike[str], encoding: str | None) -> str:
    if data.startswith(_NOT_TEXT):
        raise InputError(f"{path} is an .xls or encrypted workbook, an archive or a PDF; save it as CSV or .xlsx")
    try:
        text: str = webencodings.decode(data, encoding or "utf-8", errors="strict")[0]
    except LookupError:
        raise InputError(f"unknown --encoding {encoding!r}; try windows-1252 or utf-16le") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not {error.encoding} text; give --encoding, such as windows-1252") from None
    if "\0" in text:
        raise InputError(f"{path} holds NUL bytes; if it is text, give --encoding, such as utf-16le")
    return text


def _lines(text: str) -> Iterator[str]:
    """Lines, a chunk at a time: StringIO takes four bytes a character."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _CHUNK) + 1 or len(text)
        yield from io.StringIO(text[start:end], newline="")
        start = end
