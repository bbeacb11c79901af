"""The `gittins` command. Each command's module has `configure` and `run`, and imports what is heavy in `run`."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from gittins import __version__
from gittins.errors import GittinsError, InputError

__all__: list[str] = []

_COMMANDS = {
    "index": "print the index of one arm",
    "choose": "rank the ads in a report, or split a batch of impressions among them",
    "weights": "print tomorrow's weights from the latest reports",
    "prior": "fit a Beta prior to a report",
    "evaluate": "estimate from a decision log what another policy would have earned",
    "serve": "run the HTTP service",
    "demo": "run the service with simulated traffic",
    "simulate": "compare policies by simulation, on your own ads or on test problems",
    "markov": "print the index of every state of a Markov chain",
    "car": "compare planners for continuous states on the mountain car",
    "plot": "draw the index",
    "tables": "build, describe, verify or export tables",
    "campaigns": "create, read, edit and back up campaigns",
}


class _Formatter(argparse.HelpFormatter):
    """Leaves an example on one line, so that it can be copied."""

    def _fill_text(self, text: str, width: int, indent: str) -> str:
        return text if text.startswith("example: ") else super()._fill_text(text, width, indent)


class _Parser(argparse.ArgumentParser):
    """argparse gives commands and their actions the class of their parent, so all of them get this formatter."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, formatter_class=_Formatter)


def make_parser(names: Iterable[str] = _COMMANDS) -> argparse.ArgumentParser:
    """A parser of these commands, which loads their modules."""
    parser = _Parser(prog="gittins", description="Gittins indices: which ad to show.")
    parser.epilog = "example: gittins choose report.csv"
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in names:
        module = importlib.import_module(f"{__name__}.{name}")
        command = commands.add_parser(name, help=_COMMANDS[name], description=module.__doc__)
        command.set_defaults(run=module.run)
        module.configure(command)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    needed = arguments[:1] if arguments and arguments[0] in _COMMANDS else _COMMANDS  # the others need not load
    options = make_parser(needed).parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (GittinsError, OSError) as error:
        print(f"gittins: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130
    return 0
