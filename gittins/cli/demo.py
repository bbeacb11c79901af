"""Run the service with a few campaigns on simulated traffic, to watch and edit in the console. Nothing is kept."""

from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8000, help="8000 by default")
    parser.epilog = "example: gittins demo --port 8080"


def run(options: Namespace) -> None:
    from gittins._base import checks
    from gittins_service.demo import demonstrate

    demonstrate(checks.whole(options.port, "port", 1, 65_535))
