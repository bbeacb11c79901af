"""Backup, restore and CSV export. A backup is a SQLite file, whichever database it came from."""

import csv
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TextIO

import sqlalchemy as sa

from gittins._base.files import replacing
from gittins.campaigns.campaign import SERIAL, Campaign
from gittins.campaigns.store import schema
from gittins.campaigns.store.database import Database, reported
from gittins.campaigns.store.transaction import loaded
from gittins.errors import ConflictError, InputError
from gittins.policy.evidence import CLICKS, NOW, REWARD, SERVED

_ROWS = 2_000


def backup(state: str | None, path: Path) -> int:
    """Copy the store as it is at one moment, also while it serves. Returns the number of campaigns."""
    if path.exists():
        raise ConflictError(f"{path} exists already; name a new file")
    with _reading(state) as source, replacing(path) as draft:
        draft.touch(0o600)
        with closing(Database(draft)) as copy, copy.engine.begin() as target:
            return _copy(source, target)


def restore(path: Path, state: str | None) -> int:
    """Copy a backup into a store that holds no campaigns. Returns their number."""
    with tempfile.TemporaryDirectory() as folder, reported(), closing(Database(state)) as database:
        scratch = shutil.copy(path, folder)  # so that a migration leaves the backup as it is
        database.claim()
        with _reading(scratch) as source, database.engine.begin() as target:
            schema.migrate(source)
            count = _copy(source, target)
            for campaign in _campaigns(source):
                now = max(time.time(), campaign.timing[NOW])
                gap = int(campaign.state[SERIAL]), int(now * 1000)
                document = campaign.with_fields(gaps=[*campaign.fields["gaps"], gap]).document
                target.execute(schema.campaigns.update().filter_by(name=campaign.name).values(document=document))
    return count


def export(state: str | None, output: TextIO) -> None:
    """A row for each arm of each campaign, with its exact totals."""
    with _reading(state) as source:
        writer = csv.writer(output)
        writer.writerow(("campaign", "id", "value", "paused", "impressions", "clicks", "reward_sum"))
        for campaign in _campaigns(source):
            totals = campaign.tallies.sum(axis=0).T.tolist()
            for (arm, _, value, paused), total in zip(campaign.fields["arms"], totals, strict=True):
                counts = int(total[SERVED]), int(total[CLICKS]), total[REWARD]
                writer.writerow((_inert(campaign.name), _inert(arm), value, paused, *counts))


def _inert(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) or text[0] in "\t\r'" else text


@contextmanager
def _reading(state: str | None) -> Iterator[sa.Connection]:
    with reported(), closing(Database(state)) as database:
        if database.path and not database.path.is_file():
            raise InputError(f"there is no campaign store at {database.path}", "state")
        with database.engine.connect() as connection:
            if database.path is None:
                connection.execution_options(isolation_level="REPEATABLE READ")
            if not schema.stored_version(connection):
                raise InputError("this database holds no campaign store")
            yield connection


def _copy(source: sa.Connection, target: sa.Connection) -> int:
    schema.migrate(target)
    if schema.stored_version(source) != schema.stored_version(target):
        raise ConflictError("this store is of an older version; serve it once to upgrade it")
    count = sa.select(sa.func.count()).select_from(schema.campaigns)
    if target.scalar(count):
        raise ConflictError("already holds campaigns; restore into a new database", "state")
    for table in (schema.campaigns, schema.states, schema.marks, schema.history):
        target.execute(table.delete())
        for rows in source.execute(table.select().execution_options(yield_per=_ROWS)).mappings().partitions():
            target.execute(table.insert(), list(map(dict, rows)))
    return int(target.execute(count).scalar_one())


def _campaigns(source: sa.Connection) -> Iterator[Campaign]:
    name = schema.campaigns.c.name
    query = sa.select(name, schema.campaigns.c.document, schema.states.c.state).where(name == schema.states.c.name)
    for row in source.execute(query.order_by(name).execution_options(yield_per=100)):
        yield Campaign(row.name, row.document, loaded(row.state))
