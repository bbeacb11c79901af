"""What a campaign's events and edits return."""

from dataclasses import dataclass
from typing import Any, Literal

Reason = Literal["unknown", "forged", "expired", "voided", "removed", "limit"]


@dataclass
class Decision:
    """Show `arm` at `position`, which counts from 1, and report a click on it by `id`."""

    id: str
    arm: str
    position: int = 1


@dataclass
class Decisions:
    """Page by page, `slots` for each. `ranking` lists the arms that are not paused, best first, if asked for.

    With the ranking come `shares`, each such arm's share of the recent impressions, and the campaign's
    `click_window_seconds`. `fallback` is true when a client picked by itself, because the service was away.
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
    """Every id sent is accepted, a duplicate, or rejected."""

    accepted: int
    duplicate: int
    rejected: list[Rejection]


@dataclass
class CountsReceipt:
    """`ignored` lists the ids that name no arm of the campaign."""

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
