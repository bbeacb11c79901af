"""The calibrator: finds the pay at which one is indifferent between an arm and retiring.

Pay is measured from the arm's mean, so the root is the bonus. The surplus f(pay) of trying the arm over
retiring is convex and falling, with slope −T, where T is the expected discounted time on the arm. Hence
pay + f/T never lies above the root, and the chord across a change of sign never lies below it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

# pay -> (a lower bound on the surplus, its time T, an upper bound on the surplus)
Sweep = Callable[[float], tuple[float, float, float]]

_MAX_SWEEPS = 200


class Bracket(NamedTuple):
    """Bounds on the bonus, and the best guess between them."""

    lower: float
    upper: float
    bonus: float


@dataclass(slots=True)
class Search:
    """What the sweeps so far say of a root: its bounds, and the two ends of the chord.

    An end is the nearest pay tried on that side of the root, with the upper bound on its surplus.
    """

    lower: float
    upper: float
    pay_below: float = math.nan
    most_below: float = math.nan
    pay_above: float = math.nan
    most_above: float = math.nan


def narrow(search: Search, pay: float, surplus: float, time: float, most: float) -> None:
    """Tighten the bounds by one sweep's tangent and chord. `lattice` compiles this, for records with those fields."""
    search.lower = max(search.lower, pay + surplus / time)
    if most > 0.0:
        search.pay_below, search.most_below = pay, most
        search.upper = min(search.upper, pay + most)  # T is at least 1
    else:
        search.pay_above, search.most_above = pay, most
        search.upper = min(search.upper, pay)
    fall = search.most_below / (search.most_below - search.most_above)
    if fall > 0.0 and search.pay_below < search.pay_above:
        search.upper = min(search.upper, search.pay_below + (search.pay_above - search.pay_below) * fall)


def calibrate(sweep: Sweep, guess: float, ceiling: float, tolerance: Callable[[float], float]) -> Bracket:
    """Bracket a bonus that lies from 0 to `ceiling` to within `tolerance(bonus)`.

    The bracket comes back wider only when the sweep's two bounds are too far apart to close it.
    """
    search, limit = Search(0.0, ceiling), ceiling  # `limit` bounds the root of the sweep's lower bound
    last_pay = last_step = math.nan
    pay, estimate, retreat = min(guess, ceiling), 0.0, 1e-3
    for _ in range(_MAX_SWEEPS):
        surplus, time, most = sweep(pay)
        narrow(search, pay, surplus, time, most)
        lower, upper, step = search.lower, search.upper, surplus / time
        limit = min(limit, upper, pay if surplus <= 0 else math.inf)
        allowed = min(tolerance(lower), 1e-3 * (ceiling - lower))  # so that 1 − index has digits too
        stalled = surplus <= 0 < most and 0.5 * allowed <= pay - lower <= allowed

        if surplus > 0:
            # Far from the root f is nearly quadratic, and Newton's step covers half the way. The secant
            # through two steps tells how much of the way it covers here.
            reach = (pay - last_pay) / (last_step - step) if last_step > step else 1.0
            estimate = pay + step * min(max(reach, 1.0), 2.0)
            last_pay, last_step = pay, step
            pay = lower + 0.9 * (estimate - lower)
        elif time > 2:  # just above the root, where the tangent is good
            pay = estimate = lower
        elif math.isnan(last_pay):  # no pay below the root yet: back off, in growing strides
            retreat = max(retreat, allowed / limit)
            pay, retreat = max(lower, limit / (1 + retreat)), retreat * 8
        else:
            pay = lower + 0.7 * (limit - lower)
        if upper - lower <= allowed or stalled:
            break
        if pay >= limit:
            pay = (lower + limit) / 2
        if pay < lower + 0.9 * allowed:
            pay = min(lower + 0.9 * allowed, ceiling)
    lower = min(lower, upper)
    return Bracket(lower, upper, min(max(estimate, lower), upper))
