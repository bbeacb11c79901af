"""Solves with ever shorter strides until two stride lengths agree, and extrapolates to strides of one pull.

A sweep that may stop only every ⌊εt⌋ pulls errs by a multiple of ε^order. The error reported is the whole step
that an order of 1 would extrapolate, plus `floor(ε)` of the bonus in case the two values agree by accident.
An error that does not shrink with ε goes unseen, so a sweep must keep any such error below 1e-6 of the bonus.
"""

from collections.abc import Callable

from gittins.solvers.calibrate import Sweep, calibrate
from gittins.solvers.query import Tolerance


def refine(
    sweep_at: Callable[[float], Sweep],
    ladder: tuple[int, ...],
    order: float,
    floor: Callable[[float], float],
    guess: float,
    ceiling: float,
    tolerance: Tolerance,
) -> tuple[float, float]:
    """The bonus and its estimated error, from the first rung 1/ε of `ladder` that meets the tolerance.

    If none does, the error is the last rung's, or what that would be where even its floor is too high.
    """

    def rung(steps: int, guess: float) -> tuple[float, float]:
        found = calibrate(sweep_at(1 / steps), guess, ceiling, lambda b: min(5e-5 * b, tolerance(b) / 16))
        return found.bonus, found.upper - found.lower

    coarse, (before, _) = ladder[0], rung(ladder[0], guess)
    bonus, error = before, before * floor(1 / ladder[-1])
    for fine in ladder[1:]:
        if before * floor(1 / fine) > tolerance(before):
            continue
        after, width = rung(fine, before)
        step = (after - before) / ((fine / coarse) ** order - 1)
        bonus = min(after + step, (after + ceiling) / 2)
        error = abs(after - before) / (fine / coarse - 1) + width + bonus * (floor(1 / fine) + 1e-6)
        if error <= tolerance(bonus - error):
            break
        coarse, before = fine, after
    return bonus, error
