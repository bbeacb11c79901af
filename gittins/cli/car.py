"""Compare ways of planning over continuous states on the mountain car: two Gaussian processes and two linear models,
beside the optimum from a fine grid."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gittins.cli import options as shared
from gittins.cli.output import print_json, print_table


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "example: gittins car --plot car.png"
    parser.add_argument("--starts", type=int, default=200, help="the number of random starts (default: 200)")
    parser.add_argument("--plain", action="store_true", help="run the algorithms as in McInerney's thesis")
    parser.add_argument("--seed", type=int, default=0, help="fixes the support states and the starts (default: 0)")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="also draw the comparison: .png, .svg or .pdf")
    shared.add_json(parser)


def run(options: Namespace) -> None:
    from gittins import mdp
    from gittins._base.figures import check_figure_path

    if options.plot:
        check_figure_path(options.plot)
    study = mdp.compare_on_car(starts=options.starts, plain=options.plain, seed=options.seed)
    if options.json:
        print_json(study.summary())
    else:
        print(f"Total reward over 5 seconds: from the valley's floor, and from {study.starts:,} random starts")
        print_table(
            ("method", "arrives at step", "from the floor", "mean", "median", "share of best"),
            (
                (
                    row["method"],
                    row["arrival"],
                    *(f"{row[column]:.1f}" for column in ("from_valley", "mean", "median")),
                    f"{row['share']:.0%}",
                )
                for row in study.summary()
            ),
        )
    if options.plot:
        study.plot(options.plot)
