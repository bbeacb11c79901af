"""The decision log as CSV text."""

import csv
import io
from collections.abc import Iterable
from dataclasses import fields

import orjson

from gittins._base.texts import inert_cell
from gittins.results.log import LogRow

HEADER = ",".join(field.name for field in fields(LogRow)) + "\r\n"
_TRUTH = "false", "true"


def csv_lines(rows: Iterable[LogRow]) -> str:
    """The context is JSON. Text that a spreadsheet would run gets an apostrophe before it."""
    text = io.StringIO()
    csv.writer(text).writerows(
        (
            row.time,
            inert_cell(row.decision),
            inert_cell(row.arm),
            row.position,
            orjson.dumps(row.context).decode(),
            row.propensity,
            _TRUTH[row.holdout],
            row.value,
            row.reward,
            _TRUTH[row.clicked],
            _TRUTH[row.voided],
            row.eligible,
            row.holdout_share,
        )
        for row in rows
    )
    return text.getvalue()
