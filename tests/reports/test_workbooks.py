"""Workbooks read as their CSV would, within limits."""

import io
import random
import zipfile
from contextlib import suppress
from datetime import UTC, date, datetime

import pytest
import xlsxwriter

from gittins.arms import Arm
from gittins.errors import InputError, LimitError
from gittins.reports.chains import read_chain

TABLE = [["Ad", "Impressions", "Clicks"], ["Tea", 1204, 19], ["Mate", 800, 7]]
ARMS = [Arm("Tea", 19, 1204), Arm("Mate", 7, 800)]
SHEET = "xl/worksheets/sheet1.xml"


def workbook(edit=lambda sheet: None, corner=(0, 0), **sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "default_date_format": "dd/mm/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(rows):
                sheet.write_row(corner[0] + row, corner[1], cells)
            edit(sheet)
    return file.getvalue()


def rewritten(data, name, change):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        for part in old.namelist():
            new.writestr(part, change(old.read(part)) if part == name else old.read(part))
    return file.getvalue()


def test_the_sheet_with_the_table_is_found(load):
    data = workbook(
        Empty=[], About=[["Made by", "us"]], Ads=[["Report"], [], *TABLE, ["Total", 2004, 26]], corner=(2, 1)
    )
    report = load(data)
    assert (report.arms, report.warnings, report.skipped[0].row) == (ARMS, [], 8)


def test_one_of_several_tables(load):
    data = workbook(March=TABLE, April=TABLE[:2])
    assert "not 'April'" in load(data).warnings[0]
    assert load(data, sheet="april").arms == ARMS[:1]
    with pytest.raises(InputError, match="--sheet: 'March', 'April'"):
        load(data, sheet="May")


@pytest.mark.parametrize("decimal", [None, ".", ","])
def test_numbers_and_dates_are_never_ambiguous(load, decimal):
    rows = [["Day", "Ad ID", "Impr.", "Clicks", "Value"], *([date(2026, 3, d), 7001, 9, 1, 1.234] for d in (4, 5))]
    report = load(workbook(Ads=rows), decimal=decimal)
    assert report.arms == [Arm("7001", 2, 18, value=1.234)]
    assert report.rows[0].time == datetime(2026, 3, 4, tzinfo=UTC).timestamp()


def test_a_merged_name_covers_its_rows(read):
    rows = [TABLE[0], [None, 1200, 19], [None, 4, 0], TABLE[2]]
    assert read(workbook(lambda sheet: sheet.merge_range("A2:A3", "Tea"), corner=(0, 0), Ads=rows)) == ARMS


def test_errors_and_rounded_ids_are_refused(read):
    with pytest.raises(InputError, match="row 2: '#N/A' is not a number"):
        read(workbook(lambda sheet: sheet.write_formula("C2", "=NA()", None, "#N/A"), Ads=TABLE))
    with pytest.raises(InputError, match="rounded the id"):
        read(workbook(Ads=[TABLE[0], [120211234567890123, 9, 1]]))


def test_a_chain(saved):
    rows = [["state", "a", "b", "reward"], ["a", 0.125, 0.875, 1.234], ["b", None, 1, 0]]
    _, transitions, rewards = read_chain(saved(workbook(Chain=rows)), None, None)
    assert (transitions.tolist(), rewards.tolist()) == ([[0.125, 0.875], [0, 1]], [1.234, 0])


def test_limits(read, monkeypatch):
    with pytest.raises(LimitError, match="10,000,000 cells"):
        read(workbook(lambda sheet: sheet.write("XFD1048576", 1), Ads=TABLE))
    with pytest.raises(LimitError, match="200,000,000 bytes"):  # one long text, used in many cells
        read(workbook(Ads=[["x" * 30_000] * 100] * 100))
    unplaced = b"<row>" + b"<c/>" * 4_000 + b"</row>" + b"<row/>" * 4_000  # they state no position
    with pytest.raises(LimitError, match="10,000,000 cells"):
        read(rewritten(workbook(Ads=TABLE), SHEET, lambda xml: xml.replace(b"<sheetData>", b"<sheetData>" + unplaced)))
    monkeypatch.setattr("gittins.reports.workbooks.MAX_UNPACKED_BYTES", 100_000)
    with pytest.raises(LimitError, match="100,000 bytes"):
        read(rewritten(workbook(Ads=TABLE), SHEET, lambda xml: xml + b" " * 100_000))


def test_damage_gives_arms_or_an_input_error(read):
    rng, data = random.Random(1), workbook(Ads=TABLE)

    def damage(content):
        at = rng.randrange(len(content))
        return content[:at] + rng.choice([b"", b"<", b'"', b"9999999", b"ZZZ", b"\xff"]) + content[at + 1 :]

    for _ in range(200):
        part = rng.choice([SHEET, "xl/sharedStrings.xml", "xl/workbook.xml", None])
        with suppress(InputError):
            assert read(rewritten(data, part, damage) if part else damage(data))
