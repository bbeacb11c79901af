"""Estimate what other policies would have earned on the traffic in a decision log, with 95% intervals.

With no policy named, it shows an even split and every fixed ad.
"""

import math
import pkgutil
import runpy
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gittins.cli import options as shared
from gittins.cli.output import print_json, print_table, printable
from gittins.errors import InputError

if TYPE_CHECKING:
    from gittins.evaluation import Estimate, Evaluation

_PER = 1_000  # impressions
_NAMED = 3  # policies beside one sentence


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "example: gittins evaluate log.csv --even --ad dark --by device --segment phone dark --default milk"
    parser.add_argument("log", type=Path, help="a campaign's log or an Open Bandit Dataset log: CSV, Parquet or .xlsx")
    add = parser.add_argument_group("policies").add_argument
    add("--even", action="store_true", help="an even split among the ads that could be chosen")
    add("--ad", action="append", default=[], metavar="ID", help="always this ad; may be repeated")
    add("--page", nargs="+", metavar="ID", help="these ads, in positions 1, 2 and so on")
    add("--segment", action="append", nargs="+", metavar=("VALUE", "ID"), help="this segment's ad; may be repeated")
    add("--by", action="append", metavar="FIELD", help="the context's field for --segment; repeat it for more VALUEs")
    add("--default", metavar="ID", help="the ad for segments that no --segment names")
    add("--function", action="append", default=[], metavar="FILE.py:NAME", help="your own, from a context to an ad")
    parser.add_argument("--position", type=int, help="use only the impressions of this slot")
    parser.add_argument("--min-clicks", type=int, default=10, metavar="N", help="the fewest for an estimate (10)")
    parser.add_argument("--date-order", choices=("dmy", "mdy", "ymd"), help="how to read a date such as 03/04/26")
    shared.add_file_format(parser)
    shared.add_json(parser)


def run(options: Namespace) -> None:
    from gittins.evaluation import LogFile, compare

    file_format = {name: getattr(options, name) for name in ("encoding", "decimal", "date_order", "sheet")}
    log = LogFile(options.log, **file_format)
    found = compare(log, _policies(options) or None, position=options.position, min_clicks=options.min_clicks)
    if options.json:
        print_json(found)
        return
    answered = [each for each in found if each.reason is None]
    if answered:
        _print_estimates(answered)
    _print_sentences("", {each.policy: each.notes for each in answered}, len(answered))
    _print_sentences("No estimate", {each.policy: [each.reason] for each in found if each.reason}, len(found))


def _policies(options: Namespace) -> list[Any]:
    from gittins.evaluation import BySegment

    policies: list[Any] = [None] * options.even + options.ad + ([options.page] if options.page else [])
    if options.segment:
        ads = {tuple(values): ad for *values, ad in options.segment}
        if len(ads) < len(options.segment):
            raise InputError("names a segment twice", "--segment")
        policies.append(BySegment(options.by, ads, options.default))
    elif options.by or options.default:
        raise InputError("--by and --default need at least one --segment VALUE ID")
    return policies + [_function(name) for name in options.function]


def _function(given: str) -> Any:
    source, _, name = given.rpartition(":")
    try:
        function = runpy.run_path(source).get(name) if source.endswith(".py") else pkgutil.resolve_name(given)
    except (ImportError, AttributeError, ValueError, OSError, SyntaxError) as error:
        raise InputError(f"cannot load {given}: {error}", "--function") from None
    if not callable(function):
        raise InputError(f"{given} is not a function; give FILE.py:NAME or MODULE:NAME", "--function")
    return function


def _print_estimates(found: "list[Evaluation]") -> None:
    largest = max(abs(each.doubly_robust.mean) for each in found if each.doubly_robust) * _PER
    digits = max(2 - math.floor(math.log10(largest or 1.0)), 0)

    def cell(estimate: "Estimate | None", sign: str = "", interval: bool = True) -> str:
        assert estimate is not None
        mean, low, high = (f"{_PER * x:{sign}z,.{digits}f}" for x in (estimate.mean, estimate.low, estimate.high))
        return f"{mean} ({low} to {high})" if interval else mean

    print(f"Earnings (value x reward) per {_PER:,} impressions, with 95% intervals.")
    print("The difference is the doubly robust estimate minus what the same impressions did earn.\n")
    print_table(
        ("policy", "impressions", "self-normalised", "doubly robust", "logged", "difference"),
        [
            (
                each.policy,
                each.impressions,
                cell(each.self_normalised),
                cell(each.doubly_robust),
                cell(each.logged, interval=False),
                cell(each.difference, "+"),
            )
            for each in found
        ],
    )
    if any(each.notes for each in found):
        print()


def _print_sentences(label: str, sentences: dict[str, list[str]], total: int) -> None:
    """Each sentence once, after the policies that it is about unless it is about all `total` of them."""
    about = defaultdict(list)
    for policy, own in sentences.items():
        for sentence in own:
            about[sentence].append(printable(policy))
    for sentence, policies in about.items():
        names = ", ".join(policies[:_NAMED]) + f" and {len(policies) - _NAMED:,} more" * (len(policies) > _NAMED)
        scope = "" if len(policies) == total else f"for {names}"
        opening = f"{label} {scope}".strip()
        print(f"{opening[0].upper()}{opening[1:]}. {sentence}" if opening else sentence)
