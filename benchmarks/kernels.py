"""The test bed of McInerney (2014, section 5.4), at a smaller size. These are accuracies, not timings.

Each row compares a marginalised kernel with its plain form. The log likelihood is that of all the test values together,
divided by their number. The auto-mpg data come from the package mlxtend.
"""

import importlib.util
import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import brentq
from scipy.special import digamma
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Kernel, RationalQuadratic

from gittins import gp
from timing import Figures

FUNCTIONS = 100
SIZES = (3, 20)
TEST_LENGTHS = (0.2, 1.0, 2.0)
TEST_POINTS = np.linspace(-3, 3, 100)[:, None]
NOISE = 0.05  # the thesis does not give its own

Covariance = Callable[[np.ndarray], np.ndarray]


def _quasi_periodic(length: float, spread: float) -> Kernel:
    return gp.AMGE(length, spread, form="periodic", period=2, period_bounds="fixed") * RBF(4, "fixed")


FAMILIES = {"squared exponential": gp.AMGE, "quasi-periodic": _quasi_periodic, "Matérn": gp.AMMAT}

# The thesis only draws its four; these have the shapes that its text names, and a bump.
GIBBS_LENGTHS = {
    "linear": lambda s: 1.1 + 0.3 * s,
    "sine": lambda s: 1.1 + 0.9 * np.sin(s),
    "bump": lambda s: 0.2 + 1.8 * np.exp(-(s**2)),
    "dip": lambda s: 2 - 1.8 * np.exp(-(s**2)),
}


def run() -> Figures:
    yield from _matched_priors()
    for name, family in FAMILIES.items():
        for size in SIZES:
            fits = (partial(_fit, family(1.0, spread)) for spread in (0.0, 0.1))
            tests = {f"L = {length}": family(length, 0.0) for length in TEST_LENGTHS}
            yield from _compare(f"{name}, {size} points", family(1.0, 0.0), tests, size, *fits)
    for name, lengths in GIBBS_LENGTHS.items():
        for size in SIZES:
            truth, fits = partial(_gibbs, lengths), (partial(_fit, gp.AMGE(1.0, spread)) for spread in (0.0, 0.1))
            yield from _compare(f"Gibbs, {size} points", truth, {name: truth}, size, *fits)
    if importlib.util.find_spec("mlxtend"):
        yield from _auto_mpg()
    else:
        print("  auto-mpg is left out: it needs `pip install mlxtend`")


def _matched_priors(spread: float = 0.5) -> Figures:
    """AMGE against the rational quadratic whose prior over the length scale is nearest, with nothing fitted."""
    # The gamma distribution nearest to that of 1/L² has the same mean, and the same mean logarithm.
    shape = brentq(lambda alpha: math.log(alpha) - digamma(alpha) - 2 * spread, 1e-3, 1e3)
    rival = RationalQuadratic(math.exp(-spread), shape, "fixed", "fixed")
    ours = gp.AMGE(1.0, spread, length_scale_bounds="fixed", spread_bounds="fixed")
    tests = {f"L = {length}": RBF(length) for length in TEST_LENGTHS}
    yield from _compare("AMGE over matched RQ, 10 points", RBF(1), tests, 10, partial(_fit, rival), partial(_fit, ours))


def _gibbs(lengths: Callable[[np.ndarray], np.ndarray], points: np.ndarray) -> np.ndarray:
    """Equation 5.66, in one dimension."""
    length = lengths(points)
    squares = length**2 + length.T**2
    return np.sqrt(2 * length * length.T / squares) * np.exp(-((points - points.T) ** 2) / squares)


def _fit(kernel: Kernel, points: np.ndarray, y: np.ndarray) -> GaussianProcessRegressor:
    return gp.fit_map(points, y, kernel, signal=1.0, noise=NOISE, normalize_y=False)


def _compare(name: str, base: Covariance, tests: dict[str, Covariance], size: int, *fits: Callable) -> Figures:
    """Train on draws from `base`, and test on draws from each of `tests` that agree with the training values."""
    rng, scores, spreads = np.random.default_rng(0), {label: [] for label in tests}, []
    for _ in range(FUNCTIONS):
        points = rng.uniform(-3, 3, (size, 1))
        y = _noisy_factor(base, points) @ rng.normal(size=size)
        models = [fit(points, y) for fit in fits]
        spreads += [value for key, value in models[1].kernel_.get_params().items() if key.endswith("spread")]
        for label, covariance in tests.items():
            factor = _noisy_factor(covariance, np.vstack([points, TEST_POINTS]))
            known = solve_triangular(factor[:size, :size], y, lower=True)
            values = factor[size:] @ np.concatenate([known, rng.normal(size=len(TEST_POINTS))])
            scores[label].append([_score(model, TEST_POINTS, values) for model in models])
    for label, rows in scores.items():
        yield from _rows(f"{name}, {label}", rows)
    yield f"{name}: median spread", float(np.median(spreads)), ""


def _noisy_factor(covariance: Covariance, points: np.ndarray) -> np.ndarray:
    return np.linalg.cholesky(covariance(points) + NOISE**2 * np.eye(len(points)))


def _score(model: GaussianProcessRegressor, points: np.ndarray, values: np.ndarray) -> tuple[float, float]:
    """The log likelihood for each value, and the root mean squared error."""
    mean, covariance = model.predict(points, return_cov=True)
    factor = np.linalg.cholesky(covariance)
    white = solve_triangular(factor, values - mean, lower=True)
    log_likelihood = -np.mean(white**2 / 2 + np.log(factor.diagonal())) - math.log(2 * math.pi) / 2
    return log_likelihood, math.sqrt(np.mean((values - mean) ** 2))


def _rows(name: str, scores: list) -> Figures:
    (plain, plain_error), (marginalised, error) = np.median(scores, axis=0)
    yield f"{name}: log likelihood, from {plain:.2f} to", marginalised, "nats a value"
    yield f"{name}: error, from {plain_error:.3f} to", error, ""


def _auto_mpg(repeats: int = 30) -> Figures:
    from mlxtend.data import autompg_data

    columns, mpg = autompg_data()
    points = columns[:, :7].astype(float)  # the eighth is the car's name
    points = (points - points.mean(axis=0)) / points.std(axis=0)
    lengths, rng = np.full(7, math.sqrt(7)), np.random.default_rng(0)
    for size in (25, 50, 75, 100):
        scores = []
        for _ in range(repeats):
            train, test = np.split(rng.permutation(len(mpg)), [size])
            fit = partial(gp.fit_map, points[train], mpg[train])
            models = (fit(gp.AMGE(lengths, 0.0), prior_width=None), fit(gp.AMGE(lengths, 0.0)), fit(gp.AMGE(lengths)))
            scores.append([_score(model, points[test], mpg[test]) for model in models])
        yield from _rows(f"auto-mpg, {size} points, over SE by likelihood", np.array(scores)[:, ::2])
        yield from _rows(f"auto-mpg, {size} points, over SE by MAP", np.array(scores)[:, 1:])
