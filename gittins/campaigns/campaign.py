"""`Campaign`: a campaign in memory, with no server."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from gittins._base import checks
from gittins._base.validation import checked
from gittins.arms import Arm, arm_fields
from gittins.campaigns import edits, log, status
from gittins.campaigns.allocation import allocation_of
from gittins.campaigns.contexts import check_context
from gittins.campaigns.events import AddCounts, Click, Decide, Event, Result, Void
from gittins.campaigns.idempotency import SeenInMemory
from gittins.campaigns.state import CampaignState
from gittins.results.campaigns import Change, CountsReceipt, Decisions, Receipt
from gittins.results.edits import GivenDefinition, GivenPatch
from gittins.results.log import MAX_LOG_ROWS, LogRow
from gittins.results.settings import CampaignDefinition, CountsBatch
from gittins.results.status import CampaignStatus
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
    >>> campaign.void([made.decisions[1].id]).accepted
    1
    >>> campaign.status().spent
    99
    >>> [row.reward for row in campaign.log()][:2]
    [1.0, 0.0]
    >>> campaign.add_counts("monday", [{"id": "milk", "impressions": 900, "clicks": 12}]).duplicate
    False
    >>> campaign.update([{"id": "milk", "paused": True}], holdout=0.1).holdout
    0.1
    >>> [(change.field, change.arm) for change in campaign.changes()[0].fields]
    [('holdout', None), ('paused', 'milk')]
    >>> campaign.allocate(1_000)
    {'dark': 1000}
    >>> [arm.id for arm in campaign.effective_arms()]
    ['dark', 'milk']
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
        self._log, self._changes = log.MemoryLog(), deque[Change](maxlen=edits.MAX_CHANGES)
        self._edit(None, checked(GivenDefinition, {**settings, "arms": arm_fields(arms)}), checks.seed(seed))

    def _edit(self, old: CampaignState | None, definition: CampaignDefinition, seed: int | None = None) -> None:
        self._state, change = edits.edited(old, definition, self._now(), seed)
        self._log.keep(self._state, self._now(), everything=True)  # under the new retention
        if change:
            self._changes.appendleft(change)

    def _now(self) -> float:
        return round(checks.number(self._clock(), "clock", 0.0, 1e10), 3)  # as a decision id holds it

    def _apply(self, event: Event[Result]) -> Result:
        with self._lock:
            now = self._now()
            self._seen.sweep(now)
            self._log.keep(self._state, now)
            return event.apply(self._state, self._seen, self._packed_tables, now)

    def decide(
        self,
        count: int = 1,
        *,
        slots: int = 1,
        eligible: Iterable[str] | None = None,
        context: Mapping[str, str] | None = None,
        visitor: str | None = None,
        request_id: str | None = None,
    ) -> Decisions:
        """Choose `slots` different ads for each of `count` pages, and count each as an impression.

        `eligible` limits the choice, and a page is shorter where too few ads are left. `context` describes the
        visitor. A returning `visitor` gets the same decisions for the click window, and counts once. So does a repeated
        `request_id`.
        """
        return self._apply(Decide(count, slots, eligible, request_id, context=context, visitor=visitor))

    def click(
        self,
        decisions: Iterable[str],
        rewards: Iterable[float] | None = None,
        reward_ids: Iterable[str | None] | None = None,
    ) -> Receipt:
        """Count a click on each of these decision ids, once. Numeric rewards need an amount for each.

        A further purchase, or a refund as a negative amount, counts once under its own entry in `reward_ids`.
        """
        return self._apply(Click(decisions, rewards, reward_ids))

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
        replace: bool = False,
    ) -> CountsReceipt:
        """Add totals, each like {"id": "a", "impressions": 900, "clicks": 12}. A `batch_id` counts once.

        The impressions' Unix `time`, their `context` and their `position`, counted from 1, hold for the whole batch.
        `starting` counts are from before the campaign, and do not spend its budget. With `replace`, the batch takes the
        place of any earlier one with its id.
        """
        batch = {
            "batch_id": batch_id,
            "arms": arm_fields(arms),
            "time": time,
            "context": context,
            "position": position,
            "starting": starting,
            "replace": replace,
        }
        return self._apply(AddCounts(checked(CountsBatch, batch)))

    def update(self, arms: Iterable[ArmLike] = (), **settings: Any) -> CampaignStatus:
        """Change the settings that are named, and leave the rest. None resets a setting.

        `arms` are merged by id, and new ones are added. An arm such as {"id": "a", "retired": True} is retired.
        """
        with self._lock:
            patch = checked(GivenPatch, {**settings, "arms": arm_fields(arms)})
            self._edit(self._state, edits.patched(self._state.document, patch))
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

    def allocate(self, count: int, *, context: Mapping[str, str] | None = None) -> dict[str, int]:
        """Split the next `count` impressions among the arms that play, before any feedback. Nothing is counted."""
        with self._lock:
            return allocation_of(
                self._state, self._packed_tables, self._now(), count, check_context(context)
            ).allocation

    def changes(self) -> list[Change]:
        """Each edit of the settings, newest first."""
        with self._lock:
            return list(self._changes)

    def log(self) -> Iterator[LogRow]:
        """Each decision that is still kept, oldest first, with its propensity and its reward so far."""
        after: str | None = ""
        while after is not None:
            with self._lock:
                self._log.keep(self._state, self._now(), everything=True)
                page = log.read_page(self._state, self._log, after, MAX_LOG_ROWS, self._now())
            yield from page.rows
            after = page.next
