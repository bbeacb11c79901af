"""One call over HTTP, with its deadline, retries and errors, and with no I/O.

A call is a *plan*: a generator that yields a request to send, seconds to sleep, a `Wait` or a `Shielded` plan, and is
sent the reply to a request. Every call may be retried, because those that count something carry an id that makes them
count once.
"""

import json
import random
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, urlencode

import httpx
import orjson
from pydantic import ValidationError

from gittins import errors
from gittins._base.validation import adapter
from gittins.arms import check_campaign_name
from gittins.client.call_queue import CallQueue, Signal
from gittins.client.fallback import Fallback
from gittins.client.outbox import Outbox
from gittins.client.visits import Visits
from gittins.errors import AuthError, ForbiddenError, GittinsError, InputError, LimitError, UnavailableError


class Wait(NamedTuple):
    """Wait until the signal is woken, or for so many seconds."""

    signal: Signal
    seconds: float


class Shielded(NamedTuple):
    """Carry out a plan that others depend on, to its end even if this caller is cancelled."""

    plan: "Plan[None]"


class Failure(NamedTuple):
    """An attempt that may be repeated, after `retry_after` seconds. Unless it was `sent`, nothing was counted."""

    cause: str
    sent: bool = True
    retry_after: float = 0.0


Result = TypeVar("Result")
Plan = Generator[httpx.Request | float | Wait | Shielded, httpx.Response | httpx.RequestError | None, Result]

DEADLINE_PASSED = Failure("the deadline passed", sent=False)
RETRIED = frozenset({408, 429, 502, 503, 504})
_ERRORS = {kind.code: kind for kind in vars(errors).values() if hasattr(kind, "code")}
# A proxy's own 404 stays untyped: it does not say that a campaign is gone, so buffered clicks must wait for it to pass.
_PROXY_ERRORS = {401: AuthError, 403: ForbiddenError, 413: LimitError}


@dataclass
class Session:
    """What a client's calls share."""

    url: httpx.URL
    headers: dict[str, str] = field(repr=False)
    timeout: float
    retries: int
    fallback: Fallback
    queue: CallQueue
    outbox: Outbox = field(default_factory=Outbox)
    visits: Visits = field(default_factory=Visits)

    def deadline(self, timeout: float | None) -> float:
        """The monotonic time by which a call with this timeout, or with the client's own, must end."""
        return time.monotonic() + (self.timeout if timeout is None else timeout)


def path_of(name: str, rest: str = "", **query: object) -> str:
    return with_query(f"/v1/campaigns/{quote(check_campaign_name(name), safe='')}{rest}", **query)


def with_query(path: str, **query: object) -> str:
    """Fields that are None are left out."""
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given, errors='replace')}" if given else path


@lru_cache(maxsize=1_024)
def _url(base: httpx.URL, path: str) -> httpx.URL:
    return base.copy_with(raw_path=base.raw_path.rstrip(b"/") + path.encode())


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError


def encoded(body: dict[str, Any], keep_none: bool = False) -> bytes:
    """Fields that are None are left out, unless kept. NaN and infinity are refused, since orjson makes them null."""
    given = body if keep_none else {name: value for name, value in body.items() if value is not None}
    try:
        content = orjson.dumps(given, _plain)
    except orjson.JSONEncodeError as error:
        raise InputError(f"cannot be sent as JSON: {error}", "body") from None
    for name, value in given.items() if b"null" in content else ():
        try:
            json.dumps(value, allow_nan=False, default=_plain)
        except ValueError:
            raise InputError("must hold no NaN or infinity", name) from None
    return content


def call(
    session: Session,
    method: str,
    path: str,
    kind: type[Result],
    timeout: float | None,
    body: dict[str, Any] | None = None,
) -> Plan[Result]:
    deadline, content = session.deadline(timeout), None if body is None else encoded(body)
    return retried(session, deadline, partial(attempt, session, method, path, kind, deadline, content))


def retried(session: Session, deadline: float, once: Callable[[], Plan[Result | Failure]]) -> Plan[Result]:
    """Make attempts, with backoff, until one gives a result, or the retries or the time run out."""
    cause = DEADLINE_PASSED.cause
    for number in range(session.retries + 1):
        if time.monotonic() >= deadline:
            break
        outcome = yield from once()
        if not isinstance(outcome, Failure):
            return outcome
        cause, pause = outcome.cause, random.uniform(0.5, 1.0) * 0.05 * 2**number + outcome.retry_after
        if number == session.retries or time.monotonic() + pause >= deadline:
            break
        yield pause
    raise UnavailableError(f"{session.url.netloc.decode()} did not answer: {cause}")


def attempt(
    session: Session,
    method: str,
    path: str,
    kind: type[Result],
    deadline: float,
    content: bytes | None,
    headers: dict[str, str] | None = None,
) -> Plan[Result | Failure]:
    """Send one request. It raises the errors that a retry cannot mend."""
    if (left := deadline - time.monotonic()) <= 0:
        return DEADLINE_PASSED
    limits = {"timeout": dict.fromkeys(("connect", "read", "write", "pool"), left)}
    url, headers = _url(session.url, path), session.headers | (headers or {})
    reply = yield httpx.Request(method, url, headers=headers, content=content, extensions=limits)
    if not isinstance(reply, httpx.Response):
        unsent = isinstance(reply, httpx.ConnectError | httpx.ConnectTimeout | httpx.PoolTimeout)
        return Failure(f"{type(reply).__name__} {reply}".strip(), sent=not unsent)
    if reply.status_code not in RETRIED:
        return _result(reply, kind)
    asked = reply.headers.get("retry-after", "")
    return Failure(_error(reply).message, retry_after=float(asked) if asked.isdecimal() else 0.0)


def _result(reply: httpx.Response, kind: type[Result]) -> Result:
    if reply.status_code != 200:
        raise _error(reply)
    try:
        result: Result = adapter(kind).validate_json(reply.content)  # type: ignore[arg-type]
    except ValidationError:
        raise GittinsError("the reply is not what a gittins service sends; check the URL") from None
    return result


def typed_error(status: int, code: str | None, message: str, field: str | None) -> GittinsError:
    return _ERRORS.get(code, _PROXY_ERRORS.get(status, GittinsError))(message, field)  # type: ignore[no-any-return]


def _error(reply: httpx.Response) -> GittinsError:
    try:
        problem = orjson.loads(reply.content)["error"]
        return typed_error(reply.status_code, problem["code"], problem["message"], problem["field"])
    except (ValueError, KeyError, TypeError):
        return typed_error(reply.status_code, None, f"HTTP {reply.status_code} {reply.reason_phrase}", None)
