import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, RationalQuadratic, WhiteKernel

from gittins import gp
from gittins.errors import InputError, LimitError
from gittins.gp.likelihood import derivatives, factorise


def sample(count, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-3, 3, (count, 2))
    return x, np.abs(x[:, 0]) + np.sin(2 * x[:, 1]) + 0.1 * rng.normal(size=count)


@pytest.mark.parametrize(
    "kernel",
    [gp.AMGE([1, 2], 0.3), gp.AMGE(1, 0.3, form="exponential"), gp.AMGE([1, 2], 0.3, form="periodic"), gp.AMMAT(1, 0)],
    ids=repr,
)
def test_the_likelihood_and_its_derivatives_are_scikit_learns(kernel):
    x, y = sample(40)
    logs = np.concatenate([np.log([2, 0.1]), kernel.theta])
    at = factorise(kernel.family(2), logs, x, y)
    gradient, information = derivatives(kernel.family(2), at, x, y)

    whole = ConstantKernel(2) * kernel + WhiteKernel(0.1)
    model = GaussianProcessRegressor(whole, alpha=0, optimizer=None).fit(x, y)
    expected, slopes = model.log_marginal_likelihood(whole.theta, eval_gradient=True)
    order = [0, -1, *range(1, len(logs) - 1)]
    assert at.log_likelihood == pytest.approx(expected, rel=1e-12)
    assert gradient == pytest.approx(slopes[order], rel=1e-9)
    matrix, changes = whole(x, eval_gradient=True)
    products = np.einsum("ijp,j->ip", changes, model.alpha_)[:, order]
    assert information == pytest.approx(products.T @ np.linalg.solve(matrix, products) / 2, rel=1e-9)


@pytest.mark.parametrize("kernel", [gp.AMGE([1, 1]), gp.AMMAT(), gp.AMGE() * RBF(5), RationalQuadratic()], ids=repr)
@pytest.mark.parametrize("count", [8, 50])
def test_no_nearby_hyperparameters_are_more_probable(kernel, count):
    model = gp.fit_map(*sample(count), kernel, prior_width=1.5)
    centre = np.concatenate([[0], kernel.theta, [0]])
    precision = np.concatenate([[0.25], np.ones(kernel.n_dims), [0]]) / 1.5**2

    def loss(theta):
        likelihood, slopes = model.log_marginal_likelihood(theta, eval_gradient=True)
        return precision @ (theta - centre) ** 2 / 2 - likelihood, precision * (theta - centre) - slopes

    found = model.kernel_.theta
    assert loss(found)[0] - minimize(loss, found, jac=True, bounds=model.kernel_.bounds).fun < 0.02


def test_a_fit_that_starts_on_a_sample_beats_the_rational_quadratic():
    x, y = sample(320)
    rival = GaussianProcessRegressor(1.0 * RationalQuadratic() + WhiteKernel(), normalize_y=True).fit(x, y)
    assert gp.fit_map(x, y, prior_width=None).log_marginal_likelihood_value_ > rival.log_marginal_likelihood_value_


def test_a_wave_too_fine_for_the_sample_is_still_found():
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, (400, 1))
    truth = np.sin(40 * x[:, 0])
    assert np.std(gp.fit_map(x, truth + 0.1 * rng.normal(size=400)).predict(x) - truth) < 0.1


@pytest.mark.parametrize("seed", range(8))
def test_a_straight_line_without_noise(seed):
    x = np.random.default_rng(seed).random((200, 1))
    assert gp.fit_map(x, x[:, 0], prior_width=None).predict(x) == pytest.approx(x[:, 0], abs=1e-5)


def test_units_do_not_matter():
    (x, y), (others, _) = sample(50), sample(9, seed=1)
    units = np.array([1e6, 1e-4])
    expected = gp.fit_map(x, y).predict(others)
    assert gp.fit_map(x * units, 1e5 * y + 7).predict(others * units) == pytest.approx(1e5 * expected + 7, rel=1e-6)
    assert gp.fit_map(300 * x, y, gp.AMGE(), prior_width=None).score(300 * others, expected) > 0.9


@pytest.mark.parametrize("normalize_y", [True, False])
def test_a_known_signal_and_noise_are_kept(normalize_y):
    x, y = sample(30)
    model = gp.fit_map(x, 10 * y, signal=12, noise=5, normalize_y=normalize_y)
    mean, deviation = model.predict([[1e6, 1e6]], return_std=True)
    assert (mean[0], deviation[0]) == pytest.approx((10 * y.mean() * normalize_y, 13))


@pytest.mark.parametrize(
    ("x", "y"), [([[1.0]], [3.0]), ([[1, 5], [2, 5], [2, 5]], [3, 3, 3]), ([[0], [0], [1]], [3, 3, -1])]
)
def test_degenerate_data_are_fitted(x, y):
    assert gp.fit_map(x, y).predict(x) == pytest.approx(y, abs=1e-3)


@pytest.mark.parametrize(
    "wrong",
    [
        {"X": [0, 1, 2]},
        {"X": [[0], [np.nan], [1]]},
        {"y": [0, 1]},
        {"y": [0, True, 1]},
        {"kernel": "amge"},
        {"prior_width": 0},
        {"signal": -1},
        {"noise": 1e-20},
        {"normalize_y": "no"},
    ],
)
def test_bad_input(wrong):
    with pytest.raises(InputError) as caught:
        gp.fit_map(**{"X": [[0], [0], [1]], "y": [0, 1, 2], "signal": 1, **wrong})
    assert caught.value.field in wrong


def test_too_many_points_are_refused():
    with pytest.raises(LimitError, match="10,000 rows"):
        gp.fit_map(np.zeros((10_001, 1)), np.zeros(10_001))
    with pytest.raises(LimitError, match="gradient"):
        gp.fit_map(np.zeros((10_000, 3)), np.zeros(10_000), RBF([1, 1, 1]))
