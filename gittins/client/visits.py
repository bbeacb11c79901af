"""The pages that recent visitors were given, so that through an outage each keeps those ads and counts once."""

import hashlib
import threading
import time
from collections import OrderedDict
from collections.abc import Container

from gittins.results.campaigns import Decision

MAX_REMEMBERED = 50_000  # decisions; the visitors who have been away longest are forgotten first

_Kept = tuple[str, str, float]  # a decision's id, its arm, and the Unix time at which its click window ends


def visit_key(campaign: str, visitor: str) -> bytes:
    """It stands for the visitor in one campaign, and is the same in every process."""
    return hashlib.blake2s(f"{campaign}/{visitor}".encode(), digest_size=16).digest()


class Visits:
    """Hold `lock` from reading a page until keeping it, so that two threads give a new visitor one page."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._pages: OrderedDict[bytes, list[_Kept]] = OrderedDict()
        self._size = 0

    def standing(self, key: bytes, slots: int, eligible: Container[str]) -> dict[int, Decision]:
        """By position, the visitor's decisions that can still be clicked, and whose arms are eligible."""
        page, shown, now = dict[int, Decision](), set[str](), time.time()
        for position, (decision, arm, expires) in enumerate(self._pages.get(key, [])[:slots], 1):
            if now < expires and arm in eligible and arm not in shown:
                page[position] = Decision(decision, arm, position)
                shown.add(arm)
        return page

    def keep(self, key: bytes, page: list[Decision], expires: float) -> None:
        """A decision that was kept before keeps its expiry. The later positions of a longer page stay as they were."""
        with self.lock:
            earlier = self._pages.pop(key, [])
            known = {kept[0]: kept for kept in earlier}
            later = [known.get(each.id) or (each.id, each.arm, expires) for each in page] + earlier[len(page) :]
            if later:
                self._pages[key] = later
            self._size += len(later) - len(earlier)
            while self._size > MAX_REMEMBERED:
                self._size -= len(self._pages.popitem(last=False)[1])
