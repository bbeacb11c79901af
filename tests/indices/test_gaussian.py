import math

import numpy as np
import pytest

import gittins
import naive
from gittins import Arm, normal, normal_gamma


def test_known_variance_against_gittins_glazebrook_and_weber(reference):
    for n, gamma, scaled, index, _ in reference("normal_known_variance.csv"):
        factor = n * math.sqrt(1 - gamma)
        if n <= 100:
            assert abs(factor * normal.index(0, n, gamma=gamma, tol=3e-5 / factor) - scaled) <= 7e-5
            assert normal.index(0, n, gamma=gamma) == pytest.approx(index, rel=1e-3)


def test_finite_horizons_against_libbandit(reference):
    for horizon, n, index, precision in reference("normal_finite_horizon.csv"):
        assert abs(normal.index(0, n, horizon=horizon, tol=5e-5 * index) - index) <= precision + 5e-5 * index
        assert normal.index(0, n, horizon=horizon) == pytest.approx(index, rel=1e-3)


def test_unknown_variance_against_gittins_glazebrook_and_weber(reference):
    for n, gamma, excess, precision in reference("normal_unknown_variance.csv"):
        if n in (20, 100, 1_000) and gamma in (0.5, 0.9, 0.995):
            a, tol = (n - 1) / 2, 4e-5 * normal.index(0, n, gamma=gamma)
            ratio = normal_gamma.index(0, n, a, a, gamma, tol=tol) / normal.index(0, n, gamma=gamma, tol=tol)
            assert abs(ratio - 1 - excess) <= 1.4e-4 + precision / 2  # the book's own error, and its rounding


@pytest.mark.parametrize(
    ("n", "gamma", "horizon"), [(1, 1, 2), (0.5, 1, 8), (3, 0.8, 12), (40, 1, 60), (5_000, 0.97, 150)]
)
def test_known_variance_against_the_reference(n, gamma, horizon):
    truth = naive.normal_index(n, gamma, horizon)
    assert normal.index(0, n, 1, gamma, horizon) == pytest.approx(truth, rel=1e-3)
    assert normal.index(0, n, 1, gamma, horizon, tol=1e-4 * truth) == pytest.approx(truth, rel=1e-4)


@pytest.mark.parametrize("case", [(3, 1, 2, 1, 2), (0.2, 2.5, 1, 1, 3), (4, 1.5, 3, 0.8, 3), (50, 1.5, 1, 1, 3)])
def test_unknown_variance_against_the_reference(case):
    assert normal_gamma.index(0, *case) == pytest.approx(naive.normal_gamma_index(*case), rel=1e-3)


def test_shift_and_scale():
    assert normal.index(5, 7, 3, 0.99) == pytest.approx(5 + 3 * normal.index(0, 7, 1, 0.99), rel=1e-14)
    assert normal_gamma.index(-2, 7, 3, 12, 0.99) == pytest.approx(2 * normal_gamma.index(0, 7, 3, 3, 0.99) - 2)
    assert normal.index([0, 1], [[5], [6]], gamma=0.9).shape == (2, 2)
    assert normal.index(4, 7, horizon=1) == 4


@pytest.mark.parametrize("seed", range(16))
def test_tables_and_solver_agree_within_the_promise(seed):
    rng = np.random.default_rng(seed)
    kappa, a, look_ahead = 10 ** rng.uniform(0, 8), 1 + 10 ** rng.uniform(-1, 5), round(10 ** rng.uniform(0.5, 6))
    asked = {"horizon": look_ahead} if seed % 2 else {"gamma": 1 - 1 / look_ahead}
    found = normal_gamma.index(0, kappa, a, a, **asked)
    assert normal_gamma.index(0, kappa, a, a, **asked, tol=2e-4 * found) == pytest.approx(found, rel=1e-3)
    assert found >= normal.index(0, kappa, **asked) * (1 - 2e-3)


def test_no_finite_index_is_said_so():
    with pytest.raises(gittins.InputError, match="no finite index"):
        normal_gamma.index(0, 2, 0.5, 1, gamma=0.9)


def test_choose_and_allocate():
    arms = [Arm("sure", mean=1.0, n=10_000, sigma=2), Arm("unsure", mean=0.9, kappa=20, a=9.5, b=38)]
    choice = gittins.choose(arms, horizon=100_000)
    assert choice.arm == "unsure"
    assert choice.ranking[0].index == normal_gamma.index(0.9, 20, 9.5, 38, horizon=100_000)
    assert gittins.choose(arms, horizon=1).arm == "sure"
    batch = gittins.allocate(arms, 10_000, horizon=100_000)
    assert sum(batch.values()) == 10_000
    assert 100 < batch["unsure"] < 3_000


@pytest.mark.parametrize("asked", [{"gamma": 0.9999}, {"horizon": 5}, {"gamma": 0.9, "horizon": 4, "tol": 1e-3}])
def test_numbers_and_arrays_give_the_same(asked):
    assert normal.index(-2, 7, 3.5, **asked) == normal.index([-2], 7, 3.5, **asked)[0]
    assert normal_gamma.index(-2, 7, 3, 40, **asked) == normal_gamma.index([-2], 7, 3, 40, **asked)[0]


@pytest.mark.parametrize("bad", [math.nan, math.inf, None, True, "1", -1e31])
def test_a_bad_number_names_its_field(bad):
    for function, names in ((normal.index, "mean n sigma"), (normal_gamma.index, "mean kappa a b")):
        for name in names.split():
            with pytest.raises(gittins.InputError) as caught:
                function(**dict.fromkeys(names.split(), 2) | {name: bad}, gamma=0.9)
            assert caught.value.field == name
