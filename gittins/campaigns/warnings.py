"""A campaign's warnings, each with a code and a plain sentence."""

from gittins._base.texts import MAX_CONTEXT_FIELDS
from gittins.campaigns.contexts import MAX_SEGMENTS
from gittins.campaigns.document import SHARE_SLACK, ArmEntry
from gittins.campaigns.state import CampaignState
from gittins.policy import anomalies
from gittins.policy.contest import Contest
from gittins.policy.exposures import Exposures
from gittins.results.status import CampaignWarning


def warnings(campaign: CampaignState, exposures: Exposures, contest: Contest, now: float) -> list[CampaignWarning]:
    """The most urgent come first."""
    settings, arms, spent, found = campaign.settings, campaign.document.arms, int(campaign.totals["spent"]), {}
    if not any(arm.playing for arm in arms):
        found["all_paused"] = "Every ad is paused, so no ad is being served. Resume one to serve again."
    elif unmet := _unmet_shares(arms, settings.holdout):
        found["shares_unmet"] = unmet
    if silence := anomalies.silence(exposures, now, settings.click_window_seconds):
        found["clicks_stopped"] = (
            f"The last {silence.impressions:,.0f} impressions brought no click, though about {silence.due:,.0f} were "
            "due. Check that clicks are being reported."
        )
    if settings.budget and spent > settings.budget:
        found["over_budget"] = (
            f"The campaign has had {spent:,} impressions, which is over its budget of {settings.budget:,}. It still "
            "serves ads, so raise the budget or stop asking for them."
        )
    if burst := anomalies.burst(exposures, now, silence is not None):
        found["burst_without_clicks"] = (
            f"A recent burst of {burst.impressions:,.0f} impressions brought {burst.clicks:,.0f} of about "
            f"{burst.due:,.0f} clicks that were due. Check for bots, or for ads that did not load."
        )
    if (former := anomalies.former_leader(exposures, contest)) is not None:
        found["leader_changed"] = f'The leader has changed from "{arms[former].id}" to "{arms[contest.leader].id}".'
    if campaign.extras.segments.overflowed:
        found["segments_overflow"] = (
            f"Some contexts lay past the limit of {MAX_CONTEXT_FIELDS} fields and {MAX_SEGMENTS:,} segments, so they "
            "share one segment. Send fewer distinct values."
        )
    return [CampaignWarning(*pair) for pair in found.items()]


def _unmet_shares(arms: list[ArmEntry], holdout: float) -> str | None:
    if (most := sum(arm.max_share for arm in arms if arm.playing)) < 1.0 - SHARE_SLACK:
        return (
            f"The ads that are not paused may have only {100 * most:.3g}% of the impressions in all, so they are shown "
            "more than their max_share. Resume an ad, or raise a max_share."
        )
    playing = [arm for arm in arms if arm.playing]
    if capped := next((arm for arm in playing if arm.max_share < holdout / len(playing) - SHARE_SLACK), None):
        return (
            f'With so few ads playing, the holdout alone gives "{capped.id}" more than its max_share of '
            f"{100 * capped.max_share:.3g}%. Resume an ad, or lower the holdout."
        )
    owed = next((arm for arm in arms if arm.paused and arm.min_share and not arm.retired), None)
    return (
        f'"{owed.id}" is paused, so it is not getting its min_share of {100 * owed.min_share:.3g}%.' if owed else None
    )
