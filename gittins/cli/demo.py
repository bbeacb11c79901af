"""Run the service with simulated traffic for three chocolate ads. Nothing is kept."""

from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8000, help="8000 by default")


def run(options: Namespace) -> None:
    from gittins._base import checks
    from gittins_service.demo import demonstrate

    demonstrate(checks.whole(options.port, "port", 1, 65_535))
