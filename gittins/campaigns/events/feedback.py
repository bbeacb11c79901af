"""Clicks and voids, which name decisions by their ids."""

import math
from typing import Any

from gittins._base.arrays import Floats
from gittins.arms import check_id, check_reward
from gittins.campaigns import decision_ids
from gittins.campaigns.decision_ids import DecisionId
from gittins.campaigns.events.event import listed
from gittins.campaigns.events.outcomes import (
    CLICK_VOID,
    CLICKED,
    NO_REWARD_ID,
    VOID,
    Outcome,
    outcome_at,
    outcome_key,
    verified,
)
from gittins.campaigns.idempotency import SeenEvents, digest
from gittins.campaigns.log_entries import OutcomeEntry
from gittins.campaigns.state import CampaignState
from gittins.campaigns.totals import Count, count_records
from gittins.errors import InputError
from gittins.policy.records import DECIDED
from gittins.results.campaigns import Reason, Receipt, Rejection

MAX_REWARDS = 100  # on one decision
_ROUNDING = 1e-12  # of the amounts' size: what a full refund may leave over


class _ByDecision:
    """An event for each of a list of decision ids."""

    lookups = 1

    def __init__(self, decisions: list[str]) -> None:
        self._decisions, self._raw = decisions, list(map(decision_ids.decode, decisions))
        self._keys = list(map(outcome_key, self._raw))

    def keys(self, campaign: CampaignState, seen: SeenEvents) -> list[bytes]:
        return self._keys

    def apply(self, campaign: CampaignState, seen: SeenEvents, packed_tables: Floats, now: float) -> Receipt:
        receipt, counts, issued = Receipt(0, 0, []), list[Count](), campaign.totals["decisions"].item()
        for item, (text, raw, key) in enumerate(zip(self._decisions, self._raw, self._keys, strict=True)):
            decision = verified(campaign, raw, issued, now)
            if isinstance(decision, str):
                receipt.rejected.append(Rejection(text[:100], decision))
                continue
            before = outcome_at(campaign, seen, key)
            after = self._after(before, item, max(now - decision.time, 0.0))
            if isinstance(after, str):
                receipt.rejected.append(Rejection(text, after))
            elif after == before:
                receipt.duplicate += 1
            else:
                receipt.accepted += 1
                seen.put(campaign.key + key, after.encoded(), decision.expires)
                counts += _changes(campaign, decision, before, after)
                if campaign.keeps_log:
                    entry = OutcomeEntry(decision.serial, after.reward, after.flags == CLICKED, after.flags >= VOID)
                    campaign.extras.log.outcomes.append(entry)
        if counts:
            campaign.add(count_records(counts), now)
        return receipt

    def _after(self, before: Outcome, item: int, age: float) -> Outcome | Reason:
        """The same as `before` for a duplicate, and a reason to reject the event."""
        raise NotImplementedError


def _changes(campaign: CampaignState, decision: DecisionId, before: Outcome, after: Outcome) -> list[Count]:
    """The counts that take a decision from one outcome to the next. A further amount restates the click's reward."""
    if before.flags == after.flags == CLICKED:
        taken_back = _count(campaign, decision, 0, -1, before)
        return [taken_back, _count(campaign, decision, 0, 1, after)._replace(restates=True)]
    impressions = bool(before.flags & VOID) - bool(after.flags & VOID)
    clicks = (after.flags == CLICKED) - (before.flags == CLICKED)
    return [_count(campaign, decision, impressions, clicks, after if clicks > 0 else before)]


def _count(campaign: CampaignState, decision: DecisionId, impressions: int, clicks: int, click: Outcome) -> Count:
    """It is tallied for the lift too."""
    place = campaign.places[decision.arm_number]
    if campaign.extras.periods.all:
        value = campaign.document.arms[place].value if decision.value is None else decision.value
        campaign.extras.count_for_lift(decision.serial, decision.held_out, impressions, clicks, value * click.reward)
    amount = click.reward if campaign.settings.numeric else 0.0
    sums = impressions, clicks, clicks * amount, clicks * amount * amount
    return Count(decision.serial, decision.time, *sums, click.delay, place, decision.segment, decision.slot, DECIDED)


class Click(_ByDecision):
    """With numeric rewards, each distinct one of `reward_ids` adds its amount to its decision's reward."""

    def __init__(self, decisions: Any, rewards: Any = None, reward_ids: Any = None) -> None:
        super().__init__(listed(decisions, "decisions"))
        self._rewards: list[float] = []
        self._reward_ids: list[bytes] = []
        if rewards is not None:
            given = self._one_for_each(listed(rewards, "rewards", object, "numbers"), "rewards")
            self._rewards = [check_reward(reward, f"rewards[{item}]") for item, reward in enumerate(given)]
        if reward_ids is not None:
            if rewards is None:
                raise InputError("needs rewards beside it", "reward_ids")
            self._reward_ids = [
                NO_REWARD_ID if name is None else digest(check_id(name, f"reward_ids[{item}]"))
                for item, name in enumerate(self._one_for_each(listed(reward_ids, "reward_ids", object), "reward_ids"))
            ]

    def _one_for_each(self, items: list[Any], field: str) -> list[Any]:
        if len(items) != len(self._keys):
            raise InputError("must hold one for each decision", field)
        return items

    def apply(self, campaign: CampaignState, seen: SeenEvents, packed_tables: Floats, now: float) -> Receipt:
        if self._keys and campaign.settings.numeric != bool(self._rewards):
            raise InputError('must be given where a campaign\'s rewards are "numeric", and only there', "rewards")
        return super().apply(campaign, seen, packed_tables, now)

    def _after(self, before: Outcome, item: int, age: float) -> Outcome | Reason:
        amount = self._rewards[item] if self._rewards else 1.0
        name = self._reward_ids[item] if self._reward_ids else NO_REWARD_ID
        if not before.flags:
            return Outcome(CLICKED, amount, age, () if name == NO_REWARD_ID else ((name, amount),))
        if before.flags != CLICKED:
            return "voided"
        amounts = dict(before.amounts or [(NO_REWARD_ID, before.reward)])
        if name in amounts:
            return before
        if len(amounts) == MAX_REWARDS:
            return "limit"
        amounts[name] = amount
        total, size = math.fsum(amounts.values()), sum(map(abs, amounts.values()))
        return before._replace(reward=total if abs(total) > _ROUNDING * size else 0.0, amounts=tuple(amounts.items()))


class Void(_ByDecision):
    """Takes back `decisions` that were never shown, with any click, and the `clicks` of bots, come or to come."""

    def __init__(self, decisions: Any = (), clicks: Any = ()) -> None:
        unshown = listed(decisions, "decisions")
        super().__init__(unshown + listed(clicks, "clicks"))
        self._unshown = len(unshown)

    def _after(self, before: Outcome, item: int, age: float) -> Outcome | Reason:
        return Outcome(CLICK_VOID | (VOID if item < self._unshown else before.flags & VOID))
