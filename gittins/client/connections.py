"""A client's connections. httpx's own pool scans all its requests against all its connections at every step,
which with 64 calls at once costs more than the calls, so each transport here carries one call at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Generic, TypeVar

import httpx

Transport = TypeVar("Transport")


class Connections(Generic[Transport]):
    def __init__(self, kind: Callable[..., Transport], url: httpx.URL) -> None:
        verify = httpx.create_ssl_context() if url.scheme == "https" else False  # loading certificates takes 20 ms
        self._open = partial(kind, verify=verify)
        self._idle: list[Transport] = []
        self.all: list[Transport] = []

    @contextmanager
    def one(self) -> Iterator[Transport]:
        try:
            line = self._idle.pop()
        except IndexError:
            self.all.append(line := self._open())
        try:
            yield line
        finally:
            self._idle.append(line)
