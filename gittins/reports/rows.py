"""A delimited text file, as numbered rows of cells."""

import csv
import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

import webencodings

from gittins.errors import InputError, LimitError

MAX_BYTES = 500_000_000
MAX_TITLE_ROWS = 100
_DELIMITERS = "\t;|,"
_NOT_TEXT = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"%PDF")
_CHUNK = 1 << 18


def read_rows(
    path: str | os.PathLike[str],
    encoding: str | None = None,
    score: Callable[[list[str]], int] = lambda cells: len(cells) > 1,
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that is not empty, with its number as a spreadsheet shows it. Cells may end in spaces.

    The table starts at the earliest row with the best `score`, which also settles the delimiter.
    Rows above it are titles, and are skipped.
    """
    text = _read_text(path, encoding)
    declared = re.match(r'"?sep=([^\r\n"])"?[\t;, ]*[\r\n]', text, re.IGNORECASE)
    best, titles, delimiter = -1, 0, ","
    for candidate in declared[1] if declared else _DELIMITERS:
        head = csv.reader(io.StringIO(text[:_CHUNK], newline=""), delimiter=candidate, skipinitialspace=True)
        with suppress(csv.Error):
            for at, cells in islice(enumerate(head), bool(declared), MAX_TITLE_ROWS + 1):
                if any(cells) and (merit := score(cells), -at) > (best, -titles):
                    best, titles, delimiter = merit, at, candidate
    lines, row = _lines(text), titles
    try:
        list(islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), titles))
        for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            row += 1
            if any(cells):
                yield row, cells
    except csv.Error as error:
        raise InputError(
            f"row {row + 1}: a quote is stray or never closed, or the file is cut off ({error}); "
            "mend the row or export the file again"
        ) from None


def _read_text(path: str | os.PathLike[str], encoding: str | None) -> str:
    try:
        with open(path, "rb") as file:
            large = os.fstat(file.fileno()).st_size > MAX_BYTES
            data = b"" if large else file.read(MAX_BYTES + 1)  # a pipe states no size
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if large or len(data) > MAX_BYTES:
        raise LimitError(f"{path} is larger than {MAX_BYTES:,} bytes; sum its rows first")
    if data.startswith(_NOT_TEXT):
        raise InputError(f"{path} is a workbook (.xlsx, .xls), an archive or a PDF; save it as CSV")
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
    """Connections, a chunk at a time: StringIO takes four bytes a character."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _CHUNK) + 1 or len(text)
        yield from io.StringIO(text[start:end], newline="")
        start = end
