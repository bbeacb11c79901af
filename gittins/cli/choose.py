"""Rank the ads in a report, or with --count split a batch of impressions among them."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import Any

from gittins.cli import breakdown, options as shared
from gittins.cli.output import chance, percent, print_json, print_table
from gittins.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "example: gittins choose report.csv --standings"
    shared.add_report(parser)
    shared.add_discount(parser)
    shared.add_prior(parser)
    parser.add_argument("--count", type=float, help="split this many impressions among the ads")
    parser.add_argument(
        "--standings", action="store_true", help="add each ad's chance of being best, expected loss and interval"
    )
    parser.add_argument("--seed", type=int, help="makes ties repeatable")
    shared.add_json(parser)


def run(options: Namespace) -> None:
    if options.standings and options.count is not None:
        raise InputError("give --standings or --count, but not both")
    report = shared.report(options)

    from gittins.policy.choose import choose

    settings = {name: getattr(options, name) for name in ("gamma", "horizon", "prior", "seed")}
    if options.count is not None:
        allocation = breakdown.allocation(report, options.count, **settings)
        if options.json:
            print_json({"allocation": allocation})
        else:
            print_table(("id", "impressions"), sorted(allocation.items(), key=lambda item: -item[1]))
        return
    choice = choose(breakdown.effective_arms(report), standings=bool(options.standings), **settings)
    result, arms = asdict(choice), {arm.id: arm for arm in report.arms}
    for entry in result["ranking"]:
        entry.update(clicks=arms[entry["id"]].clicks, impressions=arms[entry["id"]].impressions)
    if options.json:
        print_json(result)
    elif options.standings:
        _print_standings(result)
    else:
        _print_ranking(result["ranking"], valued=any(arm.value != 1 for arm in report.arms))


def _print_ranking(ranking: list[dict[str, Any]], valued: bool) -> None:
    """A score is an amount of money where ads have values, and otherwise equals the index."""

    def row(entry: dict[str, Any]) -> list[Any]:
        score = f"{entry['score']:#.3g}" if valued else percent(entry["score"])
        rates = (percent(entry[name]) for name in ("index", "mean", "bonus"))
        return [entry["id"], score, *rates, f"{100 * entry['error']:.1g}%", entry["clicks"], entry["impressions"]]

    print_table(("id", "score", "index", "mean", "bonus", "error", "clicks", "impressions"), map(row, ranking))


def _print_standings(choice: dict[str, Any]) -> None:
    """The ranking with the columns that say who leads. Only the JSON has room for all the fields."""

    def row(entry: dict[str, Any]) -> list[Any]:
        rates = (percent(entry[name]) for name in ("lower", "upper"))
        counts = entry["clicks"], entry["impressions"]
        best, loss = chance(entry["probability_best"]), f"{entry['expected_loss']:.2g}"
        return [entry["id"], f"{entry['score']:#.3g}", *counts, *rates, best, loss]

    header = ["id", "score", "clicks", "impressions", "lower", "upper", "probability_best", "expected_loss"]
    print_table(header, map(row, choice["ranking"]))
    print(f"\nShow {choice['arm']!r} next. If you stop now, keep the leader, {choice['leader']!r}.")
