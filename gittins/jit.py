"""How kernels are compiled: without the GIL, cached on disk, and with NaN and infinity kept."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels run in thread pools: numba's own parallel=True dies after a fork or under concurrent callers.
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
LANES = 8  # doubles in the widest vector
PACKAGE = Path(str(files("gittins")))


@cache
def source_hash(folder: Path) -> str:
    """A hash of the name and the text of every Python file under `folder`."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*.py")):
        digest.update(path.relative_to(folder).as_posix().encode() + b"\0" + path.read_bytes() + b"\0")
    return digest.hexdigest()


class _Cache(FunctionCache):  # type: ignore[misc]
    """Keyed on the whole package. Numba watches only a kernel's own file, and not its callees or their constants."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), source_hash(PACKAGE)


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
