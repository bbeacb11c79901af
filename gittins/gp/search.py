"""The search for the most probable hyperparameters: Newton's method within a trust region.

Each step costs one factorisation and one inverse, and takes its curvature from the information of `likelihood`.
On many points, the first steps are taken on a sample of them.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import lsq_linear

from gittins._base.arrays import Floats
from gittins.errors import InputError
from gittins.gp.likelihood import NOISE, SIGNAL, Factorised, KernelFamily, derivatives, factorise

MAX_STEPS = 100
PLAIN_STEPS = 4  # a search that lasts longer is zigzagging, so the curvature is corrected from then on
MAX_RADIUS = 2.0  # the most that one step may change a logarithm
SAMPLE_SHARE, LEAST_SAMPLE = 3, 100  # a sample has a third of the points, and at least 100


@dataclass(frozen=True, eq=False)
class HyperPrior:
    """Independent Gaussians over `logs`, cut off at `low` and `high`. A precision of 0 is flat."""

    centre: Floats
    precision: Floats
    low: Floats
    high: Floats

    def log_posterior(self, at: Factorised | None) -> float:
        """Up to a constant."""
        if at is None:
            return -math.inf
        return at.log_likelihood - 0.5 * float(self.precision @ (at.logs - self.centre) ** 2)


def most_probable(
    family: KernelFamily, prior: HyperPrior, starts: list[Floats], points: Floats, y: Floats, tol: float
) -> Factorised:
    """Search from `starts`, each a value of `logs`, until a step promises less than `tol` in the log posterior."""
    if len(y) >= SAMPLE_SHARE * LEAST_SAMPLE:
        sample = np.random.default_rng(0).permutation(len(y))[: len(y) // SAMPLE_SHARE]
        found = most_probable(family, prior, starts, points[sample], y[sample], max(tol, 0.1)).logs
        # A sample that looks like noise may only be too sparse to show the signal.
        starts = [found] if found[SIGNAL] > found[NOISE] + math.log(2) else [found, *starts]
    return improve(family, prior, starts, points, y, tol, MAX_STEPS)


def improve(
    family: KernelFamily, prior: HyperPrior, starts: list[Floats], points: Floats, y: Floats, tol: float, steps: int
) -> Factorised:
    """Take at most `steps` steps from the best of `starts`. Raises InputError if C cannot be factorised."""
    starts = [np.clip(start, prior.low, prior.high) for start in starts]
    best = max((factorise(family, start, points, y) for start in starts), key=prior.log_posterior)
    while best is None and starts[0][NOISE] < prior.high[NOISE]:
        starts[0][NOISE] = min(starts[0][NOISE] + MAX_RADIUS, prior.high[NOISE])
        best = factorise(family, starts[0], points, y)
    if best is None:
        raise InputError("is too small for these points, or the kernel is not positive definite", "noise")
    return _climb(family, prior, best, points, y, tol, steps)


def _climb(
    family: KernelFamily, prior: HyperPrior, at: Factorised, points: Floats, y: Floats, tol: float, steps: int
) -> Factorised:
    free = prior.low < prior.high
    radius = MAX_RADIUS
    step = last_gradient = np.zeros(free.sum())
    for taken in range(steps if free.any() else 0):
        gradient, information = derivatives(family, at, points, y)
        gradient = (gradient - prior.precision * (at.logs - prior.centre))[free]
        curvature = (information + np.diag(prior.precision))[np.ix_(free, free)]
        if taken >= PLAIN_STEPS:
            curvature = _with_secant(curvature, step, last_gradient - gradient)
        room = (prior.low - at.logs)[free], (prior.high - at.logs)[free]
        while True:
            step = _newton_step(gradient, curvature, np.maximum(room[0], -radius), np.minimum(room[1], radius))
            promised = step @ (gradient - 0.5 * curvature @ step)
            if not promised >= tol:
                return at
            logs = at.logs.copy()
            logs[free] += step
            tried = factorise(family, np.clip(logs, prior.low, prior.high), points, y)
            gained = prior.log_posterior(tried) - prior.log_posterior(at)
            if gained < 0.25 * promised:
                radius = float(np.abs(step).max()) / 3
            elif gained > 0.6 * promised:
                radius = min(2 * radius, MAX_RADIUS)
            if tried is not None and gained > 0:
                break
        at, last_gradient = tried, gradient
    return at


def _with_secant(curvature: Floats, step: Floats, fall: Floats) -> Floats:
    """Correct the curvature along the last `step` to match the gradient's `fall` over it (the BFGS update)."""
    expected = curvature @ step
    if not (step @ expected > 0 and step @ fall > 0):
        return curvature
    return np.asarray(
        curvature + np.outer(fall, fall) / (step @ fall) - np.outer(expected, expected) / (step @ expected)
    )


def _newton_step(gradient: Floats, curvature: Floats, low: Floats, high: Floats) -> Floats:
    """The step from `low` to `high` that climbs highest on the quadratic model."""
    scales, axes = np.linalg.eigh(curvature)
    roots = np.sqrt(np.maximum(scales, 1e-9 * max(scales[-1], 1.0)))
    step = axes @ (gradient @ axes / roots**2)
    if (low <= step).all() and (step <= high).all():
        return np.asarray(step)
    return np.asarray(lsq_linear((axes * roots).T, gradient @ axes / roots, (low, high), method="bvls").x)
