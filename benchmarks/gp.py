"""A Gaussian-process fit and value iteration, each beside scikit-learn doing the same job in the same run."""

import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Kernel, RationalQuadratic, WhiteKernel

from gittins import gp, mdp
from gittins.mdp.continuous import boxes
from gittins.mdp.continuous.backups import PLANNING, back_up
from gittins.mdp.continuous.car_study import THESIS_SUPPORT
from gittins.mdp.continuous.support import perturbed_grid
from timing import Figures

SEEDS = range(3)


def _wave(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.sin(18 * x[:, 0]) + 2 * x[:, 0]


def _friedman(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return 2 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 4 * (x[:, 2] - 0.5) ** 2 + 2 * x[:, 3] + x[:, 4]


def _cliff(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return 6 * np.abs(x[:, 0] - 0.5) + (x[:, 1] > 0.5)


def _rivals_own(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.linalg.cholesky(RationalQuadratic(0.12)(x) + 1e-8 * np.eye(len(x))) @ rng.normal(size=len(x))


# Each function's dimensions, and the numbers of points to fit it on.
FUNCTIONS = {
    "a wave": (_wave, 1, [400]),
    "a cliff": (_cliff, 2, [400]),
    "Friedman's function": (_friedman, 5, [400, 2000]),
    "a draw from RQ": (_rivals_own, 2, [400, 2000]),
}


def run() -> Figures:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield from _fits()
        yield from _value_iteration()


def _timed(call: Callable[[], object], repeats: int) -> tuple[float, object]:
    """The least time, and the result."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - began)
    return min(times), result


def _fits() -> Figures:
    gp.fit_map([[0.0], [1.0], [2.0]], [0.0, 1.0, 0.5])  # loads the kernels
    for name, (function, dimensions, sizes) in FUNCTIONS.items():
        for size in sizes:
            rng, repeats = np.random.default_rng(0), 3 if size < 1000 else 1
            x = rng.random((size, dimensions))
            y = function(x, rng) + 0.1 * rng.normal(size=size)
            rival = GaussianProcessRegressor(ConstantKernel() * RationalQuadratic() + WhiteKernel(), normalize_y=True)
            theirs, _ = _timed(partial(rival.fit, x, y), repeats)
            yield f"{name}, {size:,} points: scikit-learn with RQ", theirs, "s"
            for label, width in (("MAP", 2.0), ("maximum likelihood", None)):
                ours, model = _timed(partial(gp.fit_map, x, y, prior_width=width), repeats)
                yield f"  fit_map, {label}: speed", theirs / ours, "×"
                gain = model.log_marginal_likelihood_value_ - rival.log_marginal_likelihood_value_
                yield f"  fit_map, {label}: log likelihood less scikit-learn's", gain, "nats"


def _scikit_value_iteration(car: mdp.ContinuousProblem, kernel: Kernel, back_up_all: Callable, seed: int) -> None:
    """Algorithm 1 on GaussianProcessRegressor, with the thesis's support states and 10 iterations."""
    rng = np.random.default_rng(seed)
    model = GaussianProcessRegressor(ConstantKernel() * kernel + WhiteKernel(0.01), normalize_y=True)
    states = perturbed_grid(car, THESIS_SUPPORT, rng)
    model.fit(states, car.reward(states))
    for _ in range(10):
        states = perturbed_grid(car, THESIS_SUPPORT, rng)
        model.fit(states, back_up_all(car, model.predict, states))


def _state_by_state(car: mdp.ContinuousProblem, predict: Callable, states: np.ndarray) -> np.ndarray:
    """As the algorithm is printed, with 21 forces tried at each state."""
    forces, futures = boxes.mesh(car.action_bounds, 21), []
    for state in states:
        after = car.step(np.tile(state, (len(forces), 1)), forces)
        futures.append(np.where(car.contains(after), predict(after), 0).max())
    return car.reward(states) + car.gamma * np.array(futures)


def _in_one_batch(car: mdp.ContinuousProblem, predict: Callable, states: np.ndarray) -> np.ndarray:
    """With our own search for actions, which leaves only the fit and the predictions to differ."""
    return back_up(car, predict, states, PLANNING).values


def _value_iteration() -> Figures:
    car = mdp.mountain_car()
    solve = partial(mdp.gp_value_iteration, car, progress=False)
    solve(seed=0)  # loads the kernels

    def mean_seconds(call: Callable[..., object]) -> float:
        return float(np.mean([_timed(partial(call, seed=seed), 1)[0] for seed in SEEDS]))

    defaults = mean_seconds(solve)
    yield "gp_value_iteration, mountain car, defaults", defaults, "s"
    lengths = 0.15 * boxes.sides(car.state_bounds)
    for name, kernel in (("amge", gp.AMGE(lengths, 0.3)), ("se", RBF(lengths))):
        ours = mean_seconds(partial(solve, kernel=name, plain=True, support=THESIS_SUPPORT))
        for label, back_up_all in (("plain", _state_by_state), ("batched", _in_one_batch)):
            theirs = mean_seconds(partial(_scikit_value_iteration, car, kernel, back_up_all))
            yield f"Algorithm 1 on GaussianProcessRegressor, {label}, {name} kernel", theirs, "s"
            yield "  gp_value_iteration, the same kernel, states and iterations: speed", theirs / ours, "×"
            yield "  gp_value_iteration, defaults: speed", theirs / defaults, "×"
    plan = solve(seed=0)
    yield "plan.act, one state", 1e3 * _timed(partial(plan.act, [-0.5, 0.0]), 50)[0], "ms"
