"""The rows below a report's header, checked and parsed, before totals are told from ads."""

import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter

from gittins.arms import MAX_ARMS
from gittins.errors import InputError, LimitError
from gittins.reports.cells import (
    BLANKS,
    clean,
    find_decimal,
    is_number,
    parse_click,
    parse_count,
    parse_number,
    strip_currency,
)
from gittins.reports.columns import Columns
from gittins.reports.names import Identity, identifier
from gittins.reports.report import SkippedRow
from gittins.reports.rows import Row
from gittins.reports.signs import Shape, Sign, shape_of
from gittins.reports.vocabulary import implies_decimal_comma, key

MAX_ENTRIES = 5_000_000
_NOTE = re.compile(
    r"#\s|©|@\s?\d{4} |\(c\) \d{4}|copyright |(source|notes?):|end of report|page \d+ of|\(?\d+ rows"
    r"|(report )?(generated|exported|downloaded|printed)(:| on | by | at | from | \d)",
    re.IGNORECASE,
)


@dataclass(slots=True, eq=False)
class Entry:
    """A row of the report. In a log, one entry stands for all rows that differ only in their date."""

    row: int
    identity: Identity
    shape: Shape
    clicks: int  # in each row
    impressions: int
    posterior: tuple[float, ...]
    value: str
    segment: tuple[str, ...]  # a cell for each of the columns' segments
    dates: list[str]  # of each row, if dates are kept
    repeats: int = 1


def picker(columns: list[int]) -> Callable[[list[str]], tuple[str, ...]]:
    """A function that gives a row's cells in these columns."""
    return itemgetter(*columns) if len(columns) > 1 else lambda cells: tuple(cells[at] for at in columns)


class EntryReader:
    """Reads rows into entries. Rows that are notes or repeat the header go to `skipped`."""

    def __init__(self, columns: Columns, sample: list[list[str]], decimal: str | None, named: bool) -> None:
        """`sample` holds the first rows, and `named` says that the caller chose the columns that name an ad."""
        self.columns, self._named = columns, named
        self.skipped: list[SkippedRow] = []
        figures, width = list(columns.figures.values()), len(columns.header)
        shown = decimal or find_decimal(
            strip_currency(cell.strip(" %"))
            for cells in sample
            for at, cell in enumerate(cells)
            if at in figures or at == columns.value or "%" in cell
        )
        comma = shown == "," or (not shown and any(implies_decimal_comma(columns.header[at]) for at in figures))
        cache = lru_cache(maxsize=1 << 16)
        self.number = cache(lambda cell: parse_number(strip_currency(cell), shown))
        # A mark that was only inferred may turn the count 1.000 into 1000, but never into 1.
        self._count = cache(lambda cell: parse_count(cell, decimal or ("," if comma and "." in cell else None)))

        self._identity_columns, identify = identifier(columns, named)
        self._identify, self._identity_cells = cache(identify), picker(self._identity_columns)
        self._segment_cells = picker(list(columns.segments.values()))
        self._segment = cache(lambda cells: tuple(map(clean, cells)))
        worded = {at for cells in sample for at, cell in enumerate(cells[:width]) if re.search(r"[^\W\d]", cell)}
        known = {at for at, kind in enumerate(columns.kinds) if kind and kind != "audience_size"}
        prose = columns.of_kind("text body detail notes")
        labels = sorted({0, *(worded | known).difference(prose)} - {*figures, columns.value, *columns.names})
        self._label_cells, self._shape = picker(labels if columns.kind == "counts" else []), cache(shape_of)
        self._header_keys = [key(cell) for cell in columns.header if cell]

    def read(self, rows: Iterable[Row], previous: int, keep_dates: bool) -> list[Entry]:
        """The entries of `rows`, which start below the row `previous`."""
        columns, width = self.columns, len(self.columns.header)
        date = columns.date if keep_dates or columns.kind == "counts" else None
        used = [*self._identity_columns, *columns.figures.values(), *([] if columns.value is None else [columns.value])]
        used_cells = picker(used + list(columns.segments.values()) * keep_dates)
        log = columns.kind == "log"
        entries: list[Entry] = []
        seen: dict[tuple[str, ...], Entry] = {}  # the short cut that makes a long log quick
        ads: set[tuple[str, ...]] = set()
        footer: SkippedRow | None = None
        for row, cells in rows:
            if log and not footer and len(cells) == width and (entry := seen.get(used_cells(cells))):
                entry.repeats += 1
            else:
                try:
                    if (note := self._note(cells, bool(footer) or row > previous + 1)) is not None:
                        if note:
                            self.skipped.append(SkippedRow(row, "note", note))
                            footer, previous = footer or (None if _NOTE.match(note) else self.skipped[-1]), row
                        continue
                    entry = self._entry(row, cells)
                except InputError as error:
                    if [key(cell) for cell in cells if cell] != self._header_keys:
                        raise type(error)(f"row {row}: {error}") from None
                    self.skipped.append(SkippedRow(row, "repeated header", cells[0].strip()))
                    footer, previous = None, row
                    continue
                if footer and entry.shape.sign is not Sign.CERTAIN:
                    raise InputError(
                        f"row {footer.row}: holds only {footer.text[:60]!r}; delete it if it is a note, "
                        "or give its counts"
                    )
                entries.append(entry)
                ads.add((entry.identity.name, *(() if self._named else entry.identity.ids)))
                if log:
                    seen[used_cells(cells)] = entry
                if len(ads) > 2 * MAX_ARMS:  # totals are not yet told from ads
                    raise LimitError(f"there are more than {MAX_ARMS:,} ads; check --id-column")
                if len(entries) > MAX_ENTRIES:
                    raise LimitError(f"there are more than {MAX_ENTRIES:,} different rows; sum them first")
            if date is not None:
                entry.dates.append(cells[date] if log else sys.intern(cells[date]))
            previous = row
        return entries

    def _note(self, cells: list[str], apart: bool) -> str | None:
        """The text of a row that is only a note, or None for a whole row. `apart` says that an empty row is above."""
        width = len(self.columns.header)
        if len(cells) == width and cells[next(iter(self.columns.figures.values()))].strip():
            return None
        filled = [cell.strip() for cell in cells if cell.strip()]
        if not filled:
            return ""
        if len(filled) == 1 or len(cells) < width:
            unclicked = self.columns.kind == "log" and len(cells) == width and len(filled[0].split()) < 4
            if _NOTE.match(filled[0]) or (apart and not unclicked and not any(map(is_number, filled[1:]))):
                return filled[0]
        if len(cells) < width or any(cell.strip() for cell in cells[width:]):
            cause = "it may be cut off, or a note" if len(cells) < width else "a cell such as 1,204 may need quotes"
            raise InputError(f"has {len(cells)} of {width} cells; {cause}; mend or delete the row")
        return None

    def _entry(self, row: int, cells: list[str]) -> Entry:
        columns = self.columns
        identity = self._identify(self._identity_cells(cells))
        shape = self._shape(identity.parts, self._label_cells(cells) if identity.name else tuple(cells))
        if not identity.name:  # any cell may say that it is a total, but only the labels give its outline
            shape = shape._replace(filled=self._shape((), self._label_cells(cells)).filled)
        clicks, impressions = 0, 0
        posterior: tuple[float, ...] = ()
        if shape.sign is not Sign.CERTAIN:
            if columns.kind != "counts" and shape.sign is Sign.BARE:
                raise InputError("names no ad, or is a total; name the ad or delete the row")
            clicks, impressions, posterior = self._figures(*(cells[at] for at in columns.figures.values()))
        value = "" if columns.value is None else cells[columns.value]
        segment = self._segment(self._segment_cells(cells))
        return Entry(row, identity, shape, clicks, impressions, posterior, value, segment, [])

    def _figures(self, first: str, second: str = "") -> tuple[int, int, tuple[float, ...]]:
        """The row's clicks and impressions, and its alpha and beta if it has those instead."""
        if self.columns.kind == "log":
            return parse_click(first, self.columns.timed), 1, ()
        if self.columns.kind == "posteriors":
            alpha, beta = self.number(first), self.number(second)
            if alpha is None or beta is None:
                raise InputError("alpha or beta is missing; fill it in")
            return 0, 0, (alpha, beta)
        clicks = self._count(first)
        if "losses" in self.columns.figures:
            return clicks, clicks + self._count(second), ()
        if clicks and second.strip() in BLANKS:
            raise InputError("has clicks but no impressions; fill them in, with 0 if there were none")
        return clicks, self._count(second), ()
