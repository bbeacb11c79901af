"""The two clients: thin shells that carry out the same plans, one blocking and one under asyncio."""

import asyncio
import atexit
import functools
import threading
import time
from collections.abc import Callable, Coroutine
from contextlib import aclosing, closing
from typing import Any, Concatenate, ParamSpec, Self

import httpx

from gittins._base import checks
from gittins.arms import check_campaign_name, check_reward
from gittins.client import calls, campaign_calls, delivery, fallback
from gittins.client.connections import Connections
from gittins.client.outbox import ClickTally, Outbox
from gittins.client.protocol import Plan, Result, Session
from gittins.errors import InputError

Arguments = ParamSpec("Arguments")
_FLUSH_SECONDS = 0.2
_MOST_CONNECTIONS = 100


class _BaseClient:
    def __init__(self, url: str, api_key: str | None, timeout: float, retries: int) -> None:
        try:
            base = httpx.URL(url)
        except (httpx.InvalidURL, TypeError):
            base = httpx.URL()
        if base.scheme not in ("http", "https") or not base.host or base.query:
            raise InputError("must be like http://127.0.0.1:8000", "url")
        key = checks.api_key(api_key.strip(), "api_key") if api_key else ""
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
        timeout, retries = checks.positive(timeout, "timeout"), checks.whole(retries, "retries", 0, 100)
        self._session = Session(base, headers, timeout, retries, fallback.Fallback(key), Outbox())
        self._closed = False

    def click(self, name: str, decision: str, reward: float | None = None) -> None:
        """This one was clicked. It returns at once; the click is sent in the background, and retried."""
        check_campaign_name(name)
        if not isinstance(decision, str) or self._closed:
            raise InputError("the client is closed" if self._closed else "must be a decision's id", "decision")
        reward = None if reward is None else check_reward(reward, "reward")
        if decision.startswith(fallback.PREFIX) and (offline := self._session.standby.read(name, decision)):
            self._session.outbox.add_offline_click(name, *offline, reward)
        else:  # an id comes from a visitor, and the worst must not spoil the others' request
            self._session.outbox.add_click(name, decision[:100].encode(errors="replace").decode(), reward)
        self._keep_flushing()

    @property
    def clicks(self) -> ClickTally:
        """What has become of the clicks given to `click`."""
        return self._session.outbox.tally

    def _keep_flushing(self) -> None:
        raise NotImplementedError

    def _drop_rest(self) -> None:
        if lost := self._session.outbox.drop_all():
            delivery.log.warning("closed with %d reports unsent; %d clicks dropped in all", lost, self.clicks.dropped)


def _blocking(
    plan: Callable[Concatenate[Session, Arguments], Plan[Result]],
) -> Callable[Concatenate["Client", Arguments], Result]:
    @functools.wraps(plan)
    def method(self: "Client", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return self._run(plan(self._session, *args, **kwargs))

    return method


def _awaited(
    plan: Callable[Concatenate[Session, Arguments], Plan[Result]],
) -> Callable[Concatenate["AsyncClient", Arguments], Coroutine[Any, Any, Result]]:
    @functools.wraps(plan)
    async def method(self: "AsyncClient", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return await self._run(plan(self._session, *args, **kwargs))

    return method


class Client(_BaseClient):
    """A client that threads may share. `timeout` is the seconds for a whole call, with its `retries`."""

    def __init__(
        self, url: str = "http://127.0.0.1:8000", api_key: str | None = None, *, timeout: float = 30.0, retries: int = 3
    ) -> None:
        super().__init__(url, api_key, timeout, retries)
        self._lines = Connections(httpx.HTTPTransport, self._session.url)
        self._flushing, self._started, self._stop = threading.Lock(), threading.Lock(), threading.Event()

    index = _blocking(calls.index)
    normal_index = _blocking(calls.normal_index)
    normal_gamma_index = _blocking(calls.normal_gamma_index)
    markov_indices = _blocking(calls.markov_indices)
    choose = _blocking(calls.choose)
    allocate = _blocking(calls.allocate)
    tables = _blocking(calls.tables)
    put_campaign = _blocking(campaign_calls.put_campaign)
    get_campaign = _blocking(campaign_calls.get_campaign)
    list_campaigns = _blocking(campaign_calls.list_campaigns)
    delete_campaign = _blocking(campaign_calls.delete_campaign)
    decide = _blocking(campaign_calls.decide)
    send_clicks = _blocking(campaign_calls.send_clicks)
    void = _blocking(campaign_calls.void)
    add_counts = _blocking(campaign_calls.add_counts)

    def _run(self, plan: Plan[Result]) -> Result:
        reply = None
        try:
            while True:
                step = plan.send(reply)
                if isinstance(step, httpx.Request):
                    reply = self._send(step)
                else:
                    time.sleep(step)
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]
        finally:
            if self._session.outbox:
                self._keep_flushing()

    def _send(self, request: httpx.Request) -> httpx.Response | httpx.RequestError:
        """httpx times each read alone, so a reply that trickles is cut off here."""
        deadline, chunks = time.monotonic() + request.extensions["timeout"]["read"], []
        try:
            with self._lines.one() as line, closing(line.handle_request(request)) as response:
                for chunk in response.iter_raw():
                    if time.monotonic() > deadline:
                        return httpx.ReadTimeout("the deadline passed")
                    chunks.append(chunk)
        except httpx.RequestError as error:
            return error
        return httpx.Response(response.status_code, headers=response.headers, content=b"".join(chunks))

    def flush(self, timeout: float | None = None) -> ClickTally:
        """Send what is buffered now. What the service does not take stays `pending`."""
        with self._flushing:
            return self._run(delivery.flush(self._session, timeout))

    def _keep_flushing(self) -> None:
        if not self._closed and self._started.acquire(blocking=False):
            threading.Thread(target=self._flush_until_closed, name="gittins-clicks", daemon=True).start()
            atexit.register(self.close)

    def _flush_until_closed(self) -> None:
        while not self._stop.wait(_FLUSH_SECONDS):
            self.flush()

    def close(self) -> None:
        """Try once more to send what is buffered; the rest is counted as dropped."""
        if not self._closed:
            self._closed = True
            self._stop.set()
            atexit.unregister(self.close)
            with self._flushing:
                self._run(delivery.flush(self._session, None))
                self._drop_rest()
            for line in self._lines.all:
                line.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_BaseClient):
    """`Client` for asyncio: the same calls, awaited. `click` alone is not."""

    def __init__(
        self, url: str = "http://127.0.0.1:8000", api_key: str | None = None, *, timeout: float = 30.0, retries: int = 3
    ) -> None:
        super().__init__(url, api_key, timeout, retries)
        self._lines = Connections(httpx.AsyncHTTPTransport, self._session.url)
        self._room = asyncio.Semaphore(_MOST_CONNECTIONS)
        self._flushing = asyncio.Lock()
        self._flusher: asyncio.Task[None] | None = None

    index = _awaited(calls.index)
    normal_index = _awaited(calls.normal_index)
    normal_gamma_index = _awaited(calls.normal_gamma_index)
    markov_indices = _awaited(calls.markov_indices)
    choose = _awaited(calls.choose)
    allocate = _awaited(calls.allocate)
    tables = _awaited(calls.tables)
    put_campaign = _awaited(campaign_calls.put_campaign)
    get_campaign = _awaited(campaign_calls.get_campaign)
    list_campaigns = _awaited(campaign_calls.list_campaigns)
    delete_campaign = _awaited(campaign_calls.delete_campaign)
    decide = _awaited(campaign_calls.decide)
    send_clicks = _awaited(campaign_calls.send_clicks)
    void = _awaited(campaign_calls.void)
    add_counts = _awaited(campaign_calls.add_counts)

    async def _run(self, plan: Plan[Result]) -> Result:
        reply = None
        try:
            while True:
                step = plan.send(reply)
                reply = await (self._send(step) if isinstance(step, httpx.Request) else asyncio.sleep(step))
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]
        finally:
            if self._session.outbox:
                self._keep_flushing()

    async def _send(self, request: httpx.Request) -> httpx.Response | httpx.RequestError:
        try:
            async with asyncio.timeout(request.extensions.pop("timeout")["read"]), self._room:
                with self._lines.one() as line:
                    async with aclosing(await line.handle_async_request(request)) as response:
                        await response.aread()
                        return response
        except TimeoutError:
            return httpx.ReadTimeout("the deadline passed")
        except httpx.RequestError as error:
            return error

    async def flush(self, timeout: float | None = None) -> ClickTally:
        """Send what is buffered now. What the service does not take stays `pending`."""
        async with self._flushing:
            return await self._run(delivery.flush(self._session, timeout))

    def _keep_flushing(self) -> None:
        if not self._closed and self._flusher is None:
            self._flusher = asyncio.create_task(self._flush_until_closed())

    async def _flush_until_closed(self) -> None:
        while True:
            await asyncio.sleep(_FLUSH_SECONDS)
            await self.flush()

    async def aclose(self) -> None:
        """Try once more to send what is buffered; the rest is counted as dropped."""
        if not self._closed:
            self._closed = True
            async with self._flushing:
                if self._flusher:
                    self._flusher.cancel()
                await self._run(delivery.flush(self._session, None))
                self._drop_rest()
            for line in self._lines.all:
                await line.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
