"""Indices as the service returns them and the clients read them."""

from dataclasses import dataclass
from typing import Literal

Source = Literal["table", "interpolated", "solved"]


@dataclass(slots=True)
class Index:
    """index = mean + bonus. The bonus is within `error`, which is proven where `certified` is true."""

    index: float
    mean: float
    bonus: float
    error: float
    certified: bool
    source: Source


@dataclass(slots=True)
class Indices:
    """The fields of `Index`, with an entry for each state."""

    index: list[float]
    mean: list[float]
    bonus: list[float]
    error: list[float]
    certified: list[bool]
    source: list[Source]

    def first(self) -> Index:
        return Index(self.index[0], self.mean[0], self.bonus[0], self.error[0], self.certified[0], self.source[0])


@dataclass(slots=True)
class Allocation:
    """Impressions by arm id."""

    allocation: dict[str, int]


@dataclass(slots=True)
class ChainIndices:
    """The index of each state of a Markov chain."""

    index: list[float]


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
    name: str
    sha256: str
    lattices: list[LatticeInfo]
    surfaces: list[SurfaceInfo]


@dataclass(slots=True)
class TablesInfo:
    """The files being served. `refused` says why the newest change to them was not taken."""

    files: list[FileInfo]
    refused: str | None
