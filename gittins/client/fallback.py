"""Deciding while the service is away, so that each arm keeps the share of the impressions that it last had."""

import math
import secrets
import time
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from gittins.client.fallback_ids import FallbackIds
from gittins.results.campaigns import Decision, Decisions

_FRESH_SECONDS = 1.0  # how long a ranking is not asked for again, and a service that failed is left alone
_DEFAULT_WINDOW_SECONDS = 86_400
_WHOLE_SHARE = 10**9  # shares are kept as whole numbers, so that no rounding can put an arm on a page twice


class _Ranking(NamedTuple):
    """`weights` holds each arm's share, best arm first."""

    weights: dict[str, int]
    click_window_seconds: int
    fresh_until: float


class Fallback:
    """Threads and forked processes may share it: it holds no lock, and its draws come from the system."""

    def __init__(self, api_key: str) -> None:
        self.ids = FallbackIds(api_key)
        self._rankings: dict[str, _Ranking] = {}
        self._away_until = 0.0

    def has_ranking(self, campaign: str) -> bool:
        return campaign in self._rankings

    def wants_ranking(self, campaign: str) -> bool:
        return campaign not in self._rankings or time.monotonic() > self._rankings[campaign].fresh_until

    def remember(self, campaign: str, reply: Decisions) -> None:
        """Keep the reply's ranking, if it has one. Without shares, the arms count as equal."""
        if reply.ranking is not None:
            shares = {arm: (reply.shares or {}).get(arm, 0.0) for arm in reply.ranking}
            weights = {arm: math.ceil(min(s, 1.0) * _WHOLE_SHARE) if s > 0 else 0 for arm, s in shares.items()}
            window = reply.click_window_seconds or _DEFAULT_WINDOW_SECONDS
            self._rankings[campaign] = _Ranking(weights, window, time.monotonic() + _FRESH_SECONDS)

    def note_failure(self) -> None:
        self._away_until = time.monotonic() + _FRESH_SECONDS

    @property
    def away(self) -> bool:
        return time.monotonic() < self._away_until

    def decide(
        self, campaign: str, count: int, slots: int, eligible: list[str] | None, context: dict[str, str]
    ) -> list[Decision]:
        """`count` pages, each of `slots` arms or of as many as are eligible. The campaign must have a ranking."""
        weights, window, _ = self._rankings[campaign]
        if eligible is not None:
            allowed = set(eligible)
            weights = {arm: weight for arm, weight in weights.items() if arm in allowed}
        return [
            Decision(self.ids.issue(campaign, window, arm, position, context), arm, position)
            for page in _draw_pages(weights, count, slots)
            for position, arm in enumerate(page, 1)
        ]


def _draw_pages(weights: dict[str, int], count: int, slots: int) -> list[list[str]]:
    """Pages of distinct arms in the order of `weights`. Arms of no weight fill only the slots that are left over."""
    weighted = {arm: weight for arm, weight in weights.items() if weight}
    others = {arm: 1 for arm, weight in weights.items() if not weight}
    first, rest = _sample(weighted, count, slots), _sample(others, count, max(slots - len(weighted), 0))
    return [top + bottom for top, bottom in zip(first, rest, strict=True)]


def _sample(weights: dict[str, int], count: int, size: int) -> list[list[str]]:
    """`count` samples of up to `size` distinct arms, each arm with a chance in proportion to its weight, or of 1.

    This is systematic sampling. Arms whose chance would pass 1 are in every sample. The rest lie end to end, and are
    picked by evenly spaced points from a random start, which are too far apart for two to fall on one arm.
    """
    arms, lengths = list(weights), list(weights.values())
    certain, total = list[int](), sum(lengths)
    for place in sorted(range(len(arms)), key=lengths.__getitem__, reverse=True):
        if lengths[place] * (size - len(certain)) < total:
            break
        certain.append(place)
        total, lengths[place] = total - lengths[place], 0
    points = size - len(certain) if total else 0
    ends = list(accumulate(length * points for length in lengths))
    samples = []
    for _ in range(count):
        start = secrets.randbelow(total) if points else 0
        drawn = [bisect_right(ends, start + point * total) for point in range(points)]
        samples.append([arms[place] for place in sorted(certain + drawn)])
    return samples
