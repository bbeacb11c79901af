"""Finding table files and holding them in memory."""

import os
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np

from gittins.errors import TableError
from gittins.tables import format, reading

SHIPPED = Path(import_module("gittins_tables").__path__[0], "default.h5")


def table_paths(places: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The shipped file, then each file named and each folder's .h5 files."""
    paths = {SHIPPED.resolve(): SHIPPED}
    for place in map(Path, places):
        if not place.exists():
            raise TableError(f"{place} does not exist")
        for path in sorted(place.glob("[!.]*.h5")) if place.is_dir() else [place]:
            paths.setdefault(path.resolve(), path)
    return list(paths.values())


class Tables:
    """Table files in memory, `packed` in one array, with the functions that read it.

    With `only` they serve a process that reads a state or two and ends. Then just those tables are loaded, and the
    interpreter runs `read_many`, since loading numba takes as long as thousands of such reads.
    """

    def __init__(self, paths: Iterable[Path], only: format.Subset | None = None) -> None:
        read = [format.read(path, only) for path in paths]
        self.packed = reading.pack([t for f in read for t in f.lattices], [t for f in read for t in f.surfaces])
        self.read_many: Callable[..., int]
        if only is None:
            from gittins.tables import packed

            self.files = [file.describe() for file in read]
            self.read_one, self.read_many = packed.read_one, packed.read_many
        else:
            self.read_many = np.errstate(all="ignore")(reading.read_many)  # kernels give infinities silently too


def default_paths() -> list[Path]:
    """The shipped tables, and those in the file or folder that GITTINS_TABLES names."""
    place = os.environ.get("GITTINS_TABLES")
    return table_paths([place] if place else [])


@cache
def default_tables() -> Tables:
    return Tables(default_paths())
