"""How kernels are compiled: without the GIL, cached on disk, and with NaN and infinity kept."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast, overload

import numba
from numba.extending import register_jitable

from gittins._base.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels run in thread pools: numba's own parallel=True dies after a fork or under concurrent callers.
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
LANES = 8  # doubles in the widest vector
# "contract" allows fused multiply-adds. Full fastmath would make `isnan` false.
_ARITHMETIC = {"error_model": "numpy", "fastmath": {"contract"}}


def _compile(function: Function, **options: Any) -> Function:
    compiled = numba.njit(function, **_ARITHMETIC, **options)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(*, release_gil: bool = ..., allocates: bool = ...) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, release_gil: bool = True, allocates: bool = True) -> Any:
    """Compile a function on its first call. Nothing checks bounds: the caller validates.

    A kernel of microseconds should keep the GIL, which would take longer to win back from a busy thread. One
    that neither `allocates` nor returns an array skips reference counting, which can cost more than its work.
    """
    compile_ = partial(_compile, nogil=release_gil, _nrt=allocates)
    return compile_ if function is None else compile_(function)


def inlined(function: Function) -> Function:
    """A kernel that is copied into its callers, for use in their inner loops."""
    return _compile(function, forceinline=True)


def inline_in_kernels(*functions: Callable[..., Any]) -> None:
    """Let kernels call plain functions as if they were `inlined`. Python callers still get the interpreter."""
    for function in functions:
        register_jitable(forceinline=True, **_ARITHMETIC)(function)


def with_fixed_types(compiled: Function) -> Function:
    """A kernel for Python callers who always pass the types of their first call, which is not checked again.

    Working out the type of a tuple of many arrays takes twenty times as long as passing it.
    """
    entry: list[Callable[..., Any]] = []

    def call(*arguments: Any) -> Any:
        if not entry:
            entry.append(cast(Any, compiled).compile(tuple(map(numba.typeof, arguments))))
        return entry[0](*arguments)

    return cast(Function, call)
