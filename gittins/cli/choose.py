"""Rank the ads in a report, or with --count split a batch of impressions among them."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from gittins.cli import breakdown, options as shared
from gittins.cli.output import print_json, print_table


def configure(parser: ArgumentParser) -> None:
    shared.add_report(parser)
    shared.add_discount(parser)
    shared.add_prior(parser)
    parser.add_argument("--count", type=float, help="impressions to split")
    parser.add_argument("--seed", type=int, help="makes ties repeatable")
    shared.add_json(parser)


def run(options: Namespace) -> None:
    report = shared.report(options)
    arms, effective = {arm.id: arm for arm in report.arms}, breakdown.effective_arms(report)

    from gittins.policy.allocate import allocate
    from gittins.policy.choose import choose

    settings = {name: getattr(options, name) for name in ("gamma", "horizon", "prior", "seed")}
    if options.count is not None:
        allocation = allocate(effective, options.count, **settings)
        if options.json:
            print_json({"allocation": allocation})
        else:
            print_table(("id", "impressions"), sorted(allocation.items(), key=lambda item: -item[1]))
        return
    choice = choose(effective, **settings)
    ranking = [
        asdict(entry) | {"clicks": arms[entry.id].clicks, "impressions": arms[entry.id].impressions}
        for entry in choice.ranking
    ]
    if options.json:
        print_json({"arm": choice.arm, "ranking": ranking, "prior": choice.prior})
    else:
        print_table(list(ranking[0]), (list(entry.values()) for entry in ranking))
