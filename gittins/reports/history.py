"""The history file, which keeps every day's counts for a user whose exports reach back only a few days.

It is a CSV report with the columns of `_HEADER`, and then one for each field of a segment. It is read exactly as it
was written, with none of the guesses that a stranger's report needs: a row that one of them dropped would be lost
when the file is next written.
"""

import csv
import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time
from pathlib import Path

from filelock import FileLock

from gittins._base.files import replacing
from gittins._base.texts import inert_cell
from gittins.arms import Arm
from gittins.errors import InputError
from gittins.reports.cells import clean, parse_count
from gittins.reports.columns import SEGMENT_KINDS
from gittins.reports.days import Days, day_of, summed_by_day
from gittins.reports.report import ReportRow

_HEADER = ["Day", "Ad", "Impressions", "Clicks"]
_VALUE = "Value"  # the heading of a fifth column, where any ad has a value
_OTHER_FIELD = "segment: "  # stands before the heading of a field that is not one of the usual kinds


@contextmanager
def locked(path: Path) -> Iterator[Path]:
    """Keep other commands from the history until the block ends. Yields the file itself, if `path` is a link."""
    if not (real := path.resolve()).parent.is_dir():
        raise InputError(f"there is no folder {str(path.parent)!r} for the history")
    with FileLock(real.with_name(f".{real.name}.lock")):
        yield real


def read_history(path: Path) -> Days:
    """No days if there is no such file. Raises `InputError` for a file that `write_history` could not have written."""
    if not path.exists():
        return Days()
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return _days([*csv.reader(file, strict=True)] or [_HEADER])
    except (ValueError, csv.Error) as error:
        raise InputError(
            f"{path} is not a history that this command wrote: {error}. "
            "Mend it, or give it as a report and name a new file with --history"
        ) from None


def _days(lines: list[list[str]]) -> Days:
    header, days, times = lines[0], Days(), dict[str, float]()
    if header[: len(_HEADER)] != _HEADER:
        raise InputError(f"its header does not start with {','.join(_HEADER)}")
    valued = header[len(_HEADER) : len(_HEADER) + 1] == [_VALUE]
    fields = [_field(heading) for heading in header[len(_HEADER) + valued :]]
    for number, cells in enumerate(lines[1:], 2):
        if not any(map(str.strip, cells)):
            continue
        try:
            if len(cells) != len(header):
                raise InputError(f"has {len(cells)} of {len(header)} cells")
            day, name, impressions, clicks, *rest = cells
            value = float(rest[0]) if valued and rest[0] else None
            arm = Arm(_text(name), parse_count(clicks), parse_count(impressions), value=value or 0.0)
            when = times[day] if day in times else times.setdefault(day, _midnight(day))
        except ValueError as error:
            raise InputError(f"row {number}: {error}") from None
        context = {field: _text(cell) for field, cell in zip(fields, rest[valued:], strict=True) if cell}
        days.rows.append(ReportRow(arm.id, when, context, arm.impressions or 0, arm.clicks or 0))
        days.values[arm.id] = value
    if len(summed := summed_by_day(days.rows)) < len(days.rows):
        raise InputError("two of its rows are of the same ad, day and segment")
    return Days(summed, days.values)


def _midnight(day: str) -> float:
    try:
        return datetime.combine(date.fromisoformat(day), time(), UTC).timestamp()
    except ValueError:
        raise InputError(f"the day {day[:60]!r} is not written as YYYY-MM-DD") from None


def _field(heading: str) -> str:
    if heading not in SEGMENT_KINDS and not heading.startswith(_OTHER_FIELD):
        raise InputError(f"it has a column {heading[:60]!r}, which would not be kept")
    return heading.removeprefix(_OTHER_FIELD)


def _text(cell: str) -> str:
    """Undoes `inert_cell`."""
    return clean(cell.removeprefix("'"))


def write_history(path: Path, days: Days) -> None:
    """Write the file whole or not at all. If that changes it, the old one is kept with `.bak` added to its name."""
    content = _as_csv(days).encode("utf-8-sig")  # the mark tells spreadsheets the encoding
    if existed := path.exists():
        if path.read_bytes() == content:
            return
        with replacing(path.with_name(f"{path.name}.bak")) as draft:
            shutil.copy(path, draft)
    with replacing(path) as draft:
        draft.write_bytes(content)
        if existed:
            shutil.copymode(path, draft)


def _as_csv(days: Days) -> str:
    fields = sorted({field for row in days.rows for field in row.context})
    valued = any(value is not None for value in days.values.values())
    headings = [field if field in SEGMENT_KINDS else _OTHER_FIELD + field for field in fields]
    writer = csv.writer(text := io.StringIO())
    writer.writerow([*_HEADER, *[_VALUE] * valued, *headings])
    for row in days.rows:
        segment = (inert_cell(row.context.get(field, "")) for field in fields)
        value = [days.values[row.arm]] * valued
        writer.writerow([day_of(row), inert_cell(row.arm), row.impressions, row.clicks, *value, *segment])
    return text.getvalue()
