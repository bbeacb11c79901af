"""Reports as counts by day, so that a later report can restate the days of an earlier one."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta
from statistics import fmean, median_high

from gittins.arms import MAX_ARMS, Arm
from gittins.errors import InputError, LimitError
from gittins.reports.dates import DAY, parse_dates
from gittins.reports.names import some
from gittins.reports.report import Report, ReportRow

RECENT_DAYS = 7
_EPOCH = date(1970, 1, 1)
_SUSPECT_SHARE = 0.8  # a day that is restated to less of its impressions gets a warning


@dataclass
class Days:
    """`rows` has one row for each ad, day and segment, in order of time. Days are those of UTC.

    `values` has every ad, with its pay per click or None. `cut_day` is a first day that starts after midnight.
    """

    rows: list[ReportRow] = field(default_factory=list)
    values: dict[str, float | None] = field(default_factory=dict)
    cut_day: float | None = None

    def arms(self) -> list[Arm]:
        """Each ad's totals. An ad that has no value takes the mean of the others'."""
        clicks, impressions = Counter[str](), Counter[str]()
        for row in self.rows:
            clicks[row.arm] += row.clicks
            impressions[row.arm] += row.impressions
        usual = fmean([value for value in self.values.values() if value is not None] or [1.0])
        return [
            Arm(name, clicks[name], impressions[name], value=usual if value is None else value)
            for name, value in self.values.items()
        ]

    def recent_volume(self) -> int:
        """The median impressions of the last few days that had any; 0 if none had."""
        return median_high([shown for shown in _volumes(self.rows).values() if shown][-RECENT_DAYS:] or [0])


def day_of(row: ReportRow) -> date:
    return _EPOCH + timedelta(seconds=row.time or 0.0)


def by_day(report: Report, date_order: str | None = None) -> Days | None:
    """The report's counts, with each day's hours summed; None if it has no dates.

    Raises `InputError` if a report of one day gives its date in a form that cannot be read.
    """
    if report.rows and report.rows[0].time is not None:
        rows = report.rows
    elif report.only_date:
        try:
            [time] = parse_dates([report.only_date], date_order)
        except InputError as error:
            raise InputError(f"{error}; or ignore the dates with --date-column none") from None
        whole = [ReportRow(arm.id, None, {}, arm.impressions or 0, arm.clicks or 0) for arm in report.arms]
        rows = [ReportRow(row.arm, time, row.context, row.impressions, row.clicks) for row in report.rows or whole]
    else:
        return None
    first, hourly = rows[0].time or 0.0, len({(row.time or 0.0) % DAY for row in rows}) > 1
    values = {arm.id: arm.value if "value" in report.columns else None for arm in report.arms}
    return Days(summed_by_day(rows), values, first // DAY * DAY if hourly and first % DAY else None)


def summed_by_day(rows: list[ReportRow]) -> list[ReportRow]:
    """One row for each ad, day and segment, in order of time."""
    sums: dict[tuple[float, str, tuple[tuple[str, str], ...]], list[int]] = {}
    for row in rows:
        counts = sums.setdefault(((row.time or 0.0) // DAY * DAY, row.arm, tuple(sorted(row.context.items()))), [0, 0])
        counts[0] += row.impressions
        counts[1] += row.clicks
    ordered = sorted(sums.items(), key=lambda item: item[0][0])
    return [ReportRow(arm, day, dict(context), *counts) for (day, arm, context), counts in ordered]


def restated(earlier: Days, later: Days, warnings: list[str]) -> Days:
    """Both together. On each of its days, `later` replaces the figures of every ad that it names on any day.

    An ad that it does not name keeps its figures, since an export may have been filtered. So does a `cut_day` that
    `earlier` knows more of.
    """
    before = _volumes([row for row in earlier.rows if row.arm in later.values])
    after = _volumes(later.rows)
    if later.cut_day is not None and after[later.cut_day] < before[later.cut_day]:
        del after[later.cut_day]
    kept = [row for row in earlier.rows if row.time not in after or row.arm not in later.values]
    added = [row for row in later.rows if row.time in after]
    if shrunk := {str(day_of(row)): row.time for row in added if after[row.time] < _SUSPECT_SHARE * before[row.time]}:
        first = next(iter(shrunk.values()))
        warnings.append(
            f"far fewer impressions replace those of {some(list(shrunk))} ({after[first]:,} for {before[first]:,}); "
            "check that the report is whole, and that the newest report comes last"
        )
    values = earlier.values | {
        name: earlier.values.get(name) if value is None else value for name, value in later.values.items()
    }
    if len(values) > MAX_ARMS:
        raise LimitError(f"the reports hold more than {MAX_ARMS:,} ads between them")
    return Days(sorted(kept + added, key=lambda row: row.time or 0.0), values)


def needs_dates(name: str) -> InputError:
    return InputError(
        f"{name} has no dates, so it cannot be joined to other reports; "
        "export it with a row for each ad and day, or name its dates with --date-column"
    )


def _volumes(rows: list[ReportRow]) -> Counter[float | None]:
    volumes = Counter[float | None]()
    for row in rows:
        volumes[row.time] += row.impressions
    return volumes
