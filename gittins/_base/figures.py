"""Writing a matplotlib figure to a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib.figure import Figure

from gittins._base.files import replacing
from gittins.errors import InputError


def check_figure_path(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path} must end in .png, .svg or .pdf")
    if not path.parent.is_dir():
        raise InputError(f"the folder {path.parent} does not exist")


@contextmanager
def figure_in(path: Path, panels: int) -> Iterator[Figure]:
    """A figure wide enough for its panels, saved when the block ends."""
    check_figure_path(path)
    figure = Figure(figsize=(5.5 * panels, 4.6), layout="constrained")
    yield figure
    with replacing(path) as draft:
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=110)
