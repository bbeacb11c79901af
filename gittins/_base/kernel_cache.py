"""Where compiled kernels are kept between processes. A stale, damaged or unwritable cache costs only a compile.

Numba's own cache watches a kernel's file, and not its callees or their constants, and it trusts what it reads. So
each file here starts with a checksum over the machine code, the kernel's module and all that the module imports.
"""

import hashlib
import pickle
import re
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
_IMPORT = re.compile(r"^from (gittins[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)  # the package uses no other form


@cache
def _imports_and_digest(module: str) -> tuple[list[str], bytes]:
    """What a module of the package imports from it, and a hash of its text. A name that is no module has neither."""
    stem = PACKAGE.parent.joinpath(*module.split("."))
    for path in (stem.with_suffix(".py"), stem / "__init__.py"):
        if path.is_file():
            text, imported = path.read_text("utf-8"), []
            for source, names in _IMPORT.findall(text):
                imported += [source, *(f"{source}.{name}" for name in re.findall(r"\w+", names))]
            return imported, hashlib.sha256(text.encode()).digest()
    return [], b""


@cache
def sources_digest(module: str) -> bytes:
    """A hash of a module's text, and of all that it imports from the package, directly or not."""
    found, waiting = {module}, [module]
    while waiting:
        new = set(_imports_and_digest(waiting.pop())[0]) - found
        found |= new
        waiting += new
    return hashlib.sha256(b"".join(_imports_and_digest(name)[1] for name in sorted(found))).digest()


class _CheckedFiles:
    """A file for each signature of one kernel. `key` is numba's: the signature, the processor, and the bytecode."""

    def __init__(self, stem: Path, module: str) -> None:
        self._stem, self._module = stem, module

    def _checksum(self, content: bytes) -> bytes:
        return hashlib.sha256(numba.__version__.encode() + sources_digest(self._module) + content).digest()

    def _path(self, key: Any) -> Path:
        return Path(f"{self._stem}.{hashlib.sha256(repr(key[:2]).encode()).hexdigest()[:16]}.kernel")

    def load(self, key: Any) -> Any:
        _cache_log("[cache] looking for %s", self._stem)
        with suppress(OSError):
            stored = self._path(key).read_bytes()
            if stored[:_CHECKSUM_BYTES] == self._checksum(stored[_CHECKSUM_BYTES:]):
                return pickle.loads(stored[_CHECKSUM_BYTES:])
        return None

    def save(self, key: Any, compiled: Any) -> None:
        content = dumps(compiled)
        with replacing(self._path(key)) as draft:
            draft.write_bytes(self._checksum(content) + content)


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba picks the folder. Making one raises RuntimeError where no folder is writable."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(Path(self.cache_path, self._impl.filename_base), function.__module__)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)
