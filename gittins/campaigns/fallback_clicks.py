"""Clicks on links whose decisions a client made by itself. Each counts as the batch that the client would send."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from pydantic import TypeAdapter, ValidationError

from gittins.campaigns.events import AddCounts
from gittins.errors import InputError
from gittins.results.fallback_ids import FallbackIds
from gittins.results.settings import CountsBatch

_BATCH = TypeAdapter(CountsBatch)
_BACKOFF = 0.25  # the pause before an early click's next try, as a share of the time that it has waited
_LONGEST_PAUSE_SECONDS = 30.0


class FallbackClicks:
    """`keys` are those that may send counts. A key that pages hold must not be among them."""

    def __init__(self, keys: Iterable[str | None]) -> None:
        self._signers = [FallbackIds(key) for key in keys if key]

    def event(self, name: str, decision: str) -> AddCounts | None:
        """The event that counts the click, or None unless the id is a fallback id, signed and unexpired."""
        for signer in self._signers:
            if made := signer.read(name, decision):
                with suppress(InputError, ValidationError):
                    return AddCounts(_BATCH.validate_python(made.click_batch()))
        return None


class EarlyClicks:
    """Clicks that came before a client had reported their impressions, each with the time of its next try."""

    def __init__(self) -> None:
        self._times: dict[tuple[str, str], tuple[float, float]] = {}  # of the first refusal and the next try; monotonic

    def __len__(self) -> int:
        return len(self._times)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        """Pairs of a campaign's name and a decision's id."""
        return iter(self._times)

    def __contains__(self, click: tuple[str, str]) -> bool:
        return click in self._times

    def refuse(self, name: str, decision: str) -> None:
        now = time.monotonic()
        first, _ = self._times.get((name, decision), (now, now))
        self._times[name, decision] = first, now + min((now - first) * _BACKOFF, _LONGEST_PAUSE_SECONDS)

    def forget(self, name: str, decision: str) -> None:
        self._times.pop((name, decision), None)

    def due(self) -> list[tuple[str, str]]:
        now = time.monotonic()
        return [click for click, (_, next_try) in self._times.items() if next_try <= now]
