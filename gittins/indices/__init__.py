"""`index` and `solve` for Bernoulli arms, and the broadcasting that every family's `index` shares."""

import math
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from gittins._base import arrays, checks
from gittins._base.arrays import Floats
from gittins.errors import InputError
from gittins.indices import lookup
from gittins.solvers.posteriors import BERNOULLI, BETA, Parameterisation
from gittins.solvers.query import check_discount, check_tol
from gittins.solvers.solution import Solution
from gittins.tables import loading

__all__: list[str] = []  # `index` and `solve` are public as `gittins.index` and `gittins.solve`

_CHUNK = 32_768  # states whose working arrays stay in the cache
SCALAR_TYPES = frozenset({int, float, np.float64, type(None)})  # these take a path that makes no arrays


@overload
def index(
    alpha: float, beta: float, gamma: float | None = ..., horizon: float | None = ..., tol: float | None = ...
) -> float: ...
@overload
def index(
    alpha: ArrayLike,
    beta: ArrayLike,
    gamma: ArrayLike | None = ...,
    horizon: ArrayLike | None = ...,
    tol: float | None = ...,
) -> Floats: ...
def index(alpha: Any, beta: Any, gamma: Any = None, horizon: Any = None, tol: Any = None) -> Any:
    """The Gittins index of an arm with the posterior Beta(alpha, beta), from a table or else from a solver.

    Args:
        alpha, beta: From a uniform prior, 1 + the clicks, and 1 + the impressions without a click.
        gamma: The discount. Without a horizon it must be below 1, and with one it is 1 by default.
        horizon: The pulls left, this one included.
        tol: The largest error allowed. By default the bonus over the mean is within 0.1% of the truth.

    Returns:
        A float for numbers. Arrays broadcast, and give an array.

    Raises:
        InputError: An argument is wrong. The error's `field` names it.
        LimitError: The query is past a stated limit.

    Example:
        >>> from gittins import index
        >>> round(index(1, 1, gamma=0.9), 4)
        0.7029
        >>> index([47, 8], [12_198, 3_566], horizon=1e6).round(5).tolist()
        [0.00509, 0.00477]
    """
    if {type(alpha), type(beta), type(gamma), type(horizon)} <= SCALAR_TYPES:
        alpha, beta = checks.positive(alpha, "alpha"), checks.positive(beta, "beta")
        gamma, horizon = check_discount(gamma, horizon)
        return alpha / (alpha + beta) + lookup.bonus(BERNOULLI, alpha, beta, gamma, horizon, check_tol(tol))
    return broadcast_index(BETA, {"alpha": alpha, "beta": beta}, gamma, horizon, tol)


def solve(
    alpha: float,
    beta: float,
    gamma: float | None = None,
    horizon: float | None = None,
    tol: float | None = None,
    *,
    certify: bool = False,
) -> Solution:
    """The index with bounds, never from a table.

    The bounds are proven where that is quick, and estimated otherwise. `certify` insists on the proof. The other
    arguments and the errors are those of `index`, for one state.

    >>> found = solve(2.5, 7.25, gamma=0.99, tol=1e-8)
    >>> round(found.index, 6), found.upper - found.lower <= 1e-8, found.certified
    (0.430999, True, True)
    """
    from gittins.solvers import bernoulli  # here, so that importing this package does not load numba

    alpha, beta = checks.positive(alpha, "alpha"), checks.positive(beta, "beta")
    return bernoulli.solve(alpha, beta, *check_discount(gamma, horizon), check_tol(tol), certify)


def broadcast_index(form: Parameterisation, fields: dict[str, Any], gamma: Any, horizon: Any, tol: Any) -> Any:
    """A float if every argument is a number, and otherwise an array of their common shape."""
    parameters, tolerance, tables = form.checked(fields), check_tol(tol), loading.default_tables()
    discount = _discount_arrays(gamma, horizon)
    shared = all(array.ndim == 0 for array in discount.values())
    shape, columns = arrays.broadcast(parameters if shared else parameters | discount)
    result = np.empty(len(columns[0]))

    def from_tables(start: int) -> lookup.Lookup | None:
        part = [column[start : start + _CHUNK] for column in columns]
        gammas, horizons = map(np.atleast_1d, discount.values()) if shared else part[-2:]
        answers = lookup.Lookup(tables, form.states(*part[: len(parameters)]), gammas, horizons, tolerance)
        if answers.missing:
            return answers
        finish(start, answers)
        return None

    def finish(start: int, answers: lookup.Lookup) -> None:
        np.add(answers.states.mean, answers.bonus_and_error[0], out=result[start : start + _CHUNK])

    starts = range(0, len(result), _CHUNK)
    unfinished = lookup.map_on_all_cores(from_tables, starts) if len(starts) > 2 else list(map(from_tables, starts))
    for start, answers in zip(starts, unfinished, strict=True):
        if answers is not None:
            finish(start, answers.solved())
    return result.reshape(shape) if shape else float(result[0])


def _discount_arrays(gamma: Any, horizon: Any) -> dict[str, Floats]:
    if {type(gamma), type(horizon)} <= SCALAR_TYPES:
        return dict(zip(("gamma", "horizon"), map(np.array, check_discount(gamma, horizon)), strict=True))
    gammas = arrays.floats(1.0 if gamma is None else gamma, "gamma", lambda g, f: checks.number(g, f, 0.0, 1.0))
    if horizon is None:
        check_discount(float(gammas.max(initial=0.0)), None)
        return {"gamma": gammas, "horizon": np.array(math.inf)}
    horizons = arrays.floats(horizon, "horizon", lambda h, f: checks.whole(h, f, 1))
    if (horizons % 1).any():
        raise InputError("must hold whole numbers", "horizon")
    _, (each_gamma, each_horizon) = arrays.broadcast({"gamma": gammas, "horizon": horizons})
    if len(each_gamma):
        furthest = np.argmin(np.maximum(1.0 - each_gamma, 1.0 / each_horizon))
        check_discount(each_gamma[furthest], each_horizon[furthest])
    return {"gamma": gammas, "horizon": horizons}
