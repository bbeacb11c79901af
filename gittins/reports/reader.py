"""Sums the rows of a report into arms."""

import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, islice

from gittins.arms import MAX_ARMS, Arm
from gittins.errors import InputError, LimitError
from gittins.reports import totals
from gittins.reports.cells import BLANKS, find_decimal, parse_count, parse_number
from gittins.reports.columns import Columns, find_columns, header_score, key
from gittins.reports.rows import read_rows

_CLICKED = {"0": 0, "1": 1, "false": 0, "true": 1, "no": 0, "yes": 1, "f": 0, "t": 1, "n": 0, "y": 1}
_CURRENCY = re.compile(r"^(?:[A-Z]{0,2}[$€£¥₹]|[A-Z]{3})|(?:[$€£¥₹]|[A-Z]{3})$")
_NOTE = re.compile(
    r"#\s|©|copyright |(source|notes?):|end of report|page \d+ of|\(?\d+ rows"
    r"|(report )?(generated|exported|downloaded|printed)(:| on | by | at | from | \d)",
    re.IGNORECASE,
)


def read_report(
    path: str | os.PathLike[str],
    *,
    id_column: str | None = None,
    clicks_column: str | None = None,
    impressions_column: str | None = None,
    value_column: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> list[Arm]:
    """The ads of a CSV report or log, in order of first appearance, with the rows of each ad summed.

    A file that could be read in two ways raises an InputError that names the row and the remedy.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be '.' or ',', not {decimal!r}")
    named = {"id": id_column, "clicks": clicks_column, "impressions": impressions_column}
    named["value"] = value_column
    rows = read_rows(path, encoding, partial(header_score, named=named))
    row, header = next(rows, (0, []))
    if not header:
        raise InputError(f"{path} is empty")
    try:
        columns = find_columns(header, named)
    except InputError as error:
        raise InputError(f"row {row}: {error}") from None
    sample = list(islice(rows, 1000))
    shown = find_decimal(
        _CURRENCY.sub("", cell.strip(" %"))
        for _, cells in sample
        for at, cell in enumerate(cells)
        if at in columns.figures or at == columns.value or "%" in cell
    )
    tally = _Tally(columns, decimal, decimal or shown)
    tally.read(chain(sample, rows), row)
    return tally.arms()


@dataclass(slots=True)
class _Ad:
    row: int
    scope: list[str]
    doubtful: bool
    rows: int = 0
    clicks: int = 0
    impressions: int = 0
    posterior: tuple[float | None, ...] = ()
    pay: float = 0.0  # value × clicks, summed
    stated: float = 0.0  # the mean of the values, which serves where there are no clicks
    valued: int = 0


class _Tally:
    def __init__(self, columns: Columns, decimal: str | None, shown: str | None) -> None:
        self.columns = columns
        self.ads: dict[str, _Ad] = {}
        self.marks: list[totals.Mark] = []
        self.sums = (0, 0, 0)
        cache = lru_cache(maxsize=1 << 16)
        self.name = cache(lambda cell: unicodedata.normalize("NFC", " ".join(cell.split())))
        self.number = cache(lambda cell: parse_number(_CURRENCY.sub("", cell.strip()) or cell, shown))
        # A mark that was only inferred may turn the count 1.000 into 1000, but never into 1.
        self.count = cache(lambda cell: parse_count(cell, decimal or ("," if shown == "," and "." in cell else None)))
        value = "" if columns.value is None else key(columns.header[columns.value])
        self.averaged = columns.kind == "log" or bool(re.search("avg|average|^cpc", value))

    def read(self, rows: Iterable[tuple[int, list[str]]], previous: int) -> None:
        columns = self.columns
        width, id_at, click_at = len(columns.header), columns.ids[0], columns.figures[0]
        simple = columns.kind == "log" and len(columns.ids) == 1 and columns.value is None
        seen: dict[str, _Ad] = {}  # the short cut that makes a long log quick
        for row, cells in rows:
            if (
                len(cells) == width
                and (ad := seen.get(cells[id_at]))
                and (click := _CLICKED.get(cells[click_at])) is not None
                and (not ad.scope or ad.scope == [cells[at] for at in columns.scopes])
            ):
                ad.clicks += click
                ad.impressions += 1
            else:
                try:
                    if (ad := self.add(row, cells, row > previous + 1)) and simple:
                        seen[cells[id_at]] = ad
                except InputError as error:
                    if [key(cell) for cell in cells if cell] != [key(cell) for cell in columns.header if cell]:
                        raise type(error)(f"row {row}: {error}") from None
            previous = row

    def add(self, row: int, cells: list[str], apart: bool) -> _Ad | None:
        """Count one row, unless it is a note or a total. `apart` says that an empty row is above it."""
        columns, width = self.columns, len(self.columns.header)
        if len(cells) != width or not cells[columns.figures[0]].strip():
            filled = [cell.strip() for cell in cells if cell.strip()]
            if not filled or (_NOTE.match(filled[0]) and (len(filled) == 1 or len(cells) < width)):
                return None
            if len(cells) < width or any(cell.strip() for cell in cells[width:]):
                cause = "it may be cut off, or a note" if len(cells) < width else "a cell such as 1,204 may need quotes"
                raise InputError(f"has {len(cells)} of {width} cells; {cause}; mend or delete the row")
            if len(filled) == 1 and apart:
                raise InputError(f"holds only {filled[0]!r}; delete it if it is a note, or give its counts")
        parts = [self.name(cells[at]) for at in columns.ids]
        name = "" if BLANKS.issuperset(parts) else " / ".join(parts)
        ad = self.ads.get(name)
        if ad is None or ad.doubtful:
            labels = parts if name else [cell.strip() for cell in cells]
            if any(totals.PLATFORM.fullmatch(label) for label in labels):
                return None
            if not name and any(label and totals.doubtful(label) for label in labels):
                return None
            if columns.kind != "counts" and (not name or name in totals.WORDS):
                raise InputError("names no ad, or is a total; name the ad or delete the row")
        if columns.kind == "counts" and name not in totals.WORDS and not totals.WORDS.isdisjoint(cells):
            raise InputError(f"seems to be a total for {name!r}; delete it, or reword the cell that says so")
        figures = self.figures(cells)
        scope = [cells[at].strip() for at in columns.scopes]
        if ad is None:
            if re.fullmatch(r"\d[.,]\d+E\+\d+", name):
                raise InputError(f"a spreadsheet has rounded the id {name}; export again or give --id-column")
            doubtful = columns.kind == "counts" and totals.doubtful(name)
            ad = self.ads[name] = _Ad(row, scope, doubtful)
            if len(self.ads) > 2 * MAX_ARMS:  # totals are not yet told from ads
                raise LimitError(f"there are more than {MAX_ARMS:,} ads; check --id-column")
        elif scope != ad.scope and not (ad.doubtful and totals.bare(name)):
            at = next(at for at, a, b in zip(columns.scopes, scope, ad.scope, strict=True) if a != b)
            own = "+".join(columns.header[at] for at in columns.ids)
            raise InputError(
                f"{name!r} is also in row {ad.row}, under another {columns.header[at]!r}; keep them apart "
                f"with --id-column '{columns.header[at]}+{own}'"
                + (", or delete that column to sum them" if columns.kind != "posteriors" else "")
            )
        elif columns.kind == "posteriors":
            raise InputError(f"{name!r} is also in row {ad.row}, and posteriors do not add up; give --id-column")
        clicks, impressions = figures
        if columns.kind == "posteriors":
            ad.posterior = tuple(self.number(cells[at]) for at in columns.figures)
        ad.rows += 1
        ad.clicks += clicks
        ad.impressions += impressions
        if ad.doubtful:
            self.marks.append((row, name, figures, self.sums))
        else:
            self.sums = (self.sums[0] + clicks, self.sums[1] + impressions, self.sums[2] + 1)
        if columns.value is not None and not (ad.doubtful and totals.bare(name)):
            self.add_value(ad, cells[columns.value], clicks)
        return ad

    def figures(self, cells: list[str]) -> tuple[int, int]:
        """The row's clicks and impressions."""
        first, last = cells[self.columns.figures[0]], cells[self.columns.figures[-1]]
        if self.columns.kind == "counts":
            if last.strip() in BLANKS and self.count(first):
                raise InputError("has clicks but no impressions; fill them in, with 0 if there were none")
            return self.count(first), self.count(last)
        if self.columns.kind == "posteriors":
            if self.number(first) is None or self.number(last) is None:
                raise InputError("alpha or beta is missing; fill it in")
            return 0, 0
        click = _CLICKED.get(first.strip().lower())
        click = self.count(first) if click is None else click
        if click > 1:
            raise InputError(f"has {click} clicks, but a row is one impression; give --impressions-column")
        return click, 1

    def add_value(self, ad: _Ad, cell: str, clicks: int) -> None:
        value = self.number(cell)
        if value is None and clicks:
            raise InputError("has clicks but no value; fill it in, or check --value-column")
        if value is not None and value < 0:
            raise InputError(f"has the value {value:g}, below 0; mend it, or check --value-column")
        if value or (value == 0 and (clicks or not self.averaged)):  # an average of no clicks is no value
            ad.pay += value * clicks
            ad.valued += 1
            ad.stated += (value - ad.stated) / ad.valued

    def arms(self) -> list[Arm]:
        ads = self.ads
        if self.columns.kind == "counts":
            counts = {name: (ad.clicks, ad.impressions, ad.row * (ad.rows == 1)) for name, ad in ads.items()}
            for name in totals.find_totals(counts, self.marks, self.sums):
                del ads[name]
        if not ads:
            raise InputError("there are no ads below the header")
        if len(ads) > MAX_ARMS:
            raise LimitError(f"there are more than {MAX_ARMS:,} ads; check --id-column")
        values = {name: ad.pay / ad.clicks if ad.clicks else ad.stated for name, ad in ads.items() if ad.valued}
        if self.columns.value is not None and not values:
            raise InputError("the value column is empty; fill it in, or check --value-column")
        usual = sum(values.values()) / len(values) if values else 1.0
        arms = []
        for name, ad in ads.items():
            value = float(f"{values.get(name, usual):.15g}")
            try:
                if ad.posterior:
                    arms.append(Arm(name, alpha=ad.posterior[0], beta=ad.posterior[1], value=value))
                else:
                    arms.append(Arm(name, ad.clicks, ad.impressions, value=value))
            except InputError as error:
                raise type(error)(f"row {ad.row}, ad {name[:60]!r}: {error}; check its cells") from None
        return arms
