"""Each ad's counts by date and segment."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import count

from gittins.errors import InputError
from gittins.reports.cells import BLANKS
from gittins.reports.columns import MAX_SEGMENT_COLUMNS, Columns, Named
from gittins.reports.dates import DAY, PERIOD_DASH, AmbiguousDatesError, NotDatesError, parse_dates
from gittins.reports.entries import Entry
from gittins.reports.report import ReportRow

MAX_TIMES = 1_000
MAX_SEGMENTS = 1_000
_HOUR = 3_600

Ads = dict[str, list[Entry]]


def break_down(
    ads: Ads, columns: Columns, named: Named, order: str | None, warnings: list[str]
) -> tuple[list[ReportRow], dict[str, int]]:
    """The rows, and the column behind the date and behind each field of their contexts.

    A column that the caller did not name is used only if some ad has two values in it. Otherwise it describes the
    ads, as a start date does, and does not break their counts down.
    """
    times: dict[str, float] = {}
    labels: set[str] = set()  # the cells of a column that is headed as dates are, but holds something else
    dated = named["date"] or any(_varies(date for entry in own for date in entry.dates) for own in ads.values())
    if columns.date is not None and dated:
        dates = dict.fromkeys(date for own in ads.values() for entry in own for date in entry.dates)
        try:
            times = dict(zip(dates, parse_dates([date.strip() for date in dates], order), strict=True))
        except (NotDatesError, AmbiguousDatesError) as error:
            found = (e.row for own in ads.values() for e in own if e.dates[0].strip() == error.cell)
            row = min(found, default=None)
            problem = f"{f'row {row}, ' if row else ''}column {columns.header[columns.date]!r}: {error}"
            if named["date"] or order or isinstance(error, AmbiguousDatesError):
                raise InputError(f"{problem}; or ignore the dates with --date-column none") from None
            labels = set(dates) if len(dates) <= MAX_SEGMENTS and columns.kind == "counts" else set()
            warnings.append(f"{problem}, so the column is {'read as a segment' if labels else 'ignored'}")

    fields = _fields(ads, columns, bool(named["segment"]), len(labels), warnings)
    used = {field: columns.segments[field] for field in fields}
    hours = _hours(ads, fields["hour"]) if "hour" in fields and times else {}
    hour_at = fields.pop("hour") if hours else None
    if hours and any(time % DAY for time in times.values()):  # the dates hold their hours already
        hours = dict.fromkeys(hours, 0)
    if columns.date is not None and (times or labels):
        used["date"] = columns.date
    if not used:
        return [], {}

    width = _width({time // _HOUR * _HOUR for time in times.values()}, set(hours.values()) or {0})
    rows = []
    for arm, own in ads.items():
        cells: dict[tuple[float | None, tuple[tuple[str, str], ...]], list[int]] = defaultdict(lambda: [0, 0])
        for entry in own:
            context = tuple((field, entry.segment[at]) for field, at in fields.items() if entry.segment[at])
            context += (("date", entry.dates[0].strip()),) if labels and entry.dates[0].strip() else ()
            hour = 0 if hour_at is None else hours[entry.segment[hour_at]]
            repeats = 1 if times else entry.repeats
            for time in [(times[date] + hour) // width * width for date in entry.dates] if times else [None]:
                counts = cells[time, context]
                counts[0] += entry.impressions * repeats
                counts[1] += entry.clicks * repeats
        ordered = sorted(cells.items(), key=lambda item: item[0][0] or 0)
        _move_late_clicks([counts for _, counts in ordered])
        rows += [ReportRow(arm, time, dict(context), *counts) for (time, context), counts in ordered]
    return sorted(rows, key=lambda row: row.time or 0), used


def only_date(ads: Ads, columns: Columns, sample: list[list[str]]) -> str | None:
    """The date that every row has, unless it starts a longer period. `sample` holds the first rows."""
    dates = (date.strip() for own in ads.values() for entry in own for date in entry.dates)
    first = next(dates, "")
    if columns.date is None or not first or any(date != first for date in dates):
        return None
    ends = set(re.split(PERIOD_DASH, first))
    if columns.kinds[columns.date] == "period":
        ends |= {row[at].strip() for at in columns.of_kind("period_end") for row in sample if at < len(row)}
    return first if len(ends - BLANKS) == 1 else None


def _varies(cells: Iterable[str]) -> bool:
    rest = iter(cells)
    first = next(rest, None)
    return any(cell != first for cell in rest)


def _fields(ads: Ads, columns: Columns, named: bool, labels: int, warnings: list[str]) -> dict[str, int]:
    """The place in an entry's segment of each field to use. `labels` counts the dates that are read as segments."""
    fields: dict[str, int] = {}
    segments = {entry.segment for own in ads.values() for entry in own}
    for at, (field, column) in enumerate(columns.segments.items()):
        if named or any(_varies(entry.segment[at] for entry in own) for own in ads.values()):
            combinations = len({tuple(segment[place] for place in (*fields.values(), at)) for segment in segments})
            if combinations * max(labels, 1) <= MAX_SEGMENTS and len(fields) + bool(labels) < MAX_SEGMENT_COLUMNS:
                fields[field] = at
            else:
                warnings.append(
                    f"column {columns.header[column]!r} is summed over, since it would make more than "
                    f"{MAX_SEGMENTS:,} segments or {MAX_SEGMENT_COLUMNS} fields; choose with --segment-column"
                )
    return fields


def _hours(ads: Ads, at: int) -> dict[str, int]:
    """The seconds from midnight of each cell such as 7 or "07:00:00 - 07:59:59"; nothing unless all are hours."""
    cells = {entry.segment[at] for own in ads.values() for entry in own}
    matches = {cell: re.fullmatch(r"([01]?\d|2[0-3])(:[\d: –-]+)?", cell) for cell in cells}
    hours = {cell: _HOUR * int(match[1]) for cell, match in matches.items() if match}
    return hours if len(hours) == len(cells) else {}


def _width(starts: set[float], hours: set[int]) -> int:
    """The shortest period, of an hour or 1, 2, 4… days, that leaves at most MAX_TIMES different times."""
    if len(starts) * len(hours) <= MAX_TIMES:
        return _HOUR
    return next(w for w in (DAY << n for n in count()) if len({start // w for start in starts}) <= MAX_TIMES)


def _move_late_clicks(cells: list[list[int]]) -> None:
    """Move clicks beyond a cell's impressions to earlier cells, or failing that to later ones.

    A click can be dated after its impression. `cells` holds one ad's impressions and clicks, in order of time.
    """
    spare = 0
    for counts in (*reversed(cells), *cells):
        clicks = counts[1] + spare
        counts[1] = min(clicks, counts[0])
        spare = clicks - counts[1]
