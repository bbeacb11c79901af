"""A batch's cells as checked numbers, flags and names. Arrow reads plain cells, and the reports' parsers the rest."""

from collections.abc import Callable
from contextlib import suppress
from reprlib import repr as quote
from typing import Any, NoReturn, TypeVar

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gittins._base.arrays import Floats, Integers
from gittins.errors import InputError
from gittins.evaluation.headings import FEATURE
from gittins.evaluation.policies import Context, as_text
from gittins.evaluation.sources import Batch
from gittins.reports.cells import CLICKED, find_decimal, parse_number, strip_currency
from gittins.reports.dates import NotDatesError, parse_dates

Parsed = TypeVar("Parsed")
_SEPARATOR = "\x1f"


def decimal_mark(batch: Batch) -> str | None:
    """The mark that the propensities show. They are at most 1, so none has a mark for thousands."""
    column = batch.columns["propensity"]
    return find_decimal(filter(None, column[:200].to_pylist())) if column.type == pa.string() else None


class Columns:
    """One batch. Every error names the row and the column."""

    def __init__(self, batch: Batch, decimal: str | None, date_order: str | None) -> None:
        self._batch, self._decimal, self._date_order = batch, decimal, date_order

    def __contains__(self, role: str) -> bool:
        return role in self._batch.columns

    def require(self, role: str, holds: NDArray[np.bool_], fault: str) -> None:
        if not holds.all():
            at = int(holds.argmin())
            self._fail(role, at, f"{quote(self._batch.columns[role][at].as_py())} {fault}")

    def numbers(self, role: str, least: float, most: float, absent: float = 0.0) -> Floats:
        """The column, or `absent` where the log has none."""
        if role not in self:
            return np.full(len(self._batch.rows), absent)
        column = self._batch.columns[role]
        numbers = None if self._decimal == "," and column.type == pa.string() else _cast(column, pa.float64())
        if numbers is None:
            parsed, codes = self._parsed(role, self._number)
            numbers = np.array(parsed)[codes]
        self.require(role, (numbers >= least) & (numbers <= most), f"must be a number from {least:g} to {most:g}")
        return numbers

    def counts(self, role: str, most: int, absent: int) -> Integers:
        """Whole numbers from 1."""
        numbers = self.numbers(role, 1, most, absent)
        self.require(role, numbers == np.floor(numbers), "must be a whole number")
        return numbers.astype(np.int64)

    def flags(self, role: str) -> NDArray[np.bool_]:
        if role not in self:
            return np.zeros(len(self._batch.rows), bool)
        if (flags := _cast(self._batch.columns[role], pa.bool_())) is not None:
            return flags
        parsed, codes = self._parsed(role, self._flag)
        return np.array(parsed)[codes]

    def times(self) -> Floats:
        """Times on any one scale: only their order matters."""
        if "time" not in self:
            return np.zeros(len(self._batch.rows))
        column = self._batch.columns["time"]
        if (times := _cast(column, pa.float64())) is None:
            for kind in (pa.timestamp("ns", "UTC"), pa.timestamp("ns")):
                if (moments := _cast(column, kind)) is not None:
                    return np.asarray(moments.astype(np.int64) / 1e9)
            times = self._written_times()
        self.require("time", np.isfinite(times), "is not a time")
        return times

    def arms(self) -> tuple[list[str], Integers]:
        """The ids, and each row's place among them."""
        return self._parsed("arm", self._arm)

    def contexts(self) -> tuple[list[Context], Integers]:
        """The distinct contexts, and each row's place among them."""
        if "context" in self:
            return self._parsed("context", _context)
        if not (names := [role for role in self._batch.columns if role.startswith(FEATURE)]):
            return [{}], np.zeros(len(self._batch.rows), np.int64)
        cells, codes = _distinct(pc.binary_join_element_wise(*map(self._texts, names), _SEPARATOR))
        return [dict(zip(names, map(str.strip, cell.split(_SEPARATOR)), strict=False)) for cell in cells], codes

    def _texts(self, role: str) -> pa.Array:
        column = self._batch.columns[role]
        if pa.types.is_nested(column.type):  # a table's contexts may be structs or maps
            objects = [dict(each or ()) for each in column.to_pylist()] if role == "context" else column.to_pylist()
            return pa.array([orjson.dumps(each, default=str) for each in objects], pa.string())
        return column.cast(pa.string()).fill_null("")

    def _parsed(self, role: str, parse: Callable[[str], Parsed]) -> tuple[list[Parsed], Integers]:
        cells, codes = _distinct(self._texts(role))
        parsed: list[Parsed] = []
        try:
            for cell in cells:
                parsed.append(parse(cell))
        except InputError as error:
            self._fail(role, int((codes == len(parsed)).argmax()), error.message)
        return parsed, codes

    def _fail(self, role: str, at: int, fault: str) -> NoReturn:
        raise InputError(f"row {self._batch.rows[at]}, {role}: {fault}") from None

    def _number(self, cell: str) -> float:
        if (flag := CLICKED.get(cell.strip().lower())) is not None:
            return float(flag)
        if cell.strip().endswith("%"):
            raise InputError(f"{quote(cell)} is a percentage, which may be rounded; save the column as plain numbers")
        if (number := parse_number(strip_currency(cell), self._decimal)) is None:
            raise InputError("the cell is empty; fill it in, or remove the row")
        return number

    def _flag(self, cell: str) -> bool:
        with suppress(InputError):
            if (number := self._number(cell)) in (0.0, 1.0):
                return bool(number)
        raise InputError(f"{quote(cell)} must be true or false, or 1 or 0")

    def _arm(self, cell: str) -> str:
        if not (name := cell.strip().removeprefix("'") if self._batch.from_text else cell):
            raise InputError("the cell is empty; fill it in, or remove the row")
        return name

    def _written_times(self) -> Floats:
        cells, codes = _distinct(pc.utf8_trim_whitespace(self._texts("time")))
        with suppress(InputError):
            return np.array([parse_number(cell, self._decimal) for cell in cells], float)[codes]
        try:
            return np.array(parse_dates(cells, self._date_order))[codes]
        except NotDatesError as error:
            self._fail("time", int((codes == cells.index(error.cell)).argmax()), error.message)


def _cast(column: pa.Array, kind: pa.DataType) -> NDArray[Any] | None:
    with suppress(pa.ArrowException):
        return None if column.null_count else np.asarray(column.cast(kind))
    return None


def _distinct(texts: pa.Array) -> tuple[list[str], Integers]:
    encoded = texts.dictionary_encode()
    return encoded.dictionary.to_pylist(), np.asarray(encoded.indices, np.int64)


def _context(cell: str) -> Context:
    with suppress(orjson.JSONDecodeError):
        fields = orjson.loads(cell.strip() or "null")
        if isinstance(fields, dict | None):
            return {name: as_text(value) for name, value in sorted((fields or {}).items()) if value is not None}
    raise InputError(f'{quote(cell)} must be a JSON object, such as {{"device": "phone"}}')
