"""Click links: counting a visitor's click by its signed id alone, and finding the page that it leads to.

The id is checked against the secret in memory, so a forged one never reaches the writer. The writer then counts the
click and gives the arm's url. If it does not answer at once, the url in memory is used and the click is put off.

A client's fallback id is checked against the service's keys. One that fails the check counts nothing, but still leads
to the url of the arm that it names: the key may have changed, or the service may have none.
"""

import asyncio
import logging
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from gittins._base.arrays import Floats
from gittins.arms import check_campaign_name
from gittins.campaigns import decision_ids
from gittins.campaigns.decision_ids import DecisionId
from gittins.campaigns.events import Click
from gittins.campaigns.fallback_clicks import EarlyClicks, FallbackClicks
from gittins.campaigns.idempotency import SeenEvents
from gittins.campaigns.state import CampaignState
from gittins.campaigns.store.commit import Request
from gittins.campaigns.store.database import Database
from gittins.campaigns.store.link_directory import LinkDirectory, LinkEntry
from gittins.campaigns.store.writer import Writer
from gittins.errors import ConflictError, GittinsError, InputError, NotFoundError, UnavailableError
from gittins.results.fallback_ids import claimed_arm

WAIT_SECONDS = 0.5  # for the store, where memory holds the url
LOOKUP_SECONDS = 2.0  # for the store, where it does not
MAX_PUT_OFF = 100_000  # clicks
_RETRY_SECONDS = 0.25
_EARLY_SECONDS = 1.0  # between looks at the clicks that wait for their impressions
_RETRIED_CLICKS, _RETRIED_CAMPAIGNS = 1_000, 100  # at once
_CLOSE_SECONDS = 2.0

log = logging.getLogger("gittins")


class _Outcome(NamedTuple):
    """`early` lists the fallback ids that were not counted, because their impressions have yet to be reported."""

    url: str | None
    early: list[str]


class _LinkClicks:
    """Counts `clicked`, unless rewards are numeric. It gives the url of `followed`, and counts nothing without one."""

    lookups = 1

    def __init__(self, name: str, clicked: list[str], fallbacks: FallbackClicks, followed: str | None = None) -> None:
        self._batches = {each: event for each in clicked if (event := fallbacks.event(name, each))}
        self._click, self._followed = Click([each for each in clicked if each not in self._batches]), followed

    def keys(self, campaign: CampaignState, seen: SeenEvents) -> list[bytes]:
        batch_keys = [key for batch in self._batches.values() for key in batch.keys(campaign, seen)]
        return self._click.keys(campaign, seen) + batch_keys

    def apply(self, campaign: CampaignState, seen: SeenEvents, packed_tables: Floats, now: float) -> _Outcome:
        url, early = None, list[str]()
        if self._followed and (url := _url(campaign, self._followed)) is None:
            return _Outcome(None, early)
        if not campaign.settings.numeric:
            self._click.apply(campaign, seen, packed_tables, now)
            for decision, batch in self._batches.items():
                try:
                    batch.apply(campaign, seen, packed_tables, now)
                except (ConflictError, InputError) as error:
                    if isinstance(error, ConflictError) and error.field != "batch_id":
                        early.append(decision)
        return _Outcome(url, early)


def _url(campaign: CampaignState, decision: str) -> str | None:
    if (arm := claimed_arm(decision)) is not None:
        place = campaign.places_by_id.get(arm)
    else:
        signed = decision_ids.verify(campaign.secret, decision_ids.decode(decision))
        place = campaign.places.get(signed.arm_number) if signed else None
    return None if place is None else campaign.document.arms[place].url


class Links:
    """Make it inside the event loop that will use it. `keys` are those with which clients sign fallback ids.

    Its methods raise `NotFoundError` for an id that is not the campaign's, and `UnavailableError` where the
    answer is neither in memory nor to be had from the store.
    """

    def __init__(self, database: Database, writer: Writer, keys: Iterable[str | None]) -> None:
        self.directory, self._writer = LinkDirectory(database, writer), writer
        self._put_off: dict[str, set[str]] = {}  # decision ids, by campaign
        self._fallbacks, self._early = FallbackClicks(keys), EarlyClicks()
        self._count = self._dropped = 0
        self._stalled: set[str] = set()  # campaigns whose last write failed, so that no visitor waits for the next
        self._wake = asyncio.Event()
        self._tasks = [asyncio.create_task(self._retry_forever()), asyncio.create_task(self._retry_early_forever())]

    async def follow(self, name: str, decision: str, counts: bool) -> str:
        """The url of the decision's arm. An arm without one gives `NotFoundError`, and counts nothing."""
        check_campaign_name(name)
        if (arm := claimed_arm(decision)) is None:
            entry, signed = await self._verified(name, decision)
            url, is_signed = entry.url(signed.arm_number), True
        else:
            entry = await self._entry(name, arm)
            url, is_signed = entry.url(arm), self._fallbacks.event(name, decision) is not None
        clicked = [decision] * (counts and is_signed)
        try:
            if is_signed or entry.urls is None:
                url = await self._write(name, clicked, decision, can_wait=url is not None)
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
        if self._fallbacks.event(check_campaign_name(name), decision):
            await self._entry(name)
        else:
            await self._verified(name, decision)
        try:
            await self._write(name, [decision], None, can_wait=True)
        except UnavailableError:
            self._put_aside(name, [decision])

    async def _entry(self, name: str, arm: str | None = None) -> LinkEntry:
        """It is read afresh if memory lacks it, or lacks the arm's url, which another replica may just have set."""
        entry = self.directory.get(name)
        if entry is None or (arm is not None and entry.urls is not None and entry.url(arm) is None):
            answered = await self.directory.look_up(name, LOOKUP_SECONDS)
            if (entry := self.directory.get(name)) is None:
                if not answered:
                    raise UnavailableError("the campaign store does not answer")
                raise NotFoundError("is not a decision of this campaign", "decision")
        return entry

    async def _verified(self, name: str, decision: str) -> tuple[LinkEntry, DecisionId]:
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

    async def _write(self, name: str, clicked: list[str], followed: str | None, can_wait: bool) -> str | None:
        """`can_wait` says that the write may be put off, because the reply does not need it."""
        if not (can_wait and name in self._stalled):
            try:
                async with asyncio.timeout(WAIT_SECONDS if can_wait else LOOKUP_SECONDS):
                    return await self._submit(name, clicked, followed)
            except NotFoundError:
                self.directory.enter(name, None)
                raise
            except (TimeoutError, GittinsError):
                self._stalled.add(name)
                self._put_aside(name, [])
        raise UnavailableError("the campaign store does not answer")

    async def _submit(self, name: str, clicked: list[str], followed: str | None = None) -> str | None:
        try:
            event = _LinkClicks(name, clicked, self._fallbacks, followed)
            outcome: _Outcome = await self._writer.submit(Request(name, event))
        except NotFoundError:
            self._note_early(name, clicked, [])
            raise
        self._note_early(name, clicked, outcome.early)
        return outcome.url

    def _note_early(self, name: str, clicked: list[str], early: list[str]) -> None:
        for decision in set(clicked).difference(early):
            self._early.forget(name, decision)
        for decision in early:
            if len(self._early) < MAX_PUT_OFF or (name, decision) in self._early:
                self._early.refuse(name, decision)
            else:
                self._dropped += 1

    async def _retry_early_forever(self) -> None:
        """A click is tried until it counts, or its id expires."""
        while True:
            await asyncio.sleep(_EARLY_SECONDS)
            for name, decision in self._early.due():
                if self._count < MAX_PUT_OFF:
                    self._put_aside(name, [decision])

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
            await self._submit(name, clicked)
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
            log.warning(
                "%d clicks on links were not counted, for want of the store or of their impressions", self._dropped
            )
            self._dropped = 0

    async def close(self) -> None:
        """Clicks that were put off get a last try."""
        for task in self._tasks:
            task.cancel()
        for name, decision in self._early:
            self._put_aside(name, [decision])
        with suppress(TimeoutError):
            await asyncio.wait_for(self._retry_all(), _CLOSE_SECONDS)
        uncounted = {(name, decision) for name, waiting in self._put_off.items() for decision in waiting}
        self._dropped += len(uncounted.union(self._early))
        self._report_dropped()
        await self.directory.close()
