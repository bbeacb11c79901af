"""The fitted prior is the likeliest one, within its cap."""

import numpy as np
import pytest
from scipy import optimize, stats

from gittins.arms import Arm
from gittins.errors import InputError
from gittins.priors import fit_prior


def as_arms(clicks, impressions):
    return [Arm(str(at), int(k), int(n)) for at, (k, n) in enumerate(zip(clicks, impressions, strict=True))]


@pytest.mark.parametrize("prior", [(2, 200), (0.3, 0.5), (40, 3)])
def test_agrees_with_a_direct_search(prior):
    rng = np.random.default_rng(1)
    impressions = rng.integers(1, 5000, 60)
    clicks = rng.binomial(impressions, rng.beta(*prior, 60))
    best = optimize.minimize(
        lambda x: -stats.betabinom.logpmf(clicks, impressions, *np.exp(x)).sum(),
        np.log(prior),
        method="Nelder-Mead",
        options={"xatol": 1e-7, "fatol": 1e-8},
    )
    assert fit_prior(as_arms(clicks, impressions)) == pytest.approx(np.exp(best.x), rel=1e-4)


def test_at_a_billion_impressions_it_is_the_fit_to_the_rates():
    rng = np.random.default_rng(2)
    clicks = rng.binomial(10**9, rng.beta(5, 995, 10_000))
    expected = stats.beta.fit(clicks / 1e9, floc=0, fscale=1)[:2]
    assert fit_prior(as_arms(clicks, [10**9] * 10_000)) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("clicks", "impressions", "prior"),
    [(10**7, 10**9, (100, 9900)), (99 * 10**7, 10**9, (9900, 100)), (10, 1000, (30.5, 2969.5))],
)
def test_strength_is_capped_where_rates_are_alike(clicks, impressions, prior):
    assert fit_prior(as_arms([clicks] * 3, [impressions] * 3)) == pytest.approx(prior, rel=0.01)


def test_arms_without_impressions_are_left_out():
    arms = as_arms([1, 30], [500, 700])
    assert fit_prior([*arms, Arm("new"), Arm("known", alpha=1, beta=2)]) == fit_prior(arms)


def test_extreme_counts_give_a_finite_prior():
    rng = np.random.default_rng(3)
    for _ in range(20):
        impressions = [2, *(10 ** rng.uniform(0, 9, 4)).astype(int)]
        clicks = [1, *(rng.choice([0, 1, n // 2, n]) for n in impressions[1:])]
        alpha, beta = fit_prior(as_arms(clicks, impressions))
        assert min(alpha, beta) > 0
        assert alpha + beta <= sum(impressions) * (1 + 1e-9)


@pytest.mark.parametrize(
    ("clicks", "impressions", "message"),
    [([], [], "two arms"), ([1, 0], [9, 0], "two arms"), ([0, 0], [9, 9], "no clicks"), ([9, 0], [9, 9], "both")],
)
def test_too_little_evidence(clicks, impressions, message):
    with pytest.raises(InputError, match=message):
        fit_prior(as_arms(clicks, impressions))
