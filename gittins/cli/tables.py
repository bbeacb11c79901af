"""Build, describe, verify or export a file of precomputed indices."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from gittins.cli import options as shared
from gittins.cli.output import percent, print_json, print_table
from gittins.errors import InputError

_LATTICE_OPTIONS = ("gamma", "horizon", "size", "pulls", "prior", "tol")


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "example: gittins tables info"
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def add_action(name: str, act: Callable[[Namespace], None], summary: str, example: str) -> ArgumentParser:
        action = actions.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        action.epilog = f"example: gittins tables {name} {example}"
        action.set_defaults(action=act)
        return action

    build = add_action(
        "build", _build, "solve a grid and write it; a killed build resumes", "--gamma 0.95 --size 200 --output mine.h5"
    )
    build.add_argument("--output", "-o", type=Path, required=True, help="the .h5 file to write")
    build.add_argument("--grid", type=Path, help="a TOML file, in place of the options below")
    build.add_argument("--gamma", type=_numbers, nargs="+", help="discounts; 1 by default beside horizons")
    build.add_argument("--horizon", "--horizons", type=_numbers, nargs="+", help="horizons for each γ; inf for G")
    build.add_argument("--size", type=float, help="the largest alpha+beta (default: 400)")
    build.add_argument(
        "--pulls", type=float, help="in place of --size, every state and horizon that so many pulls reach"
    )
    shared.add_prior(build)
    build.add_argument(
        "--tol", type=float, help="the largest error (default: the smaller of 1e-6 and 0.1%% of the bonus)"
    )
    build.add_argument(
        "--surfaces",
        nargs="+",
        metavar="NAME",
        help="surfaces to build: bernoulli or gaussian, with -finite added for horizons",
    )
    build.add_argument("--workers", type=int, help="threads (default: all cores)")
    build.add_argument("--scheduler", metavar="ADDRESS", help="run the tasks on this Dask cluster")
    build.add_argument("--dry-run", action="store_true", help="print the forecast and stop")

    info = add_action("info", _info, "list the tables in a file, with their errors", "mine.h5")
    verify = add_action("verify", _verify, "test a file's checksum, then solve a sample again", "mine.h5 --sample 100")
    verify.add_argument("--sample", type=int, default=50, help="states from each table (default: 50)")
    verify.add_argument("--seed", type=int, help="makes the sample repeatable")
    export = add_action("export", _export, "write a file's lattices as CSV", "mine.h5 --output mine.csv")
    export.add_argument("--output", "-o", type=Path, help="the CSV file to write (default: standard output)")
    shared.add_discount(export)
    for action in (info, verify, export):
        action.add_argument("file", type=Path, nargs="?", help="an .h5 file of tables (default: the shipped tables)")
    for action in (build, info, verify):
        shared.add_json(action)


def _numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",") if part]


def run(options: Namespace) -> None:
    from gittins.tables.loading import SHIPPED

    options.file = getattr(options, "file", None) or SHIPPED
    options.action(options)


def _build(options: Namespace) -> None:
    from tqdm import tqdm

    from gittins._base import checks
    from gittins._base.jit import CORES
    from gittins.tables.build import Build
    from gittins.tables.grid import Grid, LatticeOptions, read_grid

    given = {name: value for name in _LATTICE_OPTIONS if (value := getattr(options, name)) is not None}
    for name in given.keys() & {"gamma", "horizon"}:
        given[name] = [number for numbers in given[name] for number in numbers]
    if options.grid is None:
        grid = Grid(LatticeOptions(**given).grids() if given else [], options.surfaces or [])
    elif given or options.surfaces:
        raise InputError("holds the whole grid, so give no other grid options beside it", "--grid")
    else:
        grid = read_grid(options.grid)
    workers = CORES if options.workers is None else checks.whole(options.workers, "--workers", 1, 1_024)

    build = Build(grid, options.output)
    pending = build.pending()
    seconds = sum(task.seconds for task in pending)
    print(
        f"{len(pending):,} of {len(build.tasks):,} tasks to run: about {seconds:,.0f} core-seconds "
        f"({seconds / workers:,.0f} s on {workers} cores), and {build.size / 1e6:,.1f} MB before compression",
        file=sys.stderr,
    )
    if options.dry_run:
        return
    shape = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(total=seconds * (1 + 1e-9), bar_format=shape, mininterval=1.0, disable=None) as progress:
        build.run(workers, options.scheduler, lambda task: progress.update(task.seconds))
    options.file = options.output
    _info(options)


def _info(options: Namespace) -> None:
    from gittins.tables import format

    info = format.read(options.file).describe()
    if options.json:
        print_json(info)
        return
    print(f"{options.file}: sha256 {info.sha256}")
    if info.lattices:
        print_table(
            ("lattice", "gamma", "horizons", "size", "entries", "error", "of the bonus"),
            (
                (
                    "Beta({:g}, {:g})".format(*t.prior),
                    f"{t.gamma:.12g}",
                    _listed([str(horizon or "inf") for horizon in t.horizons]),
                    t.size,
                    t.entries,
                    f"{t.max_error:.2g}",
                    percent(t.max_relative_error),
                )
                for t in info.lattices
            ),
        )
    if info.surfaces:
        print_table(
            ("surface", "nodes", "median error of the bonus", "cells within 0.1%"),
            (
                (t.name, t.nodes, percent(t.median_relative_error), f"{t.share_within_promise:.1%}")
                for t in info.surfaces
            ),
        )


def _listed(items: list[str]) -> str:
    return ", ".join(items if len(items) < 5 else [*items[:2], "...", items[-1]])


def _verify(options: Namespace) -> None:
    from gittins.tables.verify import verify

    checked, worst = verify(options.file, options.sample, options.seed)
    if options.json:
        print_json({"checked": checked, "worst_share_of_error": worst})
    else:
        print(f"{options.file}: the checksum holds, and {checked:,} states solved again are within their errors")


def _export(options: Namespace) -> None:
    from gittins._base.files import text_output
    from gittins.tables.export import export

    with text_output(options.output) as output:
        export(options.file, output, options.gamma, options.horizon)
