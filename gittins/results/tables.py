"""The table files in service."""

from dataclasses import dataclass


@dataclass(slots=True)
class LatticeInfo:
    """Certified entries for α+β ≤ `size`. A horizon of null is G."""

    gamma: float
    prior: list[float]
    horizons: list[int | None]
    size: float
    entries: int
    max_error: float
    max_relative_error: float


@dataclass(slots=True)
class SurfaceInfo:
    """`share_within_promise` counts the cells that answer by default; the solver answers in the rest."""

    name: str
    ranges: list[list[float]]
    nodes: int
    median_relative_error: float
    share_within_promise: float


@dataclass(slots=True)
class FileInfo:
    """One table file: its name, its checksum, and the tables that it holds."""

    name: str
    sha256: str
    lattices: list[LatticeInfo]
    surfaces: list[SurfaceInfo]


@dataclass(slots=True)
class TablesInfo:
    """The files being served. `refused` says why the newest change to them was not taken."""

    files: list[FileInfo]
    refused: str | None
