"""Which calls of `decide` share a request, and when it leaves. Nothing here does I/O.

A call waits until every other call that is under way waits too, so a lone call leaves at once, and callers that were
answered together ask together again. No call waits for others longer than `GATHER_SECONDS`. Once
`ENOUGH_CALLS` wait they leave, so that the service works on those while this process makes more.

Identical calls become one `ChooseRequest` for all their pages, and the requests that leave together are a `Group`.
The call with the latest deadline sends its group, so that the request lasts as long as anyone waits for it.
"""

import secrets
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Protocol

from gittins.results.answers import MAX_CALLS
from gittins.results.campaigns import Decision, Decisions
from gittins.results.settings import MAX_DECISIONS

GATHER_SECONDS = 0.005  # about one commit, for which the service would keep the call waiting anyway
ENOUGH_CALLS = 128
MAX_GROUP_BYTES = 2**17  # far below what the service takes, and what proxies take by default
_GATHER_SHARE = 0.1  # of the time that a call has left, at most
_BYTES_A_REQUEST = 100  # its id, its count and the names of its fields
_DEADLINE = attrgetter("deadline")


class Signal(Protocol):
    """Wakes one thread or task. A `wait` may end early, and under asyncio it is awaited."""

    def wake(self) -> None: ...

    def wait(self, seconds: float) -> Any: ...


@dataclass(eq=False, slots=True)
class ChooseRequest:
    """A `body` for a campaign's `choose`. It never changes once sent, so that sending it again counts nothing more.

    It `may_count` once any attempt may have reached the service. `unshown` holds the pages of calls that ended without
    them, until the outbox takes those to be voided.
    """

    campaign: str
    body: dict[str, Any]
    may_count: bool = False
    unshown: list[range] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class DecideCall:
    """One caller's `count` pages. `fields` holds the rest of the body, and `content` is those fields as JSON.

    `deadline` and `send_by` are monotonic times. Once the call has a `request`, its pages are those from `first_page`.
    A call that goes `alone` shares a group only with the other calls of its request.
    """

    campaign: str
    count: int
    fields: dict[str, Any]
    content: bytes
    deadline: float
    wants_ranking: bool
    signal: Signal
    send_by: float = 0.0
    alone: bool = False
    request: ChooseRequest | None = None
    first_page: int = 0
    group: "Group | None" = None

    @property
    def pages(self) -> range:
        return range(self.first_page, self.first_page + self.count)


@dataclass(eq=False, slots=True)
class Group:
    """What one HTTP request carries. `sender` is the call that has yet to send it, and `size` is in bytes.

    `outcomes` is None until the group is finished. A request that is then missing from it must be sent again.
    """

    requests: list[ChooseRequest] = field(default_factory=list)
    calls: list[DecideCall] = field(default_factory=list)
    size: int = 0
    decisions: int = 0
    sender: DecideCall | None = None
    outcomes: dict[ChooseRequest, Any] | None = None

    def finish(self, outcomes: dict[ChooseRequest, Any]) -> None:
        self.outcomes, calls, self.calls = outcomes, self.calls, []
        for call in calls:
            call.signal.wake()


def decisions_of(made: Decisions, count: int, pages: range) -> list[Decision]:
    """Those of some of the `count` pages in a reply. The pages of one reply are all of one length."""
    length = len(made.decisions) // count
    return made.decisions[pages.start * length : pages.stop * length]


class CallQueue:
    """The calls of one process's threads, or of one event loop's tasks. Each must `enter`, and then `leave`."""

    def __init__(self, new_signal: Callable[[], Signal]) -> None:
        self.new_signal = new_signal
        self.under_way = 0
        self._lock = threading.RLock()  # the garbage collector may end an abandoned call at any moment
        self._waiting: dict[DecideCall, None] = {}  # an ordered set
        self._most_urgent: DecideCall | None = None

    def enter(self, call: DecideCall, now: float) -> None:
        call.group, call.send_by = None, now + min(GATHER_SECONDS, (call.deadline - now) * _GATHER_SHARE)
        with self._lock:
            self.under_way += 1
            self._waiting[call] = None
            if self._most_urgent is None or call.send_by < self._most_urgent.send_by:
                self._most_urgent = call

    def check(self, call: DecideCall, now: float) -> float:
        """Put the waiting calls into groups if it is time. Returns the time at which `call` must look again."""
        with self._lock:
            if call in self._waiting:
                if len(self._waiting) >= min(self.under_way, ENOUGH_CALLS) or now >= call.send_by:
                    self._release()
                elif call is self._most_urgent:
                    return call.send_by
        return call.deadline

    def leave(self, call: DecideCall) -> None:
        with self._lock:
            self.under_way -= 1
            self._waiting.pop(call, None)
            if call is self._most_urgent:
                self._release()
            elif self._most_urgent is not None and len(self._waiting) == self.under_way:
                self._most_urgent.signal.wake()  # by the time that it runs, this caller may have joined it
        if call.group is not None and call.group.sender is call:
            call.group.sender = None
            call.group.finish({})

    def _release(self) -> None:
        calls, self._waiting, self._most_urgent = self._waiting, {}, None
        for group in _packed(_merged(calls)):
            for call in group.calls:
                call.group = group
            group.sender = sender = max(group.calls, key=_DEADLINE)
            sender.signal.wake()


def _merged(calls: Iterable[DecideCall]) -> dict[ChooseRequest, list[DecideCall]]:
    """The calls by request. A call that has none yet is given one, which it shares with identical calls."""
    members: dict[ChooseRequest, list[DecideCall]] = {}
    growing: dict[tuple[str, bytes], ChooseRequest] = {}
    prefix = secrets.token_hex(16)
    for call in calls:
        if call.request is None:
            fields, key = call.fields, (call.campaign, call.content)
            request = None if call.alone else growing.get(key)
            if request is None or (request.body["count"] + call.count) * fields["slots"] > MAX_DECISIONS:
                request = ChooseRequest(call.campaign, {"count": 0, **fields})
                if "request_id" not in fields and "visitor" not in fields:
                    request.body["request_id"] = f"{prefix}.{len(members)}"
                    if not call.alone:
                        growing[key] = request
            call.request, call.first_page = request, request.body["count"]
            request.body["count"] += call.count
        members.setdefault(call.request, []).append(call)
    return members


def _packed(members: dict[ChooseRequest, list[DecideCall]]) -> list[Group]:
    """Groups that keep within the limits on one HTTP request."""
    groups, shared = [], None
    for request, calls in members.items():
        size = len(calls[0].content) + len(request.campaign) + _BYTES_A_REQUEST
        decisions = request.body["count"] * request.body["slots"]
        if calls[0].alone:
            groups.append(group := Group())
        elif (
            shared is None
            or len(shared.requests) == MAX_CALLS
            or shared.size + size > MAX_GROUP_BYTES
            or shared.decisions + decisions > MAX_DECISIONS
        ):
            groups.append(group := (shared := Group()))
        else:
            group = shared
        group.requests.append(request)
        group.calls += calls
        group.size += size
        group.decisions += decisions
    return groups
