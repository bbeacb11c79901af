"""Single solves, beside the textbook method compiled by numba."""

import math
import time
from functools import partial

import numba
import numpy as np

import gittins
from gittins.solvers import gaussian
from gittins.solvers.query import Tolerance
from timing import Figures, seconds


@numba.njit(fastmath=True, error_model="numpy")
def textbook(alpha: float, beta: float, gamma: float, depth: int, tol: float) -> float:
    """Plain bisection over the full triangle, with an inner loop that vectorises."""
    low, high, value = alpha / (alpha + beta), 1.0, np.empty(depth + 1)
    while high - low > tol:
        pay = (low + high) / 2
        for s in range(depth + 1):
            value[s] = max((alpha + s) / (alpha + beta + depth) - pay, 0.0) / (1 - gamma)
        for t in range(depth - 1, -1, -1):
            share = 1 / (alpha + beta + t)
            for s in range(t + 1):
                mean = (alpha + s) * share
                value[s] = max(mean - pay + gamma * (value[s] + mean * (value[s + 1] - value[s])), 0.0)
        low, high = (pay, high) if value[0] > 0 else (low, pay)
    return (low + high) / 2


def run() -> Figures:
    for gamma, depth in ((0.99, 400), (0.999, 2_500), (0.9999, 15_000)):
        ours, theirs = (
            partial(gittins.solve, 1, 1, gamma, certify=True),
            partial(textbook, 1.0, 1.0, gamma, depth, 1e-6),
        )
        assert abs(ours().index - theirs()) < 3e-6
        took, textbook_took = seconds(ours), seconds(theirs)
        yield f"G(1,1) at gamma {gamma}, certified to 1e-6", took * 1e3, "ms"
        yield "  against the textbook method", textbook_took / took, "x"
    # The textbook costs the same at any state. It keeps the depth that serves Beta(1, 1), though most need more.
    for state in ((2.5, 61), (47, 12_198), (1e6, 1e8), (61, 2.5), (20, 20), (300, 300), (1e5, 1e5), (1e9, 1e9)):
        took = seconds(partial(gittins.solve, *state, 0.9999, certify=True))
        yield f"  the same at Beta({state[0]:g}, {state[1]:g})", textbook_took / took, "x"

    rng, times = np.random.default_rng(7), []
    for number in range(1_000):
        n, mean, look_ahead = 10 ** rng.uniform(0, 8), 10 ** rng.uniform(-4, -0.01), 10 ** rng.uniform(0.1, 8)
        asked = {"horizon": round(look_ahead)} if number % 2 else {"gamma": 1 - 1 / look_ahead}
        started = time.perf_counter()
        gittins.solve(n * mean, n * (1 - mean), **asked)
        times.append(time.perf_counter() - started)
    yield "1,000 random states and look-aheads to 1e8: median", float(np.median(times)) * 1e3, "ms"
    yield "  worst", max(times) * 1e3, "ms"
    ratios = [
        seconds(partial(gittins.solve, *state, **far), 0.05) / seconds(partial(gittins.solve, *state, **near), 0.05)
        for state in ((1, 1), (2, 198), (47, 12_198), (4_000, 996_000), (1e6, 1e8))
        for far, near in (({"gamma": 1 - 1e-8}, {"gamma": 1 - 1e-4}), ({"horizon": 1e8}, {"horizon": 1e4}))
    ]
    yield "look-ahead 1e8 against 1e4, the worst of five states, G and G^N", max(ratios), "x the time"

    for what, arguments in (
        ("Gaussian, n = 1, gamma 0.99, to 1e-4", (1.0, math.inf, 0.99, math.inf, Tolerance(1e-4, math.inf))),
        ("Gaussian, n = 1, horizon 1,000, to 0.1%", (1.0, math.inf, 1.0, 1e3, Tolerance(math.inf, 1e-3))),
        ("Gaussian, n = 1, horizon 1,000, to 1e-4", (1.0, math.inf, 1.0, 1e3, Tolerance(1e-4, math.inf))),
        ("unknown variance, n = 5, gamma 0.99, to 0.1%", (5.0, 2.0, 0.99, math.inf, Tolerance(math.inf, 1e-3))),
    ):
        yield what, seconds(partial(gaussian.solve, *arguments)) * 1e3, "ms"
