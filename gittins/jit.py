"""How kernels are compiled: without the GIL, cached on disk, and with NaN and infinity kept."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels run in thread pools: numba's own parallel=True dies after a fork or under concurrent callers.
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
LANES = 8  # doubles in the widest vector


@cache
def kernel_sources() -> str:
    """A hash of every module that holds kernels, their constants, or the rest of a solver."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        source = path.read_bytes()
        if b"gittins.jit" in source or path.parent.name in ("solvers", "tables") or path.stem in ("query", "states"):
            digest.update(source)
    return digest.hexdigest()


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba watches only a kernel's own file, and would keep stale code when a callee in another changes."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), kernel_sources()


def _compile(function: Function, **options: Any) -> Function:
    # "contract" allows fused multiply-adds. Full fastmath would make `isnan` false.
    compiled = numba.njit(function, error_model="numpy", fastmath={"contract"}, **options)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile `function` on its first call. Nothing checks bounds: the caller validates."""
    return _compile(function, nogil=True)


def brief(function: Function) -> Function:
    """A kernel of microseconds. It keeps the GIL, which would take longer to win back from a busy thread."""
    return _compile(function)


def inlined(function: Function) -> Function:
    """A kernel that is copied into its callers, for use in their inner loops."""
    return _compile(function, forceinline=True)
