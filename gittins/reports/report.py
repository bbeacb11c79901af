"""What reading a report gives."""

from dataclasses import dataclass

from gittins.arms import Arm


class Omission(str):
    """A warning that an ad is, or may be, missing from the report's arms."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class ReportRow:
    """One ad's counts at one time and in one segment. `clicks` never exceeds `impressions`.

    Attributes:
        arm: The ad's id.
        time: The Unix time of the start of the hour or day. It is None where the report has no dates.
        context: The segment, such as {"device": "Mobile"}. A field whose cell is empty is left out.
    """

    arm: str
    time: float | None
    context: dict[str, str]
    impressions: int
    clicks: int


@dataclass(frozen=True, slots=True)
class SkippedRow:
    """A row that was not counted.

    Attributes:
        row: The row's number, as a spreadsheet shows it.
        reason: "total", "note" or "repeated header".
        text: The cell that names the row.
    """

    row: int
    reason: str
    text: str


@dataclass(frozen=True, slots=True)
class Report:
    """The ads of a report, their counts by date and segment, and how the file was read.

    Attributes:
        arms: The ads, with the rows of each ad summed.
        rows: The same counts by time and segment, in order of time. Empty with neither dates nor segments.
        kind: "counts", "log" (a row for each impression) or "posteriors".
        columns: The heading that was used for each role: id, clicks, impressions, date, device and so on.
        skipped: The rows below the header that were not counted.
        warnings: Sentences about anything that was left out or is in doubt.
        only_date: The date as it is written, where the whole report is of one day and so `rows` has no times.
    """

    arms: list[Arm]
    rows: list[ReportRow]
    kind: str
    columns: dict[str, str]
    skipped: list[SkippedRow]
    warnings: list[str]
    only_date: str | None = None
