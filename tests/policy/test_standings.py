"""The quadrature against closed forms, and against a slow integral over SciPy's quantiles."""

import math

import numpy as np
import pytest
from scipy import special, stats

from gittins.policy.standings import standings
from gittins.solvers.posteriors import BETA, NORMAL, NORMAL_GAMMA


def of(parameterisation, *fields, values=1.0):
    *fields, values = (np.array(column, float) for column in np.broadcast_arrays(*fields, values))
    return standings(parameterisation.states(*fields), values)


def reference(worths):
    """Each arm's chance of being best and its loss, by the midpoint rule on quantiles that crowd into the tails."""
    edges = special.expit(np.linspace(-24, 24, 6_001))
    weights, levels = np.diff(edges), (edges[1:] + edges[:-1]) / 2
    chances, best = [], 0.0
    for arm in worths:
        points = arm.ppf(levels)
        wins = weights * np.prod([other.cdf(points) for other in worths if other is not arm], axis=0)
        chances.append(wins.sum())
        best += wins @ points
    return np.array(chances), best - np.array([arm.mean() for arm in worths])


def assert_agrees(found, worths, values):
    chances, losses = reference(worths)
    leader = worths[np.argmin(losses)]
    assert found.probability_best == pytest.approx(chances, abs=1e-4)
    assert found.expected_loss == pytest.approx(losses, rel=1e-3, abs=1e-3 * leader.std())
    lower, upper = np.array([arm.interval(0.95) for arm in worths]).T / values
    assert np.all(np.abs([found.lower - lower, found.upper - upper]) <= 1e-4 * (upper - lower))
    assert found.error < 1e-3


@pytest.mark.parametrize("seed", range(20))
def test_beta_arms_agree_with_the_reference(seed):
    rng = np.random.default_rng(seed)
    count, rate = rng.integers(2, 6), 10 ** rng.uniform(-4, -0.3)
    alpha = 10 ** (rng.uniform(0, 4) + rng.uniform(-0.5, 0.5, count))
    values = rng.uniform(0.7, 1.3, count) if seed % 2 else np.ones(count)
    beta = 1 + alpha * (1 / rate - 1) * values * np.exp(rng.normal(0, 1, count) / np.sqrt(1 + alpha))
    worths = [stats.beta(a, b, scale=value) for a, b, value in zip(alpha, beta, values, strict=True)]
    assert_agrees(of(BETA, alpha, beta, values=values), worths, values)


@pytest.mark.parametrize("seed", range(8))
def test_student_arms_agree_with_the_reference(seed):
    rng = np.random.default_rng(seed)
    mean, kappa, a, values = (
        rng.normal(0, 1, 4),
        10 ** rng.uniform(0, 1.5, 4),
        10 ** rng.uniform(0.1, 4, 4),
        [1, 2, 1, 3],
    )
    worths = [stats.t(2 * a[i], values[i] * mean[i], values[i] * math.sqrt(4 / kappa[i])) for i in range(4)]
    assert_agrees(of(NORMAL_GAMMA, mean, kappa, a, 4 * a, values=values), worths, values)


@pytest.mark.parametrize("sigma", [1e-6, 1.0, 1e6])
def test_two_gaussian_arms_have_a_closed_form(sigma):
    spread = math.hypot(1, sigma)
    found = of(NORMAL, [0.7 * spread, 0], 1, [1, sigma])
    assert found.probability_best[0] == pytest.approx(stats.norm.cdf(0.7), abs=1e-4)
    assert found.expected_loss[0] == pytest.approx(spread * (stats.norm.pdf(0.7) - 0.7 * stats.norm.sf(0.7)), rel=1e-3)


def test_equal_arms_share_the_chance():
    assert of(BETA, [100, 100], 49_900).probability_best == pytest.approx([0.5, 0.5], abs=1e-12)


@pytest.mark.parametrize("impressions", [1e9, 1e15])
def test_vast_counts_are_gaussian(impressions):
    clicks = 0.01 * impressions
    spread = math.sqrt(2 * 0.99 * clicks)
    alpha = np.array([clicks + spread, clicks])
    found = of(BETA, alpha, impressions - alpha)
    assert found.probability_best[0] == pytest.approx(stats.norm.cdf(1), abs=1e-4)
    assert found.expected_loss[0] * impressions / spread == pytest.approx(
        stats.norm.pdf(1) - stats.norm.sf(1), rel=2e-3
    )
    assert (found.upper[1] - 0.01) * impressions == pytest.approx(1.96 * spread / math.sqrt(2), rel=1e-3)


@pytest.mark.parametrize("scale", [1e-200, 1e-6, 1e-2, 1.0, 1e3])
def test_power_laws_win_in_proportion_to_alpha(scale):
    alpha = scale * np.array([1.0, 2.0, 5.0])
    found = of(BETA, alpha, 1)
    assert found.probability_best == pytest.approx([1 / 8, 2 / 8, 5 / 8], abs=1e-4)
    assert found.expected_loss == pytest.approx(alpha.sum() / (1 + alpha.sum()) - alpha / (1 + alpha), rel=2e-3)
    assert found.upper == pytest.approx(0.975 ** (1 / alpha), rel=1e-4, abs=1e-300)


def test_tiny_betas_win_in_inverse_proportion():
    assert of(BETA, 1, [1e-3, 3e-3]).probability_best == pytest.approx([0.75, 0.25], abs=1e-4)


def test_the_error_owns_up_to_a_tie_that_floats_cannot_resolve():
    found = of(BETA, [1, 1, 1], [1e-2, 3e-2, 1e6], values=[1, 1, 2])
    assert 1e-4 < abs(found.probability_best[0] - 0.75) <= found.error


def test_an_arm_of_no_value_never_beats_a_click():
    found = of(BETA, [50, 1], [50, 99], values=[0, 2])
    assert found.probability_best == pytest.approx([0, 1])
    assert found.expected_loss == pytest.approx([0.02, 0])
    assert of(BETA, [1, 9], 9, values=0).probability_best == pytest.approx([0.5, 0.5])


def test_arms_of_no_value_beat_a_likely_loss():
    found = of(NORMAL, [5, 6, -1], 1, 1, values=[0, 0, 1])
    assert found.probability_best == pytest.approx([stats.norm.cdf(1) / 2] * 2 + [stats.norm.sf(1)], abs=1e-4)
    assert found.expected_loss[0] == pytest.approx(stats.norm.pdf(1) - stats.norm.sf(1), rel=1e-3)


def test_a_lone_arm_is_best():
    found = of(BETA, [3], 7)
    assert (found.probability_best[0], found.expected_loss[0]) == (1, 0)
    assert (found.lower[0], found.upper[0]) == pytest.approx(stats.beta(3, 7).interval(0.95))


def test_ten_thousand_arms_agree_with_a_plain_grid():
    rng = np.random.default_rng(0)
    alpha = 1.0 + rng.poisson(20, 10_000)
    found = of(BETA, alpha, 2_000 - alpha)
    kinds, kind_of, counts = np.unique(alpha, return_inverse=True, return_counts=True)
    points = np.linspace(0.012, 0.06, 2_001)
    each = stats.beta(kinds[:, None], 2_000 - kinds[:, None])
    wins = each.pdf(points) / each.cdf(points) * np.exp(counts @ each.logcdf(points))
    assert found.probability_best == pytest.approx(np.trapezoid(wins, points)[kind_of], abs=1e-5)
    assert found.expected_loss == pytest.approx(np.trapezoid(counts @ wins * points, points) - alpha / 2_000, rel=1e-3)


def test_any_scales_give_chances_and_losses():
    rng = np.random.default_rng(0)

    def spread(low, high):
        return 10 ** rng.uniform(*np.sort(rng.uniform(low, high, 2)), 3)

    for _ in range(300):
        values = spread(-30, 30) * (rng.random(3) < 0.9)
        for found in (
            of(BETA, spread(-30, 30), spread(-30, 30), values=values),
            of(NORMAL_GAMMA, spread(-30, 30), spread(-3, 15), 0.51 + spread(-3, 14), spread(-30, 30), values=values),
        ):
            assert found.probability_best.sum() == pytest.approx(1)
            assert np.all(np.isfinite(found.expected_loss) & (found.expected_loss >= 0) & (found.lower <= found.upper))
