"""Decisions: which ads to show, counted as impressions and written to the log."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gittins._base import checks
from gittins._base.arrays import Floats, Integers, Records
from gittins.arms import check_id
from gittins.campaigns import decision_ids, idempotency, status
from gittins.campaigns.contexts import Context, check_context
from gittins.campaigns.decision_ids import DecisionBatch, Placement
from gittins.campaigns.events.event import listed
from gittins.campaigns.events.visits import Visit
from gittins.campaigns.idempotency import SeenEvents, digest
from gittins.campaigns.state import EVERY_ARM, CampaignState
from gittins.errors import InputError, LimitError
from gittins.policy.buckets import OVERFLOW_SEGMENT
from gittins.results.campaigns import Decision, Decisions
from gittins.results.settings import MAX_DECISIONS

REQUEST_SECONDS = 3_600  # how long a request_id is remembered, at most
MAX_VISITOR_SLOTS = 100


class Decide:
    """`attributes` are a context from a caller who is not trusted: only the campaign's `context_fields` are kept."""

    def __init__(
        self,
        count: Any = None,
        slots: Any = None,
        eligible: Any = None,
        request_id: Any = None,
        ranking: bool | None = None,
        context: Any = None,
        visitor: Any = None,
        attributes: Mapping[str, Any] | None = None,
    ) -> None:
        self._eligible = None if eligible is None else listed(eligible, "eligible")
        self._context, self._attributes, self._ranking = check_context(context), attributes, ranking
        self._count = 1 if count is None else checks.whole(count, "count", 1, MAX_DECISIONS)
        self._slots = 1 if slots is None else checks.whole(slots, "slots", 1, MAX_DECISIONS)
        if self._count * self._slots > MAX_DECISIONS:
            raise LimitError(f"times slots must be at most {MAX_DECISIONS:,}", "count")
        self._request = b"" if request_id is None else idempotency.REQUEST + digest(check_id(request_id, "request_id"))
        self._visitor = None if visitor is None else check_id(visitor, "visitor")
        if self._visitor and self._count > 1:
            raise InputError("must be 1 for a visitor, who gets one page", "count")
        if self._visitor and self._slots > MAX_VISITOR_SLOTS:
            raise LimitError(f"must be at most {MAX_VISITOR_SLOTS} for a visitor", "slots")
        self.lookups = 2 if self._visitor else 1 if self._request else 0

    def keys(self, campaign: CampaignState, seen: SeenEvents) -> list[bytes]:
        keys = Visit(campaign, seen, self._visitor).keys() if self._visitor else []
        return [*keys, self._request] if self._request else keys

    def apply(self, campaign: CampaignState, seen: SeenEvents, packed_tables: Floats, now: float) -> Decisions:
        if self._attributes is not None:
            self._context = check_context(
                {name: self._attributes.get(name) for name in campaign.settings.context_fields}
            )
        if self._request:
            made = self._once(campaign, seen, packed_tables, now)
        elif self._visitor:
            made = self._for_visitor(Visit(campaign, seen, self._visitor), campaign, packed_tables, now)
        else:
            made = _decisions(campaign, self._pages(campaign, packed_tables, now))
        if not self._ranking:
            return Decisions(made)
        ranking, shares = status.ranking_and_shares(campaign, packed_tables)
        return Decisions(made, ranking, False, shares, campaign.settings.click_window_seconds)

    def _once(self, campaign: CampaignState, seen: SeenEvents, packed_tables: Floats, now: float) -> list[Decision]:
        """The decisions that the request's id was given before, or else new ones."""
        key, expires = campaign.key + self._request, now + min(campaign.settings.click_window_seconds, REQUEST_SECONDS)
        content = self._count, self._slots, self._eligible and sorted(set(self._eligible)), *self._context
        asked = digest((content, self._visitor), campaign.secret) if self._visitor else digest(content)
        earlier = seen.recall(key, asked, "request_id")
        if self._visitor:
            if earlier is not None:
                return [Decision(**fields) for fields in earlier]
            made = self._for_visitor(Visit(campaign, seen, self._visitor), campaign, packed_tables, now)
            seen.remember(key, asked, made, expires)
            return made
        if earlier is not None:
            return _decisions(campaign, DecisionBatch.from_list(earlier))
        batch = self._pages(campaign, packed_tables, now)
        seen.remember(key, asked, batch, expires)
        return _decisions(campaign, batch)

    def _eligible_places(self, campaign: CampaignState) -> Integers:
        if self._eligible is None:
            return campaign.model.fit.playing
        arms, named = campaign.document.arms, map(campaign.places_by_id.get, dict.fromkeys(self._eligible))
        return np.array([place for place in named if place is not None and arms[place].playing], np.int64)

    def _pages(self, campaign: CampaignState, packed_tables: Floats, now: float) -> DecisionBatch:
        eligible = self._eligible_places(campaign)
        slots = min(self._slots, len(eligible))
        return _decide(campaign, packed_tables, eligible, self._context, self._count, 0, slots, now)

    def _for_visitor(self, visit: Visit, campaign: CampaignState, packed_tables: Floats, now: float) -> list[Decision]:
        """The visitor's earlier decisions that still hold, and a new one in each other position."""
        eligible = self._eligible_places(campaign)
        slots = min(self._slots, len(eligible))
        page = visit.standing(eligible, slots, now)
        if len(page) == slots:
            return list(page.values())
        if not page:
            page = dict(enumerate(_decisions(campaign, self._pages(campaign, packed_tables, now))))
        for slot in range(slots):
            if slot not in page:
                others = eligible[~np.isin(eligible, [campaign.places_by_id[each.arm] for each in page.values()])]
                batch = _decide(campaign, packed_tables, others, self._context, 1, slot, 1, now)
                (page[slot],) = _decisions(campaign, batch)
        visit.keep(page, now)
        return [page[slot] for slot in range(slots)]


def _decide(
    campaign: CampaignState,
    packed_tables: Floats,
    eligible: Integers,
    context: Context,
    pages: int,
    first_slot: int,
    slots: int,
    now: float,
) -> DecisionBatch:
    """Make decisions, count them and log them. With no `slots` the batch is empty."""
    settings, milliseconds = campaign.settings, round(now * 1000)
    if not slots:
        return DecisionBatch(decision_ids.VERSION, 0, milliseconds, settings.click_window_seconds, 0, [], [])
    segment, among = campaign.segment(context), EVERY_ARM if eligible is campaign.model.fit.playing else eligible
    serial, made = campaign.decide(packed_tables, among, segment, pages, first_slot, slots, now)
    if len(eligible) < len(campaign.model.fit.playing):
        campaign.totals["restricted"] += len(made)
    distinct: dict[tuple[int, int, bool, float], int] = {}
    picks, placements = [distinct.setdefault(placed, len(distinct)) for placed in made.tolist()], []
    for place, slot, held_out, propensity in distinct:
        arm = campaign.document.arms[place]
        placements.append(Placement(arm.id, arm.number, held_out, slot, arm.value, propensity))
    batch = DecisionBatch(
        decision_ids.VERSION, serial, milliseconds, settings.click_window_seconds, segment, placements, picks
    )
    if settings.holdout:
        _count_for_lift(campaign, serial, made)
    if campaign.keeps_log:
        unnumbered = context if segment == OVERFLOW_SEGMENT else ()
        campaign.extras.log.decisions.append((batch, len(eligible), settings.holdout, unnumbered))
    campaign.note_history(now)
    return batch


def _decisions(campaign: CampaignState, batch: DecisionBatch) -> list[Decision]:
    ids, placements = decision_ids.issue(campaign.secret, batch), batch.placements
    if len(ids) == 1:  # the usual case, at half the cost
        return [Decision(ids[0], placements[0].arm, placements[0].slot + 1)]
    arms, positions = [each.arm for each in placements], [each.slot + 1 for each in placements]
    return list(map(Decision, ids, *(map(column.__getitem__, batch.picks) for column in (arms, positions))))


def _count_for_lift(campaign: CampaignState, serial: int, made: Records) -> None:
    held_out = int(np.count_nonzero(made["held_out"]))
    campaign.extras.count_for_lift(serial, True, held_out)
    campaign.extras.count_for_lift(serial, False, len(made) - held_out)
