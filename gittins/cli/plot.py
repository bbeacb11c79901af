"""Draw the index: its surface over alpha and beta, its convergence as the horizon grows, and the bonus shrinking with
evidence."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "example: gittins plot bonus --gamma 0.9 0.99 --output bonus.png"
    parser.add_argument(
        "figure",
        nargs="?",
        choices=("all", "surface", "convergence", "bonus"),
        default="all",
        help="the picture (default: all)",
    )
    parser.add_argument(
        "--gamma", type=float, nargs="+", help="discounts (default: 0.9 0.7 0.99); the surface takes the first"
    )
    parser.add_argument("--output", "-o", type=Path, default="gittins.png", help="a .png, .svg or .pdf file to write")


def run(options: Namespace) -> None:
    from gittins.indices import plots

    plots.draw(options.figure, options.gamma or [0.9, 0.7, 0.99], options.output)
    print(f"wrote {options.output}")
