"""What a client still owes the service: clicks, and what happened while the service was away."""

import math
import secrets
import threading
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from gittins.client.call_queue import ChooseRequest
from gittins.results.campaigns import Decision
from gittins.results.fallback_ids import MAX_AGE_SECONDS, FallbackDecision, counts_body

MAX_PENDING_CLICKS = 100_000
MAX_SEGMENTS = 1_000  # pairs of a campaign and a context, among the impressions that have gathered
MAX_IMPRESSION_COUNTS = 100_000  # one for each segment, position and arm
_MAX_UNANSWERED = 10_000
_CLICKS_A_REQUEST = 2_000

_Segment = tuple[str, frozenset[tuple[str, str]]]


@dataclass
class ClickTally:
    """What has become of the clicks that were given to a client's `click`.

    sent = accepted + duplicate + rejected + dropped + pending, at every moment.
    """

    sent: int = 0
    accepted: int = 0
    duplicate: int = 0
    rejected: int = 0
    dropped: int = 0
    pending: int = 0


@dataclass(eq=False)
class PendingRequest:
    """A request for a campaign's `action` route, which carries so many `clicks`.

    Sending it twice is harmless until the Unix time `expires`. `first_conflict` is a monotonic time. Of the pages
    that a "choose" gives, `unshown` lists those to be voided.
    """

    campaign: str
    action: Literal["choose", "clicks", "counts", "void"]
    body: dict[str, Any]
    clicks: int = 0
    expires: float = math.inf
    first_conflict: float | None = None
    unshown: list[range] = field(default_factory=list)

    def halves(self) -> list["PendingRequest"]:
        """Two smaller requests that report the same, or none if this one cannot be split."""
        lists = {
            name: self.body[name] for name in ("decisions", "rewards", "reward_ids", "arms") if self.body.get(name)
        }
        size, halves = max(map(len, lists.values()), default=0), []
        for number, part in enumerate((slice(size // 2), slice(size // 2, size)) if size > 1 else ()):
            body = self.body | {name: items[part] for name, items in lists.items()}
            if "batch_id" in body:
                body["batch_id"] += f".{number}"
            halves.append(replace(self, body=body, clicks=len(body["decisions"]) if self.clicks else 0))
        return halves


class Outbox:
    """Reports gather until `enqueue` makes requests of them, and a request stays queued until it is settled.

    Any thread may call any method. A request that two callers settle counts once.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()  # the garbage collector may end an abandoned call at any moment
        self._tally = ClickTally()
        self._clicks: dict[tuple[str, bool], list[tuple[str, float | None, str | None]]] = {}
        self._impressions: dict[_Segment, dict[int, Counter[str]]] = {}  # by position, then by arm
        self._impression_counts = 0
        self._ready: list[PendingRequest] = []
        self._unanswered: dict[ChooseRequest, PendingRequest] = {}  # those of `_ready`
        self._queue: dict[PendingRequest, None] = {}  # an ordered set
        self._closed = False

    @property
    def tally(self) -> ClickTally:
        with self._lock:
            return replace(self._tally)

    def __bool__(self) -> bool:
        with self._lock:
            return bool(self._queue or self._clicks or self._impressions or self._ready)

    def __contains__(self, request: PendingRequest) -> bool:
        return request in self._queue

    def _admit_click(self) -> bool:
        room = self._tally.pending < MAX_PENDING_CLICKS and not self._closed
        self._tally.sent += 1
        self._tally.pending += room
        self._tally.dropped += not room
        return room

    def add_click(self, campaign: str, decision: str, reward: float | None, reward_id: str | None = None) -> None:
        with self._lock:
            if self._admit_click():
                self._clicks.setdefault((campaign, reward is not None), []).append((decision, reward, reward_id))

    def add_fallback_click(
        self, campaign: str, made: FallbackDecision, reward: float | None, reward_id: str | None = None
    ) -> None:
        body = made.click_batch(reward, reward_id)
        with self._lock:
            if self._admit_click():
                self._ready.append(PendingRequest(campaign, "counts", body, 1, made.time + MAX_AGE_SECONDS))

    def has_room_for(self, campaign: str, context: dict[str, str]) -> bool:
        """Whether impressions can still be kept apart by this context. There is always room for those with none."""
        return self._impression_counts < MAX_IMPRESSION_COUNTS and (
            len(self._impressions) < MAX_SEGMENTS or (campaign, frozenset(context.items())) in self._impressions
        )

    def add_impressions(self, campaign: str, context: dict[str, str], decisions: list[Decision]) -> None:
        segment = campaign, frozenset(context.items())
        with self._lock:
            for decision in decisions:
                counts = self._impressions.setdefault(segment, {}).setdefault(decision.position, Counter())
                self._impression_counts += decision.arm not in counts
                counts[decision.arm] += 1

    def add_unshown(self, request: ChooseRequest) -> None:
        """Take the request's unshown pages. Asking again and voiding those leaves them uncounted either way."""
        with self._lock:
            if not request.unshown:
                return
            if request not in self._unanswered and len(self._ready) + len(self._queue) < _MAX_UNANSWERED:
                self._unanswered[request] = PendingRequest(request.campaign, "choose", request.body)
                self._ready.append(self._unanswered[request])
            while request in self._unanswered and request.unshown:
                self._unanswered[request].unshown.append(request.unshown.pop())

    def queued(self) -> list[PendingRequest]:
        with self._lock:
            return list(self._queue)

    def enqueue(self) -> list[PendingRequest]:
        """Queue what has gathered, and return those requests. Impressions go before their clicks."""
        requests = []
        with self._lock:
            for (campaign, context), by_position in self._impressions.items():
                for position, counts in by_position.items():
                    arms = [{"id": arm, "impressions": count} for arm, count in counts.items()]
                    body = counts_body(secrets.token_hex(16), arms, dict(sorted(context)), position)
                    requests.append(PendingRequest(campaign, "counts", body))
            for (campaign, rewarded), clicks in self._clicks.items():
                for start in range(0, len(clicks), _CLICKS_A_REQUEST):
                    decisions, rewards, reward_ids = zip(*clicks[start : start + _CLICKS_A_REQUEST], strict=True)
                    body = {"decisions": decisions, "rewards": rewards if rewarded else None}
                    body["reward_ids"] = reward_ids if any(reward_ids) else None
                    requests.append(PendingRequest(campaign, "clicks", body, len(decisions)))
            requests += self._ready
            self._queue.update(dict.fromkeys(requests))
            self._impressions, self._impression_counts, self._clicks, self._ready = {}, 0, {}, []
            self._unanswered = {}
        return requests

    def exchange(self, request: PendingRequest, successors: list[PendingRequest]) -> None:
        """Queue `successors`, which carry the same clicks, in place of `request`."""
        with self._lock:
            if request in self._queue:
                del self._queue[request]
                self._queue.update(dict.fromkeys(successors))

    def settle(self, request: PendingRequest, accepted: int = 0, duplicate: int = 0, dropped: int = 0) -> None:
        """Take a request off the queue. The rest of its clicks were rejected."""
        with self._lock:
            if request in self._queue:
                del self._queue[request]
                self._tally.pending -= request.clicks
                self._tally.accepted += accepted
                self._tally.duplicate += duplicate
                self._tally.dropped += dropped
                self._tally.rejected += request.clicks - accepted - duplicate - dropped

    def close(self) -> int:
        """Drop what is left and any later click, and return the number of requests lost."""
        self._closed = True
        self.enqueue()
        with self._lock:
            lost, self._queue = len(self._queue), {}
            self._tally.dropped, self._tally.pending = self._tally.dropped + self._tally.pending, 0
        return lost
