"""uvicorn's httptools protocol, with the limits that it lacks and fewer system calls.

uvicorn has no setting for the size of a request's head, the time that a request may take to arrive, or the number of
pipelined requests that it parses ahead; its `limit_concurrency` lets idle connections shut out live ones; and it
drops the body of a request that offers an upgrade. This module relies on uvicorn's internals, so its version is capped.
"""

import asyncio
import sys
from functools import cache
from time import monotonic
from typing import Any, ClassVar

import httptools
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from gittins.errors import GittinsError
from gittins_service.errors import HeadersTooLargeError, MalformedError, TooSlowError, error_response

MAX_HEAD_BYTES, MAX_HEADERS = 32 * 2**10, 100
MAX_CONNECTIONS = 4_096
MAX_PIPELINING = 32  # connections with requests waiting behind another; each can hold 600 KB
REQUEST_SECONDS, REPLY_SECONDS = 10.0, 30.0  # to send a request and to read a reply, or _PROGRESS_BYTES more of one
_PROGRESS_BYTES = 64 * 2**10
_CHECK_SECONDS = 2.5
_LINGER_SECONDS = 1.0
_SLICE_BYTES = 2_048  # what is parsed at a time, which bounds the pipelined requests in memory
_SPARE_FILES = 64  # for the store, the tables and the logs


@cache
def _connection_limit() -> int:
    if sys.platform == "win32":
        return MAX_CONNECTIONS
    import resource

    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return MAX_CONNECTIONS if files < 0 else min(MAX_CONNECTIONS, max(files - _SPARE_FILES, files // 2))


class _GatheringTransport:
    """Sends what one turn of the event loop wrote in one call. A second call would cost a sixth of a request."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop = transport, loop
        self._written: list[bytes] = []
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if not self._written:
            self._loop.call_soon(self._flush)
        self._written.append(data)

    def _flush(self) -> None:
        if self._written and not self.is_closing():
            self._transport.write(b"".join(self._written))
        self._written.clear()

    def __getattr__(self, name: str) -> Any:
        """Whatever else is asked, such as to close, comes after the writes."""
        self._flush()
        return getattr(self._transport, name)


class _HoldingFlow(FlowControl):
    """Reads nothing while `held`. uvicorn would resume reading whenever a handler asks for its body."""

    held = False

    def resume_reading(self) -> None:
        if self.read_paused and not self.held:
            super().resume_reading()


class HttpProtocol(HttpToolsProtocol):
    # With uvicorn's attributes these would pass 30, where CPython's quick access to an instance's attributes ends.
    __slots__ = (
        "_body_bytes",
        "_framing_bytes",
        "_in_body",
        "_in_request",
        "_progressed",
        "_refusal",
        "_refused",
        "_timer",
        "_unparsed",
        "_unsent_bytes",
    )
    flow: _HoldingFlow
    _pipelining: ClassVar[set["HttpProtocol"]] = set()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = _GatheringTransport(transport, self.loop)  # type: ignore[assignment]
        self.flow = _HoldingFlow(transport)
        self._unparsed = b""
        self._in_request = False  # part of a request has come, and not its end
        self._in_body = False
        self._framing_bytes = 0  # since the last byte of a body or end of a request
        self._body_bytes = 0  # since the last progress
        self._unsent_bytes = 0  # at the last progress
        self._progressed = monotonic()
        self._refusal: GittinsError | None = None
        self._refused = False
        self._timer = self.loop.call_later(_CHECK_SECONDS, self._check_progress)
        if len(self.connections) > _connection_limit():
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        self._forget_requests()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        """Parse no further than the first request that has to wait for an earlier one."""
        if self._refusal is not None:
            return
        if len(data) <= _SLICE_BYTES and not self.flow.held:
            self._parse(data)
        else:
            data, start = self._unparsed + data, 0
            while start < len(data) and not self.pipeline and self._refusal is None:
                self._parse(data[start : start + _SLICE_BYTES])
                start += _SLICE_BYTES
            self._unparsed = data[start:] if self._refusal is None else b""
        if self.pipeline:
            self.flow.held = True
            self.flow.pause_reading()
            self._pipelining.add(self)
            if len(self._pipelining) > MAX_PIPELINING:
                self._drop()

    def _parse(self, data: bytes) -> None:
        self._framing_bytes += len(data)
        while True:
            try:
                self.parser.feed_data(data)
            except httptools.HttpParserUpgrade as upgrade:
                if self.scope["method"] == "CONNECT":
                    return self._refuse(MalformedError("CONNECT is not served"))
                data = self._restart_without_upgrade() + data[upgrade.args[0] :]
                continue
            except httptools.HttpParserError as error:
                ours = error.__context__ if isinstance(error.__context__, GittinsError) else None
                return self._refuse(ours or MalformedError("this is not a valid HTTP/1.1 request"))
            if self._framing_bytes > MAX_HEAD_BYTES or (self._in_request and len(self.headers) > MAX_HEADERS):
                self._refuse(_head_too_large())
            return None

    def _restart_without_upgrade(self) -> bytes:
        """The request's head again, for a new parser. A server may ignore an upgrade, but httptools cannot."""
        lines = [b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())]
        lines += [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn sets it
        return b"\r\n".join([*lines, b"\r\n"])

    def on_message_begin(self) -> None:
        self._in_request, self._progressed = True, monotonic()
        HttpToolsProtocol.on_message_begin(self)

    def on_headers_complete(self) -> None:
        if len(self.headers) > MAX_HEADERS:
            raise _head_too_large()
        if self.parser.should_upgrade():
            self.scope["method"] = self.parser.get_method().decode()
            return
        HttpToolsProtocol.on_headers_complete(self)
        self._in_body, self._framing_bytes = True, 0
        self.headers = []  # or trailers would join the request's headers

    def on_body(self, body: bytes) -> None:
        self._framing_bytes = 0
        self._body_bytes += len(body)
        HttpToolsProtocol.on_body(self, body)

    def on_message_complete(self) -> None:
        if self._in_body:
            self._in_request = self._in_body = False
            self._framing_bytes = self._body_bytes = 0
            self.cycle.more_body = False
            self.cycle.message_event.set()

    def on_response_complete(self) -> None:
        """As uvicorn's, but `_check_progress` stands for a new keep-alive timer after each response."""
        self.server_state.total_requests += 1
        self._progressed = monotonic()
        if self.transport.is_closing():
            return
        if self.pipeline:
            self._start_asgi_task(*self.pipeline.pop())
        if self._refusal is not None:
            self._refuse(self._refusal)
        elif self.flow.read_paused and not self.pipeline:
            self._pipelining.discard(self)
            unparsed, self._unparsed, self.flow.held = self._unparsed, b"", False
            self.data_received(unparsed)
            self.flow.resume_reading()

    @property
    def _owes_reply(self) -> bool:
        """A whole request is waiting for its reply."""
        cycle = self.cycle
        return bool(self.pipeline) or not (cycle is None or cycle.response_complete or cycle.more_body)

    def _refuse(self, error: GittinsError) -> None:
        """Send the error once the earlier requests have their replies, and close."""
        self._refusal, self._unparsed = error, b""
        if self._refused or self._owes_reply or self.transport.is_closing():
            return
        self._refused = True
        if self._in_body:
            self.cycle.disconnected, self.cycle.waiting_for_100_continue = True, False
            self.cycle.message_event.set()
        if not (self._in_body and self.cycle.response_started):
            response = error_response(error)
            headers = [*self.server_state.default_headers, *response.raw_headers, (b"connection", b"close")]
            self.transport.write(STATUS_LINE[error.status] + b"".join(b"%s: %s\r\n" % header for header in headers))
            self.transport.write(b"\r\n" + response.body)
        # To close with input unread would reset the connection, and the caller might never see the error.
        self.transport.write_eof()
        self.flow.held = False
        self.flow.resume_reading()
        self.loop.call_later(_LINGER_SECONDS, self.transport.close)

    def _check_progress(self) -> None:
        self._timer = self.loop.call_later(_CHECK_SECONDS, self._check_progress)
        now, unsent = monotonic(), self.transport.get_write_buffer_size()
        reading = abs(unsent - self._unsent_bytes) >= _PROGRESS_BYTES
        if reading or self._body_bytes >= _PROGRESS_BYTES or (self._owes_reply and not unsent):
            self._progressed, self._body_bytes, self._unsent_bytes = now, 0, unsent
        elif now - self._progressed < (REPLY_SECONDS if unsent else REQUEST_SECONDS):
            return
        elif unsent:
            self._drop()
        elif self._in_request:
            self._refuse(TooSlowError(f"the request stalled for {REQUEST_SECONDS:g} s"))
        elif self.cycle is None or now - self._progressed >= self.timeout_keep_alive:
            self.transport.close()

    def _make_room(self) -> None:
        """Drop the connections that have kept the service waiting longest; this one only if no other has."""
        others = (each for each in self.connections if isinstance(each, HttpProtocol))
        waiting = [each for each in others if each.flow.write_paused or not each._owes_reply]
        waiting.sort(key=lambda each: each._progressed)
        for each in waiting[: max(min(len(waiting) - 1, len(self.connections) // 16), 1)]:
            each._drop()

    def _drop(self) -> None:
        """Give up the connection and its memory now; `connection_lost` comes only on a later turn of the loop."""
        self._forget_requests()
        self.connections.discard(self)
        self.transport.abort()

    def _forget_requests(self) -> None:
        self._unparsed = b""
        self.pipeline.clear()
        self._pipelining.discard(self)


def _head_too_large() -> HeadersTooLargeError:
    limits = f"at most {MAX_HEAD_BYTES:,} bytes with the URL, and {MAX_HEADERS} in number"
    return HeadersTooLargeError(f"must be {limits}", "headers")
