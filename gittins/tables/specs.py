"""The kinds of surface: what each one's axes stand for, and where its nodes lie."""

import math
from typing import NamedTuple

import numpy as np

from gittins._base.arrays import Floats
from gittins.solvers.posteriors import BERNOULLI, GAUSSIAN


class SurfaceSpec(NamedTuple):
    """A surface of G, or of G^N at γ = 1 if `finite`, over three geometric `axes`.

    The axes are (α, β, look-ahead − 1), with β/α in place of β if `rare`, or for Gaussian rewards
    (κ, a − ½, look-ahead − 1). `node_seconds` is a forecast of one node's solve.
    """

    name: str
    family: int
    axes: tuple[Floats, Floats, Floats]
    node_seconds: float
    finite: bool = False
    rare: bool = False

    @property
    def nodes(self) -> int:
        return math.prod(map(len, self.axes))

    @property
    def solved_at(self) -> tuple[Floats, Floats, Floats]:
        """The axes, with Gaussian horizons moved to the nearest whole number. Between two, the bonus has a kink."""
        first, second, ahead = self.axes
        return first, second, np.rint(ahead) if self.finite and self.family == GAUSSIAN else ahead

    @property
    def end_orders(self) -> tuple[tuple[int, int], ...]:
        """For each axis, the spline's condition at its two ends. Heavy tails bend the bonus sharply as a nears ½."""
        return (4, 4), (5 if self.family == GAUSSIAN else 4, 4), (4, 4)


def _axis(first_power: float, last_power: float, per_decade: int) -> Floats:
    return np.logspace(first_power, last_power, round((last_power - first_power) * per_decade) + 1)


_COUNT, _KAPPA, _SHAPE = _axis(-1, 9, 4), _axis(-1, 9, 3), _axis(-1, 6, 6)
_RARE_AXES = _COUNT, _axis(1, 4, 12), _axis(2.5, 5, 12)

SURFACES = {
    spec.name: spec
    for spec in (
        SurfaceSpec("bernoulli", BERNOULLI, (_COUNT, _COUNT, _axis(-2, 8, 4)), 2.2e-3),
        SurfaceSpec("bernoulli-finite", BERNOULLI, (_COUNT, _COUNT, _axis(0, 8, 4)), 2.2e-3, finite=True),
        SurfaceSpec("gaussian", GAUSSIAN, (_KAPPA, _SHAPE, _axis(-1, 8, 3)), 1.1e-2),
        SurfaceSpec("gaussian-finite", GAUSSIAN, (_KAPPA, _SHAPE, _axis(0, 8, 3)), 1.1e-2, finite=True),
        SurfaceSpec("bernoulli-finite-rare", BERNOULLI, _RARE_AXES, 1e-3, finite=True, rare=True),
    )
}
