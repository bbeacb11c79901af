"""What a campaign's events and edits return."""

from dataclasses import dataclass
from typing import Any, Literal

Reason = Literal["unknown", "forged", "expired", "voided", "removed", "limit"]


@dataclass
class Decision:
    """One ad chosen for one slot. Show `arm` at `position`, which counts from 1, and report a click by `id`."""

    id: str
    arm: str
    position: int = 1


@dataclass
class Decisions:
    """The answer to one request for ads.

    Attributes:
        decisions: The decisions page by page, with one for each slot.
        ranking: If it was asked for, the arms that are not paused, best first.
        shares: With the ranking, each ranked arm's share of the recent impressions.
        click_window_seconds: With the ranking, the campaign's click window.
        fallback: Whether a client picked by itself, because the service was unreachable.
    """

    decisions: list[Decision]
    ranking: list[str] | None = None
    fallback: bool = False
    shares: dict[str, float] | None = None
    click_window_seconds: int | None = None


@dataclass
class Rejection:
    """A decision `id` whose click or void was not counted, and the `reason`."""

    id: str
    reason: Reason


@dataclass
class Receipt:
    """What became of the ids in a call that clicks or voids. Each is accepted, a duplicate, or rejected."""

    accepted: int
    duplicate: int
    rejected: list[Rejection]


@dataclass
class CountsReceipt:
    """What became of a batch of totals.

    Attributes:
        duplicate: Whether this batch had been counted already.
        ignored: The ids that name no arm of the campaign.
    """

    duplicate: bool
    ignored: list[str]


@dataclass
class FieldChange:
    """One setting of the campaign, or of an `arm`. A new arm has the field "added", with its settings as `after`."""

    field: str
    arm: str | None
    before: Any
    after: Any


@dataclass
class Change:
    """One edit, at a Unix `time`. Revisions count from 1, which is the campaign's creation."""

    revision: int
    time: float
    fields: list[FieldChange]


@dataclass
class Changes:
    """Newest first. Pass `next` as `before` for more; it is null at the end."""

    changes: list[Change]
    next: int | None


@dataclass
class CampaignNames:
    """Pass `next` as `after` for more; it is null at the end."""

    campaigns: list[str]
    next: str | None


@dataclass
class Deleted:
    deleted: str
