"""Every campaign's secret and urls, held in memory so that a click link works while the store is away.

This process's own edits are entered as they commit. Those of other processes are found by asking which campaigns were
edited lately. A full scan at the start, and then now and again, finds the rest: deletions, and edits by a replica
whose clock is wrong. A campaign's document is read only when its last edit differs from the one that is held.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import orjson
import sqlalchemy as sa

from gittins.campaigns.document import Document
from gittins.campaigns.store import codec, schema
from gittins.campaigns.store.database import Database, reported
from gittins.campaigns.store.threads import DatabaseThread
from gittins.campaigns.store.writer import Writer
from gittins.errors import GittinsError, UnavailableError

MAX_URL_BYTES = 64 * 2**20  # in all; the links of campaigns past this need the store
POLL_SECONDS = 0.2
_SLOWEST_POLL_SECONDS = 5.0
_POLL_DUTY = 0.25  # the share of the time that polling may take, where many campaigns are being edited
_OVERLAP_SECONDS = 15.0  # an edit's time is from before its commit, and from another clock
_SCAN_SECONDS = 600.0
_LOOKUP_PAUSE_SECONDS = 0.02
_CLOSE_SECONDS = 0.5
_PAGE = 1_000  # campaigns in one query

_campaigns, _edits = schema.campaigns, schema.edits
_name = _campaigns.c.name
_LAST_EDIT = [
    sa.select(column).where(_edits.c.name == _name).order_by(_edits.c.revision.desc()).limit(1).scalar_subquery()
    for column in (_edits.c.revision, _edits.c.time)
]
_STAMPS = sa.select(_name, *_LAST_EDIT)
_NAMED = _name.in_(sa.bindparam("names", expanding=True))
_STAMPS_OF = _STAMPS.where(_NAMED)
_STAMPS_AFTER = _STAMPS.where(_name > sa.bindparam("after")).order_by(_name).limit(_PAGE)
_STAMPS_SINCE = _STAMPS.where(_name.in_(sa.select(_edits.c.name).where(_edits.c.time > sa.bindparam("since"))))
_DOCUMENTS = sa.select(_name, _campaigns.c.document).where(_NAMED).execution_options(yield_per=20)

log = logging.getLogger("gittins")


class LinkEntry(NamedTuple):
    """`urls` has a line for each arm with a url: its number, its id as JSON and the url, with tabs between.

    `urls` is None if there was no room. `edited` is the Unix time of the last edit, 0 if none is recorded, and None
    until it has been read.
    """

    secret: bytes
    urls: bytes | None
    revision: int
    edited: float | None = None

    @classmethod
    def of(cls, document: Document, edited: float | None = None) -> "LinkEntry":
        lines = [b"\n%d\t%b\t%b" % (a.number, orjson.dumps(a.id), a.url.encode()) for a in document.arms if a.url]
        return cls(bytes.fromhex(document.secret), b"".join(lines), document.revision, edited)

    def url(self, arm: int | str) -> str | None:
        """By the arm's number, or by its id."""
        urls, label = self.urls or b"", b"\n%d\t" % arm if isinstance(arm, int) else b"\t%b\t" % orjson.dumps(arm)
        if (start := urls.find(label)) < 0:
            return None
        end = urls.find(b"\n", start + 1)
        return urls[start : end if end > 0 else None].rpartition(b"\t")[2].decode()


class LinkDirectory:
    """Make it inside the event loop that will use it."""

    def __init__(self, database: Database, writer: Writer) -> None:
        self._database, self._writer, self._thread = database, writer, DatabaseThread("links")
        self._entries: dict[str, LinkEntry] = {}
        self._url_bytes, self._was_full, self._lock = 0, False, threading.Lock()
        self._wanted: dict[str, asyncio.Future[bool]] = {}
        self._wake, self._has_all = asyncio.Event(), False
        self._tasks = [asyncio.create_task(self._scan_forever()), asyncio.create_task(self._look_up_forever())]
        if database.path is None:  # SQLite has no other writer
            self._tasks.append(asyncio.create_task(self._poll_forever()))

    def get(self, name: str) -> LinkEntry | None:
        return self._entries.get(name)

    def enter(self, name: str, entry: LinkEntry | None) -> None:
        """None removes the campaign. Any thread may call it."""
        with self._lock:
            old = self._entries.get(name)
            if old and entry and old.secret == entry.secret and old.revision > entry.revision:
                return
            self._url_bytes -= len(old.urls or b"") if old else 0
            if entry is None:
                self._entries.pop(name, None)
                return
            if self._url_bytes + len(entry.urls or b"") > MAX_URL_BYTES:
                entry = entry._replace(urls=None)
                if not self._was_full:
                    log.warning("the arms' urls take too much memory, so some click links will need the store")
                self._was_full = True
            self._url_bytes += len(entry.urls or b"")
            self._entries[name] = entry

    def expect(self, name: str) -> None:
        """Fetch a campaign that is in use here and is not held, without waiting for the next poll."""
        if not self._has_all and name not in self._entries:
            self._want(name)

    async def look_up(self, name: str, seconds: float) -> bool:
        """Bring one campaign up to date, and say whether the store answered in time."""
        if (done := self._want(name)) is None:
            return False
        await asyncio.wait([done], timeout=seconds)
        return done.done() and done.result()

    def _want(self, name: str) -> asyncio.Future[bool] | None:
        """Callers share their queries, which are paced, so a flood of unknown names costs the store next to nothing."""
        if name not in self._wanted and len(self._wanted) < _PAGE:
            self._wanted[name] = asyncio.get_running_loop().create_future()
            self._wake.set()
        return self._wanted.get(name)

    async def _look_up_forever(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            wanted, self._wanted, answered = self._wanted, {}, False
            with suppress(UnavailableError):
                await self._refresh(list(wanted))
                answered = True
            for done in wanted.values():
                done.set_result(answered)
            await asyncio.sleep(_LOOKUP_PAUSE_SECONDS)

    async def _poll_forever(self) -> None:
        polled = time.time()
        while True:
            started = time.time()
            with suppress(UnavailableError):
                await self._read(_STAMPS_SINCE, since=polled - _OVERLAP_SECONDS)
                polled = started
            await asyncio.sleep(min(max((time.time() - started) / _POLL_DUTY, POLL_SECONDS), _SLOWEST_POLL_SECONDS))

    async def _scan_forever(self) -> None:
        while True:
            try:
                await self._writer.set_up_store()
                await self._scan()
            except GittinsError:
                await asyncio.sleep(1.0)
            else:
                self._has_all = self._database.path is not None  # since SQLite has no other writer
                await asyncio.sleep(_SCAN_SECONDS)

    async def _scan(self) -> None:
        """A page at a time, so that other queries get their turns."""
        unseen, after = set(self._entries), ""
        while names := await self._read(_STAMPS_AFTER, after=after):
            unseen.difference_update(names)
            after = names[-1]
        for page in _pages(list(unseen)):
            await self._refresh(page)

    async def _refresh(self, names: list[str]) -> None:
        held = {name: self._entries.get(name) for name in names}
        for name in held.keys() - set(await self._read(_STAMPS_OF, names=names)):
            if self._entries.get(name) is held[name]:  # or it has just been made
                self.enter(name, None)

    async def _read(self, stamps: sa.Executable, **parameters: object) -> list[str]:
        """Enter those of a query's campaigns that have changed, and return the names of all."""
        try:
            return await self._thread.submit(partial(self._enter_changed, stamps, parameters))
        except UnavailableError:
            raise  # the writer logs an outage
        except Exception:
            log.exception("the click links could not be read")
            raise UnavailableError("the click links could not be read") from None

    def _enter_changed(self, stamps: sa.Executable, parameters: dict[str, object]) -> list[str]:
        with reported(), self._database.at_one_moment() as connection:
            rows, changed = connection.execute(stamps, parameters).all(), dict[str, float]()
            for name, revision, edited in rows:
                held = self._entries.get(name)
                if not held or (held.revision, held.edited) != (revision or 0, edited or 0.0):
                    changed[name] = edited or 0.0
            for page in _pages(list(changed)):
                for name, document in connection.execute(_DOCUMENTS, {"names": page}):
                    self.enter(name, LinkEntry.of(codec.decode_document(document), changed[name]))
        return [row.name for row in rows]

    async def close(self) -> None:
        """A database that does not answer is left behind."""
        for task in self._tasks:
            task.cancel()
        await asyncio.wait([self._thread.submit(lambda: None)], timeout=_CLOSE_SECONDS)
        self._thread.stop()


def _pages(names: list[str]) -> Iterable[list[str]]:
    return (names[start : start + _PAGE] for start in range(0, len(names), _PAGE))
