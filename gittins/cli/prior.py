"""Fit a Beta prior to the ads in a report, by maximum likelihood. It prints the --prior that other commands take."""

from argparse import ArgumentParser, Namespace

from gittins.cli import options as shared
from gittins.cli.output import percent, print_json


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "example: gittins prior report.csv"
    shared.add_report(parser)
    shared.add_json(parser)


def run(options: Namespace) -> None:
    arms = shared.report_arms(options)

    from gittins.priors import fit_prior

    alpha, beta = fit_prior(arms)
    if options.json:
        print_json({"alpha": alpha, "beta": beta, "mean": alpha / (alpha + beta)})
    else:
        print(f"--prior {alpha:.6g} {beta:.6g}")
        print(f"a click rate of {percent(alpha / (alpha + beta))}, worth {alpha + beta:,.0f} impressions")
