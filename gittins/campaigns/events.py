"""The events that change a campaign's counts: decisions, clicks, voids and aggregated counts.

Each is checked when it is made, names in `keys` the records of earlier events that it must see, and either applies
whole or raises before it changes anything.
"""

import struct
from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from gittins._base import checks
from gittins._base.arrays import Floats, Records
from gittins.arms import check_id, check_reward
from gittins.campaigns import decision_ids, idempotency, status
from gittins.campaigns.contexts import check_context
from gittins.campaigns.decision_ids import DecisionBatch, DecisionId, Placement
from gittins.campaigns.idempotency import SeenEvents, digest
from gittins.campaigns.state import EVERY_ARM, CampaignState, Count, count_records
from gittins.errors import ConflictError, InputError, LimitError
from gittins.policy.records import DECIDED
from gittins.policy.serving import DECISION
from gittins.results.campaigns import CountsReceipt, Decision, Decisions, Reason, Receipt, Rejection
from gittins.results.settings import MAX_DECISIONS, CountsBatch

REQUEST_SECONDS = 3_600  # how long a request_id is remembered, at most
BATCH_SECONDS = 7 * 86_400  # and a batch_id, at least

_PLACED = DECISION[["arm", "slot", "held_out"]]

Result = TypeVar("Result", covariant=True)


class Event(Protocol[Result]):
    keys: list[bytes]

    def apply(self, campaign: CampaignState, seen: SeenEvents, packed_tables: Floats, now: float) -> Result: ...


def _texts(given: Any, field: str) -> list[str]:
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [None]
    if not all(isinstance(text, str) for text in listed):
        raise InputError("must be a list of texts", field)
    if len(listed) > MAX_DECISIONS:
        raise LimitError(f"must hold at most {MAX_DECISIONS:,}", field)
    return listed  # type: ignore[return-value]


class Decide:
    def __init__(
        self,
        count: Any = None,
        slots: Any = None,
        eligible: Any = None,
        request_id: Any = None,
        ranking: bool | None = None,
        context: Any = None,
    ) -> None:
        self._eligible = None if eligible is None else _texts(eligible, "eligible")
        self._context, self._ranking = check_context(context), ranking
        self._count = 1 if count is None else checks.whole(count, "count", 1, MAX_DECISIONS)
        self._slots = 1 if slots is None else checks.whole(slots, "slots", 1, MAX_DECISIONS)
        if self._count * self._slots > MAX_DECISIONS:
            raise LimitError(f"times slots must be at most {MAX_DECISIONS:,}", "count")
        self.keys = [] if request_id is None else [idempotency.REQUEST + digest(check_id(request_id, "request_id"))]

    def apply(self, campaign: CampaignState, seen: SeenEvents, packed_tables: Floats, now: float) -> Decisions:
        if not self.keys:
            batch = self._make(campaign, packed_tables, now)
        else:
            key, eligible = campaign.key + self.keys[0], self._eligible and sorted(set(self._eligible))
            asked = digest((self._count, self._slots, eligible, *self._context))
            if earlier := seen.recall(key, asked, "request_id"):
                batch = DecisionBatch(*earlier)
                batch.placements[:] = map(Placement._make, batch.placements)
            else:
                batch = self._make(campaign, packed_tables, now)
                seen.remember(key, asked, batch, now + min(campaign.settings.click_window_seconds, REQUEST_SECONDS))
        ids, placements = decision_ids.issue(campaign.secret, batch), batch.placements
        if len(ids) == 1:  # the usual case, at half the cost
            made = Decisions([Decision(ids[0], placements[0].arm, 1)])
        else:
            arms, positions = [each.arm for each in placements], [each.slot + 1 for each in placements]
            picked = (map(column.__getitem__, batch.picks) for column in (arms, positions))
            made = Decisions(list(map(Decision, ids, *picked)))
        if self._ranking:
            made.ranking, made.shares = status.ranking_and_shares(campaign, packed_tables)
            made.click_window_seconds = campaign.settings.click_window_seconds
        return made

    def _make(self, campaign: CampaignState, packed_tables: Floats, now: float) -> DecisionBatch:
        arms, eligible, available = campaign.document.arms, EVERY_ARM, len(campaign.model.fit.playing)
        if self._eligible is not None:
            named = map(campaign.places_by_id.get, dict.fromkeys(self._eligible))
            eligible = np.array([place for place in named if place is not None and not arms[place].paused], np.int64)
            available = len(eligible)
        serial, segment, placements, picks = 0, 0, [], []
        if slots := min(self._slots, available):
            segment = campaign.segment(self._context)
            serial, made = campaign.decide(packed_tables, eligible, segment, self._count, slots, now)
            distinct: dict[tuple[int, int, bool], int] = {}
            picks = [distinct.setdefault(placed, len(distinct)) for placed in made.view(_PLACED).tolist()]
            for place, slot, held_out in distinct:
                arm = arms[place]
                placements.append(Placement(arm.id, arm.number, held_out, slot, arm.value))
            if campaign.settings.holdout:
                _count_for_lift(campaign, serial, made)
            campaign.note_history(now)
        window = campaign.settings.click_window_seconds
        return DecisionBatch(decision_ids.VERSION, serial, round(now * 1000), window, segment, placements, picks)


def _count_for_lift(campaign: CampaignState, serial: int, made: Records) -> None:
    held_out = int(np.count_nonzero(made["held_out"]))
    campaign.extras.periods.add(serial, True, held_out)
    campaign.extras.periods.add(serial, False, len(made) - held_out)


_CLICKED, _CLICK_VOID, _VOID = 1, 2, 4
_OUTCOME = struct.Struct("<Bdd")


class _Outcome(NamedTuple):
    """What has become of one decision: those flags, and a counted click's reward and delay."""

    flags: int = 0
    reward: float = 0.0
    delay: float = 0.0


class _ByDecision:
    """An event for each of a list of decision ids."""

    def __init__(self, decisions: list[str]) -> None:
        self._decisions, self._raw = decisions, list(map(decision_ids.decode, decisions))
        self.keys = [idempotency.DECISION + decision_ids.identity(raw) for raw in self._raw]

    def apply(self, campaign: CampaignState, seen: SeenEvents, packed_tables: Floats, now: float) -> Receipt:
        receipt, counts, issued = Receipt(0, 0, []), [], campaign.totals["decisions"].item()
        for item, (text, raw, key) in enumerate(zip(self._decisions, self._raw, self.keys, strict=True)):
            decision = _verified(campaign, raw, issued, now)
            if isinstance(decision, str):
                receipt.rejected.append(Rejection(text[:100], decision))
                continue
            record = seen.get(campaign.key + key)
            before = _Outcome(*_OUTCOME.unpack(record)) if record else _Outcome()
            after = self._after(before, item, max(now - decision.time, 0.0))
            if after is None:
                receipt.rejected.append(Rejection(text, "voided"))
            elif after == before:
                receipt.duplicate += 1
            else:
                receipt.accepted += 1
                seen.put(campaign.key + key, _OUTCOME.pack(*after), decision.expires)
                counts.append(_change(campaign, decision, before, after))
        if counts:
            campaign.add(count_records(counts), now)
        return receipt

    def _after(self, before: _Outcome, item: int, age: float) -> _Outcome | None:
        """The same as `before` for a duplicate, and None to reject the event."""
        raise NotImplementedError


def _verified(campaign: CampaignState, raw: bytes, issued: int, now: float) -> DecisionId | Reason:
    decision = decision_ids.verify(campaign.secret, raw)
    if decision is None:
        return "forged" if raw else "unknown"
    known_segment = decision.segment < len(campaign.model.evidence.segments)
    if decision.serial >= issued or not known_segment or (campaign.document.gaps and campaign.document.lacks(decision)):
        return "unknown"
    if now > decision.expires:
        return "expired"
    return decision if decision.arm_number in campaign.places else "removed"


def _change(campaign: CampaignState, decision: DecisionId, before: _Outcome, after: _Outcome) -> Count:
    """The count that takes a decision from one outcome to the next. It is tallied for the lift too."""
    place = campaign.places[decision.arm_number]
    impressions = bool(before.flags & _VOID) - bool(after.flags & _VOID)
    clicks, reward = (after.flags == _CLICKED) - (before.flags == _CLICKED), after.reward or before.reward
    if campaign.extras.periods.all:
        value = campaign.document.arms[place].value if decision.value is None else decision.value
        campaign.extras.periods.add(decision.serial, decision.held_out, impressions, clicks, value * reward)
    amount = reward if campaign.settings.numeric else 0.0
    sums = impressions, clicks, clicks * amount, clicks * amount * amount
    return Count(decision.serial, decision.time, *sums, after.delay, place, decision.segment, decision.slot, DECIDED)


class Click(_ByDecision):
    def __init__(self, decisions: Any, rewards: Any = None) -> None:
        super().__init__(_texts(decisions, "decisions"))
        self._rewards = None if rewards is None else [check_reward(x, f"rewards[{i}]") for i, x in enumerate(rewards)]
        if self._rewards is not None and len(self._rewards) != len(self.keys):
            raise InputError("must hold one number for each decision", "rewards")

    def apply(self, campaign: CampaignState, seen: SeenEvents, packed_tables: Floats, now: float) -> Receipt:
        if self.keys and campaign.settings.numeric != bool(self._rewards):
            raise InputError('must be given where a campaign\'s rewards are "numeric", and only there', "rewards")
        return super().apply(campaign, seen, packed_tables, now)

    def _after(self, before: _Outcome, item: int, age: float) -> _Outcome | None:
        if before.flags:
            return before if before.flags == _CLICKED else None
        return _Outcome(_CLICKED, self._rewards[item] if self._rewards else 1.0, age)


class Void(_ByDecision):
    """Takes back `decisions` that were never shown, with any click, and the `clicks` of bots, come or to come."""

    def __init__(self, decisions: Any = (), clicks: Any = ()) -> None:
        unshown = _texts(decisions, "decisions")
        super().__init__(unshown + _texts(clicks, "clicks"))
        self._unshown = len(unshown)

    def _after(self, before: _Outcome, item: int, age: float) -> _Outcome | None:
        return _Outcome(_CLICK_VOID | (_VOID if item < self._unshown else before.flags & _VOID))


class AddCounts:
    def __init__(self, batch: CountsBatch) -> None:
        self._batch, self._context = batch, check_context(batch.context)
        self.keys = [idempotency.BATCH + digest(check_id(batch.batch_id, "batch_id"))]

    def apply(self, campaign: CampaignState, seen: SeenEvents, packed_tables: Floats, now: float) -> CountsReceipt:
        batch, key = self._batch, campaign.key + self.keys[0]
        asked = digest(sorted(batch.arms, key=lambda arm: arm.id))
        placing = digest((batch.time, self._context, batch.position, batch.starting)).hex()
        if earlier := seen.recall(key, asked, "batch_id"):
            if earlier.get("placing", placing) != placing:
                raise idempotency.reused("batch_id")
            return CountsReceipt(True, earlier["ignored"])
        ignored, added, totals = [], {}, campaign.model.evidence.arms
        for number, arm in enumerate(batch.arms):
            if (place := campaign.places_by_id.get(arm.id)) is None:
                ignored.append(arm.id)
                continue
            arm.check_rewards(campaign.settings.numeric)
            added[place], impressions = arm, totals[place]["aggregated_impressions"] + arm.impressions
            if totals[place]["aggregated_clicks"] + arm.clicks > impressions:
                raise ConflictError("would pass the arm's aggregated impressions", f"arms[{number}].clicks")
            if impressions > checks.MAX_COUNT:
                raise LimitError(f"would pass {checks.MAX_COUNT:,} in all", f"arms[{number}].impressions")
        campaign.add_totals(added, now, batch.time, campaign.segment(self._context), batch.position - 1, batch.starting)
        campaign.note_history(now)
        keep = max(campaign.settings.click_window_seconds, BATCH_SECONDS)
        seen.remember(key, asked, {"ignored": ignored, "placing": placing}, now + keep)
        return CountsReceipt(False, ignored)
