"""Giving a report's dates and segments to the policy."""

from typing import TYPE_CHECKING, Any

from gittins.arms import Arm

if TYPE_CHECKING:
    from gittins.campaigns.campaign import Campaign
    from gittins.reports import Report, ReportRow


def _campaign(arms: list[dict[str, Any]], rows: "list[ReportRow]", **settings: Any) -> "Campaign":
    """A campaign that starts from the rows, or if there are none from the arms' own counts."""
    from gittins.campaigns.campaign import Campaign
    from gittins.reports.batches import batches

    end = max((max(row.time or 0.0, 0.0) for row in rows), default=0.0)
    uncounted = [{**arm, "clicks": 0, "impressions": 0} for arm in arms] if rows else arms
    campaign = Campaign(uncounted, clock=lambda: end, **settings)
    for batch in batches(rows):
        campaign.add_counts(**batch)
    return campaign


def effective_arms(report: "Report") -> list[Arm]:
    """The report's ads, with counts from which the effects of good days and good segments have been taken out."""
    if not report.rows:
        return report.arms
    return _campaign([arm.as_dict() for arm in report.arms], report.rows).effective_arms()


def next_batch(
    arms: list[dict[str, Any]], rows: "list[ReportRow]", count: int, budget: int | None, prior: Any
) -> dict[str, int]:
    """Split `count` impressions, of `budget` that are left, among arms that are given as a campaign takes them."""
    return _campaign(arms, rows, budget=budget, prior=prior).allocate(count)


def allocation(report: "Report", count: Any, **settings: Any) -> dict[str, int]:
    """As `gittins.allocate`. Where the report has several dates and no look-ahead is given, as `gittins weights`."""
    from gittins.policy.allocate import allocate
    from gittins.reports.days import summed_by_day

    dated = report.rows and report.rows[0].time is not None
    if not dated or settings.get("gamma") is not None or settings.get("horizon") is not None:
        return allocate(effective_arms(report), count, **settings)
    arms = [arm.as_dict() for arm in report.arms]
    return next_batch(arms, summed_by_day(report.rows), count, None, settings.get("prior"))
