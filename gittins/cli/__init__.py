"""The `gittins` command. Each command's module has `configure` and `run`, and imports what is heavy in `run`."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence

from gittins import __version__
from gittins.errors import GittinsError, InputError

__all__: list[str] = []

_COMMANDS = {
    "index": "the index of one arm",
    "choose": "rank the ads in a report, or split a batch of impressions among them",
    "weights": "print tomorrow's weights from the latest reports",
    "prior": "fit a Beta prior to a report",
    "evaluate": "estimate from a decision log what another policy would have earned",
    "serve": "run the HTTP service",
    "demo": "run the service with simulated traffic",
    "simulate": "compare policies on your own ads, the ten-armed test bed, or Strens's problems",
    "markov": "the index of every state of a Markov chain",
    "car": "compare planners for continuous states on the mountain car",
    "plot": "draw the index",
    "tables": "build, describe, verify or export tables",
    "campaigns": "back up, restore or export campaigns",
}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="gittins", description="Gittins indices: which ad to show.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    arguments = sys.argv[1:] if arguments is None else arguments
    for name in arguments[:1] if arguments and arguments[0] in _COMMANDS else _COMMANDS:  # the others need not load
        module = importlib.import_module(f"{__name__}.{name}")
        command = commands.add_parser(name, help=_COMMANDS[name], description=module.__doc__)
        command.set_defaults(run=module.run)
        module.configure(command)
    options = parser.parse_args(arguments)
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
