"""Carries out plans under asyncio, and empties the outbox from a task.

Connections, locks and tasks work only in the event loop that made them, so each loop has its own. The outbox is
shared: what one `asyncio.run` could not send, the next does.
"""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace

import httpx

from gittins.client import delivery
from gittins.client.call_queue import CallQueue
from gittins.client.connections import Connections
from gittins.client.outbox import ClickTally
from gittins.client.protocol import Plan, Result, Session, Shielded, Wait

_MOST_CONNECTIONS = 100
_LOOP_END_SECONDS = 2.0  # how long the end of an event loop may wait for a last flush


class TaskSignal:
    """A wake while nobody waits is dropped: a task looks at what it waits for, and waits, with no await between."""

    __slots__ = ("_woken",)

    def __init__(self) -> None:
        self._woken: asyncio.Future[None] | None = None

    def wake(self) -> None:
        if self._woken is not None and not self._woken.done():
            self._woken.set_result(None)

    async def wait(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        self._woken, timer = loop.create_future(), loop.call_later(seconds, self.wake)
        try:
            await self._woken
        finally:
            timer.cancel()


@dataclass
class _LoopResources:
    session: Session
    connections: Connections[httpx.AsyncBaseTransport]
    room: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_MOST_CONNECTIONS))
    flushing: asyncio.Lock = field(default_factory=asyncio.Lock)
    shielded: set[asyncio.Task[None]] = field(default_factory=set)
    flusher: asyncio.Task[None] | None = None
    closer: AsyncGenerator[None, None] | None = None

    async def close_with_loop(self) -> None:
        """A loop has no hook for its end, but `asyncio.run` closes the async generators that were started in it."""
        if self.closer is None:
            self.closer = self._until_closed()
            await anext(self.closer)

    async def _until_closed(self) -> AsyncGenerator[None, None]:
        """A call that the loop's end cancels can start a flusher, which `asyncio.run` is too late to cancel."""
        try:
            yield
        finally:
            if self.flusher is not None and self.flusher.cancel():
                await asyncio.wait([self.flusher])
            await _close_idle(self.connections)


async def _close_idle(connections: Connections[httpx.AsyncBaseTransport]) -> None:
    for transport in connections.take_idle():
        await transport.aclose()


class AsyncRunner:
    """One process's part of an `AsyncClient`."""

    def __init__(self, session: Session, new_transport: Callable[[], httpx.AsyncBaseTransport]) -> None:
        self.session, self._new_transport = session, new_transport
        self._by_loop: dict[asyncio.AbstractEventLoop, _LoopResources] = {}
        self._closed = False

    def _resources(self) -> _LoopResources:
        loop = asyncio.get_running_loop()
        if loop not in self._by_loop:
            for ended in [other for other in list(self._by_loop) if other.is_closed()]:
                self._by_loop.pop(ended, None)
            session = replace(self.session, queue=CallQueue(TaskSignal))
            self._by_loop[loop] = _LoopResources(session, Connections(self._new_transport))
        return self._by_loop[loop]

    def loop_session(self) -> Session:
        """The session for the running loop's calls, which share requests only with each other."""
        return self._resources().session

    async def run(self, plan: Plan[Result]) -> Result:
        reply, resources = None, self._resources()
        await resources.close_with_loop()
        try:
            while True:
                step = plan.send(reply)
                if isinstance(step, Wait):
                    await step.signal.wait(step.seconds)
                elif isinstance(step, httpx.Request):
                    reply = await _send(resources, step)
                elif isinstance(step, Shielded):
                    task = asyncio.create_task(self.run(step.plan), name="gittins-decisions")
                    resources.shielded.add(task)
                    task.add_done_callback(resources.shielded.discard)
                    await asyncio.shield(task)
                else:
                    await asyncio.sleep(step)
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]
        finally:
            plan.close()
            if not resources.session.queue.under_way:  # so nobody waits for these any more
                for task in resources.shielded:
                    if not task.cancelling():
                        task.cancel()
            if self._closed:
                await _close_idle(resources.connections)
            elif self.session.outbox:
                self.keep_flushing()

    async def flush(self, deadline: float) -> ClickTally:
        """The wait for another task's flush counts against the deadline."""
        with suppress(TimeoutError):
            async with asyncio.timeout(deadline - time.monotonic()), self._resources().flushing:
                await self.run(delivery.flush(self.session, deadline))
        return self.session.outbox.tally

    def deliver_click(self) -> None:
        self.keep_flushing()

    def keep_flushing(self) -> None:
        """A thread with no loop hands the work to one that is running. With none, it waits for the next call."""
        try:
            resources = self._resources()
        except RuntimeError:
            if loop := next((loop for loop in list(self._by_loop) if loop.is_running()), None):
                with suppress(RuntimeError):  # it has just closed
                    loop.call_soon_threadsafe(self.keep_flushing)
            return
        if not self._closed and (resources.flusher is None or resources.flusher.done()):
            resources.flusher = asyncio.create_task(self._flush_until_empty(), name="gittins-clicks")

    async def _flush_until_empty(self) -> None:
        try:
            while self.session.outbox:
                await asyncio.sleep(delivery.FLUSH_SECONDS)
                with delivery.logging_errors():
                    await self.flush(self.session.deadline(None))
        except asyncio.CancelledError:  # by `close`, or by `asyncio.run` as it ends
            if not (self._closed or self.session.fallback.away):
                await self.flush(self.session.deadline(min(self.session.timeout, _LOOP_END_SECONDS)))
            raise

    async def close(self, deadline: float) -> None:
        self._closed, resources = True, self._resources()
        try:
            await self.flush(deadline)
        finally:
            delivery.drop_rest(self.session.outbox)
            if resources.flusher is not None and resources.flusher.cancel():
                await asyncio.wait([resources.flusher])
            if resources.shielded and not resources.session.queue.under_way:
                await asyncio.wait(resources.shielded)
            if resources.closer is not None:
                await resources.closer.aclose()


async def _send(resources: _LoopResources, request: httpx.Request) -> httpx.Response | httpx.RequestError:
    try:
        async with asyncio.timeout(request.extensions.pop("timeout")["read"]), resources.room:
            with resources.connections.one() as transport:
                async with aclosing(await transport.handle_async_request(request)) as response:
                    await response.aread()
                    return response
    except TimeoutError:
        return httpx.ReadTimeout("the deadline passed")
    except httpx.RequestError as error:
        return error
