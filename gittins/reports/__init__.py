"""Ad reports, as platforms export them and people type them."""

from gittins.reports.reader import ReportOptions, load_report, read_report
from gittins.reports.report import Report, ReportRow, SkippedRow

__all__ = ["Report", "ReportOptions", "ReportRow", "SkippedRow", "load_report", "read_report"]
