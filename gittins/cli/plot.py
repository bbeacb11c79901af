"""Draw the index surface, G^N converging on G, and the bonus shrinking with evidence."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "figure", nargs="?", choices=("all", "surface", "convergence", "bonus"), default="all", help="default: all"
    )
    parser.add_argument("--gamma", type=float, nargs="+", help="discounts; the surface takes the first")
    parser.add_argument("--output", "-o", type=Path, default=Path("gittins.png"), help="a .png, .svg or .pdf file")


def run(options: Namespace) -> None:
    from gittins.indices import plots

    plots.draw(options.figure, options.gamma or [0.9, 0.7, 0.99], options.output)
    print(f"wrote {options.output}")
