"""The bonus of an arm with Gaussian rewards, at mean 0 and scale √(b/a) = 1. An infinite `a` is a known variance."""

import math

from gittins.errors import LimitError
from gittins.solvers import student
from gittins.solvers.calibrate import Sweep
from gittins.solvers.query import Tolerance, look_ahead
from gittins.solvers.refine import refine
from gittins.solvers.schedule import depths
from gittins.solvers.solution import Solution

_LADDER = (16, 64, 128, 256, 1024, 4096)
_SHORT = 200  # past this look-ahead the last rung would take too long
_FEW_PULLS = 50  # up to this look-ahead, the quadrature's errors at the kink are too few to average out
_KNOWN = 1e12
_LINEAR_GAMMA = 1e-9  # below this the bonus is in proportion to γ, and would be lost in the spline's rounding


def solve(kappa: float, a: float, gamma: float, horizon: float, tolerance: Tolerance) -> Solution:
    """Solve to the tolerance, with an estimated error. The arguments are already checked."""
    if horizon == 1.0 or gamma == 0.0:
        return Solution(0.0, 0.0, 0.0, 0.0, certified=True)
    if gamma < _LINEAR_GAMMA:
        share = gamma / _LINEAR_GAMMA
        found = solve(kappa, a, _LINEAR_GAMMA, horizon, tolerance._replace(absolute=tolerance.absolute / share))
        return Solution(0.0, share * found.bonus, share * found.least_bonus, share * found.most_bonus, False)
    a = min(a, _KNOWN)
    scale, ahead = math.sqrt(2.0 * a), look_ahead(gamma, horizon)

    def sweep_at(epsilon: float) -> Sweep:
        spline = student.sweep(kappa, a, gamma, horizon, depths(gamma, horizon, epsilon), epsilon)
        nodes = spline["z"].copy()

        def surplus(bonus: float) -> tuple[float, float, float]:
            z = -bonus / scale
            node, value, slope, square, cubic = spline.item(max(int(nodes.searchsorted(z)) - 1, 0))
            x = z - node
            if x < 0.0:  # far above the index, where the arm is dropped at once
                slope, square, cubic = 1.0, 0.0, 0.0
            stay = scale * (value + x * (slope + x * (square + x * cubic)))
            return stay, max(slope + x * (2.0 * square + 3.0 * x * cubic), 1.0), stay

        return surplus

    def floor(epsilon: float) -> float:
        if a < _KNOWN:
            return 0.02 * epsilon
        return max(0.005, 0.16 * math.sqrt(epsilon) if ahead <= _FEW_PULLS else 0.0) * epsilon

    guess = math.sqrt(math.log1p(ahead / (2.0 * kappa + 2.0)) / kappa)
    ladder = _LADDER if ahead <= _SHORT else _LADDER[:-1]
    bonus, error = refine(sweep_at, ladder, 1.5, floor, guess, math.inf, tolerance)
    if error > tolerance(bonus - error):
        raise LimitError(f"is too small here; about {2 * error / bonus:.1g} of the bonus can be met", "tol")
    return Solution(0.0, bonus, bonus - error, bonus + error, certified=False)
