"""One call over HTTP, with its deadline, retries and errors, and with no I/O.

A call is a *plan*: a generator that yields a request to send or seconds to wait, and is sent the reply. Every
call may be retried, because those that count something carry an id that makes them count once.
"""

import json
import random
import time
from collections.abc import Generator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

import httpx
import orjson
from pydantic import TypeAdapter, ValidationError

from gittins import errors
from gittins.client.fallback import Fallback
from gittins.client.outbox import Outbox
from gittins.errors import AuthError, ForbiddenError, GittinsError, InputError, LimitError, UnavailableError

Result = TypeVar("Result")
Plan = Generator[httpx.Request | float, httpx.Response | httpx.RequestError | None, Result]

_ERRORS = {kind.code: kind for kind in vars(errors).values() if hasattr(kind, "code")}
_RETRIED = frozenset({408, 429, 502, 503, 504})
# A proxy's own 404 stays untyped: it does not say that a campaign is gone, so buffered clicks must wait for it to pass.
_PROXY_ERRORS = {401: AuthError, 403: ForbiddenError, 413: LimitError}


class UnsentError(UnavailableError):
    """No attempt got as far as a connection, so the service has counted nothing."""


@dataclass
class Session:
    """What a client's calls share."""

    url: httpx.URL
    headers: dict[str, str] = field(repr=False)
    timeout: float
    retries: int
    fallback: Fallback
    outbox: Outbox

    def deadline(self, timeout: float | None) -> float:
        """The monotonic time by which a call with this timeout, or with the client's own, must end."""
        return time.monotonic() + (self.timeout if timeout is None else timeout)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError


def _encoded(body: dict[str, Any]) -> bytes:
    """orjson turns NaN and infinity into null, which means "not given"."""
    given = {name: value for name, value in body.items() if value is not None}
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
    deadline = session.deadline(timeout)
    url = session.url.copy_with(raw_path=session.url.raw_path.rstrip(b"/") + path.encode())
    content = None if body is None else _encoded(body)
    sent, cause = False, "the deadline passed"
    for attempt in range(session.retries + 1):
        if (left := deadline - time.monotonic()) <= 0:
            break
        limits = {"timeout": dict.fromkeys(("connect", "read", "write", "pool"), left)}
        reply = yield httpx.Request(method, url, headers=session.headers, content=content, extensions=limits)
        pause = random.uniform(0.5, 1.0) * 0.05 * 2**attempt
        if isinstance(reply, httpx.Response):
            if reply.status_code not in _RETRIED:
                return _result(reply, kind)
            cause, asked = _error(reply).message, reply.headers.get("retry-after", "")
            pause += float(asked) if asked.isdecimal() else 0
        else:
            cause = f"{type(reply).__name__} {reply}".strip()
        sent = sent or not isinstance(reply, httpx.ConnectError | httpx.ConnectTimeout | httpx.PoolTimeout)
        if attempt == session.retries or time.monotonic() + pause >= deadline:
            break
        yield pause
    raise (UnavailableError if sent else UnsentError)(f"{url.netloc.decode()} did not answer: {cause}")


def _result(reply: httpx.Response, kind: type[Result]) -> Result:
    if reply.status_code != 200:
        raise _error(reply)
    try:
        result: Result = _adapter(kind).validate_json(reply.content)  # type: ignore[arg-type]
    except ValidationError:
        raise GittinsError("the reply is not what a gittins service sends; check the URL") from None
    return result


def _error(reply: httpx.Response) -> GittinsError:
    by_status = _PROXY_ERRORS.get(reply.status_code, GittinsError)
    try:
        problem = orjson.loads(reply.content)["error"]
        return _ERRORS.get(problem["code"], by_status)(problem["message"], problem["field"])  # type: ignore[no-any-return]
    except (ValueError, KeyError, TypeError):
        return by_status(f"HTTP {reply.status_code} {reply.reason_phrase}")
