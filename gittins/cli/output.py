"""Printing results."""

import dataclasses
import json
import math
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


def printable(text: str) -> str:
    """A name must not steer the terminal."""
    return text if text.isprintable() else repr(text)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The end of a message about a name that is not known. It is empty where no known name is close."""
    from difflib import get_close_matches

    return "".join(f"; did you mean {near!r}?" for near in get_close_matches(name, known, 1))


def percent(rate: float) -> str:
    """With three digits that count, as in 1.58% or 0.0412%."""
    decimals = 2 - math.floor(math.log10(100 * abs(rate))) if rate else 0
    return f"{rate:.{min(max(decimals, 0), 8)}%}"


def chance(probability: float | None) -> str | None:
    """Rounding must not make a chance look certain, or impossible."""
    if probability is None:
        return None
    return "<0.1%" if probability < 0.001 else ">99.9%" if probability > 0.999 else f"{probability:.1%}"


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return printable(value)
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.6g}"
