"""What every event has in common."""

from collections.abc import Iterable
from typing import Any, Protocol, TypeVar

from gittins._base.arrays import Floats
from gittins.campaigns.idempotency import SeenEvents
from gittins.campaigns.state import CampaignState
from gittins.errors import InputError, LimitError
from gittins.results.settings import MAX_DECISIONS

Result = TypeVar("Result", covariant=True)


class Event(Protocol[Result]):
    """It is checked when it is made, and either applies whole or raises before it changes anything."""

    @property
    def lookups(self) -> int:
        """How many times a store must ask for `keys` and fetch them: 0, 1, or 2 where one record names others."""

    def keys(self, campaign: CampaignState, seen: SeenEvents) -> Iterable[bytes]:
        """The keys of the records of earlier events that it must see, without the campaign's own key before them."""

    def apply(self, campaign: CampaignState, seen: SeenEvents, packed_tables: Floats, now: float) -> Result: ...


def listed(given: Any, field: str, kind: Any = str, what: str = "texts") -> list[Any]:
    """A list of at most MAX_DECISIONS things of one kind."""
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    items = list(given) if is_list else []
    if not (is_list and all(isinstance(item, kind) for item in items)):
        raise InputError(f"must be a list of {what}", field)
    if len(items) > MAX_DECISIONS:
        raise LimitError(f"must hold at most {MAX_DECISIONS:,}", field)
    return items
