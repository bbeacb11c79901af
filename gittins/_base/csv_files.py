"""Writing CSV that spreadsheets read rightly."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from gittins._base.files import text_output

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel garbles accents


@contextmanager
def csv_output(path: Path | None) -> Iterator[TextIO]:
    """As `text_output`. A file starts with the byte-order mark, and standard output does not."""
    with text_output(path) as output:
        output.write(BYTE_ORDER_MARK if path else "")
        yield output
