"""A report as a new campaign's arms and starting counts."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from gittins.arms import Arm
from gittins.reports.report import Report, ReportRow


def arms_without_counts(report: Report) -> list[Arm]:
    return [Arm(arm.id, value=arm.value) for arm in report.arms]


def batches(rows: list[ReportRow]) -> Iterator[dict[str, Any]]:
    """The arguments of `add_counts` for each period and segment. Rows with no date make one period."""
    groups = defaultdict(list)
    for row in rows:
        counts = {"id": row.arm, "impressions": row.impressions, "clicks": row.clicks}
        groups[row.time, tuple(row.context.items())].append(counts)
    for number, ((time, context), arms) in enumerate(groups.items()):
        when = 0.0 if time is None else max(time, 0.0)
        yield {"batch_id": f"report {number}", "arms": arms, "time": when, "context": dict(context), "starting": True}
