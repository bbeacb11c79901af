"""Rows and numbers, apart from what they mean."""

import pytest

from gittins.errors import InputError
from gittins.reports.cells import find_decimal, parse_number
from gittins.reports.rows import read_rows


@pytest.mark.parametrize(
    ("cell", "decimal", "number"),
    [
        ("0.125", None, 0.125),
        ("0,125", None, 0.125),
        (" −.5 ", None, -0.5),
        ("1.204E+03", None, 1204),
        ("1,234.5", None, 1234.5),
        ("1.234,5", None, 1234.5),
        ("1.234.567", None, 1234567),
        ("1.234", ".", 1.234),
        ("1.234", ",", 1234),
        (" --", None, None),
    ],
)
def test_numbers(cell, decimal, number):
    assert parse_number(cell, decimal) == number


@pytest.mark.parametrize("cell", ["1.234", "1,234", "nan", "1e999", "1_0", "1.2K", ".", "1,2,3", "5%", "1 2"])
def test_not_numbers(cell):
    with pytest.raises(InputError):
        parse_number(cell)


def test_find_decimal():
    assert find_decimal(["7", "1.234", "0,5", "text"]) == ","
    assert find_decimal(["1.234"]) is None
    assert find_decimal(["0.5", "0,5"]) is None


def test_rows_are_numbered_as_in_a_spreadsheet(tmp_path):
    path = tmp_path / "matrix.csv"
    path.write_bytes(b'Title\n0,5;"a\nb"\n\n1;0\n')
    assert list(read_rows(path)) == [(2, ["0,5", "a\nb"]), (4, ["1", "0"])]


def test_a_long_file_loses_no_row(tmp_path):
    path = tmp_path / "long.csv"
    path.write_bytes(b"".join(b'%d,"a\r\nb"\r\n' % n for n in range(50_000)))
    assert list(read_rows(path)) == [(n + 1, [str(n), "a\r\nb"]) for n in range(50_000)]
