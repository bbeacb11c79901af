"""The maximum a posteriori (MAP) fit of McInerney (2014, section 5.4.2), returned as a scikit-learn regressor."""

import math
import reprlib
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Kernel, WhiteKernel

from gittins._base import checks
from gittins._base.arrays import Floats, floats
from gittins.errors import InputError, LimitError
from gittins.gp.hyperpriors import hyper_prior, starts
from gittins.gp.kernels import AMGE, MarginalisedKernel
from gittins.gp.likelihood import FAMILY, NOISE, SIGNAL, KernelFamily
from gittins.gp.search import most_probable

MAX_POINTS = 10_000
MAX_DIMENSIONS = 200
MAX_GRADIENT_ENTRIES = 200_000_000  # of a kernel that scikit-learn differentiates
MAX_VALUE = 1e25
TOL = 1e-3  # in the log posterior
JITTERS = (0.0, 1e-13, 1e-11, 1e-9)  # as shares of the signal's variance


@dataclass(frozen=True)
class _ScikitFamily:
    """Any scikit-learn kernel, as a `KernelFamily`."""

    kernel: Kernel

    def lower_triangle(self, theta: Floats, points: Floats, scale: float) -> Floats:
        return np.asarray(np.tril(scale * self.kernel.clone_with_theta(theta)(points)))

    def gradient_products(self, theta: Floats, points: Floats, lower: Floats, weights: Floats) -> tuple[Floats, Floats]:
        _, gradient = self.kernel.clone_with_theta(theta)(points, eval_gradient=True)
        return np.einsum("ij,ijp->p", lower + np.tril(lower, -1).T, gradient), np.einsum("ijp,j->pi", gradient, weights)


def fit_map(
    X: ArrayLike,
    y: ArrayLike,
    kernel: Kernel | None = None,
    *,
    prior_width: float | None = 2.0,
    signal: float | None = None,
    noise: float | None = None,
    normalize_y: bool = True,
) -> GaussianProcessRegressor:
    """Fit y = signal·f(X) + noise, where f is a Gaussian process, with the most probable hyperparameters.

    Args:
        X: The points, of shape (points, dimensions).
        y: The value at each point.
        kernel: The kernel of f. Its hyperparameters are the centre of their prior. The default is an AMGE whose
            length scales follow the standard deviations of the columns of `X`. Any scikit-learn kernel will do,
            but a lone AMGE or AMMAT is much the fastest.
        prior_width: The prior's standard deviation for the logarithm of each hyperparameter.
            None gives maximum likelihood.
        signal, noise: Standard deviations in the units of `y`, where known. By default they are fitted.
        normalize_y: Whether the prior mean is the mean of `y`. If False, it is 0.

    Returns:
        A fitted regressor. Its `kernel_` is ConstantKernel * `kernel` + WhiteKernel, so the deviation that it
        predicts includes the noise.

    Raises:
        InputError: A shape is wrong, a number is not finite, or a given `noise` is too small for the points.
        LimitError: There are more than 10,000 points or 200 dimensions.

    Example:
        >>> import numpy as np
        >>> from gittins import gp
        >>> X = np.linspace(0, 6, 30)[:, None]
        >>> gp.fit_map(X, np.sin(X[:, 0]), noise=0.01).predict([[1.5]]).round(1).tolist()
        [1.0]
    """
    points, values = _checked_data(X, y)
    if not isinstance(normalize_y, bool):
        raise InputError(f"must be True or False, not {reprlib.repr(normalize_y)}", "normalize_y")
    kernel = _default_kernel(points) if kernel is None else kernel
    family = _family(kernel, points)
    width = None if prior_width is None else checks.positive(prior_width, "prior_width")

    centred = values - values.mean() if normalize_y else values
    scale = math.sqrt(np.mean(centred**2))
    if scale < 10 * np.finfo(float).eps:  # scikit-learn's test for values that are all the same
        scale = 1.0
    prior = hyper_prior(kernel.theta, kernel.bounds, width)
    for place, field, known in ((SIGNAL, "signal", signal), (NOISE, "noise", noise)):
        if known is not None:
            prior.low[place] = prior.high[place] = 2 * math.log(checks.positive(known, field) / scale)
    found = most_probable(family, prior, _starts(kernel, points), points, centred / scale, TOL).logs

    unit = 1.0 if normalize_y else scale**2
    variances, lows, highs = unit * np.exp([found, prior.low, prior.high])
    scaled = ConstantKernel(variances[SIGNAL], (lows[SIGNAL], highs[SIGNAL])) * kernel.clone_with_theta(found[FAMILY])
    whole = scaled + WhiteKernel(variances[NOISE], (lows[NOISE], highs[NOISE]))
    # Without noise, the search ends where the matrix can only just be factorised, and scikit-learn rounds differently.
    for jitter in JITTERS:
        model = GaussianProcessRegressor(
            whole, alpha=jitter * variances[SIGNAL], optimizer=None, normalize_y=normalize_y
        )
        with suppress(np.linalg.LinAlgError):
            return model.fit(X, values)
    raise InputError("is not positive definite on these points", "kernel")


def _checked_data(X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    def moderate(value: float, field: str) -> float:
        return checks.number(value, field, -MAX_VALUE, MAX_VALUE)

    points, values = floats(X, "X", moderate), floats(y, "y", moderate)
    if points.ndim != 2 or not points.size:
        raise InputError(f"must have the shape (points, dimensions), not {points.shape}", "X")
    if len(points) > MAX_POINTS or points.shape[1] > MAX_DIMENSIONS:
        raise LimitError(f"may have {MAX_POINTS:,} rows and {MAX_DIMENSIONS} columns, not {points.shape}", "X")
    if values.shape != points.shape[:1]:
        raise InputError(f"must have the shape {points.shape[:1]}, not {values.shape}", "y")
    return points, values


def _widths(points: Floats) -> Floats:
    """Each column's standard deviation, or 1 if the column is constant."""
    deviations = points.std(axis=0)
    return np.where((np.ptp(points, axis=0) > 0) & (deviations > 1e-20), deviations, 1.0)


def _default_kernel(points: Floats) -> AMGE:
    widths = _widths(points)
    return AMGE(widths * math.sqrt(len(widths)), length_scale_bounds=np.outer(widths, [1e-4, 1e4]))


def _family(kernel: Kernel, points: Floats) -> KernelFamily:
    if isinstance(kernel, MarginalisedKernel):
        return kernel.family(points.shape[1])
    if not isinstance(kernel, Kernel):
        raise InputError(f"must be a scikit-learn kernel, not {reprlib.repr(kernel)}", "kernel")
    if len(points) ** 2 * kernel.n_dims > MAX_GRADIENT_ENTRIES:
        raise LimitError(f"would have a gradient of over {MAX_GRADIENT_ENTRIES:,} entries on these points", "kernel")
    return _ScikitFamily(kernel)


def _starts(kernel: Kernel, points: Floats) -> list[Floats]:
    """Around the kernel's own length scales; and around the points' widths, if those are far from them."""
    names = [each.name for each in kernel.hyperparameters if not each.fixed for _ in range(each.n_elements)]
    is_length = np.array([name.endswith("length_scale") for name in names], bool)
    theta, widths = kernel.theta, np.log(_widths(points))
    resized = theta.copy()
    resized[is_length] = widths if is_length.sum() == len(widths) else widths.mean()
    centres = [theta, resized] if np.abs(resized - theta).max(initial=0) > 2 else [theta]
    return [start for centre in centres for start in starts(centre, is_length.astype(float))]
