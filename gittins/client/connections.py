"""A client's connections. httpx's own pool scans all its requests against all its connections at every step,
which with 64 calls at once costs more than the calls, so each transport here carries one call at a time."""

import os
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Generic, TypeVar

import httpx

from gittins.errors import InputError

Transport = TypeVar("Transport")
Verify = bool | str | os.PathLike[str] | ssl.SSLContext


def transport_factory(
    kind: Callable[..., Transport], url: httpx.URL, transport: Transport | None, verify: Verify
) -> Callable[[], Transport]:
    """A function that gives the caller's own `transport` every time, or else a new one of this `kind`."""
    if transport is None:  # loading certificates takes 20 ms, so it is done once, and only for HTTPS
        return partial(kind, verify=_tls_context(verify) if url.scheme == "https" else False)
    if verify is not True:
        raise InputError("has no effect beside a transport; give it to the transport", "verify")
    return lambda: transport


def _tls_context(verify: Verify) -> ssl.SSLContext:
    if isinstance(verify, ssl.SSLContext):
        return verify
    if isinstance(verify, bool):
        return httpx.create_ssl_context(verify=verify)
    if not isinstance(verify, str | os.PathLike) or not verify:
        raise InputError("must be true, false, an ssl.SSLContext or the path of a PEM file", "verify")
    try:
        return ssl.create_default_context(cafile=verify)
    except OSError as error:
        raise InputError(f"{verify} cannot be read as certificates: {error.strerror}", "verify") from None


class Connections(Generic[Transport]):
    """Threads may share it: it needs no lock, which a fork could leave held."""

    def __init__(self, new_transport: Callable[[], Transport]) -> None:
        self._new_transport = new_transport
        self._idle: list[Transport] = []

    @contextmanager
    def one(self) -> Iterator[Transport]:
        try:
            transport = self._idle.pop()
        except IndexError:
            transport = self._new_transport()
        try:
            yield transport
        finally:
            self._idle.append(transport)

    def take_idle(self) -> list[Transport]:
        """The transports that carry no call, each once, for the caller to close."""
        taken = {}
        with suppress(IndexError):
            while True:
                transport = self._idle.pop()
                taken[id(transport)] = transport
        return list(taken.values())
