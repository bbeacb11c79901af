"""What a client still owes the service: clicks, and what happened while the service was away."""

import secrets
import threading
import time
from collections import Counter, deque
from dataclasses import dataclass, field, replace
from typing import Any

MAX_PENDING_CLICKS = 100_000
_MAX_DOUBTFUL = 10_000
_CLICKS_A_REQUEST = 2_000


@dataclass
class ClickTally:
    """sent = accepted + duplicate + rejected + dropped + pending, at every moment."""

    sent: int = 0
    accepted: int = 0
    duplicate: int = 0
    rejected: int = 0
    dropped: int = 0
    pending: int = 0


@dataclass
class PendingRequest:
    """A request for a campaign's `action` route, which carries so many `clicks`. Sending it twice is harmless."""

    campaign: str
    action: str
    body: dict[str, Any]
    clicks: int = 0
    made: float = field(default_factory=time.monotonic)


class Outbox:
    """Any thread may add. One at a time may take `letters`, each of which stays until it is settled."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tally = ClickTally()
        self._clicks: dict[tuple[str, bool], list[tuple[str, float | None]]] = {}
        self._impressions: dict[str, Counter[str]] = {}
        self._others: list[PendingRequest] = []
        self.letters: deque[PendingRequest] = deque()

    @property
    def tally(self) -> ClickTally:
        with self._lock:
            return replace(self._tally)

    def __bool__(self) -> bool:
        return bool(self.letters or self._clicks or self._impressions or self._others)

    def _admit_click(self) -> bool:
        room = self._tally.pending < MAX_PENDING_CLICKS
        self._tally.sent += 1
        self._tally.pending += room
        self._tally.dropped += not room
        return room

    def add_click(self, campaign: str, decision: str, reward: float | None) -> None:
        with self._lock:
            if self._admit_click():
                self._clicks.setdefault((campaign, reward is not None), []).append((decision, reward))

    def add_offline_click(self, campaign: str, decision: str, arm: str, reward: float | None) -> None:
        """A batch of its own, named for the decision, so that it counts once whoever sends it."""
        sums = {} if reward is None else {"reward_sum": reward, "reward_squares": reward * reward}
        body = {"batch_id": decision, "arms": [{"id": arm, "clicks": 1, **sums}]}
        with self._lock:
            if self._admit_click():
                self._others.append(PendingRequest(campaign, "counts", body, clicks=1))

    def add_impressions(self, campaign: str, arms: list[str]) -> None:
        with self._lock:
            self._impressions.setdefault(campaign, Counter()).update(arms)

    def add_doubtful(self, campaign: str, body: dict[str, Any]) -> None:
        """A choose whose reply was lost. Asking again and voiding the answer leaves nothing counted either way."""
        with self._lock:
            if len(self._others) + len(self.letters) < _MAX_DOUBTFUL:
                self._others.append(PendingRequest(campaign, "choose", body))

    def seal(self) -> None:
        """Turn what has gathered into letters. Impressions go before their clicks."""
        with self._lock:
            for campaign, counts in self._impressions.items():
                arms = [{"id": arm, "impressions": count} for arm, count in counts.items()]
                self.letters.append(
                    PendingRequest(campaign, "counts", {"batch_id": secrets.token_hex(16), "arms": arms})
                )
            for (campaign, rewarded), clicks in self._clicks.items():
                for start in range(0, len(clicks), _CLICKS_A_REQUEST):
                    decisions, rewards = zip(*clicks[start : start + _CLICKS_A_REQUEST], strict=True)
                    body = {"decisions": decisions, "rewards": rewards if rewarded else None}
                    self.letters.append(PendingRequest(campaign, "clicks", body, len(decisions)))
            self.letters += self._others
            self._impressions, self._clicks, self._others = {}, {}, []

    def settle(self, clicks: int, accepted: int = 0, duplicate: int = 0) -> None:
        """Of these pending clicks, the rest were rejected."""
        with self._lock:
            self._tally.pending -= clicks
            self._tally.accepted += accepted
            self._tally.duplicate += duplicate
            self._tally.rejected += clicks - accepted - duplicate

    def drop_all(self) -> int:
        """Give up on what is left, and return the number of letters lost."""
        self.seal()
        with self._lock:
            self._tally.dropped, self._tally.pending = self._tally.dropped + self._tally.pending, 0
            lost = len(self.letters)
            self.letters.clear()
            return lost
