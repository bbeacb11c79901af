"""Every form of a log gives the same evaluations, or a message that names the cause."""

import gzip
import shutil
import tracemalloc
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter
from made_logs import MadeLog, write_csv

from gittins import InputError
from gittins.evaluation import BySegment, LogFile, compare, evaluate

LOG = MadeLog(0, 3000, values=(1.125, 2.5, 0.75, 1.0))
POLICIES = [None, "milk", {"phone": "dark", "desktop": "milk"}]


def figures(log):
    return [(each.impressions, *vars(each.doubly_robust).values()) for each in compare(log, POLICIES)]


def assert_same(log):
    np.testing.assert_allclose(figures(log), figures(LOG.table()), rtol=1e-9)


def changed(change, *names):
    header, *rows = LOG.cells()
    return [header, *([change(x) if name in names else x for name, x in zip(header, row, strict=True)] for row in rows)]


def with_cell(name, cell):
    cells = LOG.cells()
    cells[40][cells[0].index(name)] = cell
    return cells


def day_first(cell):
    return f"{datetime.fromtimestamp(float(cell), UTC):%d/%m/%Y %H:%M}"


def test_dicts_tables_parquet_gzip_and_workbooks(tmp_path):
    assert_same(iter(LOG.dicts()))
    assert_same(pa.Table.from_pylist(LOG.dicts()))
    pyarrow.parquet.write_table(LOG.table(), tmp_path / "log.parquet", row_group_size=700)
    assert_same(tmp_path / "log.parquet")
    with write_csv(tmp_path / "log.csv", LOG.cells()).open("rb") as plain, gzip.open(tmp_path / "l.gz", "wb") as packed:
        shutil.copyfileobj(plain, packed)
    assert_same(str(tmp_path / "l.gz"))
    with xlsxwriter.Workbook(tmp_path / "log.xlsx") as book:
        sheet = book.add_worksheet()
        for place, (name, column) in enumerate(LOG.columns.items()):
            sheet.write_column(0, place, [name, *column.tolist()])
    assert_same(tmp_path / "log.xlsx")


@pytest.mark.parametrize(
    ("cells", "dialect"),
    [
        (LOG.cells(), {}),
        (LOG.cells(), {"encoding": "utf-16", "delimiter": "\t"}),
        (
            changed(lambda x: x.replace(".", ","), "time", "propensity", "value", "reward", "holdout_share"),
            {"delimiter": ";"},
        ),
        (changed(str.upper, "holdout", "voided"), {}),
        (changed(lambda x: f"{float(x):.5E}", "time"), {}),
        (changed(day_first, "time"), {}),
        (changed(lambda x: f" {x} ", *LOG.columns), {}),
        ([["My log"], [], *LOG.cells(), [""] * 13], {}),
        ([*LOG.cells()[:99], [], [""] * 13, [""] * 3, *LOG.cells()[99:]], {}),
        ([[name.replace("_", " ").title() for name in LOG.columns], *LOG.cells()[1:]], {}),
        ([LOG.cells()[0], *sorted(LOG.cells()[1:], key=lambda row: row[2])], {}),
    ],
    ids=[
        "plain",
        "utf-16",
        "commas",
        "upper",
        "short-times",
        "dates",
        "padded",
        "title",
        "empty-rows",
        "headings",
        "sorted-by-ad",
    ],
)
def test_a_log_saved_by_a_spreadsheet(tmp_path, cells, dialect):
    assert_same(write_csv(tmp_path / "log.csv", cells, **dialect))


def test_the_slow_reader_takes_over_in_the_middle_of_a_long_file(tmp_path):
    log = MadeLog(0, 30_000)
    cells = log.cells()
    cells[5:5], cells[25_000:25_000] = [[]], [["", ""]]
    assert evaluate(write_csv(tmp_path / "log.csv", cells)) == evaluate(log.table())


def test_ids_that_look_alike_are_pointed_out(tmp_path):
    path = write_csv(tmp_path / "log.csv", with_cell("arm", "Dark"))
    assert evaluate(path).notes == ["The ids 'dark' and 'Dark' look alike, but are taken as two ads."]
    assert evaluate(path, "mlik").reason == "The log never shows the ad 'mlik'. The nearest id is 'milk'."


def test_guarded_and_accented_ids(tmp_path):
    written = {"dark": "'=dark", "milk": "''milk", "white": "Crème,\nbrûlée", "mint": "007"}
    path = write_csv(tmp_path / "log.csv", changed(written.get, "arm"), "windows-1252")
    with pytest.raises(InputError, match="--encoding"):
        compare(path)
    names = {found.policy for found in compare(LogFile(path, encoding="windows-1252"))}
    assert names == {"even split", "always =dark", "always 'milk", "always Crème,\nbrûlée", "always 007"}


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (with_cell("propensity", "0"), "row 41, propensity: '0' gives no chance"),
        (with_cell("propensity", "0.07"), "row 41, propensity: .* may have been rounded"),
        (with_cell("propensity", "8%"), "row 41, propensity: '8%' is a percentage"),
        (with_cell("propensity", "1.5"), "row 41, propensity: '1.5' must be a number from 0 to 1"),
        (with_cell("reward", ""), "row 41, reward: the cell is empty"),
        (with_cell("reward", "nan"), "row 41, reward: 'nan' must be a number"),
        (with_cell("position", "0"), "row 41, position"),
        (with_cell("position", "1.5"), "row 41, position: '1.5' must be a whole number"),
        (with_cell("voided", "perhaps"), "row 41, voided: 'perhaps' must be true or false"),
        (with_cell("time", "soon"), "row 41, time: 'soon' is not a date"),
        (with_cell("time", ""), "row 41, time"),
        (with_cell("context", "phone"), "row 41, context: 'phone' must be a JSON object"),
        (with_cell("arm", ""), "row 41, arm: the cell is empty"),
        ([*LOG.cells(), LOG.cells()[1][:4]], "row 3002 has 4 cells"),
        ([row[:5] for row in LOG.cells()], "no column named propensity or reward"),
        ([[*row, row[8]] for row in LOG.cells()], "both give the reward"),
        ([], "no column named arm"),
    ],
)
def test_faults_are_named(tmp_path, cells, words):
    with pytest.raises(InputError, match=words):
        evaluate(write_csv(tmp_path / "log.csv", cells))


def test_what_is_no_log(tmp_path):
    (tmp_path / "cut.parquet").write_bytes(b"PAR1" + bytes(100))
    for log, words in [
        (tmp_path / "cut.parquet", "damaged or cut off"),
        (tmp_path / "absent.csv", "cannot read"),
        (tmp_path, "cannot read"),
        (7, "must be a path"),
        ([1, 2], "must hold LogRows or dicts"),
        ([LOG.dicts()[0], {"arm": "dark"}], "no usable time"),
    ]:
        with pytest.raises(InputError, match=words):
            evaluate(log)


@pytest.mark.parametrize("propensity", ["propensity_score", "action_prob", "propensity"])
def test_the_open_bandit_datasets_layout(tmp_path, propensity):
    rng, rows = np.random.default_rng(0), 3000
    item, slot, feature = rng.integers([0, 1, 0], [12, 4, 2], (rows, 3)).T
    click = rng.random(rows) < 0.02 * item
    header = ["", "timestamp", "item_id", "position", "click", propensity, "user_feature_0", "user-item_affinity_0"]
    times = [datetime.fromtimestamp(1.6e9 + 3.5 * row, UTC) for row in range(rows)]
    cells = zip(range(rows), times, item, slot, click.astype(int), [1 / 12] * rows, feature, item * 0.0, strict=True)
    path = write_csv(tmp_path / "all.csv", [header, *cells], "utf-8")
    found = compare(path)
    assert [each.policy for each in found] == ["even split", *(f"always {i}" for i in range(12))]
    assert found[0].self_normalised.mean == pytest.approx(click.mean())
    mapped = evaluate(path, BySegment("user_feature_0", {0: 11, 1: 10}), position=2)
    assert mapped.self_normalised.mean == pytest.approx(click[(item == 11 - feature) & (slot == 2)].mean())


def test_memory_does_not_grow_with_the_rows():
    batch = MadeLog(0, 50_000).table(["arm", "propensity", "reward", "eligible", "holdout_share"]).to_batches()[0]

    def peak(batches):
        tracemalloc.start()
        try:
            assert evaluate(pa.Table.from_batches([batch] * batches)).impressions == 50_000 * batches
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(40) < 1.2 * peak(10)
