"""The events that change a campaign's counts: decisions, clicks, voids and aggregated counts.

Each is checked when it is made, names the marks that it must see in `keys`, and either applies whole or raises
before it changes anything.
"""

import hashlib
import math
import struct
from typing import Any, Protocol, TypeVar

import numpy as np
import orjson

from gittins._base import checks
from gittins._base.arrays import Floats, Integers
from gittins.arms import check_id, check_reward, check_unique
from gittins.campaigns import decision_ids, status
from gittins.campaigns.campaign import AGGREGATED, LAST_CLICK, SERIAL, SPENT, SPENT_AT_CLICK, Campaign
from gittins.campaigns.idempotency import SeenEvents
from gittins.campaigns.settings import Counts
from gittins.errors import ConflictError, InputError, LimitError
from gittins.policy import evidence
from gittins.policy.serving import decide
from gittins.results.campaigns import MAX_DECISIONS, CountsReceipt, Decision, Decisions, Reason, Receipt, Rejection

REQUEST_SECONDS = 3_600  # how long a request_id is remembered, at most
BATCH_SECONDS = 7 * 86_400  # and a batch_id, at least

_CLICKED, _CLICK_VOID, _VOID = 1, 2, 4
_CLICK_MARK = struct.Struct("<Bdd")  # those flags, and a counted click's reward and delay

Result = TypeVar("Result", covariant=True)


class Event(Protocol[Result]):
    keys: list[bytes]

    def apply(self, campaign: Campaign, marks: SeenEvents, now: float) -> Result: ...


def _digest(content: Any) -> bytes:
    return hashlib.blake2s(orjson.dumps(content), digest_size=16).digest()


def _recalled(marks: SeenEvents, campaign: Campaign, key: bytes, asked: bytes, field: str) -> Any:
    """What was stored for an id, if it was used before for the same request."""
    if (mark := marks.get(campaign, key)) is None:
        return None
    if not mark.startswith(asked):
        raise ConflictError("was used before, for a different request", field)
    return orjson.loads(mark[len(asked) :])


class Decide:
    def __init__(
        self,
        tables: Floats,
        count: Any = None,
        slots: Any = None,
        eligible: list[str] | None = None,
        request_id: Any = None,
        ranking: bool | None = None,
    ) -> None:
        self._tables, self._eligible, self._ranking = tables, eligible, ranking
        self._count = 1 if count is None else checks.whole(count, "count", 1, MAX_DECISIONS)
        self._slots = 1 if slots is None else checks.whole(slots, "slots", 1, MAX_DECISIONS)
        if self._count * self._slots > MAX_DECISIONS:
            raise LimitError(f"times slots must be at most {MAX_DECISIONS:,}", "count")
        self.keys = [] if request_id is None else [b"r" + _digest(check_id(request_id, "request_id"))]

    def apply(self, campaign: Campaign, marks: SeenEvents, now: float) -> Decisions:
        made = None
        if self.keys:
            asked = _digest((self._count, self._slots, self._eligible and sorted(set(self._eligible))))
            made = _recalled(marks, campaign, self.keys[0], asked, "request_id")
        if made is None:
            made = self._make(campaign, now)
            if self.keys:
                keep = min(campaign.settings.click_window_seconds, REQUEST_SECONDS)
                marks.put(campaign, self.keys[0], asked + orjson.dumps(made), now + keep)
        serial, milliseconds, window, picks, names = made
        ids, arms = decision_ids.issue(campaign.secret, serial, milliseconds, window, picks), dict(names)
        decisions = map(Decision, ids, map(arms.__getitem__, picks))
        return Decisions(list(decisions), status.ranking(campaign, self._tables) if self._ranking else None)

    def _make(self, c: Campaign, now: float) -> tuple[int, int, int, list[int], list[tuple[int, str]]]:
        """Enough to give the same decisions again, at a few bytes for each."""
        eligible, now = self._playing(c), c.advance(now)
        seen = self._tables, c.arms, c.timing, c.tallies, c.values, c.rule, eligible
        found = decide(*seen, c.left, c.settings.holdout, self._count, self._slots).tolist()
        picks = {pick: 2 * c.numbers[pick >> 1] + (pick & 1) for pick in set(found)}
        serial = int(c.state[SERIAL])
        c.state[SERIAL] = serial + len(found)
        c.state[SPENT] += len(found)
        names = [(numbered, c.ids[pick >> 1]) for pick, numbered in picks.items()]
        return (serial, round(now * 1000), c.settings.click_window_seconds, [picks[pick] for pick in found], names)

    def _playing(self, campaign: Campaign) -> Integers:
        playing = campaign.playing
        if self._eligible is not None:
            named = set(map(campaign.places_by_id.get, self._eligible))
            playing = np.array([place for place in playing.tolist() if place in named], np.int64)
        if not len(playing):
            raise InputError("every arm is paused or not eligible", "eligible")
        if len(playing) < self._slots:
            raise InputError(f"must be at most {len(playing)}, the arms that are eligible and not paused", "slots")
        return playing


class _ByDecision:
    """An event for each of a list of decision ids."""

    def __init__(self, decisions: list[str]) -> None:
        self._decisions, self._raw = decisions, list(map(decision_ids.decode, decisions))
        self.keys = [b"d" + decision_ids.fields(raw) for raw in self._raw]

    def apply(self, campaign: Campaign, marks: SeenEvents, now: float) -> Receipt:
        receipt, now = Receipt(0, 0, []), campaign.advance(now)
        for item, (decision, raw, key) in enumerate(zip(self._decisions, self._raw, self.keys, strict=True)):
            ticket = _ticket(campaign, raw, now)
            if isinstance(ticket, str):
                receipt.rejected.append(Rejection(decision[:100], ticket))
                continue
            mark = marks.get(campaign, key)
            before = _CLICK_MARK.unpack(mark) if mark else (0, 0.0, 0.0)
            after = self._step(campaign, ticket, now, item, *before)
            if after is None:
                receipt.rejected.append(Rejection(decision, "voided"))
            elif after == before:
                receipt.duplicate += 1
            else:
                receipt.accepted += 1
                marks.put(campaign, key, _CLICK_MARK.pack(*after), ticket.expires)
        return receipt

    def _step(
        self,
        campaign: Campaign,
        ticket: decision_ids.DecisionId,
        now: float,
        item: int,
        flags: int,
        reward: float,
        delay: float,
    ) -> tuple[int, float, float] | None:
        """The decision's new mark: the same for a duplicate, and None to reject it."""
        raise NotImplementedError


def _ticket(campaign: Campaign, raw: bytes, now: float) -> decision_ids.DecisionId | Reason:
    ticket = decision_ids.verify(campaign.secret, raw)
    if ticket is None:
        return "forged" if raw else "unknown"
    # A gap holds the decisions made after a backup that was then restored: their impressions are not counted.
    if any(ticket.serial >= serial and ticket.milliseconds < end for serial, end in campaign.fields["gaps"]):
        return "unknown"
    if now > ticket.expires:
        return "expired"
    return ticket if ticket.pick >> 1 in campaign.places else "removed"


def _count_click(
    c: Campaign, ticket: decision_ids.DecisionId, now: float, sign: float, reward: float, delay: float
) -> None:
    place, age = c.places[ticket.pick >> 1], now - ticket.milliseconds / 1000
    evidence.click(c.arms, c.timing, place, reward, sign, age, delay, c.settings.half_life)
    tally = c.tallies[ticket.pick & 1, :, place]
    tally[evidence.CLICKS] += sign
    tally[evidence.REWARD] += sign * reward
    tally[evidence.SQUARES] += sign * reward * reward


class Click(_ByDecision):
    def __init__(self, decisions: list[str], rewards: list[Any] | None = None) -> None:
        super().__init__(decisions)
        if rewards is not None and len(rewards) != len(decisions):
            raise InputError("must hold one number for each decision", "rewards")
        self._rewards = rewards and [check_reward(reward, f"rewards[{i}]") for i, reward in enumerate(rewards)]

    def apply(self, campaign: Campaign, marks: SeenEvents, now: float) -> Receipt:
        if self.keys and campaign.settings.numeric != bool(self._rewards):
            raise InputError('must be given where a campaign\'s rewards are "numeric", and only there', "rewards")
        return super().apply(campaign, marks, now)

    def _step(
        self,
        campaign: Campaign,
        ticket: decision_ids.DecisionId,
        now: float,
        item: int,
        flags: int,
        reward: float,
        delay: float,
    ) -> tuple[int, float, float] | None:
        if flags:
            return (flags, reward, delay) if flags == _CLICKED else None
        reward, delay = self._rewards[item] if self._rewards else 1.0, now - ticket.milliseconds / 1000
        _count_click(campaign, ticket, now, 1.0, reward, delay)
        campaign.state[LAST_CLICK], campaign.state[SPENT_AT_CLICK] = now, campaign.state[SPENT]
        return _CLICKED, reward, delay


class Void(_ByDecision):
    """Takes back `decisions` that were never shown, with any click, and the `clicks` of bots, come or to come."""

    def __init__(self, decisions: list[str] | None = None, clicks: list[str] | None = None) -> None:
        super().__init__((decisions or []) + (clicks or []))
        self._unshown = len(decisions or [])

    def _step(
        self,
        campaign: Campaign,
        ticket: decision_ids.DecisionId,
        now: float,
        item: int,
        flags: int,
        reward: float,
        delay: float,
    ) -> tuple[int, float, float] | None:
        if flags == _CLICKED:
            _count_click(campaign, ticket, now, -1.0, reward, delay)
        if item < self._unshown and not flags & _VOID:
            place, age = campaign.places[ticket.pick >> 1], now - ticket.milliseconds / 1000
            evidence.serve(campaign.arms, campaign.timing, place, -1.0, age, campaign.settings.half_life)
            campaign.tallies[ticket.pick & 1, evidence.SERVED, place] -= 1
            campaign.state[SPENT] -= 1
            flags |= _VOID
        return flags & _VOID | _CLICK_VOID, 0.0, 0.0


class AddCounts:
    """Totals that no decision id stands for, as of the Unix `time` of their impressions."""

    def __init__(self, batch_id: Any, arms: list[Counts], time: Any = None) -> None:
        self.keys = [b"b" + _digest(check_id(batch_id, "batch_id"))]
        check_unique([arm.id for arm in arms])
        self._arms, self._time = arms, math.inf if time is None else checks.number(time, "time", 0.0, 1e11)

    def apply(self, campaign: Campaign, marks: SeenEvents, now: float) -> CountsReceipt:
        asked = _digest(sorted(self._arms, key=lambda arm: arm.id))
        if (ignored := _recalled(marks, campaign, self.keys[0], asked, "batch_id")) is not None:
            return CountsReceipt(True, ignored)
        ignored, added = [], {}
        for number, arm in enumerate(self._arms):
            if (place := campaign.places_by_id.get(arm.id)) is None:
                ignored.append(arm.id)
                continue
            added[place] = arm.totals(campaign.settings.numeric)
            impressions, clicks = campaign.tallies[AGGREGATED, :2, place] + added[place][:2]
            if clicks > impressions:
                raise ConflictError("would pass the arm's aggregated impressions", f"arms[{number}].clicks")
            if impressions > checks.MAX_COUNT:
                raise LimitError(f"would pass {checks.MAX_COUNT:,} in all", f"arms[{number}].impressions")
        now = campaign.advance(now)
        for place, totals in added.items():
            campaign.add(place, totals, max(now - self._time, 0.0))
            campaign.state[SPENT] += totals[evidence.SERVED]
        if any(totals[evidence.CLICKS] for totals in added.values()):
            campaign.state[LAST_CLICK], campaign.state[SPENT_AT_CLICK] = now, campaign.state[SPENT]
        keep = max(campaign.settings.click_window_seconds, BATCH_SECONDS)
        marks.put(campaign, self.keys[0], asked + orjson.dumps(ignored), now + keep)
        return CountsReceipt(False, ignored)
