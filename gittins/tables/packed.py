"""The functions of `reading` as kernels, for callers who read many states. Kernels read the tables through here."""

import math

from gittins._base.arrays import Floats
from gittins._base.jit import inline_in_kernels, kernel
from gittins.tables import reading
from gittins.tables.reading import endless as endless, read as read, select as select

inline_in_kernels(*reading.STEPS)


@kernel(release_gil=False, allocates=False)
def read_one(
    packed: Floats,
    family: int,
    first: float,
    second: float,
    gamma: float,
    horizon: float,
    absolute: float,
    relative: float,
) -> tuple[float, float, float]:
    return read(packed, family, select(packed, family, gamma, horizon), first, second, absolute, relative)


@kernel(allocates=False)
def read_many(
    packed: Floats,
    family: int,
    gamma: Floats,
    horizon: Floats,
    first: Floats,
    second: Floats,
    absolute: float,
    relative: float,
    out: Floats,
) -> int:
    return reading.read_many(packed, family, gamma, horizon, first, second, absolute, relative, out)


@kernel(allocates=False)
def endless_bonus(packed: Floats, family: int, log_ahead: float, first: float, second: float) -> tuple[float, float]:
    """The surface's best estimate of G's bonus, and its error, at log(look-ahead − 1). It is for decisions."""
    bonus, error, _ = read(packed, family, endless(family, log_ahead), first, second, math.inf, math.inf)
    return bonus, error
