"""Click links: counting a visitor's click by its signed id alone, and finding the page that it leads to.

The id is checked against the secret in memory, so a forged one never reaches the writer. The writer then counts the
click and gives the arm's url. If it does not answer at once, the url in memory is used and the click is put off.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from gittins._base.arrays import Floats
from gittins.arms import check_campaign_name
from gittins.campaigns import decision_ids
from gittins.campaigns.decision_ids import DecisionId
from gittins.campaigns.events import Click, Result
from gittins.campaigns.idempotency import SeenEvents
from gittins.campaigns.state import CampaignState
from gittins.campaigns.store.commit import Request
from gittins.campaigns.store.database import Database
from gittins.campaigns.store.link_directory import LinkDirectory, LinkEntry
from gittins.campaigns.store.transaction import Transaction
from gittins.campaigns.store.writer import Writer
from gittins.errors import GittinsError, NotFoundError, UnavailableError

WAIT_SECONDS = 0.5  # for the store, where memory holds the url
LOOKUP_SECONDS = 2.0  # for the store, where it does not
MAX_PUT_OFF = 100_000  # clicks
_RETRY_SECONDS = 0.25
_RETRIED_CLICKS, _RETRIED_CAMPAIGNS = 1_000, 100  # at once
_CLOSE_SECONDS = 2.0

log = logging.getLogger("gittins")


class _ReadLinks:
    """An event that changes nothing, and gives the campaign's entry for the directory."""

    lookups = 0

    def keys(self, campaign: CampaignState, seen: SeenEvents) -> list[bytes]:
        return []

    def apply(self, campaign: CampaignState, seen: SeenEvents, packed_tables: Floats, now: float) -> LinkEntry:
        return LinkEntry.of(campaign.document)


class _LinkClicks:
    """Counts `clicked`, unless rewards are numeric. It gives the url of `followed`, and counts nothing without one."""

    lookups = 1

    def __init__(self, clicked: list[str], followed: str | None = None) -> None:
        self._click, self._followed = Click(clicked), followed

    def keys(self, campaign: CampaignState, seen: SeenEvents) -> list[bytes]:
        return self._click.keys(campaign, seen)

    def apply(self, campaign: CampaignState, seen: SeenEvents, packed_tables: Floats, now: float) -> str | None:
        url = None
        if self._followed:
            decision = decision_ids.verify(campaign.secret, decision_ids.decode(self._followed))
            place = campaign.places.get(decision.arm_number) if decision else None
            if place is None or (url := campaign.document.arms[place].url) is None:
                return None
        if not campaign.settings.numeric:
            self._click.apply(campaign, seen, packed_tables, now)
        return url


class Links:
    """Make it inside the event loop that will use it.

    Its methods raise `NotFoundError` for an id that the campaign did not sign, and `UnavailableError` where the
    answer is neither in memory nor to be had from the store.
    """

    def __init__(self, database: Database, writer: Writer) -> None:
        self.directory, self._writer = LinkDirectory(database, writer), writer
        self._put_off: dict[str, set[str]] = {}  # decision ids, by campaign
        self._count = self._dropped = 0
        self._stalled: set[str] = set()  # campaigns whose last write failed, so that no visitor waits for the next
        self._wake = asyncio.Event()
        self._task = asyncio.create_task(self._retry_forever())

    async def edit(self, name: str, work: Callable[[Transaction], Result]) -> Result:
        """Commit work that makes, edits or deletes a campaign, and keep its links up to date."""

        def with_entry(commit: Transaction) -> tuple[Result, LinkEntry | None]:
            result = work(commit)
            try:
                return result, commit.apply(name, _ReadLinks())
            except NotFoundError:
                return result, None

        done: tuple[Result, LinkEntry | None] = await self._writer.submit(Request(name, with_entry))
        self.directory.enter(name, done[1])
        return done[0]

    async def follow(self, name: str, decision: str, counts: bool) -> str:
        """The url of the decision's arm. An arm without one gives `NotFoundError`, and counts nothing."""
        entry, signed = await self._verified(name, decision)
        clicked, url = [decision] * counts, entry.url(signed.arm_number)
        try:
            url = await self._write(name, _LinkClicks(clicked, decision), has_fallback=url is not None)
        except UnavailableError:
            if url is not None:
                self._put_aside(name, clicked)
            elif entry.urls is None:
                raise
        if url is None:
            raise NotFoundError("this arm has no url", "decision")
        return url

    async def count(self, name: str, decision: str) -> None:
        """Count a click that needs no url."""
        await self._verified(name, decision)
        try:
            await self._write(name, _LinkClicks([decision]), has_fallback=True)
        except UnavailableError:
            self._put_aside(name, [decision])

    async def _verified(self, name: str, decision: str) -> tuple[LinkEntry, DecisionId]:
        check_campaign_name(name)
        if raw := decision_ids.decode(decision):
            if found := self._signer(name, raw):
                return found
            # Another replica may just have made the campaign, or made it anew with another secret.
            answered = await self.directory.look_up(name, LOOKUP_SECONDS)
            if found := self._signer(name, raw):
                return found
            if not answered and self.directory.get(name) is None:
                raise UnavailableError("the campaign store does not answer")
        raise NotFoundError("is not a decision of this campaign", "decision")

    def _signer(self, name: str, raw: bytes) -> tuple[LinkEntry, DecisionId] | None:
        entry = self.directory.get(name)
        return (entry, signed) if entry and (signed := decision_ids.verify(entry.secret, raw)) else None

    async def _write(self, name: str, event: _LinkClicks, has_fallback: bool) -> str | None:
        if not (has_fallback and name in self._stalled):
            try:
                async with asyncio.timeout(WAIT_SECONDS if has_fallback else LOOKUP_SECONDS):
                    url: str | None = await self._writer.submit(Request(name, event))
                    return url
            except NotFoundError:
                self.directory.enter(name, None)
                raise
            except (TimeoutError, GittinsError):
                self._stalled.add(name)
                self._put_aside(name, [])
        raise UnavailableError("the campaign store does not answer")

    def _put_aside(self, name: str, clicked: list[str]) -> None:
        """A write that timed out may yet land, which is harmless, because each id counts once."""
        waiting = self._put_off.setdefault(name, set())
        for decision in set(clicked) - waiting:
            if self._count < MAX_PUT_OFF:
                waiting.add(decision)
                self._count += 1
            else:
                self._dropped += 1
        self._wake.set()

    async def _retry_forever(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            await self._retry_all()

    async def _retry_all(self) -> None:
        while self._put_off:
            if not any(await asyncio.gather(*map(self._retry, list(islice(self._put_off, _RETRIED_CAMPAIGNS))))):
                await asyncio.sleep(_RETRY_SECONDS)
        self._report_dropped()

    async def _retry(self, name: str) -> bool:
        """Try some of a campaign's clicks, and send the campaign to the back of the line."""
        waiting = self._put_off[name] = self._put_off.pop(name)
        clicked = list(islice(waiting, _RETRIED_CLICKS))
        try:
            await self._writer.submit(Request(name, _LinkClicks(clicked)))
        except NotFoundError:
            self.directory.enter(name, None)
        except GittinsError:
            return False
        self._stalled.discard(name)
        waiting.difference_update(clicked)
        self._count -= len(clicked)
        if not waiting:
            del self._put_off[name]
        return True

    def _report_dropped(self) -> None:
        if self._dropped:
            log.warning("%d clicks on links were not counted, because the campaign store was away", self._dropped)
            self._dropped = 0

    async def close(self) -> None:
        """Clicks that were put off get a last try."""
        self._task.cancel()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._retry_all(), _CLOSE_SECONDS)
        self._dropped += self._count
        self._report_dropped()
        await self.directory.close()
