import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gittins
from gittins.campaigns.events import Click, Void
from gittins.campaigns.store import archive
from stores import Store, reasons


def test_a_backup_restores_into_either_database(store, state_for_restore, tmp_path):
    store.put()
    clicked, pending = store.one("a"), store.one("b")
    store.do(Click([clicked]))
    saved = store.counts()
    assert archive.backup(store.place, tmp_path / "backup.db") == 1
    before_restore = store.one("c")
    with pytest.raises(gittins.ConflictError):
        archive.backup(store.place, tmp_path / "backup.db")
    archive.restore(tmp_path / "backup.db", state_for_restore)
    with pytest.raises(gittins.ConflictError, match="already holds"):
        archive.restore(tmp_path / "backup.db", state_for_restore)

    restored = Store(state_for_restore)
    assert restored.counts() == saved
    receipt = restored.do(Click([clicked, pending, before_restore]))
    assert (receipt.accepted, receipt.duplicate, reasons(receipt)) == (1, 1, ["unknown"])
    restored.close()


@pytest.fixture(params=["sqlite", "postgres"])
def state_for_restore(request, tmp_path):
    return (
        str(tmp_path / "restored.db")
        if request.param == "sqlite"
        else request.getfixturevalue("postgres").new_database()
    )


def test_a_restored_store_knows_no_decision_of_the_service_that_went_on_or_of_another_restore(store, tmp_path):
    store.now = 4_000_000_000.0  # later than the restore
    store.put()
    archive.backup(store.place, tmp_path / "backup.db")
    restored = []
    for name in ("first.db", "second.db"):
        archive.restore(tmp_path / "backup.db", str(tmp_path / name))
        restored.append(Store(str(tmp_path / name)))
        restored[-1].now = store.now
    made = [[decision.id for decision in each.decide(count=50)] for each in (store, *restored)]
    for each, own, others in ((restored[0], made[1], made[0] + made[2]), (restored[1], made[2], made[0] + made[1])):
        assert set(reasons(each.do(Void(others))) + reasons(each.do(Click(others)))) == {"unknown"}
        assert each.status().spent == 50
        assert each.do(Click(own)).accepted == 50
        each.close()


@pytest.fixture
def killed(tmp_path):
    """A store's files as kill -9 leaves them, with 10,000 impressions in the write-ahead log."""
    live = Store(str(tmp_path / "live.db"))
    live.put()
    live.decide(count=10_000)
    (tmp_path / "killed").mkdir()
    for end in ("", "-wal"):
        shutil.copy(tmp_path / f"live.db{end}", tmp_path / "killed")
    live.close()
    return tmp_path / "killed/live.db"


def test_a_restore_reads_the_write_ahead_log(killed, tmp_path):
    archive.restore(killed, str(tmp_path / "restored.db"))
    restored = Store(str(tmp_path / "restored.db"))
    assert restored.status().spent == 10_000
    restored.close()


def test_export_reads_a_folder_that_cannot_be_written(killed, tmp_path, require):
    """Root may write anywhere, unless the folder is mounted read-only."""
    folder, output = killed.parent, tmp_path / "totals.csv"
    command = [Path(sys.executable).with_name("gittins"), "campaigns", "export", "--state", killed, "-o", output]
    if os.geteuid() == 0:
        mount = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'
        command = [require(shutil.which("unshare"), "unshare"), "--mount", "sh", "-c", mount, folder, *command]
    folder.chmod(0o555)
    subprocess.run(command, check=True)
    assert sum(int(row["impressions"]) for row in csv.DictReader(output.read_text("utf-8-sig").splitlines())) == 10_000


@pytest.mark.parametrize("end", ["", "-wal", "-shm"])
def test_export_never_overwrites_a_store(tmp_path, end):
    store = Store(str(tmp_path / "c.db"))
    store.put()
    (tmp_path / "link").symlink_to(f"{store.place}{end}")
    for output in (Path(f"{store.place}{end}"), tmp_path / "link"):
        with pytest.raises(gittins.ConflictError, match="database"):
            archive.export(store.place, output)
    store.reopen()
    assert store.status().spent == 0
    store.close()


def test_export_keeps_names_as_text(store, tmp_path):
    store.put(["=1+1", 'say "hi",\nCrème', "@x"], name="+c")
    archive.export(store.place, tmp_path / "totals.csv")
    with (tmp_path / "totals.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))[1:]
    assert [row[:2] for row in rows] == [["'+c", "'=1+1"], ["'+c", 'say "hi",\nCrème'], ["'+c", "'@x"]]
