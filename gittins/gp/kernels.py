"""AMGE and AMMAT as scikit-learn kernels. `formulas` has the maths."""

import reprlib
from abc import abstractmethod
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.gaussian_process.kernels import Hyperparameter, Kernel, NormalizedKernelMixin, StationaryKernelMixin

from gittins._base import checks
from gittins._base.arrays import Floats, floats
from gittins.errors import InputError
from gittins.gp.correlations import EXPONENTIAL, MATERN, PERIODIC, SQUARED_EXPONENTIAL, Correlation
from gittins.gp.hyperpriors import MAX_SPREAD, SPREAD_BOUNDS
from gittins.gp.likelihood import MarginalisedFamily

Bounds = ArrayLike | Literal["fixed"]

MAX_SCALE = 1e29  # of a bound: exp(log(bound)) must still pass the checks
FORMS = {"squared_exponential": SQUARED_EXPONENTIAL, "exponential": EXPONENTIAL, "periodic": PERIODIC}


class MarginalisedKernel(StationaryKernelMixin, NormalizedKernelMixin, Kernel):  # type: ignore[misc]
    """What AMGE and AMMAT share. scikit-learn wants each argument kept as it was given, under its own name."""

    length_scale: Any
    spread: float
    length_scale_bounds: Bounds
    spread_bounds: Bounds

    @abstractmethod
    def _form_and_period(self) -> tuple[int, float]: ...

    @property
    def hyperparameter_length_scale(self) -> Hyperparameter:
        return Hyperparameter("length_scale", "numeric", self.length_scale_bounds, np.size(self.length_scale))

    @property
    def hyperparameter_spread(self) -> Hyperparameter:
        # The search is over log Λ, so it cannot move a spread of 0.
        return Hyperparameter("spread", "numeric", self.spread_bounds if self.spread else "fixed")

    def family(self, dimensions: int) -> MarginalisedFamily:
        """This kernel on points with so many dimensions, as a function of `theta`."""
        lengths = floats(self.length_scale, "length_scale", checks.positive)
        if lengths.ndim > 1 or lengths.size not in (1, dimensions) or not lengths.size:
            raise InputError(
                f"must be one number, or one for each of {dimensions} dimensions, not of shape {lengths.shape}",
                "length_scale",
            )
        form, period = self._form_and_period()
        spread = checks.number(self.spread, "spread", 0, MAX_SPREAD)
        free = {each.name for each in self.hyperparameters if not each.fixed}
        return MarginalisedFamily.around(
            Correlation(form, np.full(dimensions, lengths), period, spread),
            lengths=lengths.size if "length_scale" in free else 0,
            period="period" in free,
            spread="spread" in free,
        )

    def __call__(self, X: ArrayLike, Y: ArrayLike | None = None, eval_gradient: bool = False) -> Any:
        """The correlations between the rows of `X` and of `Y`, which is `X` by default: shape (len(X), len(Y)).

        With `eval_gradient`, also their gradient by `theta`, of shape (len(X), len(X), len(theta)).
        Raises InputError for points that are not finite or have the wrong shape, and for a gradient with `Y`.
        """
        left = _points(X, "X")
        right = left if Y is None else _points(Y, "Y")
        if right.shape[1] != left.shape[1]:
            raise InputError(f"has {right.shape[1]} columns, but X has {left.shape[1]}", "Y")
        if eval_gradient and Y is not None:
            raise InputError("must be None when the gradient is wanted", "Y")
        family = self.family(left.shape[1])
        matrix = family.first.matrix(left, right)
        if not eval_gradient:
            return matrix
        return matrix, (family.ties @ family.first.gradient(left)).transpose(0, 2, 1)

    def _check(self) -> None:
        lengths = floats(self.length_scale, "length_scale").size
        for name, most in (("length_scale", MAX_SCALE), ("spread", MAX_SPREAD / 2), ("period", MAX_SCALE)):
            bounds = getattr(self, f"{name}_bounds", "fixed")
            _check_bounds(bounds, f"{name}_bounds", lengths if name == "length_scale" else 1, most)
        self.family(lengths)

    def _arguments(self) -> list[str]:
        lengths = ", ".join(f"{length:.3g}" for length in np.ravel(self.length_scale))
        shown = lengths if np.size(self.length_scale) == 1 else f"[{lengths}]"
        return [f"length_scale={shown}", f"spread={self.spread:.3g}"]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(self._arguments())})"


class AMGE(MarginalisedKernel):
    """The approximately marginalised generalised exponential kernel (McInerney 2014, equation 5.52).

    It approximates the mean of exp(−Δ²/2L²) over an uncertain length scale, log L ~ N(ν, Λ).

    Args:
        length_scale: e^ν. One number, or one for each dimension.
        spread: Λ, the variance of log L. With 0, the kernel is the plain one, and a fit leaves it so.
        form: What Δ² is, for two points a distance d apart: d² for "squared_exponential", |d| for "exponential",
            and sin²(πd/period) for "periodic".
        period: Used by the periodic form alone.
        length_scale_bounds, spread_bounds, period_bounds: The range that a fit searches, or "fixed".

    Raises:
        InputError: An argument is out of range, or `form` is unknown.

    Example:
        >>> from gittins import gp
        >>> gp.AMGE(length_scale=1.0, spread=0.1)([[0.0]], [[0.0], [1.0]]).round(3).tolist()
        [[1.0, 0.577]]
    """

    def __init__(
        self,
        length_scale: ArrayLike = 1.0,
        spread: float = 0.1,
        *,
        form: str = "squared_exponential",
        period: float = 1.0,
        length_scale_bounds: Bounds = (1e-5, 1e5),
        spread_bounds: Bounds = SPREAD_BOUNDS,
        period_bounds: Bounds = (1e-5, 1e5),
    ) -> None:
        self.length_scale, self.spread, self.form, self.period = length_scale, spread, form, period
        self.length_scale_bounds = length_scale_bounds
        self.spread_bounds = spread_bounds
        self.period_bounds = period_bounds
        self._check()

    @property
    def hyperparameter_period(self) -> Hyperparameter:
        return Hyperparameter("period", "numeric", self.period_bounds if self.form == "periodic" else "fixed")

    def _form_and_period(self) -> tuple[int, float]:
        if not isinstance(self.form, str) or self.form not in FORMS:
            raise InputError(f"must be one of {', '.join(FORMS)}, not {reprlib.repr(self.form)}", "form")
        return FORMS[self.form], checks.positive(self.period, "period")

    def _arguments(self) -> list[str]:
        form = [f"form={self.form!r}"] * (self.form != "squared_exponential")
        return super()._arguments() + form + [f"period={self.period:.3g}"] * (self.form == "periodic")


class AMMAT(MarginalisedKernel):
    """The approximately marginalised Matérn 3/2 kernel (McInerney 2014, equation 5.64).

    There is no proof that its matrices are positive semi-definite.

    Args:
        length_scale: e^ν, where log L ~ N(ν, Λ). One number, or one for each dimension.
        spread: Λ. With 0, the kernel is the plain Matérn 3/2, and a fit leaves it so.
        length_scale_bounds, spread_bounds: The range that a fit searches, or "fixed".

    Raises:
        InputError: An argument is out of range.

    Example:
        >>> from gittins import gp
        >>> gp.AMMAT(length_scale=1.0, spread=0.0)([[0.0]], [[0.0], [1.0]]).round(3).tolist()
        [[1.0, 0.483]]
    """

    def __init__(
        self,
        length_scale: ArrayLike = 1.0,
        spread: float = 0.1,
        *,
        length_scale_bounds: Bounds = (1e-5, 1e5),
        spread_bounds: Bounds = SPREAD_BOUNDS,
    ) -> None:
        self.length_scale, self.spread = length_scale, spread
        self.length_scale_bounds = length_scale_bounds
        self.spread_bounds = spread_bounds
        self._check()

    def _form_and_period(self) -> tuple[int, float]:
        return MATERN, 1.0


def _points(values: ArrayLike, field: str) -> Floats:
    points = np.atleast_2d(floats(values, field))
    if points.ndim != 2 or not points.shape[1]:
        raise InputError(f"must have the shape (points, dimensions), not {points.shape}", field)
    return points


def _check_bounds(bounds: Bounds, field: str, count: int, most: float) -> None:
    if isinstance(bounds, str) and bounds == "fixed":
        return
    pairs = floats(bounds, field, lambda value, field: checks.positive(value, field, 1 / MAX_SCALE, most))
    if pairs.shape not in ((2,), (1, 2), (count, 2)) or (pairs[..., 0] > pairs[..., 1]).any():
        raise InputError(f'must be "fixed" or (least, most), not {reprlib.repr(bounds)}', field)
