"""Backup, restore and CSV export. A backup is a SQLite file, whichever database it came from."""

import csv
import os
import secrets
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import sqlalchemy as sa

from gittins._base.csv_files import csv_output
from gittins._base.files import check_not_a_database, replacing
from gittins._base.texts import inert_cell
from gittins.campaigns.document import Gap
from gittins.campaigns.store import codec, journal, loading, migrations, schema
from gittins.campaigns.store.database import Database, reported
from gittins.campaigns.store.loading import Loaded
from gittins.errors import ConflictError, InputError, UnavailableError
from gittins.policy.model import reward_sums

_ROWS = 500
_LEAST_GAP, _MOST_GAP = 2**34, 2**38  # in serials


def backup(store: str | None, path: Path) -> int:
    """Copy the store as it is at one moment, also while it serves. Returns the number of campaigns."""
    if path.exists():
        raise ConflictError(f"{path} exists already; name a new file")
    with _reading(store) as source, replacing(path) as draft:
        draft.touch(0o600)
        with closing(Database(draft)) as copy, copy.engine.begin() as target:
            return _copy(source, target)


def restore(path: Path, store: str | None) -> int:
    """Copy a backup into a store that holds no campaigns. Returns their number.

    The service that was backed up may have gone on, or may still run. Each campaign's serials jump ahead by a random
    amount, so that no decision of that service, or of another restore, is taken for one of this store's.
    """
    with reported(), closing(Database(store)) as database, _reading(path) as source:
        database.claim()
        with database.engine.begin() as target:
            count = _copy(source, target)
            for name, held, _ in _campaigns(source):
                campaign, sequence = held.state, held.sequence + 1
                first = int(campaign.totals["decisions"])
                campaign.totals["decisions"] = end = first + _LEAST_GAP + secrets.randbelow(_MOST_GAP)
                campaign.document = replace(campaign.document, gaps=[*campaign.document.gaps, Gap(first, end)])
                head = {"document": codec.encode_document(campaign.document), "sequence": sequence}
                snapshot = codec.encode_snapshot(campaign.model.evidence, campaign.extras)
                target.execute(schema.campaigns.update().filter_by(name=name).values(head))
                journal.replace_rows(target, name, sequence, campaign, snapshot, [], time.time())
    return count


def export(store: str | None, path: Path | None) -> None:
    """A CSV with a row for each arm of each campaign, and its exact totals. With no `path`, to standard output."""
    if path:
        check_not_a_database(path)
    with _reading(store) as source, csv_output(path) as output:
        _write_totals(source, output)


def _write_totals(source: sa.Connection, output: TextIO) -> None:
    writer = csv.writer(output)
    writer.writerow(("campaign", "id", "value", "paused", "impressions", "clicks", "reward_sum", "retired"))
    for name, held, _ in _campaigns(source):
        model, arms = held.state.fresh_model(time.time()), held.state.document.arms
        totals = model.evidence.arms[["impressions", "clicks"]].tolist()
        for arm, counts, reward in zip(arms, totals, reward_sums(model).tolist(), strict=True):
            writer.writerow((inert_cell(name), inert_cell(arm.id), arm.value, arm.paused, *counts, reward, arm.retired))


@contextmanager
def _reading(store: str | Path | None) -> Iterator[sa.Connection]:
    """The store at one moment, in today's version. A SQLite file is read from a copy, and so is left as it is."""
    with reported(), tempfile.TemporaryDirectory() as folder:
        database = Database(store)
        if database.path:
            database = Database(_copied(database.path, Path(folder, "copy.db")))
        with closing(database), database.at_one_moment() as connection:
            if not (found := migrations.stored_version(connection)):
                raise InputError("this database holds no campaign store")
            if database.path:
                migrations.set_up(connection)
            elif found < migrations.latest_version():
                raise ConflictError(
                    "this store is of an older version; back it up with pg_dump, or serve it to upgrade it"
                )
            yield connection


def _copied(path: Path, copy: Path) -> Path:
    """With what its write-ahead log holds. SQLite cannot open such a file where it may not write beside it."""
    if not path.is_file():
        raise InputError(f"there is no campaign store at {path}", "state")
    if os.access(path.parent, os.W_OK) and os.access(path, os.W_OK):
        try:
            with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(copy)) as target:
                source.backup(target)
        except sqlite3.Error as error:
            raise UnavailableError(f"the campaign store failed: {error}") from error
    else:
        for end in ("", "-wal"):
            if Path(f"{path}{end}").exists():
                shutil.copyfile(f"{path}{end}", f"{copy}{end}")
    return copy


def _copy(source: sa.Connection, target: sa.Connection) -> int:
    migrations.set_up(target)
    count = sa.select(sa.func.count()).select_from(schema.campaigns)
    if target.scalar(count):
        raise ConflictError("already holds campaigns; restore into a new database", "state")
    for table in (*schema.BY_CAMPAIGN, schema.seen_events):
        target.execute(table.delete())
        for rows in source.execute(table.select().execution_options(yield_per=_ROWS)).mappings().partitions():
            target.execute(table.insert(), list(map(dict, rows)))
    return int(target.execute(count).scalar_one())


def _campaigns(source: sa.Connection) -> Iterator[Loaded]:
    names = source.scalars(sa.select(schema.campaigns.c.name).order_by("name")).all()
    for start in range(0, len(names), 100):
        yield from loading.load(source, names[start : start + 100], {}, time.time())
