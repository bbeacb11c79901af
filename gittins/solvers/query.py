"""What is asked of an index: the discount, the horizon and the tolerance, with their limits."""

import math
from typing import Any, NamedTuple

from gittins._base import checks
from gittins.errors import InputError, LimitError

MAX_LOOK_AHEAD = 1e9
MIN_TOL = 1e-12
PROMISE = 1e-3  # by default every bonus is within this share of the truth,
CERTIFIED_TOL = 1e-6  # and lattice entries and certified solves are within this too


class Tolerance(NamedTuple):
    """An error may pass neither `absolute` nor `relative` times the bonus."""

    absolute: float
    relative: float

    def __call__(self, bonus: float) -> float:
        return self.absolute if self.relative == math.inf else min(self.absolute, self.relative * bonus)

    def at_scale(self, scale: float) -> "Tolerance":
        """The tolerance for a standard bonus that will be multiplied by `scale`."""
        return self if self.absolute == math.inf else Tolerance(self.absolute / scale, self.relative)

    def certified(self) -> "Tolerance":
        """The same, with the absolute bound that a certificate adds by default."""
        return Tolerance(CERTIFIED_TOL, PROMISE) if self == DEFAULT else self


class Query(NamedTuple):
    """One standard bonus for a solver to find."""

    family: int
    first: float
    second: float
    gamma: float
    horizon: float
    tolerance: Tolerance


DEFAULT = Tolerance(math.inf, PROMISE)
ANY = Tolerance(1e200, math.inf)  # for decisions alone, where a table's best estimate will do


def check_tol(tol: Any) -> Tolerance:
    return DEFAULT if tol is None else Tolerance(checks.positive(tol, "tol", MIN_TOL), math.inf)


def look_ahead(gamma: float, horizon: float) -> float:
    """The smaller of the horizon and 1/(1−γ)."""
    return horizon if gamma == 1.0 else min(horizon, 1.0 / (1.0 - gamma))


def check_discount(gamma: Any, horizon: Any) -> tuple[float, float]:
    """(γ, horizon) as floats, with an infinite horizon for G."""
    if horizon is None:
        if gamma is None:
            raise InputError("give gamma, a horizon, or both", "gamma")
        pulls, gamma = math.inf, checks.number(gamma, "gamma", 0.0, 1.0)
        if gamma == 1.0:
            raise InputError("must be below 1 unless a horizon is given", "gamma")
    else:
        pulls = float(checks.whole(horizon, "horizon", 1))
        gamma = 1.0 if gamma is None else checks.number(gamma, "gamma", 0.0, 1.0)
    if pulls > MAX_LOOK_AHEAD and (1.0 - gamma) * MAX_LOOK_AHEAD < 0.999999:  # 1 − 1e-9 is rounded
        raise LimitError(
            f"the look-ahead (the smaller of horizon and 1/(1−gamma)) must be at most {MAX_LOOK_AHEAD:,.0f}",
            "gamma" if horizon is None else "horizon",
        )
    return gamma, pulls
