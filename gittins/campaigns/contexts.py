"""Visitors' contexts, and the numbered segments that they fall into."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gittins._base.texts import MAX_CONTEXT_FIELDS, sendable_context
from gittins.errors import LimitError
from gittins.policy.buckets import OVERFLOW_SEGMENT
from gittins.policy.records import COLUMNS

MAX_SEGMENTS = 1_000
NO_SEGMENT = 0
_RESERVED = 2  # those two numbers

Context = tuple[tuple[str, str], ...]  # (field, value) pairs, sorted


def check_context(given: Any) -> Context:
    """Values come from visitors, so none is refused: each is turned into short text, and None is left out."""
    if given is None:
        return ()
    fields = sendable_context(given)
    if len(fields) > MAX_CONTEXT_FIELDS:
        raise LimitError(f"may have at most {MAX_CONTEXT_FIELDS} fields, not {len(fields):,}", "context")
    return tuple(sorted(fields.items()))


class Segments:
    """Each distinct context is a segment, numbered as it is first seen. Those past the limits share one."""

    def __init__(self) -> None:
        self.contexts: list[Context] = []
        self.overflowed = False
        self._numbers: dict[Context, int] = {(): NO_SEGMENT}
        self._columns: dict[str, int] = {}
        self._values: dict[object, int] = {}
        self._table = np.tile(np.arange(COLUMNS, dtype=np.int32), (_RESERVED, 1))
        self._table[OVERFLOW_SEGMENT, MAX_CONTEXT_FIELDS] = self._value("overflow")

    @property
    def table(self) -> NDArray[np.int32]:
        """As `Evidence.segments`."""
        return self._table[: _RESERVED + len(self.contexts)]

    def find(self, context: Context) -> int | None:
        return self._numbers.get(context)

    def context_of(self, segment: int) -> Context:
        """It is empty for the overflow segment too."""
        return self.contexts[segment - _RESERVED] if segment >= _RESERVED else ()

    def add(self, context: Context) -> int:
        """The number of a context that `find` does not know."""
        if len(self.contexts) == MAX_SEGMENTS or len(self._columns.keys() | dict(context)) > MAX_CONTEXT_FIELDS:
            self.overflowed = True
            return OVERFLOW_SEGMENT
        number = self._numbers[context] = _RESERVED + len(self.contexts)
        self.contexts.append(context)
        if number == len(self._table):
            self._table = np.concatenate([self._table, np.tile(self._table[NO_SEGMENT], (number, 1))])
        for pair in context:
            self._table[number, self._columns.setdefault(pair[0], len(self._columns))] = self._value(pair)
        if len(context) > 1:
            self._table[number, MAX_CONTEXT_FIELDS] = self._value(context)
        return number

    def _value(self, key: object) -> int:
        return self._values.setdefault(key, COLUMNS + len(self._values))
