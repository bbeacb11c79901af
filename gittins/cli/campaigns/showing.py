"""The actions that read campaigns."""

from argparse import Namespace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from gittins.cli import options as shared
from gittins.cli.campaigns.actions import add_service_action, connect
from gittins.cli.output import chance, percent, print_json, print_table, printable
from gittins.errors import InputError

if TYPE_CHECKING:
    from gittins.results.status import ArmStatus, CampaignStatus, Lift

_PAGE = 1_000


def add_actions(actions: Any) -> None:
    listing = add_service_action(actions, "list --search sweet", _list, named=False)
    listing.add_argument("--search", default="", help="part of a name")
    show = add_service_action(actions, "show sweets --context device=phone", _show)
    show.add_argument("--context", nargs="+", default=[], metavar="FIELD=VALUE", help="the figures for one segment")
    for parser in (listing, show, add_service_action(actions, "changes sweets", _changes)):
        shared.add_json(parser)


def _list(options: Namespace) -> None:
    """List the campaigns, those with warnings first."""
    with connect(options) as client:
        found = client.overview(options.search, "name", limit=_PAGE)
        campaigns = found.campaigns
        for offset in range(_PAGE, found.matching, _PAGE):
            campaigns += client.overview(options.search, "name", offset=offset, limit=_PAGE).campaigns
    campaigns.sort(key=lambda each: not each.warnings)
    if options.json:
        print_json(campaigns)
        return
    rows = (
        (
            *(each.name, each.arms, each.impressions, each.clicks),
            percent(each.clicks / each.impressions) if each.impressions else None,
            each.leader,
            chance(each.probability_best),
            " ".join(warning.code for warning in each.warnings) or None,
        )
        for each in campaigns
    )
    print_table(("campaign", "ads", "impressions", "clicks", "rate", "leader", "chance best", "warnings"), rows)


def _show(options: Namespace) -> None:
    """Say which ad leads, how sure that is, and what the campaign has earned."""
    if not all("=" in pair for pair in options.context):
        raise InputError("must be like device=phone", "context")
    with connect(options) as client:
        status = client.get_campaign(options.name, context=dict(pair.split("=", 1) for pair in options.context))
    if options.context and not options.json:
        seen = any(arm.share for arm in status.arms)
        print(
            "The rates, chances and shares are for this segment. The counts and the lift are the whole campaign's."
            if seen
            else "This segment has had no traffic lately. If it never had any, these are the whole campaign's figures."
        )
    print_json(status) if options.json else print_status(status)


def print_status(status: "CampaignStatus") -> None:
    budget = f" of a budget of {status.budget:,}" if status.budget else ""
    holdout = f", {100 * status.holdout:g}% of them at random" if status.holdout else ""
    lines = [f"{status.name} has shown {status.spent:,} impressions{budget}{holdout}."]
    if leader := next((arm for arm in status.arms if arm.id == status.leader), None):
        verdict = "The result is settled" if status.settled else "It is too soon to stop"
        lines.append(
            f"{leader.id} leads, and its chance of being the best is {chance(leader.probability_best)}. {verdict}."
        )
    if lift := status.lift or status.modelled_lift:
        lines.append(_lift_sentence(lift))
    for line in (*lines, *(f"Warning: {warning.message}" for warning in status.warnings), ""):
        print(printable(line))
    worth = "mean reward" if status.numeric else "rate"
    header = "ad", "state", "value", "impressions", "clicks", worth, "95% interval", "chance best", "recent share"
    served = sorted(status.arms, key=lambda arm: (-arm.share, arm.paused, -arm.impressions))
    rows = [_arm_row(arm, "paused" if arm.paused else "on", status.numeric) for arm in served]
    print_table(header, rows + [_arm_row(arm, "retired", status.numeric) for arm in status.retired])


def _lift_sentence(lift: "Lift") -> str:
    source = "Measured against the holdout" if lift.method == "holdout" else "By the model's estimate"
    gained = f"{lift.gained:+,.0f} clicks" if lift.unit == "clicks" else f"{lift.gained:+,.2f} in earnings"
    interval = f"95% interval {lift.lower:+.1%} to {lift.upper:+.1%}"
    return f"{source}, the lift over an even split is {lift.estimate:+.1%} ({interval}), which is {gained}."


def _arm_row(arm: "ArmStatus", state: str, numeric: bool) -> tuple[Any, ...]:
    """An arm that was never shown has no rate: the model's figure would be only its prior."""
    shown = "{:,.4g}".format if numeric else percent
    rate = (shown(arm.rate), f"{shown(arm.lower)} to {shown(arm.upper)}") if arm.impressions else (None, None)
    return (
        arm.id,
        state,
        arm.value,
        arm.impressions,
        arm.clicks,
        *rate,
        chance(arm.probability_best) if state == "on" else None,
        f"{arm.share:.1%}",
    )


def _changes(options: Namespace) -> None:
    """List the edits of a campaign's settings, newest first."""
    with connect(options) as client:
        changes = client.changes(options.name)
    if options.json:
        print_json(changes)
        return
    rows = (
        (
            f"{datetime.fromtimestamp(change.time, UTC):%Y-%m-%d %H:%M:%S}",
            each.arm,
            each.field,
            *map(_plain, (each.before, each.after)),
        )
        for change in changes
        for each in change.fields
    )
    print_table(("time (UTC)", "ad", "setting", "before", "after"), rows)


def _plain(setting: Any) -> Any:
    if isinstance(setting, dict):
        setting = [f"{name} {_plain(value)}" for name, value in setting.items()]
    if isinstance(setting, list):
        return ", ".join(map(str, setting)) or None
    return str(setting).lower() if isinstance(setting, bool) else setting
