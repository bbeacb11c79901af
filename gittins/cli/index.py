"""Print the index of one arm. Give ALPHA and BETA, or --normal, or --normal-gamma; and --gamma, --horizon or both."""

from argparse import ArgumentParser, Namespace

from gittins.cli import options as shared
from gittins.cli.output import print_json
from gittins.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "example: gittins index 47 12198 --horizon 1e6"
    parser.add_argument(
        "alpha", type=float, nargs="?", metavar="ALPHA", help="1 + the wins, or clicks, from a uniform prior"
    )
    parser.add_argument("beta", type=float, nargs="?", metavar="BETA", help="1 + the losses, from a uniform prior")
    parser.add_argument(
        "--normal",
        type=float,
        nargs=3,
        metavar=("MEAN", "N", "SIGMA"),
        help="the posterior of Gaussian rewards of known variance",
    )
    parser.add_argument(
        "--normal-gamma",
        type=float,
        nargs=4,
        metavar=("MEAN", "KAPPA", "A", "B"),
        help="the posterior of Gaussian rewards of unknown variance",
    )
    shared.add_discount(parser)
    parser.add_argument("--tol", type=float, help="the largest error allowed (default: 0.1%% of the bonus)")
    shared.add_json(parser)


def run(options: Namespace) -> None:
    if [options.alpha, options.normal, options.normal_gamma].count(None) != 2:
        raise InputError("give ALPHA and BETA, or --normal, or --normal-gamma")

    from gittins.indices import lookup
    from gittins.solvers import posteriors
    from gittins.solvers.query import check_discount
    from gittins.tables import format, loading

    if options.normal:
        form, given = posteriors.NORMAL, options.normal
    elif options.normal_gamma:
        form, given = posteriors.NORMAL_GAMMA, options.normal_gamma
    else:
        form, given = posteriors.BETA, (options.alpha, options.beta)
    fields = dict(zip(form.checks, given, strict=True))
    needed = format.Subset(form.family, *check_discount(options.gamma, options.horizon))
    answers = lookup.look_up(
        loading.Tables(loading.default_paths(), needed), form, fields, options.gamma, options.horizon, options.tol
    )
    found = answers.solved().indices().first()
    if options.json:
        print_json(found)
    else:
        print(f"index {found.index:.8g} = mean {found.mean:.8g} + bonus {found.bonus:.6g}")
        print(f"error {found.error:.2g} ({'proven' if found.certified else 'estimated'}), source: {found.source}")
