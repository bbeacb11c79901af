"""What reading a report gives."""

from dataclasses import dataclass

from gittins.arms import Arm


@dataclass(frozen=True, slots=True)
class ReportRow:
    """One ad's counts at one time and in one segment. `clicks` never exceeds `impressions`."""

    arm: str
    time: float | None  # Unix time of the start of the hour or day; None where the report has no dates
    context: dict[str, str]  # such as {"device": "Mobile"}; a field whose cell is empty is left out
    impressions: int
    clicks: int


@dataclass(frozen=True, slots=True)
class SkippedRow:
    """A row that was not counted."""

    row: int  # as a spreadsheet numbers it
    reason: str  # "total", "note" or "repeated header"
    text: str  # the cell that names the row


@dataclass(frozen=True, slots=True)
class Report:
    """The ads of a report, their counts by date and segment, and how the file was read."""

    arms: list[Arm]
    rows: list[ReportRow]  # in order of time, and summing to `arms`; empty with neither dates nor a breakdown
    kind: str  # "counts", "log" (a row for each impression) or "posteriors"
    columns: dict[str, str]  # the heading used for each role: id, clicks, impressions, date, device and so on
    skipped: list[SkippedRow]  # below the header
    warnings: list[str]
    only_date: str | None = None  # as it is written, where the whole report is of one day and so `rows` has no times
