"""Printing results."""

import dataclasses
import json
from collections.abc import Iterable, Sequence
from typing import Any


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=2, default=dataclasses.asdict))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """The first column is text, set left; the rest are set right."""
    lines = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for first, *rest in lines:
        print("  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]))


def _cell(value: Any) -> str:
    if isinstance(value, str):  # a name must not steer the terminal
        return value if value.isprintable() else repr(value)
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.6g}"
