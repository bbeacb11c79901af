"""The campaigns that the writer keeps in memory."""

import random
from collections.abc import Iterable
from itertools import chain
from operator import attrgetter

from gittins.campaigns.store.loading import StoredCampaign

_STEP = 0.05  # of the limit: the cache is measured once so much has been added, and is trimmed to so much below it
_COMMITS_UNMEASURED = 1_000  # at most, since campaigns grow too


class CampaignCache(dict[str, StoredCampaign]):
    """By name. Any may be dropped between commits, because the store has all that they hold."""

    def __init__(self, megabytes: float) -> None:
        super().__init__()
        self._most_bytes, self._added_bytes, self._commits = megabytes * 1e6, 0, 0

    def add(self, name: str, held: StoredCampaign) -> None:
        self[name], held.memory_bytes = held, held.state.memory_bytes()
        self._added_bytes += held.memory_bytes

    def prefetch(self, names: Iterable[str]) -> None:
        """Bring these campaigns into the processor's cache.

        A decision reaches a campaign's objects one through another, and among thousands of campaigns it waits for
        memory at each. Here nothing depends on a read, so the processor makes many at once.
        """
        held = list(filter(None, map(self.get, names)))
        states = list(map(attrgetter("state"), held))
        list(chain.from_iterable(list(map(attrgetter("read_by_decisions"), states))))

    def trim(self) -> None:
        """Call it after each commit. It drops campaigns at random: by age, traffic that goes round more campaigns
        than fit would never find one in memory.
        """
        self._commits += 1
        if self._added_bytes < _STEP * self._most_bytes and self._commits < _COMMITS_UNMEASURED:
            return
        size = sum([held.memory_bytes for held in self.values()])
        if size > self._most_bytes:
            names = random.sample(list(self), len(self))
            while len(self) > 1 and size > (1 - _STEP) * self._most_bytes:
                size -= self.pop(names.pop()).memory_bytes
        self._added_bytes = self._commits = 0
