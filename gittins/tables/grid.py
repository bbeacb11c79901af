"""What a build is to make, from options or from a TOML file."""

import math
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from gittins._base import checks
from gittins.arms import UNIFORM_PRIOR, check_prior
from gittins.errors import InputError, LimitError
from gittins.solvers.query import Tolerance, check_discount, check_tol, look_ahead
from gittins.tables.format import SURFACE_NAMES

MAX_ENTRIES = 50_000_000
MAX_LATTICE_LOOK_AHEAD = 1e5
DEFAULT_SIZE = 400


@dataclass(frozen=True)
class LatticeGrid:
    """One γ's lattice. `rows` maps each horizon (infinite for G) to how many pulls from the prior it spans."""

    gamma: float
    prior: tuple[float, float]
    tolerance: Tolerance
    rows: dict[float, int]

    @property
    def entries(self) -> int:
        return sum(rows * (rows + 1) // 2 for rows in self.rows.values())


@dataclass(frozen=True)
class Grid:
    lattices: list[LatticeGrid] = field(default_factory=list)
    surfaces: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not (self.lattices or self.surfaces):
            raise InputError("nothing to build: give gamma, horizon, pulls or surfaces")
        for name in self.surfaces:
            if name not in SURFACE_NAMES:
                raise InputError(f"must be among {', '.join(SURFACE_NAMES)}, not {name!r}", "surfaces")
        entries = sum(lattice.entries for lattice in self.lattices)
        if entries > MAX_ENTRIES:
            raise LimitError(f"the lattices would hold {entries:,} entries; the limit is {MAX_ENTRIES:,}", "size")


@dataclass(frozen=True)
class LatticeOptions:
    """Every γ with every horizon for α+β ≤ `size`, or with every state and horizon that `pulls` pulls reach."""

    gamma: Any = None
    horizon: Any = None
    size: Any = None
    pulls: Any = None
    prior: Any = None
    tol: Any = None

    def grids(self) -> list[LatticeGrid]:
        prior = UNIFORM_PRIOR if self.prior is None else check_prior(self.prior)
        if self.pulls is None:
            size = DEFAULT_SIZE if self.size is None else checks.positive(self.size, "size")
            if size < sum(prior):
                raise InputError(f"bounds alpha+beta, so it must be at least the prior's {sum(prior):g}", "size")
            rows = dict.fromkeys(map(_horizon, _listed(self.horizon)), int(size - sum(prior) + 1e-9) + 1)
        elif self.horizon is None and self.size is None:
            pulls = checks.whole(self.pulls, "pulls", 1, 1_000)
            rows = {horizon: pulls + 1 - horizon for horizon in range(1, pulls + 1)}
        else:
            raise InputError("sets the horizons and the size, so give neither beside it", "pulls")

        found: dict[float, dict[float, int]] = {}
        for gamma in _listed(self.gamma):
            for horizon, count in rows.items():
                if gamma == 1 and horizon is None and len(rows) > 1:
                    continue  # the one corner of the grid that has no index
                discount, pulls_left = check_discount(gamma, horizon)
                if look_ahead(discount, pulls_left) > MAX_LATTICE_LOOK_AHEAD * 1.000001:
                    raise LimitError(
                        f"a lattice looks ahead at most {MAX_LATTICE_LOOK_AHEAD:,.0f} pulls; surfaces go further",
                        "gamma" if horizon is None else "horizon",
                    )
                found.setdefault(discount, {})[pulls_left] = count
        tolerance = check_tol(self.tol).certified()
        return [LatticeGrid(gamma, prior, tolerance, rows_) for gamma, rows_ in found.items()]


def _listed(value: Any) -> list[Any]:
    return (value or [None]) if isinstance(value, list) else [value]


def _horizon(value: Any) -> int | None:
    return None if value is None or value == math.inf else checks.whole(value, "horizon", 1)


def read_grid(path: Path) -> Grid:
    """A TOML file with a `[[lattice]]` table for each set of options, and a list of `surfaces`."""
    import webencodings

    try:
        document = tomllib.loads(webencodings.decode(path.read_bytes(), "utf-8", errors="strict")[0])
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    surfaces, tables = document.pop("surfaces", []), document.pop("lattice", [])
    for key in document:
        raise InputError(f"is unknown in {path}, whose top level holds `surfaces` and [[lattice]] tables", key)
    lattices, known = [], [option.name for option in fields(LatticeOptions)]
    for number, table in enumerate(tables if isinstance(tables, list) else [tables], 1):
        where = f"in lattice {number} of {path}"
        if not isinstance(table, dict):
            raise InputError(f"must be a [[lattice]] table {where}", "lattice")
        for key in table.keys() - set(known):
            hint = "move it above the first [[lattice]]" if key == "surfaces" else f"use {', '.join(known)}"
            raise InputError(f"is unknown {where}; {hint}", key)
        try:
            lattices += LatticeOptions(**table).grids()
        except InputError as error:
            raise type(error)(f"{error.message} ({where})", error.field) from None
    return Grid(lattices, surfaces if isinstance(surfaces, list) else [surfaces])
