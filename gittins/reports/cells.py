"""Numbers, clicks and names, as spreadsheets and people write them. Errors name the cell; the caller adds the row."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from reprlib import repr as quote

from price_parser import Price

from gittins.errors import InputError
from gittins.reports.vocabulary import CURRENCIES

BLANKS = frozenset({"", "-", "--", "---", "–", "—"})
CLICKED = {"0": 0, "1": 1, "false": 0, "true": 1, "no": 0, "yes": 1, "f": 0, "t": 1, "n": 0, "y": 1}
_NO_TIME = BLANKS | {"null", "none", "na", "n/a", "nan", "nat", "\\n"}
_TIME = re.compile(r"\d:\d\d|\d[-/.]\d\d?[-/.]\d|^[12]\d{9}(\d{3})?(\.\d+)?$")
_AMOUNT = re.compile(r"([^\d.,+−-]*(?:(?<=[^\W\d])\.)?)(.*\d)(\D*)")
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


def is_number(cell: str) -> bool:
    """Whether the cell spells a number under either decimal mark."""
    return bool(_readings(cell.strip()))


def is_time(cell: str) -> bool:
    """Whether the cell holds a time of day, a date in digits, or a Unix time."""
    return bool(_TIME.search(cell.strip()))


def parse_click(cell: str, timed: bool) -> int:
    """The clicks of one impression: 0 or 1, no or yes, false or true. Where `timed`, a time is 1 and none is 0."""
    text = cell.strip().lower()
    if timed and (is_time(text) or text in _NO_TIME):
        return int(text not in _NO_TIME)
    click = CLICKED[text] if text in CLICKED else parse_count(cell, None)
    if click > 1:
        raise InputError(f"has {click} clicks, but a row is one impression; give --impressions-column")
    return click


def strip_currency(cell: str) -> str:
    """The amount without a currency's sign or code before or after it. Other text is left for the caller to refuse."""
    match = _AMOUNT.fullmatch(cell.strip()) if len(cell) < 100 else None
    return match[2].strip() if match and _is_currency(match[1]) and _is_currency(match[3]) else cell


@lru_cache(maxsize=1 << 10)
def _is_currency(text: str) -> bool:
    sign = text.strip().strip(".\u200e\u200f")
    if not sign or sign in CURRENCIES or re.fullmatch(r"[A-Z]{3}", sign):
        return True
    if unicodedata.category(sign[-1]) == "Sc" and re.fullmatch(r"([A-Z]{2,3} ?)?", sign[:-1]):  # $ or US$
        return True
    return (Price.fromstring(f"1 {text}").currency or "").strip(".\u200f") == sign


def clean(cell: str) -> str:
    """A name, with runs of white space made one space. A dash is no name."""
    text = unicodedata.normalize("NFC", " ".join(cell.split()))
    return "" if text in BLANKS else text
