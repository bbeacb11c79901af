"""Where compiled kernels are kept between processes. A stale, damaged or unwritable cache costs only a compile.

Numba's own cache watches a kernel's file, and not its callees or their constants, and it trusts what it reads. So
each file here starts with a checksum over the machine code and every source file of the package.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, _cache_log
from numba.core.serialize import dumps

from gittins._base.files import replacing

PACKAGE = Path(str(files("gittins")))
_CHECKSUM_BYTES = 32


@cache
def source_hash(folder: Path) -> str:
    """A hash of the name and the text of every Python file under `folder`."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*.py")):
        digest.update(path.relative_to(folder).as_posix().encode() + b"\0" + path.read_bytes() + b"\0")
    return digest.hexdigest()


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(f"{numba.__version__} {source_hash(PACKAGE)}".encode() + content).digest()


class _CheckedFiles:
    """A file for each signature of one kernel. `key` is numba's: the signature, the processor, and the bytecode."""

    def __init__(self, stem: Path) -> None:
        self._stem = stem

    def _path(self, key: Any) -> Path:
        return Path(f"{self._stem}.{hashlib.sha256(repr(key[:2]).encode()).hexdigest()[:16]}.kernel")

    def load(self, key: Any) -> Any:
        _cache_log("[cache] looking for %s", self._stem)
        with suppress(OSError):
            stored = self._path(key).read_bytes()
            if stored[:_CHECKSUM_BYTES] == _checksum(stored[_CHECKSUM_BYTES:]):
                return pickle.loads(stored[_CHECKSUM_BYTES:])
        return None

    def save(self, key: Any, compiled: Any) -> None:
        content = dumps(compiled)
        with replacing(self._path(key)) as draft:
            draft.write_bytes(_checksum(content) + content)


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba picks the folder. Making one raises RuntimeError where no folder is writable."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(Path(self.cache_path, self._impl.filename_base))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)
