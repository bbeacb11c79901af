"""Options that several commands share."""

import sys
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from gittins.arms import Arm

if TYPE_CHECKING:
    from gittins.reports import Report

_REPORT_OPTIONS = {
    "id_column": "the column that names the ad; join several with +",
    "clicks_column": "the column of clicks",
    "impressions_column": "the column of impressions",
    "losses_column": "the column of impressions without a click, in place of the impressions",
    "value_column": "the column of pay per click",
    "date_column": "the column of dates, or none",
    "segment_column": "the column of a breakdown such as device, or none; join several with +",
}


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_discount(parser: ArgumentParser) -> None:
    parser.add_argument("--gamma", type=float, help="the discount; 1 by default beside a horizon")
    parser.add_argument("--horizon", type=float, help="pulls left, this one included")


def add_prior(parser: ArgumentParser) -> None:
    parser.add_argument("--prior", type=float, nargs=2, metavar=("ALPHA", "BETA"), help="a Beta prior")


def add_file_format(parser: ArgumentParser) -> None:
    parser.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    parser.add_argument("--encoding", help="such as windows-1252; by default UTF-8, or what a byte-order mark says")
    parser.add_argument("--decimal", choices=".,", metavar="MARK", help="the decimal mark: a point or a comma")


def add_report(parser: ArgumentParser, *, optional: bool = False) -> None:
    parser.add_argument("report", type=Path, nargs="?" if optional else None, help="a report or log, as CSV or .xlsx")
    for name, summary in _REPORT_OPTIONS.items():
        parser.add_argument("--" + name.replace("_", "-"), metavar="NAME", help=summary)
    parser.add_argument("--date-order", choices=("dmy", "mdy", "ymd"), help="how to read a date such as 03/04/26")
    add_file_format(parser)


def report(options: Namespace, *, breakdown: bool = True) -> "Report":
    """The report that the options name. Says on stderr what was read."""
    from gittins.reports import ReportOptions, load_report

    chosen = {name: getattr(options, name) for name in ReportOptions.__annotations__}
    found = load_report(options.report, breakdown=breakdown, **chosen)
    for line in _describe(found):
        print(f"gittins: {line}", file=sys.stderr)
    return found


def report_arms(options: Namespace) -> list[Arm]:
    """The report's ads, for a command that has no use for dates and segments."""
    return report(options, breakdown=False).arms


def _describe(found: "Report") -> list[str]:
    from gittins.reports.names import some

    read = f"read {_number_of(len(found.arms), 'ad')} ({some([arm.id for arm in found.arms])})"
    if found.kind != "posteriors":
        clicks, shown = (sum(getattr(arm, name) for arm in found.arms) for name in ("clicks", "impressions"))
        read += f" with {_number_of(clicks, 'click')} in {_number_of(shown, 'impression')}"
    if found.kind == "log":
        read += ", taking each row as one impression"
    lines = [read, "columns: " + ", ".join(f"{role} {heading!r}" for role, heading in found.columns.items())]
    if found.rows:
        times = {row.time for row in found.rows} - {None}
        segments = {tuple(row.context.items()) for row in found.rows if row.context}
        parts = [_number_of(len(each), noun) for each, noun in ((times, "period"), (segments, "segment")) if each]
        lines += [f"the counts are split over {' and '.join(parts)}"] if parts else []
    skipped = defaultdict(list)
    for row in found.skipped:
        skipped[row.reason].append(f"row {row.row} {row.text[:60]!r}" if row.text else f"row {row.row}")
    for reason, rows in skipped.items():
        more = f" and {len(rows) - 5:,} more" if len(rows) > 5 else ""
        lines.append(f"skipped {_number_of(len(rows), reason)}: {', '.join(rows[:5])}{more}")
    return lines + [f"warning: {warning}" for warning in found.warnings]


def _number_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
