"""The decision log: how its entries are packed for keeping, and how they are read back as rows.

Decisions are kept in compressed *chunks*, in the order of their serials. A click can come long after its decision, so
outcomes are kept apart, by the *block* of serials that their decisions lie in, and are joined in as the log is read.
"""

import re
import zlib
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol

from gittins._base import checks
from gittins.campaigns import decision_ids
from gittins.campaigns.decision_ids import DecisionBatch
from gittins.campaigns.log_entries import LogLines, OutcomeEntry, entries_in, line_of
from gittins.campaigns.state import CampaignState
from gittins.errors import InputError
from gittins.results.log import MAX_LOG_ROWS, LogPage, LogRow

BLOCK_SERIALS = 2**14
_CALLS_A_CHUNK = 512  # in memory
_NO_OUTCOME = OutcomeEntry(0, 0.0, False, False)


class KeptLog(Protocol):
    def chunks(self, serial: int, since: float) -> Iterable[bytes]:
        """Lines of decisions, oldest first. Those before this serial, or before this time, may be left out."""

    def outcomes(self, block: int) -> bytes:
        """Lines that hold at least this block's outcomes, oldest first."""


def packed(lines: bytes) -> bytes:
    return zlib.compress(lines, 1)


unpacked = zlib.decompress


def by_block(outcomes: bytes) -> dict[int, bytes]:
    blocks = defaultdict[int, list[Any]](list)
    for entry in entries_in(outcomes):
        blocks[entry[0] // BLOCK_SERIALS].append(entry)
    return {block: line_of(entries) for block, entries in blocks.items()}


def oldest_serial(campaign: CampaignState) -> int:
    """Of those that `log_max_decisions` lets the log keep. With the log off, that is the next one."""
    count = campaign.settings.log_max_decisions if campaign.keeps_log else 0
    document = campaign.document
    return max(document.serial_before(int(campaign.totals["decisions"]), count), document.log_from_serial)


def oldest_time(campaign: CampaignState, now: float) -> float:
    """Of the decisions that `log_retention_seconds` lets the log keep. A floor that lies ahead is a wrong clock's."""
    floor = campaign.document.log_from_time
    return max(now - campaign.settings.log_retention_seconds, floor if floor <= now else 0.0)


def read_page(campaign: CampaignState, kept: KeptLog, after: str | None, limit: int, now: float) -> LogPage:
    """The rows that follow a cursor.

    A cursor names the campaign and the next serial. `next` also names the serial at which the log ended on the first
    page, so that a reader comes to an end however fast decisions are made.
    """
    limit, key = checks.whole(limit, "limit", 1, MAX_LOG_ROWS), campaign.document.key
    if not (cursor := re.fullmatch(rf"{key}\.([0-9]{{1,15}})(?:\.([0-9]{{1,15}}))?", after or f"{key}.0")):
        raise InputError("is not a cursor of this campaign's log", "after")
    rows, start, end = list[LogRow](), int(cursor[1]), int(cursor[2] or campaign.totals["decisions"])
    for serial, row in _rows(campaign, kept, max(start, oldest_serial(campaign)), now):
        if serial >= end:
            break
        if len(rows) == limit:
            return LogPage(rows, f"{key}.{serial}.{end}", f"{key}.{serial}")
        rows.append(row)
    return LogPage(rows, None, f"{key}.{end}")


def _rows(campaign: CampaignState, kept: KeptLog, start: int, now: float) -> Iterator[tuple[int, LogRow]]:
    """Each row from the serial `start` on, with its serial."""
    since, block, outcomes = oldest_time(campaign, now), -1, dict[int, Any]()
    for lines in kept.chunks(start, since):
        for stored, eligible, holdout, unnumbered in entries_in(lines):
            batch = DecisionBatch.from_list(stored)
            time, skipped = batch.milliseconds / 1000, max(start - batch.first_serial, 0)
            if time < since or skipped >= len(batch.picks):
                continue
            batch = batch._replace(first_serial=batch.first_serial + skipped, picks=batch.picks[skipped:])
            context = unnumbered or campaign.extras.segments.context_of(batch.segment)
            ids = decision_ids.issue(campaign.secret, batch)
            for serial, (decision, pick) in enumerate(zip(ids, batch.picks, strict=True), batch.first_serial):
                if serial // BLOCK_SERIALS != block:
                    block = serial // BLOCK_SERIALS
                    outcomes = {entry[0]: entry for entry in entries_in(kept.outcomes(block))}
                arm, _, held_out, slot, value, propensity = batch.placements[pick]
                _, reward, clicked, voided = outcomes.get(serial, _NO_OUTCOME)
                placed = time, decision, arm, slot + 1, dict(context), propensity, held_out, value
                yield serial, LogRow(*placed, reward, clicked, voided, eligible, holdout)


class _Chunk(NamedTuple):
    """Its decisions lie before the serial `end`, and were made by the time `closed`."""

    end: int
    closed: float
    content: bytes


class MemoryLog:
    """The log of a campaign that has no store."""

    def __init__(self) -> None:
        self._chunks, self._outcomes = deque[_Chunk](), defaultdict[int, bytearray](bytearray)

    def keep(self, campaign: CampaignState, now: float, everything: bool = False) -> None:
        """Take the campaign's new entries once they are many, and drop what it may no longer keep."""
        new = campaign.extras.log
        if everything or len(new.decisions) + len(new.outcomes) >= _CALLS_A_CHUNK:
            self._add(LogLines(*new.take()), int(campaign.totals["decisions"]), now)
            oldest, since = oldest_serial(campaign), oldest_time(campaign, now)
            while self._chunks and (self._chunks[0].end <= oldest or self._chunks[0].closed < since):
                oldest = max(oldest, self._chunks.popleft().end)
            for block in [block for block in self._outcomes if block < oldest // BLOCK_SERIALS]:
                del self._outcomes[block]

    def _add(self, lines: LogLines, end: int, now: float) -> None:
        if lines.decisions:
            self._chunks.append(_Chunk(end, now, packed(lines.decisions)))
        for block, line in by_block(lines.outcomes).items():
            self._outcomes[block] += line

    def chunks(self, serial: int, since: float) -> Iterator[bytes]:
        for place in range(bisect_right(self._chunks, serial, key=lambda chunk: chunk.end), len(self._chunks)):
            yield unpacked(self._chunks[place].content)

    def outcomes(self, block: int) -> bytes:
        return bytes(self._outcomes.get(block, b""))
