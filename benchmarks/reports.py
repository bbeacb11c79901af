"""Reading reports, logs and workbooks, at the usual size and at ten times that."""

import csv
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import xlsxwriter

from gittins.reports import load_report, read_report
from timing import Figures, seconds

START = datetime(2026, 1, 1)


def daily(rows: int) -> Iterator[list[object]]:
    """500 ads on two devices, day by day."""
    yield ["Day", "Campaign", "Ad", "Device", "Impr.", "Clicks", "CTR"]
    for i in range(rows):
        day, shown, clicks = (START + timedelta(i // 1_000)).date().isoformat(), 1_000 + i % 977, i % 31
        yield [day, "Tea", f"ad {i % 500}", ("Mobile", "Desktop")[i // 500 % 2], shown, clicks, f"{clicks / shown:.2%}"]
    yield ["Total: Account", "", "", "", 10**9, 10**7, "1.00%"]


def log(rows: int) -> Iterator[list[object]]:
    yield ["timestamp", "ad", "click"]
    yield from ([START + timedelta(seconds=i), f"ad {i % 80}", int(i % 97 == 0)] for i in range(rows))


def save(path: Path, rows: Iterator[list[object]]) -> None:
    if path.suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    else:
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for row, cells in enumerate(rows):
                sheet.write_row(row, 0, cells)


def run() -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        for what, name, make, usual in (
            ("a daily report", "daily.csv", daily, 10**4),
            ("a daily workbook", "daily.xlsx", daily, 10**4),
            ("a log", "log.csv", log, 10**5),
        ):
            for rows in (usual, 10 * usual):
                path = Path(folder, name)
                save(path, make(rows))
                yield f"read_report, {what} of {rows:,} rows", seconds(partial(read_report, path)), "s"
                yield "  load_report, with dates and segments", seconds(partial(load_report, path)), "s"
