"""Numbers, as spreadsheets and people write them. Errors name the cell; the caller adds the row."""

import math
import re
from collections.abc import Iterable
from reprlib import repr as quote

from gittins.errors import InputError

BLANKS = frozenset({"", "-", "--", "–", "—"})
_FORMS = {
    mark: re.compile(
        rf"([+-]?(?:\d*|(?!0)\d{{1,3}}(?P<gap>[{other}\s'’])(?:\d{{2,3}}(?P=gap))*\d{{3}}))"
        rf"(?:[{mark}](\d*))?([eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def _readings(text: str) -> dict[str, float]:
    """The number that `text` spells under each decimal mark that fits it."""
    readings, text = {}, text.replace("−", "-")
    for mark, form in _FORMS.items():
        if len(text) < 100 and (match := form.fullmatch(text)):
            whole, gap, fraction, exponent = match.groups("")
            if (whole.strip("+-") or fraction) and not (gap and exponent):
                readings[mark] = float(f"{whole.replace(gap, '')}.{fraction}{exponent}")
    return readings


def find_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark that cells such as 0,42 or 1.234.567 show, or None if they show neither or both."""
    marks = {mark for cell in cells if len(readings := _readings(cell.strip())) == 1 for mark in readings}
    return marks.pop() if len(marks) == 1 else None


def parse_number(cell: str, decimal: str | None = None) -> float | None:
    """A finite number, or None for an empty cell or a dash. 1.234 and 1,234 need `decimal`."""
    text = cell.strip()
    if text in BLANKS:
        return None
    readings = _readings(text)
    numbers = {number for mark, number in readings.items() if decimal in (None, mark)}
    if len(numbers) > 1:
        raise InputError(
            f"{quote(text)} is ambiguous: {readings['.']:g} with --decimal . "
            f"or {readings[',']:g} with --decimal , (give one)"
        )
    if readings and not numbers:
        raise InputError(f"{quote(text)} does not fit the decimal mark {decimal!r}; check it and --decimal")
    if not numbers or not math.isfinite(number := numbers.pop()):
        raise InputError(f"{quote(text)} is not a number; write it in digits")
    return number


def parse_count(cell: str, decimal: str | None = None) -> int:
    """A whole number from 0. An empty cell or a dash is 0, and 12,034 is 12034 unless `decimal` is ","."""
    text = cell.strip()
    if text.isdecimal() and len(text) < 16:
        return int(text)
    number = parse_number(text, decimal or ("." if text[-4:-3] == "," else None)) or 0.0
    if number < 0 or not number.is_integer():
        raise InputError(f"{quote(text)} is not a whole number from 0; check the column and --decimal")
    if (short := re.fullmatch(r"\d[.,](\d+)[eE]\+?(\d+)", text)) and len(short[1]) < int(short[2]):
        raise InputError(f"{quote(text)} may be rounded; export the count with all its digits")
    return int(number)
