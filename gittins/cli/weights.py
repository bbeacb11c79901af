"""Print tomorrow's weights, from one report or several. A later report's days replace those of an earlier one."""

import csv
import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from gittins._base import checks
from gittins._base.csv_files import csv_output
from gittins._base.texts import inert_cell
from gittins.arms import Arm, check_id
from gittins.cli import breakdown, options as shared
from gittins.cli.output import did_you_mean, percent, print_json, print_table
from gittins.errors import InputError
from gittins.reports import ReportRow, days as daily, history
from gittins.reports.cells import clean
from gittins.reports.days import Days
from gittins.reports.names import some

_MAX_DECIMALS = 6


class _Counts(NamedTuple):
    """What the reports say between them. `volume` is the usual day's impressions, and `ads` has each ad's totals."""

    ads: list[Arm]
    rows: list[ReportRow]
    volume: int


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "example: gittins weights last-7-days.csv --history history.csv --days-left 10 --output weights.csv"
    shared.add_report(parser)
    parser.add_argument("later", type=Path, nargs="*", metavar="report", help="later reports, the newest last")
    parser.add_argument("--history", type=Path, metavar="FILE", help="a CSV file in which every day seen is kept")
    parser.add_argument("--count", type=float, help="tomorrow's impressions; by default those of a recent day")
    left = parser.add_mutually_exclusive_group()
    left.add_argument("--days-left", type=float, metavar="DAYS", help="of the campaign, with tomorrow")
    left.add_argument("--impressions-left", type=float, metavar="COUNT", help="of the campaign, with tomorrow's")
    for name, bound in (("min", "least"), ("max", "greatest")):
        summary = f"the {bound} weight of every ad, as 5%% or 0.05, or of one ad, as Dark=5%%; may be repeated"
        parser.add_argument(f"--{name}-share", action="append", default=[], metavar="[AD=]SHARE", help=summary)
    parser.add_argument(
        "--exclude", action="append", default=[], metavar="AD", help="give it no weight; may be repeated"
    )
    parser.add_argument("--add", action="append", default=[], metavar="AD", help="a new ad; may be repeated")
    shared.add_prior(parser)
    parser.add_argument("--decimals", type=int, default=2, metavar="N", help="of the percentages; 2 by default")
    parser.add_argument("--output", "-o", type=Path, metavar="FILE", help="write CSV to this file")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--csv", action="store_true", help="print CSV")
    form.add_argument("--json", action="store_true", help="print JSON")


def run(options: Namespace) -> None:
    checks.whole(options.decimals, "--decimals", 0, _MAX_DECIMALS)
    _check_files(options)
    with ExitStack() as stack:
        path = stack.enter_context(history.locked(options.history)) if options.history else None
        known = history.read_history(path) if path else None
        counts, days = _read(options, known)
        arms, count = _arms(options, counts.ads), _count(options, counts.volume)
        allocation = breakdown.next_batch(arms, counts.rows, count, _budget(options, count), options.prior)
        if path and days:
            history.write_history(path, days)
    _print(options, counts.ads, allocation, _units(arms, allocation, 100 * 10**options.decimals))


def _say(line: str) -> None:
    print(f"gittins: {line}", file=sys.stderr)


def _check_files(options: Namespace) -> None:
    """Nothing that is read may be overwritten, but for the history by its own next version."""
    reports = {path.resolve() for path in (options.report, *options.later)}
    if options.history and options.history.resolve() in reports:
        raise InputError("is read without being named as a report too; give it only once", "--history")
    if options.output and options.output.resolve() in {*reports, (options.history or options.report).resolve()}:
        raise InputError("would overwrite a report or the history; name another file", "--output")
    if options.output and not options.output.resolve().parent.is_dir():
        raise InputError(f"there is no folder {str(options.output.parent)!r}", "--output")


def _read(options: Namespace, known: Days | None) -> tuple[_Counts, Days | None]:
    """The counts, and the same by day unless the one report has no dates."""
    days, alone = known or Days(), not (known or options.later)
    for path in (options.report, *options.later):
        try:
            report = shared.report(Namespace(**vars(options) | {"report": path}))
            later = daily.by_day(report, options.date_order)
        except InputError as error:
            raise type(error)(str(error) if str(path) in str(error) else f"{path}: {error}") from None
        if later is None:
            if not alone:
                raise daily.needs_dates(str(path))
            volume = -(-sum(arm.impressions or 0 for arm in report.arms) // daily.RECENT_DAYS)
            _say("warning: the report has no dates, so an ad that ran on good days looks better than it is")
            if options.count is None:
                _say(f"warning: it is taken to cover {daily.RECENT_DAYS} days; give tomorrow's impressions as --count")
            return _Counts(report.arms, report.rows, volume), None
        warnings: list[str] = []
        days = daily.restated(days, later, warnings)
        for warning in warnings:
            _say(f"warning: {path}: {warning}")
    _say(f"the counts run from {daily.day_of(days.rows[0])} to {daily.day_of(days.rows[-1])}")
    named = {arm.id for arm in report.arms}.union(map(clean, options.exclude))
    if absent := [name for name in days.values if name not in named]:
        _say(f"warning: the last report lacks {some(absent)}; give --exclude for an ad that has ended")
    return _Counts(days.arms(), days.rows, days.recent_volume()), days


def _arms(options: Namespace, ads: list[Arm]) -> list[dict[str, Any]]:
    """Each ad as a campaign takes it, with its counts and its limits."""
    usual, unlimited = fmean(ad.value for ad in ads), {"min_share": 0.0, "max_share": 1.0}
    arms = {ad.id: ad.as_dict() | unlimited for ad in ads}
    for name in map(clean, options.add):
        arms.setdefault(name, Arm(check_id(name, "--add"), value=usual).as_dict() | unlimited)

    def named(text: str, option: str) -> dict[str, Any]:
        if (name := clean(text)) not in arms:
            raise InputError(f"no report has an ad named {name[:60]!r}{did_you_mean(name, arms)}", option)
        return arms[name]

    for setting, option in (("min_share", "--min-share"), ("max_share", "--max-share")):
        for text in sorted(getattr(options, setting), key=lambda text: "=" in text):  # one ad's own share wins
            name, is_own, share = text.rpartition("=")
            for arm in [named(name, option)] if is_own else arms.values():
                arm[setting] = _share(share, option)
    for name in options.exclude:
        named(name, "--exclude")["paused"] = True
    _check_shares([arm for arm in arms.values() if not arm.get("paused")])
    return [arm | {"min_share": 0.0, "max_share": 0.0} if arm.get("paused") else arm for arm in arms.values()]


def _check_shares(playing: list[dict[str, Any]]) -> None:
    """A campaign would refuse the same shares, but not in the words of this command."""
    if not playing:
        raise InputError("leaves no ad to give the impressions to", "--exclude")
    for arm in playing:
        if arm["min_share"] > arm["max_share"]:
            raise InputError(f"is above the --max-share of {arm['id'][:60]!r}", "--min-share")
    least, most = (round(sum(arm[name] for arm in playing), 9) for name in ("min_share", "max_share"))
    if least > 1.0:
        raise InputError(f"comes to {100 * least:g}% over all the ads, and must be 100% or less", "--min-share")
    if most < 1.0:
        raise InputError(f"comes to {100 * most:g}% over all the ads, and must be 100% or more", "--max-share")


def _share(text: str, option: str) -> float:
    figure = text.strip().removesuffix("%")
    try:
        return checks.number(float(figure) / (100.0 if "%" in text else 1.0), option, 0.0, 1.0)
    except ValueError:
        raise InputError(f"must be from 0% to 100%, or from 0 to 1, not {text[:60]!r}", option) from None


def _count(options: Namespace, volume: int) -> int:
    from gittins.policy.allocate import MAX_BATCH

    if options.count is not None:
        return checks.whole(options.count, "--count", 1, MAX_BATCH)
    if not volume:
        raise InputError("is needed, since the report has no impressions to tell tomorrow's from", "--count")
    if options.impressions_left is not None:
        volume = min(volume, checks.whole(options.impressions_left, "--impressions-left", 1))
    return min(volume, MAX_BATCH)


def _budget(options: Namespace, count: int) -> int | None:
    if options.days_left is not None:
        return min(round(count * checks.number(options.days_left, "--days-left", 1.0, 1e6)), checks.MAX_COUNT)
    if options.impressions_left is not None:
        return checks.whole(options.impressions_left, "--impressions-left", count)
    return None


def _units(arms: list[dict[str, Any]], allocation: dict[str, int], whole: int) -> dict[str, int]:
    """Each ad's part of `whole`, within its limits where the rounding allows."""
    import numpy as np

    from gittins.policy.rounding import whole_parts

    playing = [arm for arm in arms if arm["id"] in allocation]
    parts, least, most = np.array([(allocation[arm["id"]], arm["min_share"], arm["max_share"]) for arm in playing]).T
    return dict(zip((arm["id"] for arm in playing), whole_parts(parts, whole, least, most).tolist(), strict=True))


def _print(options: Namespace, ads: list[Arm], allocation: dict[str, int], units: dict[str, int]) -> None:
    """An ad that is left out is listed with no weight, so that an upload of the weights stops it."""
    totals, count = {ad.id: ad for ad in ads}, sum(allocation.values())
    names = sorted(totals | allocation, key=lambda name: (-units.get(name, 0), -allocation.get(name, -1)))
    percents = {name: f"{units.get(name, 0) / 10**options.decimals:.{options.decimals}f}" for name in names}
    allocation = {name: allocation.get(name, 0) for name in names}
    _say(f"the weights are for a day of {count:,} impressions")
    if options.output or options.csv:
        with csv_output(options.output) as file:
            rows = ((inert_cell(name), percents[name], allocation[name]) for name in names)
            writer = csv.writer(file, lineterminator="\r\n" if options.output else "\n")
            writer.writerows([("id", "percent", "impressions"), *rows])
    if options.json:
        weights = {name: units.get(name, 0) / 10 ** (options.decimals + 2) for name in names}
        print_json({"count": count, "weights": weights, "allocation": allocation})
    elif not options.csv:
        print_table(
            ("id", "weight", "impressions", "shown so far", "click rate"),
            ((name, f"{percents[name]}%", allocation[name], *_so_far(totals.get(name))) for name in names),
        )


def _so_far(ad: Arm | None) -> tuple[int, str | None]:
    if ad is None or not ad.impressions:
        return 0, None
    return ad.impressions, percent((ad.clicks or 0) / ad.impressions)
