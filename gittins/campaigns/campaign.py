"""`Campaign`: a campaign in memory, with no server."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from gittins._base import checks
from gittins._base.validation import checked
from gittins.arms import Arm
from gittins.campaigns import status
from gittins.campaigns.contexts import check_context
from gittins.campaigns.document import settings_of
from gittins.campaigns.events import AddCounts, Click, Decide, Event, Result, Void
from gittins.campaigns.idempotency import SeenInMemory
from gittins.campaigns.state import configured
from gittins.errors import InputError
from gittins.policy.allocate import allocate
from gittins.policy.model import look_ahead
from gittins.results.campaigns import CampaignStatus, CountsReceipt, Decisions, Receipt
from gittins.results.settings import CampaignDefinition, CountsBatch
from gittins.tables.loading import default_tables

ArmLike = Arm | Mapping[str, Any]


class Campaign:
    """A campaign that lives in this process, and runs the same code as one that the service stores.

    `arms` and `settings` are those of `Client.put_campaign`. A `seed` makes its decisions repeatable. `clock` gives
    the time in Unix seconds, so a replay can run faster than life. Threads may share a campaign. Bad input raises
    `InputError`, and changes nothing.

    >>> campaign = Campaign([Arm("dark"), Arm("milk")], budget=1_000_000, seed=0)
    >>> made = campaign.decide(count=100)
    >>> campaign.click([made.decisions[0].id]).accepted
    1
    >>> campaign.status().spent
    100
    """

    def __init__(
        self,
        arms: Iterable[ArmLike],
        *,
        seed: int | None = None,
        clock: Callable[[], float] = time.time,
        **settings: Any,
    ) -> None:
        self._clock, self._packed_tables = clock, default_tables().packed
        self._seen, self._lock = SeenInMemory(), threading.Lock()
        definition = checked(CampaignDefinition, {**settings, "arms": _arm_fields(arms)})
        self._state = configured(None, definition, self._now(), checks.seed(seed))

    def _now(self) -> float:
        return round(checks.number(self._clock(), "clock", 0.0, 1e10), 3)  # as a decision id holds it

    def _apply(self, event: Event[Result]) -> Result:
        with self._lock:
            now = self._now()
            self._seen.sweep(now)
            return event.apply(self._state, self._seen, self._packed_tables, now)

    def decide(
        self,
        count: int = 1,
        *,
        slots: int = 1,
        eligible: Iterable[str] | None = None,
        context: Mapping[str, str] | None = None,
        request_id: str | None = None,
    ) -> Decisions:
        """Choose `slots` different ads for each of `count` pages, and count each as an impression.

        `eligible` limits the choice, and a page is shorter where too few ads are left. `context` describes the
        visitor. A repeated `request_id` returns the same decisions, and counts once.
        """
        return self._apply(Decide(count, slots, eligible, request_id, context=context))

    def click(self, decisions: Iterable[str], rewards: Iterable[float] | None = None) -> Receipt:
        """Count a click on each of these decision ids, once. Numeric rewards need an amount for each."""
        return self._apply(Click(decisions, rewards))

    def void(self, decisions: Iterable[str] = (), *, clicks: Iterable[str] = ()) -> Receipt:
        """Take back `decisions` that were never shown, and the `clicks` of bots, both by decision id."""
        return self._apply(Void(decisions, clicks))

    def add_counts(
        self,
        batch_id: str,
        arms: Iterable[Mapping[str, Any]],
        *,
        time: float | None = None,
        context: Mapping[str, str] | None = None,
        position: int | None = None,
        starting: bool = False,
    ) -> CountsReceipt:
        """Add totals, each like {"id": "a", "impressions": 900, "clicks": 12}. A `batch_id` counts once.

        The impressions' Unix `time`, their `context` and their `position`, counted from 1, hold for the whole batch.
        `starting` counts are from before the campaign, and do not spend its budget.
        """
        batch = {
            "batch_id": batch_id,
            "arms": _arm_fields(arms),
            "time": time,
            "context": context,
            "position": position,
            "starting": starting,
        }
        return self._apply(AddCounts(checked(CountsBatch, batch)))

    def update(self, arms: Iterable[ArmLike] = (), **settings: Any) -> CampaignStatus:
        """Change the settings that are named, and leave the rest. `arms` are merged by id, and new ones are added."""
        with self._lock:
            entries = self._state.document.arms
            merged = {arm.id: {"id": arm.id, "value": arm.value, "paused": arm.paused} for arm in entries}
            for given in _arm_fields(arms):
                merged.setdefault(str(given.get("id")), {}).update(given)
            fields = {**settings_of(self._state.settings), **settings, "arms": list(merged.values())}
            self._state = configured(self._state, checked(CampaignDefinition, fields), self._now(), None)
        return self.status()

    def status(self, *, history: bool = False, context: Mapping[str, str] | None = None) -> CampaignStatus:
        """The settings, each arm's counts and scores, and the lift. With a `context`, the scores are for it."""
        with self._lock:
            moments = self._state.extras.history.moments if history else None
            return status.describe("", self._state, self._packed_tables, self._now(), moments, check_context(context))

    def effective_arms(self) -> list[Arm]:
        """Each arm with the plain counts that say as much about its rate now as all its counts do, for `choose`."""
        with self._lock:
            return status.effective_arms(self._state, self._packed_tables, self._now())

    def allocate(self, count: int) -> dict[str, int]:
        """Split `count` impressions among the arms not paused, as `gittins.allocate` does. Nothing is counted."""
        count = checks.whole(count, "count")
        with self._lock:
            state, now = self._state, self._now()
            arms, gamma = (
                status.effective_arms(state, self._packed_tables, now),
                1.0 - 1.0 / look_ahead(state.fresh_model(now), count),
            )
        playing = [arm for arm, entry in zip(arms, state.document.arms, strict=True) if not entry.paused]
        return allocate(playing, count, gamma=gamma, prior=state.settings.prior, seed=0)


def _arm_fields(arms: Any) -> list[dict[str, Any]]:
    try:
        return [arm.as_dict() if isinstance(arm, Arm) else {**arm} for arm in arms]
    except TypeError:
        raise InputError("must be a list of Arm, or of dicts", "arms") from None
