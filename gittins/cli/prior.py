"""Fit a Beta prior to the ads in a report, by beta-binomial maximum likelihood."""

from argparse import ArgumentParser, Namespace

from gittins.cli import options as shared
from gittins.cli.output import print_json


def configure(parser: ArgumentParser) -> None:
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
        print(f"a click rate of {alpha / (alpha + beta):.3%}, worth {alpha + beta:,.0f} impressions")
