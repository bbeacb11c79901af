"""The two clients, which carry out the same plans: one blocks, and one runs under asyncio."""

import inspect
from collections.abc import Callable, Coroutine
from dataclasses import replace
from types import NoneType
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, get_args

import httpx

from gittins._base import checks
from gittins._base.texts import sendable
from gittins.arms import check_campaign_name, check_id, check_reward
from gittins.client import calls, campaign_calls, event_calls
from gittins.client.asynchronous import AsyncRunner
from gittins.client.blocking import BlockingRunner, ThreadSignal
from gittins.client.call_queue import CallQueue
from gittins.client.connections import Verify, transport_factory
from gittins.client.fallback import Fallback
from gittins.client.outbox import ClickTally, Outbox
from gittins.client.processes import PerProcess
from gittins.client.protocol import Plan, Result, Session
from gittins.client.visits import Visits
from gittins.errors import InputError

Arguments = ParamSpec("Arguments")
Runner = TypeVar("Runner", BlockingRunner, AsyncRunner)
_MAX_ID_SENT = 100  # characters; the service's own decision ids are shorter


class _BaseClient(Generic[Runner]):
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
        self._first_session = Session(base, headers, timeout, retries, Fallback(key), CallQueue(ThreadSignal))
        self._runners: PerProcess[Runner]
        self._closed = False

    def _new_session(self) -> Session:
        """Each process starts with nothing buffered and no lock held, since its parent sends what the parent holds."""
        return replace(self._first_session, queue=CallQueue(ThreadSignal), outbox=Outbox(), visits=Visits())

    def click(self, name: str, decision: str, reward: float | None = None, reward_id: str | None = None) -> None:
        """Report a click on the decision with this id, in the campaign `name`, with its `reward` if those are numeric.

        Each distinct `reward_id` of a decision adds its reward once, so a refund is a negative reward with a new id.
        It returns at once: the click is sent in the background, and retried. `clicks` tells what became of it.
        Only in a daemonic process, such as a worker of `multiprocessing.Pool`, does `Client` wait while it is sent.
        """
        check_campaign_name(name)
        if not isinstance(decision, str) or self._closed:
            raise InputError("the client is closed" if self._closed else "must be a decision's id", "decision")
        reward = None if reward is None else check_reward(reward, "reward")
        if reward_id is not None:
            check_id(reward_id, "reward_id")
            if reward is None:
                raise InputError("needs a reward beside it", "reward_id")
        runner = self._runners.get()
        if made := runner.session.fallback.ids.read(name, decision):
            runner.session.outbox.add_fallback_click(name, made, reward, reward_id)
        else:  # an id comes from a visitor, and the worst must not spoil the others' request
            runner.session.outbox.add_click(name, sendable(decision, _MAX_ID_SENT), reward, reward_id)
        runner.deliver_click()

    @property
    def clicks(self) -> ClickTally:
        """What has become of the clicks that this process gave to `click`."""
        return self._runners.get().session.outbox.tally


def _describe(method: Any, owner: str, plan: Callable[..., Any]) -> None:
    """Give a method its plan's name, docstring and signature, with `self` for the session and the plan's result."""
    signature = inspect.signature(plan)
    session, *given = signature.parameters.values()
    result = get_args(signature.return_annotation)[-1]
    result = None if result is NoneType else result
    method.__name__, method.__qualname__, method.__doc__ = plan.__name__, f"{owner}.{plan.__name__}", plan.__doc__
    method.__annotations__ = {parameter.name: parameter.annotation for parameter in given} | {"return": result}
    method.__signature__ = inspect.Signature(
        [inspect.Parameter("self", session.kind), *given], return_annotation=result
    )


def _blocking(
    plan: Callable[Concatenate[Session, Arguments], Plan[Result]],
) -> Callable[Concatenate["Client", Arguments], Result]:
    def method(self: "Client", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        runner = self._runners.get()
        return runner.run(plan(runner.session, *args, **kwargs))

    _describe(method, "Client", plan)
    return method


def _awaited(
    plan: Callable[Concatenate[Session, Arguments], Plan[Result]],
) -> Callable[Concatenate["AsyncClient", Arguments], Coroutine[Any, Any, Result]]:
    async def method(self: "AsyncClient", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        runner = self._runners.get()
        return await runner.run(plan(runner.loop_session(), *args, **kwargs))

    _describe(method, "AsyncClient", plan)
    return method


class Client(_BaseClient[BlockingRunner]):
    """A client of the service, which threads and forked processes may share.

    Args:
        url: The service's address, which may end in a path.
        api_key: The service's key.
        timeout: The seconds for a whole call, with its retries. Each call also takes a `timeout` of its own.
        retries: How many times a call is sent again.
        transport: An httpx transport, which replaces the client's own connections.
        verify: Whom to trust over HTTPS: the usual authorities, a PEM file's, an `ssl.SSLContext`'s, or anyone if
            false.

    Raises:
        InputError: An argument is wrong. Calls raise the service's errors, and `UnavailableError` once time or
            retries run out.

    Example:
        >>> from gittins import Arm
        >>> client = Client("http://127.0.0.1:8000")
        >>> arms = [Arm("dark", clicks=19, impressions=1204), Arm("new", alpha=1, beta=99)]
        >>> client.choose(arms, horizon=1e6).arm, sum(client.allocate(arms, 5_000).values())
        ('new', 5000)
        >>> round(client.index(1, 1, gamma=0.9), 3), round(client.normal_index(0, 1, gamma=0.9), 2)
        (0.703, 0.75)
        >>> client.normal_gamma_index(0, 5, 3, 3, gamma=0.9) > 0, len(client.tables().files) > 0
        (True, True)
        >>> client.markov_indices([[0, 1], [0, 1]], [2, 1], gamma=0.9)
        [2.0, 1.0]

        Serving a campaign:

        >>> status = client.put_campaign("praline", [Arm("dark"), Arm("milk")])
        >>> first, second, unshown = client.decide("praline", count=3, timeout=30).decisions
        >>> client.click("praline", first.id)
        >>> client.flush().accepted, client.clicks.pending
        (1, 0)
        >>> client.send_clicks("praline", [second.id]).accepted, client.void("praline", [unshown.id]).accepted
        (1, 1)
        >>> client.add_counts("praline", "monday", [{"id": "dark", "impressions": 900, "clicks": 12}]).duplicate
        False

        Editing and reading it:

        >>> client.update_campaign("praline", budget=50_000, if_match=status.etag).budget
        50000
        >>> client.get_campaign("praline").spent, len(client.changes("praline")), len(client.log("praline").rows)
        (902, 2, 3)
        >>> sum(sum(series.clicks) for series in client.timeline("praline").arms)
        14
        >>> sum(client.allocate_campaign("praline", 1_000).values())
        1000
        >>> "praline" in client.list_campaigns(), client.overview("praline").matching
        (True, 1)
        >>> client.delete_campaign("praline")
        >>> client.close()
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        api_key: str | None = None,
        *,
        timeout: float = 30.0,
        retries: int = 3,
        transport: httpx.BaseTransport | None = None,
        verify: Verify = True,
    ) -> None:
        super().__init__(url, api_key, timeout, retries)
        if not isinstance(transport, httpx.BaseTransport | None):
            raise InputError("must be an httpx.BaseTransport", "transport")
        self._new_transport = transport_factory(httpx.HTTPTransport, self._first_session.url, transport, verify)
        self._runners = PerProcess(self._new_runner)

    def _new_runner(self, inherited: BlockingRunner | None) -> BlockingRunner:
        if inherited is not None:
            inherited.close_connections()
        return BlockingRunner(self._new_session(), self._new_transport, self.close)

    index = _blocking(calls.index)
    normal_index = _blocking(calls.normal_index)
    normal_gamma_index = _blocking(calls.normal_gamma_index)
    markov_indices = _blocking(calls.markov_indices)
    choose = _blocking(calls.choose)
    allocate = _blocking(calls.allocate)
    tables = _blocking(calls.tables)
    put_campaign = _blocking(campaign_calls.put_campaign)
    update_campaign = _blocking(campaign_calls.update_campaign)
    get_campaign = _blocking(campaign_calls.get_campaign)
    list_campaigns = _blocking(campaign_calls.list_campaigns)
    overview = _blocking(campaign_calls.overview)
    delete_campaign = _blocking(campaign_calls.delete_campaign)
    changes = _blocking(campaign_calls.changes)
    log = _blocking(campaign_calls.log)
    timeline = _blocking(campaign_calls.timeline)
    allocate_campaign = _blocking(campaign_calls.allocate_campaign)
    decide = _blocking(event_calls.decide)
    send_clicks = _blocking(event_calls.send_clicks)
    void = _blocking(event_calls.void)
    add_counts = _blocking(event_calls.add_counts)

    def flush(self, timeout: float | None = None) -> ClickTally:
        """Send what is buffered now. What the service does not take stays `pending`."""
        runner = self._runners.get()
        return runner.flush(runner.session.deadline(timeout))

    def close(self, timeout: float | None = None) -> None:
        """Try once more to send what is buffered, for at most `timeout` seconds. The rest is counted as dropped."""
        if not self._closed:
            self._closed, runner = True, self._runners.get()
            runner.close(runner.session.deadline(timeout))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_BaseClient[AsyncRunner]):
    """`Client` for asyncio: the same calls, awaited. `click` alone is not. It may serve several event loops.

    It takes the arguments of `Client`, with an `httpx.AsyncBaseTransport` as its `transport`.

    Example:
        >>> import asyncio
        >>> from gittins import Arm
        >>> async def serve():
        ...     client = AsyncClient("http://127.0.0.1:8000")
        ...     await client.put_campaign("nougat", [Arm("dark"), Arm("milk")])
        ...     pages = await asyncio.gather(*(client.decide("nougat", timeout=30) for _ in range(100)))
        ...     client.click("nougat", pages[0].decisions[0].id)
        ...     tally, status = await client.flush(), await client.get_campaign("nougat")
        ...     await client.delete_campaign("nougat")
        ...     await client.aclose()
        ...     return status.spent, tally.accepted
        >>> asyncio.run(serve())
        (100, 1)
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        api_key: str | None = None,
        *,
        timeout: float = 30.0,
        retries: int = 3,
        transport: httpx.AsyncBaseTransport | None = None,
        verify: Verify = True,
    ) -> None:
        super().__init__(url, api_key, timeout, retries)
        if not isinstance(transport, httpx.AsyncBaseTransport | None):
            raise InputError("must be an httpx.AsyncBaseTransport", "transport")
        new_transport = transport_factory(httpx.AsyncHTTPTransport, self._first_session.url, transport, verify)
        self._runners = PerProcess(lambda _: AsyncRunner(self._new_session(), new_transport))

    index = _awaited(calls.index)
    normal_index = _awaited(calls.normal_index)
    normal_gamma_index = _awaited(calls.normal_gamma_index)
    markov_indices = _awaited(calls.markov_indices)
    choose = _awaited(calls.choose)
    allocate = _awaited(calls.allocate)
    tables = _awaited(calls.tables)
    put_campaign = _awaited(campaign_calls.put_campaign)
    update_campaign = _awaited(campaign_calls.update_campaign)
    get_campaign = _awaited(campaign_calls.get_campaign)
    list_campaigns = _awaited(campaign_calls.list_campaigns)
    overview = _awaited(campaign_calls.overview)
    delete_campaign = _awaited(campaign_calls.delete_campaign)
    changes = _awaited(campaign_calls.changes)
    log = _awaited(campaign_calls.log)
    timeline = _awaited(campaign_calls.timeline)
    allocate_campaign = _awaited(campaign_calls.allocate_campaign)
    decide = _awaited(event_calls.decide)
    send_clicks = _awaited(event_calls.send_clicks)
    void = _awaited(event_calls.void)
    add_counts = _awaited(event_calls.add_counts)

    async def flush(self, timeout: float | None = None) -> ClickTally:
        """Send what is buffered now. What the service does not take stays `pending`."""
        runner = self._runners.get()
        return await runner.flush(runner.session.deadline(timeout))

    async def aclose(self, timeout: float | None = None) -> None:
        """Try once more to send what is buffered, for at most `timeout` seconds. The rest is counted as dropped."""
        if not self._closed:
            self._closed, runner = True, self._runners.get()
            await runner.close(runner.session.deadline(timeout))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
