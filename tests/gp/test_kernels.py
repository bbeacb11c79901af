import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.spatial.distance import cdist
from scipy.stats import norm
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ExpSineSquared, Matern, WhiteKernel

from gittins import gp
from gittins.errors import InputError

POINTS = np.random.default_rng(0).uniform(-2, 2, (25, 3))
POINTS[1] = POINTS[0]
LENGTHS = [0.7, 1.5, 1.1]

each_form = pytest.mark.parametrize(
    "make",
    [
        gp.AMGE,
        lambda *given, **named: gp.AMGE(*given, form="exponential", **named),
        lambda *given, **named: gp.AMGE(*given, form="periodic", period=1.7, **named),
        gp.AMMAT,
    ],
    ids=["squared_exponential", "exponential", "periodic", "matern"],
)


def equation_5_52(squares, nu, spread):
    u = squares * np.exp(-2 * nu)
    return np.exp(-u / 2 + spread * u**2 / (2 * (1 + 2 * spread * u))) / np.sqrt(1 + 2 * spread * u)


def equation_5_64(distances, nu, spread):
    r = np.sqrt(3) * distances * np.exp(-nu)
    first, second = -(r**2) / (1 + r), (r**3 + 2 * r**2) / (1 + r) ** 2
    return (1 + r) * np.exp(-r + spread * first**2 / (2 * (1 + spread * second))) / np.sqrt(1 + spread * second)


@pytest.mark.parametrize("spread", [0, 0.1, 5])
@pytest.mark.parametrize("length", [0.15, 2])
def test_values_are_those_of_the_thesis(length, spread):
    others, nu = POINTS[:7] + 0.3, np.log(length)
    distances = cdist(POINTS, others)
    sines = (np.sin(np.pi * (POINTS[:, None] - others) / 1.7) ** 2).sum(axis=2)
    for kernel, expected in [
        (gp.AMGE(length, spread), equation_5_52(distances**2, nu, spread)),
        (gp.AMGE(length, spread, form="exponential"), equation_5_52(distances, nu, spread)),
        (gp.AMGE(length, spread, form="periodic", period=1.7), equation_5_52(sines, nu, spread)),
        (gp.AMMAT(length, spread), equation_5_64(distances, nu, spread)),
    ]:
        np.testing.assert_allclose(kernel(POINTS, others), expected, rtol=1e-12, atol=1e-300)


@pytest.mark.parametrize("spread", [0, 1e-10])
def test_a_vanishing_spread_gives_the_plain_kernels(spread):
    line = POINTS[:, :1]
    for ours, plain, points in [
        (gp.AMGE(LENGTHS, spread), RBF(LENGTHS), POINTS),
        (gp.AMGE(LENGTHS, spread, form="exponential"), Matern(2 * np.square(LENGTHS), nu=0.5), POINTS),
        (gp.AMGE(0.7, spread, form="periodic", period=1.7), ExpSineSquared(1.4, 1.7), line),
        (gp.AMMAT(LENGTHS, spread), Matern(LENGTHS, nu=1.5), POINTS),
    ]:
        np.testing.assert_allclose(ours(points), plain(points), rtol=0, atol=1e-9)


def test_the_approximation_is_close_for_a_small_spread_and_poor_for_a_large_one():
    def integral(distance, spread):
        return quad(lambda b: np.exp(-0.5 * (distance / np.exp(b)) ** 2) * norm.pdf(b, 0, spread**0.5), -8, 8)[0]

    assert gp.AMGE(1, 0.01)([[0]], [[1]])[0, 0] == pytest.approx(integral(1, 0.01), abs=2e-4)
    assert (round(gp.AMGE(1, 1)([[0]], [[3]])[0, 0], 3), round(integral(3, 1), 3)) == (0.021, 0.189)


@each_form
@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ((0.8, 0.3), {}),
        ((LENGTHS, 4.0), {}),
        ((LENGTHS, 0.0), {}),
        (([0.8], 0.3), {"spread_bounds": "fixed"}),
        ((LENGTHS, 0.3), {"length_scale_bounds": "fixed"}),
    ],
)
def test_gradients_agree_with_finite_differences(make, arguments, named):
    alone = make(*arguments, **named)
    for kernel in (alone, 2.0 * alone * RBF(3.0) + alone + WhiteKernel(0.1)):
        matrix, gradient = kernel(POINTS, eval_gradient=True)
        assert (matrix == kernel(POINTS)).all()
        assert gradient.shape == (25, 25, len(kernel.theta))
        for which, step in enumerate(1e-6 * np.eye(len(kernel.theta))):
            above, below = (kernel.clone_with_theta(kernel.theta + each)(POINTS) for each in (step, -step))
            np.testing.assert_allclose(gradient[:, :, which], (above - below) / 2e-6, rtol=0, atol=1e-7)


@each_form
@pytest.mark.parametrize("dimensions", [1, 2, 8])
def test_matrices_are_positive_semi_definite(make, dimensions):
    rng = np.random.default_rng(dimensions)
    for _ in range(40):
        kernel = make(10 ** rng.uniform(-1.5, 1.5, dimensions), 10 ** rng.uniform(-3, 2))
        points = rng.random((50, dimensions))
        matrix = kernel(points)
        assert (matrix == matrix.T).all()
        assert (matrix.diagonal() == kernel.diag(points)).all()
        assert np.linalg.eigvalsh(matrix)[0] > -1e-13


@each_form
def test_the_farthest_points_give_no_nan(make):
    matrix, gradient = make(1e-30, 1e6)([[-1e150], [1e150]], eval_gradient=True)
    assert matrix.tolist() == [[1, 0], [0, 1]]
    assert not gradient.any()


@each_form
def test_works_in_scikit_learns_regressor(make):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 4, (60, 1))
    truth = np.sin(2 * np.pi * x[:, 0] / 1.7)
    kernel = make(0.5, 0.1, spread_bounds="fixed") + WhiteKernel(0.01, "fixed")
    model = GaussianProcessRegressor(kernel).fit(x, truth + 0.1 * rng.normal(size=60))
    assert model.log_marginal_likelihood_value_ > model.log_marginal_likelihood(kernel.theta)
    assert np.sqrt(np.mean((model.predict(x) - truth) ** 2)) < 0.1
    assert clone(kernel) == kernel == pickle.loads(pickle.dumps(kernel))


def test_text():
    assert repr(gp.AMMAT([1, 2.5], 0.2)) == "AMMAT(length_scale=[1, 2.5], spread=0.2)"
    assert repr(gp.AMGE(form="periodic")) == "AMGE(length_scale=1, spread=0.1, form='periodic', period=1)"


@pytest.mark.parametrize(
    "wrong",
    [
        {"length_scale": 0},
        {"length_scale": [1, np.nan]},
        {"length_scale": []},
        {"length_scale": [[1, 2]]},
        {"spread": -1},
        {"spread": True},
        {"form": "cosine"},
        {"period": 0},
        {"spread_bounds": (0, 1)},
        {"length_scale_bounds": (2, 1)},
        {"length_scale_bounds": [(1, 2), (1, 2)]},
        {"spread_bounds": [(1, 2), (1, 2)]},
        {"period_bounds": "free"},
    ],
)
def test_bad_settings(wrong):
    with pytest.raises(InputError) as caught:
        gp.AMGE(**wrong)
    assert caught.value.field in wrong


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ((POINTS[:, :2],), "length_scale"),
        ((POINTS, POINTS[:, :2]), "Y"),
        ((POINTS, POINTS, True), "Y"),
        ((POINTS * np.nan,), "X"),
        ((POINTS[None],), "X"),
    ],
)
def test_bad_points(arguments, field):
    with pytest.raises(InputError) as caught:
        gp.AMGE(LENGTHS)(*arguments)
    assert caught.value.field == field


def test_only_the_kernels_need_scikit_learn():
    code = (
        "import sys; sys.modules['sklearn'] = None; from gittins import gp, mdp; "
        "print(mdp.gp_value_iteration(mdp.mountain_car(), support=20, iterations=1).iterations); gp.AMGE"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "1\n"
    assert "ImportError: gittins.gp.AMGE needs scikit-learn" in done.stderr
