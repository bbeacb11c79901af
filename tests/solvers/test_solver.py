import math

import numpy as np
import pytest

import gittins
import naive


def random_state(rng, most=4):
    return 10 ** rng.uniform(-2, most), 10 ** rng.uniform(-2, most)


def discount(look_ahead, finite):
    return {"horizon": round(look_ahead)} if finite else {"gamma": 1 - 1 / look_ahead}


@pytest.mark.parametrize(
    ("alpha", "beta", "gamma", "index"), [(1, 1, 0.9, 0.7029), (2, 1, 0.9, 0.8001), (1, 1, 0.99, 0.8699)]
)
def test_figures_of_christian_and_griffiths(alpha, beta, gamma, index):
    assert round(gittins.solve(alpha, beta, gamma).index, 4) == index


def test_published_tables(reference):
    for alpha, beta, gamma, index, precision in reference("bernoulli_published.csv"):
        if (alpha, beta, gamma) == (9, 4, 0.9):  # printed as 0.7396, though the index is 0.7395498
            index, precision = naive.bernoulli_index(alpha, beta, gamma), 0
        assert abs(gittins.solve(alpha, beta, gamma, tol=1e-9).index - index) <= precision / 2 + 1e-9
        assert abs(gittins.index(alpha, beta, gamma) - index) <= precision / 2 + 1e-6


def test_edwards(reference):
    for alpha, beta, gamma, horizon, index, precision in reference("bernoulli_edwards.csv"):
        assert abs(gittins.solve(alpha, beta, gamma, horizon or None, tol=1e-11).index - index) <= precision


def test_long_horizons(reference):
    for alpha, beta, gamma, horizon, index in reference("bernoulli_long_horizon.csv"):
        found = gittins.solve(alpha, beta, gamma, horizon or None)
        assert abs(found.index - index) <= found.error + 1e-5 * found.bonus
        assert found.error <= 1e-3 * found.bonus
        assert abs(gittins.index(alpha, beta, gamma, horizon or None) - index) <= 1e-3 * found.bonus


@pytest.mark.parametrize("seed", range(40))
def test_the_bounds_hold_the_reference(seed):
    rng = np.random.default_rng(seed)
    alpha, beta = random_state(rng)
    gamma, horizon = [(rng.uniform(0.05, 0.93), None), (1.0, rng.integers(2, 300)), (0.9, rng.integers(2, 300))][
        seed % 3
    ]
    truth = naive.bernoulli_index(alpha, beta, gamma, horizon)
    for tol in (None, 1e-3, 1e-10):
        found = gittins.solve(alpha, beta, gamma, horizon, tol)
        assert found.certified
        assert found.lower - 2e-14 <= truth <= found.upper + 2e-14  # the reference's own rounding
        assert found.most_bonus - found.least_bonus <= (tol or min(1e-6, 1e-3 * found.bonus))


@pytest.mark.parametrize("seed", range(24))
def test_the_estimated_error_holds_the_certificate(seed):
    rng = np.random.default_rng(seed)
    n, mean = 10 ** rng.uniform(0, 8), 10 ** rng.uniform(-3.5, -1.5)
    state = (n * mean, n * (1 - mean))[:: 1 if seed % 4 else -1]
    asked = discount(10 ** rng.uniform(5.15, 5.4 if seed % 2 else 5.2), seed % 2)
    found = gittins.solve(*state, **asked)
    truth = gittins.solve(*state, **asked, tol=max(1e-5 * found.bonus, 1e-12), certify=True)
    assert truth.certified
    assert not found.certified
    assert abs(found.bonus - truth.bonus) <= found.error + truth.error
    assert found.error <= 1e-3 * truth.bonus


@pytest.mark.parametrize("seed", range(30))
def test_monotone_in_every_argument(seed):
    rng = np.random.default_rng(seed)
    (alpha, beta), look_ahead, more = random_state(rng, 8), 10 ** rng.uniform(0.3, 8), 1 + 10 ** rng.uniform(-3, 0)
    asked = discount(look_ahead, seed % 2)
    found = gittins.solve(alpha, beta, **asked)
    assert gittins.solve(alpha * more, beta, **asked).upper >= found.lower
    assert gittins.solve(alpha, beta * more, **asked).lower <= found.upper
    assert gittins.solve(alpha, beta, **discount(look_ahead * more, seed % 2)).most_bonus >= found.least_bonus
    assert gittins.solve(alpha * more, beta * more, **asked).least_bonus <= found.most_bonus


def test_one_pull_or_no_future_gives_the_mean():
    assert gittins.solve(3, 5, horizon=1).index == gittins.solve(3, 5, gamma=0).index == 3 / 8
    assert gittins.index(3, 5, horizon=1) == gittins.index(3.5, 3.5, horizon=1) - 1 / 8 == 3 / 8


@pytest.mark.parametrize("gamma", [1e-8, 1e-30, 1e-99, 1e-300])
def test_a_tiny_discount_leaves_its_share_of_one_more_pull(gamma):
    found, exact = gittins.solve(1e20, 1e-20, gamma), gamma * 1e-60
    assert abs(found.bonus - exact) <= found.error + 1e-7 * exact
    assert gittins.normal.index(0, 1, gamma=gamma) == pytest.approx(gamma / math.sqrt(4 * math.pi), 1e-3, 0)


def test_finite_horizons_rise_to_the_endless_index():
    found = [gittins.solve(2.5, 7.25, 0.9, horizon, tol=1e-11).index for horizon in (1, 2, 5, 20, 60, 400)]
    assert np.diff(found).min() > 0
    assert found[-1] == pytest.approx(gittins.solve(2.5, 7.25, 0.9, tol=1e-11).index, abs=2e-11)


@pytest.mark.parametrize("alpha", [1e-30, 1e-9, 0.01, 1e10, 1e30])
@pytest.mark.parametrize("beta", [1e-30, 1e-9, 0.01, 1e10, 1e30])
def test_the_bonus_keeps_its_digits_at_extreme_states(alpha, beta):
    n = alpha + beta
    mean, miss = alpha / n, beta / n
    exact = mean * miss / (n + 1) / (1 + mean)  # with two pulls, stay only after a success
    assert gittins.solve(alpha, beta, horizon=2).bonus == pytest.approx(exact, rel=1e-3, abs=0)
    far = [gittins.solve(alpha, beta, gamma) for gamma in (0.95, 1 - 1e-9)]
    assert exact * 0.9 < far[0].bonus <= far[1].most_bonus <= miss * (1 + 1e-9)


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ({"alpha": math.nan}, "alpha"),
        ({"alpha": True}, "alpha"),
        ({"alpha": "1"}, "alpha"),
        ({"beta": 0}, "beta"),
        ({"beta": math.inf}, "beta"),
        ({"beta": 10**400}, "beta"),
        ({"gamma": 1}, "gamma"),
        ({"gamma": None}, "gamma"),
        ({"gamma": -0.1}, "gamma"),
        ({"gamma": 1 - 1e-12}, "gamma"),
        ({"horizon": 0}, "horizon"),
        ({"horizon": 2.5}, "horizon"),
        ({"gamma": 1, "horizon": 1e10}, "horizon"),
        ({"tol": 0}, "tol"),
        ({"tol": 1e-20}, "tol"),
        ({"alpha": 1e6, "beta": 1e7, "gamma": 1 - 1e-8, "tol": 1e-12}, "tol"),
    ],
)
@pytest.mark.parametrize("function", [gittins.solve, gittins.index])
def test_bad_input_names_the_field(function, arguments, field):
    with pytest.raises(gittins.InputError) as caught:
        function(**{"alpha": 1, "beta": 1, "gamma": 0.9} | arguments)
    assert caught.value.field == field


def test_a_certificate_past_the_limit_is_refused():
    with pytest.raises(gittins.LimitError, match="certify"):
        gittins.solve(1e4, 1e4, horizon=1e9, certify=True)
