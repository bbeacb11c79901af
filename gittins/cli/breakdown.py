"""Giving a report's dates and segments to the policy."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from gittins.arms import Arm

if TYPE_CHECKING:
    from gittins.reports import Report


def arms_without_counts(report: "Report") -> list[Arm]:
    return [Arm(arm.id, value=arm.value) for arm in report.arms]


def batches(report: "Report") -> Iterator[dict[str, Any]]:
    """The arguments of `add_counts` for each period and segment. Rows with no date make one period."""
    groups = defaultdict(list)
    for row in report.rows:
        counts = {"id": row.arm, "impressions": row.impressions, "clicks": row.clicks}
        groups[row.time, tuple(row.context.items())].append(counts)
    for number, ((time, context), arms) in enumerate(groups.items()):
        when = 0.0 if time is None else max(time, 0.0)
        yield {"batch_id": f"report {number}", "arms": arms, "time": when, "context": dict(context), "starting": True}


def effective_arms(report: "Report") -> list[Arm]:
    """The report's ads, with counts from which the effects of good days and good segments have been taken out."""
    if not report.rows:
        return report.arms
    from gittins.campaigns.campaign import Campaign

    end = max(max(row.time or 0.0 for row in report.rows), 0.0)
    campaign = Campaign(arms_without_counts(report), clock=lambda: end)
    for batch in batches(report):
        campaign.add_counts(**batch)
    return campaign.effective_arms()
