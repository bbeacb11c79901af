"""The index of every state of a Markov chain. Each row of the file is a state: its chance of each next state,
then its reward. A header row and a first column of names are optional; with both, the columns may come in any order."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gittins.cli import options as shared
from gittins.cli.output import print_json, print_table


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "example: gittins markov chain.csv --gamma 0.9"
    parser.add_argument("chain", type=Path, help="a CSV or .xlsx file")
    parser.add_argument("--gamma", type=float, required=True, help="the discount, from 0 to below 1")
    shared.add_file_format(parser)
    shared.add_json(parser)


def run(options: Namespace) -> None:
    from gittins import markov
    from gittins.reports.chains import read_chain

    names, transitions, rewards = read_chain(options.chain, options.encoding, options.decimal, options.sheet)
    found = markov.indices(transitions, rewards, options.gamma).tolist()
    if options.json:
        print_json({"state": names, "index": found})
    else:
        print_table(("state", "reward", "index"), zip(names, rewards.tolist(), found, strict=True))
