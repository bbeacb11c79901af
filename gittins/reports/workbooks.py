"""The sheets of an .xlsx workbook, as rows of text."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from functools import reduce

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from gittins.errors import InputError, LimitError
from gittins.reports.report import Omission

MAX_UNPACKED_BYTES = 200_000_000
MAX_CELLS = 10_000_000
MAX_PARTS = 1_000
_MAX_SHEET_ROWS = 1_048_576  # of the .xlsx format
_ROW = re.compile(rb"</(?:\w+:)?row\s*>|<(?:\w+:)?row\b[^<>]*/>")  # the end of one
_POSITION = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,9})0*(\d{0,12})""")
_SHARED_TEXT = re.compile(rb"""t=["']s["'][^<>]{0,200}>\s*<(?:\w+:)?v>(\d{1,12})""")
_STATED_TEXTS = re.compile(rb"""uniqueCount\s*=\s*["']0*(\d{1,20})""")


def read_sheet(
    data: bytes, sheet: str | None, decimal: str, merit: Callable[[Iterator[list[str]]], int], warnings: list[str]
) -> Iterator[list[str]]:
    """Every row of `sheet`, from row 1. By default, of the first visible sheet whose rows have the most `merit`.

    Numbers are written with the mark `decimal`, and dates in ISO 8601.
    """
    with _damage_as_input_error():
        _check_size(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        if sheet is None:
            names = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        else:
            names = [each.name for each in sheets if each.name.casefold() == sheet.casefold()]
        if not names or len(sheets) > MAX_PARTS:
            listed = ", ".join(repr(each.name) for each in sheets[:MAX_PARTS])
            raise InputError(f"choose one of the workbook's sheets with --sheet: {listed}")
        if len(names) > 1:
            merits = [merit(_rows(book, name, decimal)) for name in names]
            names = [name for name, found in zip(names, merits, strict=True) if found == max(merits)]
        if len(names) > 1:
            warnings.append(Omission(f"read the sheet {names[0]!r}, but not {names[1]!r}; choose with --sheet"))
        yield from _rows(book, names[0], decimal)


@contextmanager
def _damage_as_input_error() -> Iterator[None]:
    """zipfile, zlib and calamine raise many types between them, and a panic in calamine is not an Exception."""
    try:
        yield
    except (InputError, MemoryError, GeneratorExit, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise InputError(f"the .xlsx workbook is damaged ({error}); export it again, or save it as CSV") from None


def _check_size(data: bytes) -> None:
    """Refuse what calamine could not hold: it lays out each sheet's whole rectangle, with a copy of each text."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    if "xl/workbook.xml" not in archive.namelist():
        raise InputError("the file is an archive, or a workbook that is not .xlsx; unpack it, or save it as CSV")
    parts = archive.infolist()
    size, cells = sum(part.file_size for part in parts), 0
    if size <= MAX_UNPACKED_BYTES and len(parts) <= MAX_PARTS:
        shared, uses = [], []
        for part in parts:
            with archive.open(part) as file:
                xml = file.read(part.file_size + 1)  # to the end, where zipfile checks the size that the part states
            if part.filename.lower().endswith("sharedstrings.xml"):
                shared = [len(text) for text in xml.split(b"si>")[1::2]]
                size += 24 * max(map(int, _STATED_TEXTS.findall(xml)), default=0)  # calamine reserves room for these
            elif b"sheetData" in xml:
                cells += _area(xml)
                uses += [int(match[1]) for match in _SHARED_TEXT.finditer(xml)]
        size = max(size, sum(shared[use] for use in uses if use < len(shared)))
    if size > MAX_UNPACKED_BYTES or len(parts) > MAX_PARTS:
        raise LimitError(
            f"the workbook unpacks to more than {MAX_UNPACKED_BYTES:,} bytes or {MAX_PARTS:,} parts; save it as CSV"
        )
    if cells > MAX_CELLS:
        raise LimitError(f"the workbook spans more than {MAX_CELLS:,} cells; delete stray cells, or save it as CSV")


def _area(xml: bytes) -> int:
    """The cells from A1 to a sheet's last row and column. Rows and cells need not state their positions."""
    height, letters = 0, {b"A"}
    for match in _POSITION.finditer(xml):
        letters.add(match[1])
        height = max(height, int(match[2] or 0))
    width = max(reduce(lambda number, letter: 26 * number + letter - 64, name.upper(), 0) for name in letters)
    start = xml.find(b"sheetData")
    for rows, match in enumerate(_ROW.finditer(xml), 1):
        if rows > _MAX_SHEET_ROWS:
            raise InputError(f"the workbook has a sheet of more than {_MAX_SHEET_ROWS:,} rows, so it is damaged")
        cells = xml.count(b"<c", start, match.end()) + xml.count(b":c ", start, match.end())
        height, width, start = max(height, rows), max(width, cells), match.end()
    return height * width


def _rows(book: CalamineWorkbook, name: str, decimal: str) -> Iterator[list[str]]:
    """A name or date in cells that are merged downwards is repeated in each of their rows."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    if sheet.start is None:
        return
    merged = {(top, left - sheet.start[1]): bottom for (top, left), (bottom, _) in sheet.merged_cell_ranges or ()}
    held: dict[int, tuple[int, str]] = {}
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for row, values in enumerate(rows):
        cells = [value if isinstance(value, str) else _text(value, decimal) for value in values]
        for at, value in enumerate(values if merged else ()):
            if (row, at) in merged and isinstance(value, str | date):
                held[at] = merged[row, at], cells[at]
            elif at in held and row <= held[at][0]:
                cells[at] = held[at][1]
        yield cells


def _text(value: object, decimal: str) -> str:
    if not isinstance(value, float):
        return str(getattr(value, "value", value))  # an error such as #N/A holds its text in `value`
    if value.is_integer():
        return f"{value:.0f}" if abs(value) < 1e15 else f"{value:.14E}"  # a spreadsheet keeps only 15 digits
    text = repr(value)
    return (text + "0" * (text[-4:-3] == ".")).replace(".", decimal)  # 1.2340 cannot be taken for 1,234
