"""Deciding while the service is away, so that each arm keeps the share of the impressions that it last had."""

import math
import random
import time
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from gittins.results.campaigns import Decision, Decisions
from gittins.results.fallback_ids import FallbackIds
from gittins.results.settings import DEFAULT_WINDOW_SECONDS

_FRESH_SECONDS = 1.0  # how long a ranking is not asked for again, and a service that failed is left alone
_START_BITS = 64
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
            window = reply.click_window_seconds or DEFAULT_WINDOW_SECONDS
            self._rankings[campaign] = _Ranking(weights, window, time.monotonic() + _FRESH_SECONDS)

    def note_failure(self) -> None:
        self._away_until = time.monotonic() + _FRESH_SECONDS

    @property
    def away(self) -> bool:
        return time.monotonic() < self._away_until

    def click_window(self, campaign: str) -> int:
        """In seconds."""
        ranking = self._rankings.get(campaign)
        return ranking.click_window_seconds if ranking else DEFAULT_WINDOW_SECONDS

    def weights(self, campaign: str, eligible: list[str] | None) -> dict[str, int]:
        """The eligible arms' shares, best arm first. The campaign must have a ranking."""
        weights = self._rankings[campaign].weights
        if eligible is None:
            return weights
        allowed = set(eligible)
        return {arm: weight for arm, weight in weights.items() if arm in allowed}

    def decision(self, campaign: str, arm: str, position: int, context: dict[str, str]) -> Decision:
        return Decision(self.ids.issue(campaign, self.click_window(campaign), arm, position, context), arm, position)


def draw_pages(weights: dict[str, int], count: int, slots: int, seed: bytes | None = None) -> list[list[str]]:
    """Pages of distinct arms in the order of `weights`. Arms of no weight fill only the slots that are left over.

    A `seed` gives the same arms whatever their order, and nearly always so where the weights differ a little.
    """
    source = random.SystemRandom() if seed is None else random.Random(seed)
    rank = {arm: place for place, arm in enumerate(weights)}.__getitem__
    weighted = {arm: weight for arm, weight in weights.items() if weight}
    others = {arm: 1 for arm, weight in weights.items() if not weight}
    first, rest = _sample(weighted, count, slots, source), _sample(others, count, max(slots - len(weighted), 0), source)
    return [sorted(top, key=rank) + sorted(bottom, key=rank) for top, bottom in zip(first, rest, strict=True)]


def _sample(weights: dict[str, int], count: int, size: int, source: random.Random) -> list[list[str]]:
    """`count` samples of up to `size` distinct arms, each arm with a chance in proportion to its weight, or of 1.

    This is systematic sampling. Arms whose chance would pass 1 are in every sample. The rest lie end to end, and are
    picked by evenly spaced points from a random start, which are too far apart for two to fall on one arm.
    """
    arms = sorted(weights)
    lengths = [weights[arm] for arm in arms]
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
        start = source.getrandbits(_START_BITS) * total >> _START_BITS
        drawn = [bisect_right(ends, start + point * total) for point in range(points)]
        samples.append([arms[place] for place in certain + drawn])
    return samples
