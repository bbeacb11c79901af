"""Dates, as platforms and spreadsheets write them. The whole column settles the order of day and month."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from reprlib import repr as quote

from gittins.errors import InputError
from gittins.reports.vocabulary import MONTHS, key

DATE_ORDERS = ("dmy", "mdy", "ymd")
DAY = 86_400  # seconds
PERIOD_DASH = " [-–~] "  # a pattern for what stands between a period's first and last day
_CLOCK = re.compile(
    r"(?<!\d)(\d\d?):(\d\d)(?::\d\d(?:[.,]\d+)?)?\s*(?:([ap])\.?\s?m\b\.?)?\s*(?:UTC|GMT)?(?:([+-])(\d\d):?(\d\d)?)?",
    re.IGNORECASE,
)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


class NotDatesError(InputError):
    """No one way to read a column makes a date of all its cells."""

    def __init__(self, cell: str) -> None:
        super().__init__(f"{quote(cell)} is not a date, or does not fit the order of day and month")
        self.cell = cell


class AmbiguousDatesError(InputError):
    """A column's dates can be read in two orders."""

    def __init__(self, cell: str) -> None:
        super().__init__(
            f"the date {quote(cell)} is ambiguous, and no other row settles it; "
            "give --date-order dmy (day first) or --date-order mdy (month first)"
        )
        self.cell = cell


def parse_dates(cells: Collection[str], order: str | None) -> list[float]:
    """The Unix time of each cell. A time with no zone is taken as UTC."""
    times = [_standard_time(cell) for cell in cells]
    others = [cell for cell, time in zip(cells, times, strict=True) if time is None]
    readings: list[list[float]] = []
    for candidate in [order] if order else DATE_ORDERS[:2]:
        readings.append([])
        with suppress(ValueError, OverflowError):
            for cell in others:
                readings[-1].append(_written_time(cell, candidate, stated=bool(order)))
    best = max(readings, key=len)
    if len(best) < len(others):
        raise NotDatesError(others[len(best)])
    for reading in readings:
        if len(reading) == len(best) and reading != best:
            raise AmbiguousDatesError(next(cell for cell, a, b in zip(others, reading, best, strict=True) if a != b))
    written = iter(best)
    return [next(written) if time is None else time for time in times]


def _standard_time(cell: str) -> float | None:
    """ISO 8601, Unix time in seconds or milliseconds, or a spreadsheet's count of days."""
    if not (number := re.fullmatch(r"([12]\d{9})(\d{3})?(\.\d+)?|([34]\d{4}(\.\d+)?)", cell)):
        try:
            moment = datetime.fromisoformat(cell)
        except ValueError:
            return None
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return float(number[1]) if number[1] else (_SPREADSHEET_EPOCH + timedelta(float(number[4]))).timestamp()


def _written_time(cell: str, order: str, stated: bool) -> float:
    text = re.split(PERIOD_DASH, cell[:100])[0]  # a period counts from its start
    if not (clock := _CLOCK.search(text)):
        return _midnight(text, order, stated)
    hours, minutes, half, sign, zone_hours, zone_minutes = clock.groups("")
    hour = int(hours) % 12 + 12 * (half.lower() == "p") if half else int(hours)
    if hour > 24 or int(minutes) > 59:
        raise ValueError(cell)
    zone = int(f"{sign}1") * (60 * int(zone_hours or 0) + int(zone_minutes or 0))
    day = f"{text[: clock.start()]} {text[clock.end() :]}"
    return _midnight(day, order, stated) + 60 * (60 * hour + int(minutes) - zone)


@lru_cache(maxsize=1 << 14)
def _midnight(text: str, order: str, stated: bool) -> float:
    """The start of the day. With no day it is the first of the month, and with no year the latest such day."""
    numbers = re.findall(r"\d+", text)
    months = [MONTHS[word] for word in map(key, re.findall(r"[^\W\d]+", text)) if word in MONTHS]
    if numbers and len(numbers[0]) == 4:
        order = "ymd"
    elif not stated and re.search(r"\d\.\d", text):  # nobody puts the month first in 03.04.2026
        order = "dmy"
    if months:  # the last, since Tuesday is "mar." in French and Spanish
        order = "ymd" if order == "ymd" else "dmy"
        numbers.insert(0 if len(numbers) == 1 and order == "dmy" else 1, str(months[-1]))
        order = "mdy" if len(numbers) == 2 and order == "dmy" else order
    elif re.search(r"\b[QWqw]\d", text):
        raise ValueError(text)
    if len(numbers) == 2:
        order = "ym" if len(numbers[0]) == 4 else "my" if len(numbers[1]) == 4 else order.replace("y", "")
    parts = dict(zip(order, map(int, numbers), strict=True))
    today = datetime.now(UTC)
    month, day = parts["m"], parts.get("d", 1)
    year = parts.get("y", today.year - ((month, day) > (today.month, today.day)))
    return datetime(year + 2000 * (year < 100), month, day, tzinfo=UTC).timestamp()
