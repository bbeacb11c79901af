"""Options that several commands share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gittins.arms import Arm

_REPORT_OPTIONS = {
    "id_column": "the column that names the ad; join several with +",
    "clicks_column": "the column of clicks",
    "impressions_column": "the column of impressions",
    "value_column": "the column of pay per click",
}


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_discount(parser: ArgumentParser) -> None:
    parser.add_argument("--gamma", type=float, help="the discount; 1 by default beside a horizon")
    parser.add_argument("--horizon", type=float, help="pulls left, this one included")


def add_prior(parser: ArgumentParser) -> None:
    parser.add_argument("--prior", type=float, nargs=2, metavar=("ALPHA", "BETA"), help="a Beta prior")


def add_text_format(parser: ArgumentParser) -> None:
    parser.add_argument("--encoding", help="such as windows-1252; by default UTF-8, or what a byte-order mark says")
    parser.add_argument("--decimal", choices=".,", metavar="MARK", help="the decimal mark: a point or a comma")


def add_report(parser: ArgumentParser, *, optional: bool = False) -> None:
    parser.add_argument("report", type=Path, nargs="?" if optional else None, help="a CSV report or log")
    for name, summary in _REPORT_OPTIONS.items():
        parser.add_argument("--" + name.replace("_", "-"), metavar="NAME", help=summary)
    add_text_format(parser)


def report_arms(options: Namespace) -> list[Arm]:
    from gittins.reports import read_report

    return read_report(
        options.report, **{name: getattr(options, name) for name in (*_REPORT_OPTIONS, "encoding", "decimal")}
    )
