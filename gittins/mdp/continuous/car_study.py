"""The comparison of McInerney (2014, section 5.5.2) on the mountain car, beside the optimum from a fine grid."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from gittins._base import checks
from gittins._base.arrays import Floats
from gittins.mdp.continuous import boxes
from gittins.mdp.continuous.backups import ACTING, back_up
from gittins.mdp.continuous.car import mountain_car
from gittins.mdp.continuous.dynamics import ContinuousProblem
from gittins.mdp.continuous.planners import gp_value_iteration, grid_value_iteration, linear_value_iteration
from gittins.mdp.continuous.plans import ContinuousPlan, Rollout

VALLEY = (-0.5, 0.0)
STATES = 26  # from 0 to 5 seconds
THESIS_SUPPORT = 19 * 19
ARRIVED = math.exp(-0.5)  # the reward at one width from the target
MAX_STARTS = 10_000

OPTIMUM = "Fine grid"
METHODS: dict[str, Callable[..., ContinuousPlan]] = {
    "GP, AMGE": partial(gp_value_iteration, kernel="amge"),
    "GP, SE": partial(gp_value_iteration, kernel="se"),
    "Linear, 100 bases": partial(linear_value_iteration, centres=10, widths=(0.15, 0.3)),
    "Linear, 49 bases": partial(linear_value_iteration, centres=7, widths=(0.3, 0.6)),
}


@dataclass(frozen=True, eq=False)
class CarResult:
    """One method's plan, and its runs over 26 states: from the valley's floor, and from each random start."""

    method: str
    plan: ContinuousPlan
    from_valley: Rollout
    from_random: Rollout

    @property
    def arrival(self) -> int | None:
        """The first step from the valley's floor at which the car is within one width of the target, if any."""
        near = self.from_valley.rewards >= ARRIVED
        return int(near.argmax()) if near.any() else None


@dataclass(frozen=True, eq=False)
class CarStudy:
    """Five planners' results on the mountain car.

    Attributes:
        results: The fine grid first, and then each method. Each has its `method`, its `plan`, and the roll-outs
            `from_valley` and `from_random`.
        starts: How many random starts were run.
    """

    results: tuple[CarResult, ...]
    starts: int

    def summary(self) -> list[dict[str, str | float | None]]:
        """A row of figures for each planner.

        Its keys are `method`, the step of `arrival` at the target, and the total reward `from_valley`. For the random
        starts, it has the `mean` total, the `median` total, and the mean's `share` of the fine grid's mean.
        """
        return [
            {
                "method": result.method,
                "arrival": result.arrival,
                "from_valley": result.from_valley.total,
                "mean": float(result.from_random.total.mean()),
                "median": float(np.median(result.from_random.total)),
                "share": float(result.from_random.total.mean() / self.results[0].from_random.total.mean()),
            }
            for result in self.results
        ]

    def plot(self, path: str | PathLike[str]) -> None:
        """Draw the comparison to a .png, .svg or .pdf file. Raises InputError for any other path."""
        from gittins.mdp.continuous import pictures  # matplotlib is slow to import

        pictures.draw_study(Path(path), self)


def compare_on_car(*, starts: int = 200, plain: bool = False, seed: int | None = 0, progress: bool = True) -> CarStudy:
    """Solve the mountain car with two Gaussian processes, two linear models and a fine grid, and run each plan.

    Args:
        starts: How many random starts to run from, from 10 to 10,000.
        plain: Run the algorithms as the thesis does, for 10 iterations on a perturbed grid of 19 × 19 states.
        seed: Fixes the support states and the starts.
        progress: On a terminal, show a bar for any method that takes more than two seconds.

    Returns:
        The plans and their runs.

    Raises:
        InputError: An argument is out of range.

    Example:
        >>> from gittins import mdp
        >>> best = mdp.compare_on_car(starts=10).summary()[0]
        >>> best["method"], best["arrival"]
        ('Fine grid', 8)
    """
    count, seed, car = checks.whole(starts, "starts", 10, MAX_STARTS), checks.seed(seed), mountain_car()
    support = THESIS_SUPPORT if checks.flag(plain, "plain") else None
    plans = {OPTIMUM: grid_value_iteration(car, progress=progress)}
    for method, solve in METHODS.items():
        plans[method] = solve(car, support=support, plain=plain, seed=seed, progress=progress)
    states = random_starts(car, count, np.random.default_rng(seed).spawn(1)[0])
    results = (
        CarResult(method, plan, plan.rollout(VALLEY, STATES), plan.rollout(states, STATES))
        for method, plan in plans.items()
    )
    return CarStudy(tuple(results), count)


def random_starts(car: ContinuousProblem, count: int, rng: np.random.Generator) -> Floats:
    """Uniform over the states from which some action stays within the bounds."""
    starts = np.empty((0, len(car.state_bounds)))
    while len(starts) < count:
        drawn = boxes.uniform(car.state_bounds, count, rng)
        staying = back_up(car, lambda states: np.ones(len(states)), drawn, ACTING).next_states
        starts = np.vstack([starts, drawn[car.contains(staying)]])
    return starts[:count]
