"""Carries out plans with blocking I/O, and empties the outbox from a thread."""

import atexit
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from queue import Empty, SimpleQueue

import httpx

from gittins.client import delivery
from gittins.client.connections import Connections
from gittins.client.outbox import ClickTally
from gittins.client.processes import close_at_exit, ends_by_signal
from gittins.client.protocol import Plan, Result, Session, Shielded, Wait

_CLICK_WAIT_SECONDS = 2.0  # in a process that will get no chance to close its client


class ThreadSignal:
    __slots__ = ("_wakes",)

    def __init__(self) -> None:
        self._wakes: SimpleQueue[None] = SimpleQueue()

    def wake(self) -> None:
        self._wakes.put(None)

    def wait(self, seconds: float) -> None:
        with suppress(Empty):
            self._wakes.get(timeout=min(max(seconds, 0.0), threading.TIMEOUT_MAX))


class BlockingRunner:
    """One process's part of a `Client`. `close_client` is called when the process exits."""

    def __init__(
        self, session: Session, new_transport: Callable[[], httpx.BaseTransport], close_client: Callable[[], None]
    ) -> None:
        self.session, self._close_client = session, close_client
        self._connections = Connections(new_transport)
        self._flushing, self._starting, self._closed = threading.Lock(), threading.Lock(), threading.Event()
        self._flusher: threading.Thread | None = None
        self._closing_deadline = 0.0
        self._is_behind = False  # the last flush left something unsent

    def run(self, plan: Plan[Result]) -> Result:
        reply = None
        try:
            while True:
                step = plan.send(reply)
                if isinstance(step, Wait):
                    step.signal.wait(step.seconds)
                elif isinstance(step, httpx.Request):
                    reply = self._send(step)
                elif isinstance(step, Shielded):  # nothing cancels a thread
                    self.run(step.plan)
                else:
                    time.sleep(step)
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]
        finally:
            plan.close()
            if self._closed.is_set():
                self.close_connections()
            elif self.session.outbox:
                self.keep_flushing()

    def _send(self, request: httpx.Request) -> httpx.Response | httpx.RequestError:
        """httpx times each read alone, so a reply that trickles is cut off here."""
        deadline, chunks = time.monotonic() + request.extensions["timeout"]["read"], []
        try:
            with self._connections.one() as transport, closing(transport.handle_request(request)) as response:
                assert isinstance(response.stream, httpx.SyncByteStream)
                for chunk in response.stream:
                    if time.monotonic() > deadline:
                        return httpx.ReadTimeout("the deadline passed")
                    chunks.append(chunk)
            return httpx.Response(response.status_code, headers=response.headers, content=b"".join(chunks))
        except httpx.RequestError as error:
            return error

    def flush(self, deadline: float) -> ClickTally:
        """The wait for another thread's flush counts against the deadline."""
        if self._flushing.acquire(timeout=_seconds_until(deadline)):
            try:
                self.run(delivery.flush(self.session, deadline))
            finally:
                self._is_behind = bool(self.session.outbox.queued())
                self._flushing.release()
        else:
            self._is_behind = True
        return self.session.outbox.tally

    def deliver_click(self) -> None:
        """In the background, unless a signal will end this process. Even then, only one click waits out an outage."""
        self.keep_flushing()
        if ends_by_signal() and not self._is_behind:
            with delivery.logging_errors():
                self.flush(self.session.deadline(min(self.session.timeout, _CLICK_WAIT_SECONDS)))

    def keep_flushing(self) -> None:
        if self._flusher is None:
            with self._starting:
                if self._flusher is None and not self._closed.is_set():
                    flusher = threading.Thread(target=self._flush_until_closed, name="gittins-clicks", daemon=True)
                    flusher.start()
                    self._flusher = flusher
                    close_at_exit(self._close_client, self._closed)

    def _flush_until_closed(self) -> None:
        while not self._closed.wait(delivery.FLUSH_SECONDS):
            with delivery.logging_errors():
                self.flush(self.session.deadline(None))
        with delivery.logging_errors():
            self.flush(self._closing_deadline)

    def close(self, deadline: float) -> None:
        """The flusher makes the last try, so that no stalled read can hold the caller past the deadline."""
        with self._starting:
            self._closing_deadline = deadline
            self._closed.set()
        atexit.unregister(self._close_client)
        try:
            if self._flusher is not None:
                self._flusher.join(_seconds_until(deadline))
        finally:
            delivery.drop_rest(self.session.outbox)
            self.close_connections()

    def close_connections(self) -> None:
        """This sends nothing on them, so a child process may close those that it inherited."""
        for transport in self._connections.take_idle():
            transport.close()


def _seconds_until(deadline: float) -> float:
    return min(max(deadline - time.monotonic(), 0.0), threading.TIMEOUT_MAX)
