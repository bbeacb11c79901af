"""Ad reports, as platforms export them and people type them."""

from gittins.reports.reader import read_report

__all__ = ["read_report"]
