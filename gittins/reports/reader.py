"""Reads a report: finds its columns, drops its totals, and sums the other rows into arms."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import chain, islice
from statistics import fmean
from typing import TypedDict, Unpack
from warnings import warn

from gittins.arms import MAX_ARMS, Arm
from gittins.errors import InputError, LimitError
from gittins.reports.breakdown import Ads, break_down, only_date
from gittins.reports.columns import Columns, Named, find_columns, header_score
from gittins.reports.dates import DATE_ORDERS
from gittins.reports.entries import Entry, EntryReader
from gittins.reports.layouts import with_a_row_for_each_ad
from gittins.reports.names import Identity, name_ads, some
from gittins.reports.report import Omission, Report, SkippedRow
from gittins.reports.rows import read_rows
from gittins.reports.signs import Sign
from gittins.reports.totals import find_totals
from gittins.reports.vocabulary import key

_SAMPLE_ROWS = 1_000


class ReportOptions(TypedDict, total=False):
    """How to read a report. Each option is found from the file if it is left out or None.

    Attributes:
        id_column: The heading of the ads' names. Join several with +.
        clicks_column, impressions_column: The headings of the counts.
        losses_column: The heading of the impressions without a click, in place of the impressions.
        value_column: The heading of the pay per click.
        date_column: The heading of the dates, or "none" to ignore dates.
        date_order: "dmy", "mdy" or "ymd".
        segment_column: The heading of the segments, or "none" to ignore segments. Join several with +.
        sheet: The name of a workbook's sheet.
        encoding: A text encoding such as "windows-1252".
        decimal: The decimal mark, "." or ",".
    """

    id_column: str | None
    clicks_column: str | None
    impressions_column: str | None
    losses_column: str | None
    value_column: str | None
    date_column: str | None
    date_order: str | None
    segment_column: str | None
    sheet: str | None
    encoding: str | None
    decimal: str | None


def read_report(path: str | os.PathLike[str], **options: Unpack[ReportOptions]) -> list[Arm]:
    r"""Read the ads of a report. Dates are not parsed.

    Args:
        path: A CSV or .xlsx file of counts, or a log with a row for each impression.
        options: How to read the file, where the file leaves that open. See `ReportOptions`.

    Returns:
        The ads in order of first appearance, with the rows of each ad summed. Where an ad is or may be missing, as
        when it has more clicks than impressions, a `UserWarning` says so. `load_report` returns all the warnings.

    Raises:
        InputError: The file cannot be read, or could be read in two ways. The message names the row and the remedy.
        LimitError: The file is past a limit on its size, rows or ads.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("report.csv").write_text("Ad,Impressions,Clicks\nDark,1204,19\nMilk,870,7\nTotal,2074,26\n")
        >>> [(arm.id, arm.clicks, arm.impressions) for arm in read_report("report.csv")]
        [('Dark', 19, 1204), ('Milk', 7, 870)]
    """
    report = load_report(path, breakdown=False, **options)
    for warning in report.warnings:
        if isinstance(warning, Omission):
            warn(f"{os.fspath(path)}: {warning}", stacklevel=2)
    return report.arms


def load_report(path: str | os.PathLike[str], *, breakdown: bool = True, **options: Unpack[ReportOptions]) -> Report:
    r"""Read a report's ads, and say how the file was read.

    Args:
        path, options: As for `read_report`.
        breakdown: Whether to keep each ad's counts by date and segment too.

    Returns:
        The ads, their breakdown, the columns used, the rows skipped and any warnings.

    Raises:
        InputError, LimitError: As for `read_report`.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("report.csv").write_text("Ad,Impressions,Clicks\nDark,1204,19\nMilk,870,7\nTotal,2074,26\n")
        >>> report = load_report("report.csv")
        >>> report.columns["id"], [(each.row, each.reason) for each in report.skipped]
        ('Ad', [(4, 'total')])
    """
    for name in options.keys() - ReportOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
    decimal, order = options.get("decimal"), options.get("date_order")
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be '.' or ',', not {decimal!r}")
    if order not in (None, *DATE_ORDERS):
        raise InputError(f"--date-order must be one of {', '.join(DATE_ORDERS)}, not {order!r}")
    named: Named = {
        name.removesuffix("_column"): str(options.get(name) or "") or None
        for name in ReportOptions.__annotations__
        if name.endswith("_column")
    }
    warnings: list[str] = []
    score = partial(header_score, named=named)
    rows = read_rows(
        path, options.get("encoding"), score, sheet=options.get("sheet"), decimal=decimal, warnings=warnings
    )
    if not (head := list(islice(rows, _SAMPLE_ROWS + 1))):
        raise InputError(f"{path} is empty")
    rows = with_a_row_for_each_ad(head, rows, named, warnings)
    (row, header), *first_rows = islice(rows, _SAMPLE_ROWS + 1)
    sample = [cells for _, cells in first_rows]
    try:
        columns = find_columns(header, sample, named, warnings)
    except InputError as error:
        raise InputError(f"row {row}: {error}") from None

    reader = EntryReader(columns, sample, decimal, bool(named["id"]))
    entries = reader.read(chain(first_rows, rows), row, breakdown)
    if columns.kind == "counts":
        totals = find_totals(entries, warnings)
    else:
        totals = {entry for entry in entries if entry.shape.sign is Sign.CERTAIN}
    skipped = reader.skipped + [SkippedRow(entry.row, "total", entry.shape.caption) for entry in totals]
    ads = _group([entry for entry in entries if entry not in totals], columns, bool(named["id"]), warnings)
    ads = _possible(ads, warnings)
    arms = _arms(ads, columns, reader.number)
    parts, part_columns = break_down(ads, columns, named, order, warnings) if breakdown else ([], {})

    used = {"id": "+".join(columns.header[at] for at in columns.names)}
    roles = {**columns.figures, "value": columns.value, **part_columns}
    used |= {role: columns.header[at] for role, at in roles.items() if at is not None and role != "id"}
    skipped.sort(key=lambda each: each.row)
    return Report(arms, parts, columns.kind, used, skipped, warnings, only_date(ads, columns, sample))


def _group(entries: list[Entry], columns: Columns, named: bool, warnings: list[str]) -> Ads:
    """The entries of each ad, by the arm's id."""
    if not entries:
        raise InputError("there are no ads below the header")
    first_rows: dict[Identity, int] = {}
    for entry in entries:
        first_rows.setdefault(entry.identity, entry.row)
    # An ID that never repeats, where the date and segment already tell each name's rows apart, numbers the rows.
    numbered = len({each.plain_id for each in first_rows}) == len(entries) > len({each.name for each in first_rows})
    numbered = numbered and not _repeat(entries, lambda entry: entry.identity.name)
    arms = name_ads(first_rows, columns, named, numbered, warnings)
    ads = defaultdict(list)
    for entry in entries:
        ads[arms[entry.identity]].append(entry)
    if len(ads) > MAX_ARMS:
        raise LimitError(f"there are more than {MAX_ARMS:,} ads; check --id-column")
    unsure = columns.kind == "counts" and columns.names_groups and not named
    if (unsure or columns.kind == "posteriors") and (rows := _repeat(entries, lambda entry: arms[entry.identity])):
        cause = "and no column is known to name the ads" if unsure else "and posteriors do not add up"
        remedy = f", which may be {columns.header[columns.names[0]]!r} to sum the rows" if unsure else ""
        raise InputError(
            f"row {rows[1].row}: {rows[1].identity.name[:60]!r} is also in row {rows[0].row}, {cause}; "
            f"give --id-column{remedy}"
        )
    return ads


def _repeat(entries: list[Entry], name: Callable[[Entry], str]) -> tuple[Entry, Entry] | None:
    """The first two entries with the same name, date and segment."""
    seen: dict[tuple[str, ...], Entry] = {}
    for entry in entries:
        if (first := seen.setdefault((name(entry), *entry.dates, *entry.segment), entry)) is not entry:
            return first, entry
    return None


def _counts(entries: list[Entry]) -> tuple[int, int]:
    return sum(e.clicks * e.repeats for e in entries), sum(e.impressions * e.repeats for e in entries)


def _possible(ads: Ads, warnings: list[str]) -> Ads:
    """The ads but for those with more clicks than impressions. If most have, the columns are probably swapped."""
    counts = {name: _counts(own) for name, own in ads.items()}
    impossible = [name for name, (clicks, impressions) in counts.items() if clicks > impressions]
    if impossible:
        clicks, impressions = counts[impossible[0]]
        problem = f"clicks exceed impressions ({clicks:,} > {impressions:,} from row {ads[impossible[0]][0].row})"
        if len(impossible) > sum(0 < impressions >= clicks for clicks, impressions in counts.values()):
            raise InputError(f"{problem} for most ads; check --clicks-column and --impressions-column")
        warnings.append(Omission(f"left out {some(impossible)}, whose {problem}"))
    return {name: own for name, own in ads.items() if counts[name][0] <= counts[name][1]}


def _arms(ads: Ads, columns: Columns, number: Callable[[str], float | None]) -> list[Arm]:
    values = {}
    if columns.value is not None:
        averaged = columns.kind == "log" or bool(re.search("avg|average|cpc", key(columns.header[columns.value])))
        values = {name: value for name, own in ads.items() if (value := _value(own, number, averaged)) is not None}
        if not values:
            raise InputError("the value column is empty; fill it in, or check --value-column")
    usual = fmean(values.values()) if values else 1.0
    arms = []
    for name, own in ads.items():
        value = float(f"{values.get(name, usual):.15g}")
        try:
            if posterior := own[0].posterior:
                arms.append(Arm(name, alpha=posterior[0], beta=posterior[1], value=value))
            else:
                arms.append(Arm(name, *_counts(own), value=value))
        except InputError as error:
            raise type(error)(f"row {own[0].row}, ad {name[:60]!r}: {error}; check its cells") from None
    return arms


def _value(entries: list[Entry], number: Callable[[str], float | None], averaged: bool) -> float | None:
    """An ad's pay per click: its rows' values weighted by their clicks, or with no clicks their plain mean."""
    stated = []
    for entry in entries:
        try:
            value = number(entry.value)
            if value is None and entry.clicks:
                raise InputError("has clicks but no value; fill it in, or check --value-column")
            if value is not None and not 0 <= value <= 1e30:
                raise InputError(f"has the value {value:g}, outside 0 to 1e30; mend it, or check --value-column")
        except InputError as error:
            raise InputError(f"row {entry.row}: {error}") from None
        if value is not None and (value or entry.clicks or not averaged):  # an average of no clicks is no value
            stated.append((value, entry))
    clicked = any(entry.clicks for entry in entries)
    weights = [entry.repeats * (entry.clicks if clicked else 1) for _, entry in stated]
    return fmean([value for value, _ in stated], weights) if stated else None
