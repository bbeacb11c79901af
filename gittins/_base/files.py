"""Writing a file so that no reader, and no crash, ever sees part of it."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from gittins.errors import ConflictError

_SQLITE_MARK = b"SQLite format 3\0"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path`, which takes its place once the block ends well and the draft is on disk."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.draft")
    try:
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def text_output(path: Path | None) -> Iterator[TextIO]:
    """A UTF-8 file written whole or not at all, or standard output."""
    if path is None:
        yield sys.stdout
        return
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        yield file


def check_not_a_database(output: Path) -> None:
    """A slip of the hand must not write over a campaign store, or over the files that SQLite keeps beside it."""
    path = output.resolve()
    for candidate in {path.with_name(path.name.removesuffix(end)) for end in ("", "-wal", "-shm", ".lock")}:
        if candidate.is_file():
            with candidate.open("rb") as file:
                if file.read(len(_SQLITE_MARK)) == _SQLITE_MARK:
                    raise ConflictError(f"{output} is part of a database; name another file", "output")
