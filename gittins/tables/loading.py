"""Finding table files and holding them in memory."""

import os
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path

from gittins.errors import TableError
from gittins.tables import format, packed

SHIPPED = Path(str(files("gittins_tables") / "default.h5"))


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
    """Table files, in memory."""

    def __init__(self, paths: Iterable[Path]) -> None:
        read = [format.read(path) for path in paths]
        self.files = [file.describe() for file in read]
        self.packed = packed.pack([t for f in read for t in f.lattices], [t for f in read for t in f.surfaces])


@cache
def default_tables() -> Tables:
    """The shipped tables, and those in the file or folder that GITTINS_TABLES names."""
    place = os.environ.get("GITTINS_TABLES")
    return Tables(table_paths([place] if place else []))
