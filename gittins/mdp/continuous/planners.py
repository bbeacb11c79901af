"""The public planners. Each checks its arguments, picks an approximator, and hands over to `iterate`."""

import reprlib
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from gittins._base import checks
from gittins._base.arrays import Floats, floats
from gittins.errors import InputError, LimitError
from gittins.gp.correlations import MATERN, SQUARED_EXPONENTIAL, Correlation
from gittins.gp.hyperpriors import SPREAD_BOUNDS
from gittins.gp.likelihood import MarginalisedFamily
from gittins.mdp.continuous import boxes
from gittins.mdp.continuous.approximators import (
    GaussianProcessTrainer,
    GridSmoother,
    LimitedSmoother,
    LinearTrainer,
    Smoother,
    Trainer,
)
from gittins.mdp.continuous.backups import ValueFunction
from gittins.mdp.continuous.dynamics import ContinuousProblem
from gittins.mdp.continuous.iteration import EARLY_RENEWALS, Schedule, iterate
from gittins.mdp.continuous.plans import ContinuousPlan
from gittins.mdp.continuous.support import even, even_and_visited, perturbed_grid

if TYPE_CHECKING:
    from gittins.gp.kernels import MarginalisedKernel

MAX_SUPPORT = 5_000
LEAST_SUPPORT = 4
MAX_CENTRES = 2_500
MAX_GRID = 1_000_000
MAX_ITERATIONS = 10_000
TOL = 0.005

# Each kernel's form, and the centre of its spread's prior. A spread of 0 is the plain kernel, and is not fitted.
KERNELS = {
    "amge": (SQUARED_EXPONENTIAL, 0.3),
    "se": (SQUARED_EXPONENTIAL, 0.0),
    "ammat": (MATERN, 0.3),
    "matern": (MATERN, 0.0),
}
FIRST_LENGTH, LENGTH_BOUNDS = 0.15, (0.005, 100.0)  # as shares of each side of the box
BASIS_WIDTH = 0.675  # of the spacing of the centres, as in the thesis


def gp_value_iteration(
    problem: ContinuousProblem,
    *,
    kernel: "str | MarginalisedKernel" = "amge",
    support: int | ArrayLike | None = None,
    iterations: int | None = None,
    tol: float = TOL,
    plain: bool = False,
    seed: int | None = None,
    progress: bool = True,
) -> ContinuousPlan:
    """Value iteration with a Gaussian process over the values (McInerney 2014, Algorithm 1).

    Args:
        problem: The problem to solve.
        kernel: "amge" or "ammat"; their plain forms, "se" or "matern"; or a `gittins.gp.AMGE` or `AMMAT` whose
            hyperparameters, in the units of the state, are the centre of their prior.
        support: How many support states to place: by default 400, or 1,000 in three dimensions or more.
            Rows of states may be given instead, and are then used throughout.
        iterations: The most iterations to run: by default 100, or 10 if `plain`.
        tol: Stop once an iteration moves the values by less than this share of their range (root mean square).
        plain: Follow the thesis: fit the whole value, on a newly perturbed grid, after each single backup.
        seed: Fixes where the support states go.
        progress: Show a bar once the run has taken two seconds, if standard error is a terminal.

    Returns:
        The plan. Its `converged` is False if the iterations ran out first.

    Raises:
        InputError: An argument is wrong, or the problem's functions return a bad shape, a NaN or a random answer.
            Or the plan would leave the bounds to escape negative rewards, and the problem has no `exit_value`.
        LimitError: There are more than 5,000 support states or 10,000 iterations.

    Example:
        >>> from gittins import mdp
        >>> plan = mdp.gp_value_iteration(mdp.mountain_car(), seed=0)
        >>> plan.rollout([-0.5, 0.0], steps=26).total > 16
        True
    """
    trainer = _gaussian_process(kernel, _checked(problem).state_bounds)
    return _solve(problem, trainer, support, iterations, tol, plain, seed, progress)


def linear_value_iteration(
    problem: ContinuousProblem,
    *,
    centres: int | ArrayLike | None = None,
    widths: ArrayLike | None = None,
    noise: float = 0.01,
    weight_variance: float = 2.0,
    support: int | ArrayLike | None = None,
    iterations: int | None = None,
    tol: float = TOL,
    plain: bool = False,
    seed: int | None = None,
    progress: bool = True,
) -> ContinuousPlan:
    """Value iteration with a Bayesian linear model of Gaussian basis functions (McInerney 2014, Algorithm 2).

    Args:
        problem: The problem to solve.
        centres: How many basis functions lie along each dimension: one number, or one for each. The default gives
            about 100 in all, or 250 in three dimensions or more.
        widths: Their standard deviation along each dimension, in the units of the state. The default is 0.675 of
            the distance between centres.
        noise: σₙ, the standard deviation of the noise in the values.
        weight_variance: The prior variance of each weight. Only its ratio to `noise` squared matters.
        support, iterations, tol, plain, seed, progress: As for `gp_value_iteration`.

    Returns:
        The plan.

    Raises:
        InputError: As for `gp_value_iteration`.
        LimitError: As for `gp_value_iteration`, or there are more than 2,500 basis functions.

    Example:
        >>> from gittins import mdp
        >>> plan = mdp.linear_value_iteration(mdp.mountain_car(), centres=10, seed=0)
        >>> plan.rollout([-0.5, 0.0], steps=26).total > 10
        True
    """
    box = _checked(problem).state_bounds
    if centres is None:
        centres = max(boxes.mesh_side(_default_support(problem) // 4, len(box)), 2)
    counts = [checks.whole(count, "centres", 2) for count in _each(centres, "centres", len(box))]
    if np.prod(counts, dtype=float) > MAX_CENTRES:
        raise LimitError(
            f"may make at most {MAX_CENTRES:,} basis functions, not {' × '.join(map(str, counts))}", "centres"
        )
    spacing = boxes.sides(box) / (np.array(counts) - 1)
    lengths = BASIS_WIDTH * spacing if widths is None else _each(widths, "widths", len(box))
    ridge = checks.positive(noise, "noise") ** 2 / checks.positive(weight_variance, "weight_variance")
    trainer = LinearTrainer(Correlation(SQUARED_EXPONENTIAL, lengths, 1.0, 0.0), boxes.mesh(box, counts), ridge)
    return _solve(problem, trainer, support, iterations, tol, plain, seed, progress)


def grid_value_iteration(
    problem: ContinuousProblem,
    *,
    side: int | None = None,
    iterations: int = 100,
    tol: float = 1e-4,
    progress: bool = True,
) -> ContinuousPlan:
    """Value iteration on an even grid, with linear interpolation. A fine grid shows what the best plan earns.

    Args:
        problem: The problem to solve.
        side: How many states lie along each dimension. The default gives about 40,000 in all, and at most 1,001 a side.
        iterations, tol, progress: As for `gp_value_iteration`.

    Returns:
        The plan.

    Raises:
        InputError: As for `gp_value_iteration`.
        LimitError: The grid would have more than a million states.

    Example:
        >>> from gittins import mdp
        >>> walk = mdp.ContinuousProblem((0, 1), (-0.1, 0.1), lambda x, a: x + a, lambda x: x[:, 0], gamma=0.5)
        >>> plan = mdp.grid_value_iteration(walk, side=11)
        >>> plan.act([0.5]).round(2).tolist(), round(plan.value([1.0]), 2)
        ([0.1], 2.0)
    """
    box = _checked(problem).state_bounds
    side = min(boxes.mesh_side(201**2, len(box)), 1001) if side is None else checks.whole(side, "side", 2)
    if side ** len(box) > MAX_GRID:
        raise LimitError(f"may make a grid of at most {MAX_GRID:,} states, not {side:,}^{len(box)}", "side")
    schedule = _schedule(1, iterations, tol, False, progress)
    states, smoother = boxes.mesh(box, side), GridSmoother(box, side)
    return iterate(problem, lambda *_: states, lambda *_: smoother, schedule)


def _solve(
    problem: ContinuousProblem,
    trainer: Trainer,
    support: Any,
    iterations: int | None,
    tol: float,
    plain: bool,
    seed: int | None,
    progress: bool,
) -> ContinuousPlan:
    most = (10 if plain is True else 100) if iterations is None else iterations
    schedule = _schedule(1 if plain is True else EARLY_RENEWALS[-1] + 2, most, tol, plain, progress)
    rng = np.random.default_rng(checks.seed(seed))

    def train(states: Floats, values: Floats) -> Smoother:
        smoother = trainer(states, values)
        return smoother if plain else LimitedSmoother(smoother, states, problem.state_bounds)

    if isinstance(support, list | tuple | np.ndarray):
        given = problem.checked_states(support, "support", MAX_SUPPORT)[0].copy()
        if len(given) < LEAST_SUPPORT:
            raise InputError(f"must have at least {LEAST_SUPPORT} states, not {len(given)}", "support")
        return iterate(problem, lambda *_: given, train, schedule)

    least = max(LEAST_SUPPORT, 2 ** len(problem.state_bounds) if plain else 0)
    count = max(_default_support(problem), least) if support is None else support
    count = checks.whole(count, "support", least, MAX_SUPPORT)

    def place(iteration: int, value_of: ValueFunction) -> Floats:
        if plain:
            return perturbed_grid(problem, count, rng)
        return even(problem, count, rng) if iteration == 1 else even_and_visited(problem, value_of, count, rng)

    return iterate(problem, place, train, schedule)


def _checked(problem: Any) -> ContinuousProblem:
    if not isinstance(problem, ContinuousProblem):
        raise InputError(f"must be a ContinuousProblem, not {type(problem).__name__}", "problem")
    return problem


def _default_support(problem: ContinuousProblem) -> int:
    return 400 if len(problem.state_bounds) <= 2 else 1000


def _schedule(least: int, iterations: Any, tol: Any, plain: Any, progress: Any) -> Schedule:
    most = checks.whole(iterations, "iterations", 1, MAX_ITERATIONS)
    return Schedule(
        least, most, checks.number(tol, "tol", 0), checks.flag(plain, "plain"), checks.flag(progress, "progress")
    )


def _each(values: Any, field: str, dimensions: int) -> Floats:
    """A positive number for each dimension, from one or from that many."""
    array = floats(values, field, checks.positive)
    if array.shape not in ((), (dimensions,)):
        raise InputError(f"must be one number, or one for each of {dimensions} dimensions", field)
    return np.full(dimensions, array)


def _gaussian_process(kernel: Any, box: Floats) -> GaussianProcessTrainer:
    if isinstance(kernel, str) and kernel in KERNELS:
        form, spread = KERNELS[kernel]
        first = Correlation(form, FIRST_LENGTH * boxes.sides(box), 1.0, spread)
        family = MarginalisedFamily.around(first, lengths=len(box), period=False, spread=spread > 0)
        bounds = np.vstack([np.outer(boxes.sides(box), LENGTH_BOUNDS), SPREAD_BOUNDS])[: len(family.ties)]
        return GaussianProcessTrainer(family, first.logs[family.ties.argmax(axis=1)], np.log(bounds))
    if hasattr(kernel, "family") and not isinstance(kernel, type):  # an AMGE or AMMAT, told without importing sklearn
        return GaussianProcessTrainer(kernel.family(len(box)), kernel.theta, kernel.bounds)
    raise InputError(f"must be one of {', '.join(KERNELS)}, an AMGE or an AMMAT, not {reprlib.repr(kernel)}", "kernel")
