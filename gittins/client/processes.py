"""Keeping a client right when its process forks or exits."""

import atexit
import multiprocessing
import os
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Value = TypeVar("Value")
_EXIT_THREAD = "gittins-exit"
_POLL_SECONDS = 0.05


class PerProcess(Generic[Value]):
    """A value that each process makes for itself: `make` gets the parent process's value, or None in the first.

    It goes by the process id, because a server that forks in C, such as uWSGI, runs no `os.register_at_fork` hook.
    A parent's value is kept for good: collecting its sockets could remove them from an event loop that both share.
    """

    def __init__(self, make: Callable[[Value | None], Value]) -> None:
        self._make = make
        self._latest = make(None)
        self._by_process = {os.getpid(): self._latest}

    def get(self) -> Value:
        process = os.getpid()
        if process not in self._by_process:  # `setdefault` is atomic, so racing threads agree on one value
            self._latest = self._by_process.setdefault(process, self._make(self._latest))
        return self._by_process[process]


def ends_by_signal() -> bool:
    """Whether `multiprocessing` will end this process by SIGTERM, as it does a pool's workers and its other daemons.

    A handler is no remedy. Python runs one only between bytecodes, so a worker in a long C call would not end.
    """
    return multiprocessing.current_process().daemon


def close_at_exit(close: Callable[[], None], closed: threading.Event) -> None:
    """Call `close` when this process ends, unless `closed` is set first. `close` should unregister from `atexit`.

    A child of `multiprocessing` runs no `atexit` hook, but it does wait for its threads, so a thread stands in.
    """

    def close_after_other_threads() -> None:
        while any(not t.daemon and t.name != _EXIT_THREAD and t.is_alive() for t in threading.enumerate()):
            if closed.wait(_POLL_SECONDS):
                return
        close()

    atexit.register(close)
    if multiprocessing.parent_process() is not None:
        threading.Thread(target=close_after_other_threads, name=_EXIT_THREAD, daemon=False).start()
