"""Checks on single values. Each returns the value in its plain Python type, or names the field at fault."""

import math
import reprlib
from numbers import Real
from typing import Any

from gittins.errors import InputError, LimitError

MAX_COUNT = 10**15


def number(value: Any, field: str, least: float = -math.inf, most: float = math.inf) -> float:
    """A finite real number from `least` to `most`. Booleans are not numbers."""
    if type(value) is not float:
        if type(value) is not int and (isinstance(value, bool) or not isinstance(value, Real)):
            raise InputError("is missing" if value is None else f"must be a number, not {reprlib.repr(value)}", field)
        try:
            value = float(value)
        except OverflowError:
            raise InputError("is too large", field) from None
    if not math.isfinite(value):
        raise InputError(f"must be finite, not {value}", field)
    if value < least:
        raise InputError(f"must be at least {least:g}, not {value:.15g}", field)
    if value > most:
        raise InputError(f"must be at most {most:g}, not {value:.15g}", field)
    return float(value)


def positive(value: Any, field: str, least: float = 1e-30, most: float = 1e30) -> float:
    """A number above zero, within the limits `least` and `most`."""
    if type(value) is float and least <= value <= most:
        return value
    checked = number(value, field)
    if checked <= 0:
        raise InputError(f"must be above 0, not {checked:g}", field)
    if not least <= checked <= most:
        raise LimitError(f"must be from {least:g} to {most:g}, not {checked:g}", field)
    return checked


def whole(value: Any, field: str, least: int = 0, most: int = MAX_COUNT) -> int:
    """A whole number, at least `least` and within the limit `most`. 1e6 counts as whole."""
    if type(value) is int and least <= value <= most:
        return value
    checked = number(value, field, least)
    if not checked.is_integer():
        raise InputError(f"must be a whole number, not {checked:.15g}", field)
    if checked > most:
        raise LimitError(f"must be at most {most:,}, not {checked:.15g}", field)
    return int(value)


def flag(value: Any, field: str) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"must be True or False, not {reprlib.repr(value)}", field)
    return value


def seed(value: Any) -> int | None:
    """A seed for a random generator, or None for a fresh one."""
    return None if value is None else whole(value, "seed", 0, 2**63 - 1)


def api_key(value: str, field: str) -> str:
    """A key that can travel in a header. The error does not repeat it."""
    if not all("!" <= character <= "~" for character in value):
        raise InputError("must be printable ASCII without spaces", field)
    return value
