import math

import numpy as np
import pytest

import gittins
import naive
from gittins.solvers import bernoulli, strip
from gittins.solvers.query import Tolerance


@pytest.mark.parametrize("seed", range(60))
def test_the_bounds_hold_on_any_strip_and_close_on_a_planned_one(seed):
    rng = np.random.default_rng(seed)
    alpha, beta = 10 ** rng.uniform(-1.5, 5 if seed % 2 else 2, 2)
    gamma, horizon = [(rng.uniform(0.8, 0.97), None), (1.0, 600), (0.99, 300)][seed % 3]
    bonus = gittins.solve(alpha, beta, gamma, horizon).bonus * rng.uniform(0.7, 1.0)
    problem, mean = strip.Problem(alpha, beta, gamma, float(horizon or math.inf), bonus), alpha / (alpha + beta)
    truth = naive.bernoulli_surplus(alpha, beta, gamma, horizon, mean + bonus)
    rounding = 1e-12  # the reference's own
    planned = strip.plan(problem, True, 1e-6 * bonus)
    for depth in (1, 2, 17, rng.integers(18, 300), 299):
        for widest in (0.01, 3.0, 20.0):
            shape = strip.Strip(int(depth), rng.uniform(0, widest, len(planned.widths)))
            assert strip.sweep(problem, shape, False)[0] - rounding <= truth
            assert strip.sweep(problem, shape, True)[0] + rounding >= truth
    (least, time), (most, _) = (strip.sweep(problem, planned, upper) for upper in (False, True))
    assert least - rounding <= truth <= most + rounding
    assert (most - least) / time <= 1e-4 * bonus
    assert (
        least - 0.1 * bonus * time <= naive.bernoulli_surplus(alpha, beta, gamma, horizon, mean + 1.1 * bonus) + 1e-12
    )


@pytest.mark.parametrize("seed", range(40))
def test_a_certificate_from_the_strip_agrees_with_one_from_the_band(seed):
    rng = np.random.default_rng(seed)
    alpha, beta = 10 ** (rng.uniform(-30, 30, 2) if seed % 2 else rng.uniform(-1, 7, 2))
    look_ahead = 10 ** rng.uniform(2.5, 3.5)
    asked = (alpha, beta, 1 - 1 / look_ahead, math.inf) if seed % 4 < 2 else (alpha, beta, 1.0, np.ceil(look_ahead))
    truth = bernoulli._certified(*asked, bernoulli.rough_bonus(*asked), Tolerance(math.inf, 1e-6))
    found = bernoulli._certified_from_good_guess(*asked, truth.bonus * (1 - 1e-4), Tolerance(math.inf, 1e-3))
    assert found.least_bonus <= truth.most_bonus
    assert truth.least_bonus <= found.most_bonus
    assert found.most_bonus - found.least_bonus <= 1e-3 * found.least_bonus


@pytest.mark.parametrize("state", [(1, 1), (2.5, 61), (300, 300), (61, 2.5), (47, 12_198), (1e6, 1e8)])
def test_a_long_look_ahead_needs_no_sweep_of_the_band(state, monkeypatch):
    estimate = gittins.index(*state, 0.9999)
    monkeypatch.delattr(bernoulli.banded, "sweep")
    found = gittins.solve(*state, 0.9999, certify=True)
    assert found.certified
    assert found.most_bonus - found.least_bonus <= min(1e-6, 1e-3 * found.bonus)
    assert found.index == pytest.approx(estimate, abs=1e-3 * found.bonus)
