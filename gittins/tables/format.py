"""The table file: HDF5 behind a 512-byte user block that holds the SHA-256 of the rest.

The checksum is tested before the HDF5 library sees a byte, because that library can crash on damaged
metadata. docs/tables.md describes the layout.
"""

import hashlib
import io
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from gittins._base.files import replacing
from gittins.errors import TableError
from gittins.results.tables import FileInfo, LatticeInfo, SurfaceInfo
from gittins.solvers.posteriors import BERNOULLI
from gittins.solvers.query import PROMISE
from gittins.tables.specs import SURFACES

FORMAT_VERSION = 1
MAX_FILE_BYTES = 2**30
SURFACE_NAMES = tuple(SURFACES)
_BLOCK = 512
_MAGIC = b"gittins-tables sha256:"


@dataclass(frozen=True, eq=False)
class Lattice:
    """Certified bonuses at one γ for the states that whole pulls reach from a prior.

    For each `horizon` (0 for none), `bonus` holds the states with fewer than `rows` pulls, packed as a
    triangle: pulls·(pulls+1)/2 + successes.
    """

    gamma: float
    prior_alpha: float
    prior_beta: float
    max_error: float
    max_relative_error: float
    horizon: NDArray[np.int64]
    rows: NDArray[np.int64]
    bonus: NDArray[np.floating[Any]]

    @property
    def starts(self) -> NDArray[np.int64]:
        """Where each horizon's triangle starts in `bonus`, and where the last one ends."""
        return _triangle_starts(self.rows)

    def entries(self, places: NDArray[np.int64]) -> NDArray[np.float64]:
        """Rows (alpha, beta, horizon, bonus, error) for some places in `bonus`."""
        triangle = np.searchsorted(self.starts, places, "right") - 1
        within = places - self.starts[triangle]
        pulls = (np.sqrt(8 * within + 1) - 1) // 2
        successes = within - pulls * (pulls + 1) / 2
        bonus = self.bonus[places].astype(np.float64)
        error = np.minimum(self.max_error, self.max_relative_error * bonus)
        alpha, beta = self.prior_alpha + successes, self.prior_beta + (pulls - successes)
        return np.array([alpha, beta, self.horizon[triangle], bonus, error])

    def is_sound(self) -> bool:
        return bool(
            0 <= self.gamma <= 1
            and min(self.prior_alpha, self.prior_beta) > 0
            and min(self.max_error, self.max_relative_error) >= 0
            and self.horizon.ndim == 1
            and self.horizon.shape == self.rows.shape
            and self.rows.dtype.kind == "i"
            and ((self.horizon >= 0) & (self.rows > 0) & (self.rows < 2**20)).all()
            and self.bonus.shape == (self.starts[-1],)
            and ((self.bonus >= 0) & (self.bonus <= 1)).all()
        )


@dataclass(frozen=True, eq=False)
class Surface:
    """A tricubic B-spline over three geometric axes, with the relative `error` measured in each cell."""

    name: str
    first: NDArray[np.float64]
    second: NDArray[np.float64]
    ahead: NDArray[np.float64]
    coefficients: NDArray[np.float32]
    error: NDArray[np.float32]

    @property
    def axes(self) -> tuple[NDArray[np.float64], ...]:
        return self.first, self.second, self.ahead

    def is_sound(self) -> bool:
        return bool(
            self.name in SURFACE_NAMES
            and all(x.ndim == 1 and len(x) > 1 and 1e-30 <= x[0] < x[-1] <= 1e30 for x in self.axes)
            and self.coefficients.shape == tuple(len(x) + 2 for x in self.axes)
            and self.error.shape == tuple(len(x) - 1 for x in self.axes)
            and np.isfinite(self.coefficients).all()
            and (self.error >= 0).all()
        )


@dataclass(frozen=True, eq=False)
class TableFile:
    path: Path
    sha256: str
    lattices: list[Lattice]
    surfaces: list[Surface]

    def describe(self) -> FileInfo:
        lattices = [
            LatticeInfo(
                gamma=float(t.gamma),
                prior=[float(t.prior_alpha), float(t.prior_beta)],
                horizons=[horizon or None for horizon in t.horizon.tolist()],
                size=float(t.prior_alpha + t.prior_beta + t.rows.max() - 1),
                entries=len(t.bonus),
                max_error=float(t.max_error),
                max_relative_error=float(t.max_relative_error),
            )
            for t in self.lattices
        ]
        surfaces = [
            SurfaceInfo(
                name=t.name,
                ranges=[[float(axis[0]), float(axis[-1])] for axis in t.axes],
                nodes=math.prod(map(len, t.axes)),
                median_relative_error=float(np.median(t.error)),
                share_within_promise=float(np.mean(t.error <= PROMISE * (1 - t.error))),
            )
            for t in self.surfaces
        ]
        return FileInfo(self.path.name, self.sha256, lattices, surfaces)


class Subset(NamedTuple):
    """The tables that could answer for one family, at one γ and one horizon, which is infinite for G."""

    family: int
    gamma: float
    horizon: float

    def matches(self, attributes: Any) -> bool:
        """Whether a group with these attributes is a surface of the right kind, or a lattice with the right γ."""
        if "name" in attributes:
            spec = SURFACES[attributes["name"]]
            return spec.family == self.family and spec.finite == (self.gamma == 1.0)
        return self.family == BERNOULLI and bool(attributes["gamma"] == self.gamma)


def write(path: Path, lattices: list[Lattice], surfaces: list[Surface]) -> None:
    """Write the file whole, or leave what was there."""
    with replacing(path) as draft:
        with h5py.File(draft, "w", userblock_size=_BLOCK) as file:
            file.attrs["format_version"] = FORMAT_VERSION
            for kind, tables in (("lattices", lattices), ("surfaces", surfaces)):
                parent = file.create_group(kind)
                for number, table in enumerate(tables):
                    _write_group(parent.create_group(str(number)), table)
        with draft.open("r+b") as raw:
            raw.seek(_BLOCK)
            digest = hashlib.file_digest(raw, "sha256").hexdigest()
            raw.seek(0)
            raw.write(_user_block(digest))


def _user_block(digest: str) -> bytes:
    return (_MAGIC + digest.encode() + b"\n").ljust(_BLOCK, b"\0")


def _write_group(group: Any, table: Any) -> None:
    for field in fields(table):
        value = getattr(table, field.name)
        if isinstance(value, np.ndarray):
            packing = {"compression": "gzip", "shuffle": True} if value.size > 1000 else {}
            dataset = group.create_dataset(field.name, data=value, track_times=False, **packing)
            dataset.attrs["sha256"] = hashlib.sha256(value.tobytes()).hexdigest()
        else:
            group.attrs[field.name] = value


def read(path: Path, only: Subset | None = None) -> TableFile:
    """The whole file in memory, or `only` some of its tables. Anything amiss raises a `TableError` that names it."""
    try:
        with path.open("rb", buffering=0) as raw:  # a buffer would cost a second copy of the file
            if raw.read(len(_MAGIC)) != _MAGIC:
                raise TableError(f"{path} is not a gittins table file, or has lost its start")
            if os.fstat(raw.fileno()).st_size > MAX_FILE_BYTES:
                raise TableError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
            raw.seek(0)
            content = raw.readall()
    except OSError as error:
        raise TableError(f"{path} cannot be read: {error.strerror}") from None
    digest = hashlib.sha256(memoryview(content)[_BLOCK:]).hexdigest()
    if content[:_BLOCK] != _user_block(digest):
        raise TableError(f"{path} fails its checksum: it is truncated, corrupt or was edited. Build it again")
    try:
        with h5py.File(io.BytesIO(content), "r") as file:
            version = int(file.attrs["format_version"])
            if version > FORMAT_VERSION:
                raise TableError(
                    f"{path} has the newer format {version}, and this release reads format {FORMAT_VERSION}. "
                    "Upgrade gittins-index"
                )
            lattices = _read_groups(file["lattices"], Lattice, only)
            surfaces = _read_groups(file["surfaces"], Surface, only)
        if not all(table.is_sound() for table in lattices + surfaces):
            raise ValueError("a table's shape or values are wrong")
    except (OSError, KeyError, ValueError, TypeError, AttributeError, RuntimeError, OverflowError) as error:
        raise TableError(f"{path} does not follow the table format: {error}") from None
    return TableFile(path, digest, lattices, surfaces)


def _read_groups(parent: Any, kind: Any, only: Subset | None) -> list[Any]:
    groups = [parent[str(number)] for number in range(len(parent))]
    groups = [group for group in groups if only is None or only.matches(group.attrs)]
    if sum(group[name].nbytes for group in groups for name in group) > MAX_FILE_BYTES:
        raise ValueError(f"its arrays would pass the limit of {MAX_FILE_BYTES:,} bytes")
    if only is not None and kind is Lattice:
        return [triangle for group in groups for triangle in _read_triangles(group, only.horizon)]
    return [kind(**group.attrs, **{name: group[name][()] for name in group}) for group in groups]


def _read_triangles(group: Any, horizon: float) -> Iterator[Lattice]:
    """What a lattice's group holds for one horizon, as a lattice of its own."""
    horizons, rows = group["horizon"][()], group["rows"][()]
    for place in np.flatnonzero(horizons == (0 if horizon == math.inf else horizon)):
        start, stop = _triangle_starts(rows)[place : place + 2]
        yield Lattice(**group.attrs, horizon=horizons[[place]], rows=rows[[place]], bonus=group["bonus"][start:stop])


def _triangle_starts(rows: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(rows * (rows + 1) // 2)])
