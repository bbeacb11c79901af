"""The calls that need no campaign, as plans. Each becomes a method of both clients."""

import reprlib
import time
from collections.abc import Iterable
from numbers import Number
from typing import Any

from gittins._base import checks
from gittins.arms import Arm
from gittins.client import columns
from gittins.client.protocol import Plan, Session, call
from gittins.errors import InputError
from gittins.results.choices import Allocation, Choice, ChoiceWithStandings
from gittins.results.indices import ChainIndices, Indices
from gittins.results.tables import TablesInfo


def arm_bodies(arms: Iterable[Arm]) -> list[dict[str, Any]]:
    try:
        return [arm.as_dict() for arm in arms]
    except (AttributeError, TypeError):
        raise InputError(f"must be a list of Arm, not {reprlib.repr(arms)}", "arms") from None


def _indices(
    session: Session,
    path: str,
    state: dict[str, Any],
    asked: tuple[Any, Any, Any],
    details: bool,
    timeout: float | None,
) -> Plan[Any]:
    body = {name: [value] if isinstance(value, Number) else value for name, value in state.items()}
    body.update(zip(("gamma", "horizon", "tol"), asked, strict=True))
    found = yield from call(session, "POST", path, Indices, timeout, body)
    result = found.first() if all(isinstance(value, Number) for value in state.values()) else found
    return result if details else result.index


def index(
    session: Session,
    alpha: Any,
    beta: Any,
    gamma: float | None = None,
    horizon: float | None = None,
    tol: float | None = None,
    *,
    details: bool = False,
    timeout: float | None = None,
) -> Plan[Any]:
    """As `gittins.index`: a float for numbers, and a list for lists.

    With `details`, an `Index` or `Indices`, which also holds the mean, bonus, error and source.
    """
    return _indices(session, "/v1/index", {"alpha": alpha, "beta": beta}, (gamma, horizon, tol), details, timeout)


def normal_index(
    session: Session,
    mean: Any,
    n: Any,
    sigma: Any = 1.0,
    gamma: float | None = None,
    horizon: float | None = None,
    tol: float | None = None,
    *,
    details: bool = False,
    timeout: float | None = None,
) -> Plan[Any]:
    """As `index`, for Gaussian rewards of known variance."""
    state = {"mean": mean, "n": n, "sigma": sigma}
    return _indices(session, "/v1/normal/index", state, (gamma, horizon, tol), details, timeout)


def normal_gamma_index(
    session: Session,
    mean: Any,
    kappa: Any,
    a: Any,
    b: Any,
    gamma: float | None = None,
    horizon: float | None = None,
    tol: float | None = None,
    *,
    details: bool = False,
    timeout: float | None = None,
) -> Plan[Any]:
    """As `index`, for Gaussian rewards of unknown variance."""
    state = {"mean": mean, "kappa": kappa, "a": a, "b": b}
    return _indices(session, "/v1/normal_gamma/index", state, (gamma, horizon, tol), details, timeout)


def markov_indices(
    session: Session, transitions: Any, rewards: Any, gamma: float, *, timeout: float | None = None
) -> Plan[list[float]]:
    """The index of every state of a Markov chain."""
    body = {"transitions": transitions, "rewards": rewards, "gamma": gamma}
    return (yield from call(session, "POST", "/v1/markov/index", ChainIndices, timeout, body)).index


def choose(
    session: Session,
    arms: Iterable[Arm],
    *,
    gamma: float | None = None,
    horizon: float | None = None,
    prior: tuple[float, float] | None = None,
    seed: int | None = None,
    standings: bool = False,
    timeout: float | None = None,
) -> Plan[Choice | ChoiceWithStandings]:
    """As `gittins.choose`."""
    deadline, options = session.deadline(timeout), {"gamma": gamma, "horizon": horizon, "prior": prior, "seed": seed}
    if checks.flag(standings, "standings"):
        body = {"arms": arm_bodies(arms), "standings": True, **options}
        return (yield from call(session, "POST", "/v1/choose", ChoiceWithStandings, timeout, body))
    many = isinstance(arms, Iterable) and len(arms := list(arms)) >= columns.LEAST_ARMS
    if many and (choice := (yield from columns.choose(session, arms, options, timeout))):
        return choice
    body = {"arms": arm_bodies(arms), **options}
    return (yield from call(session, "POST", "/v1/choose", Choice, deadline - time.monotonic(), body))


def allocate(
    session: Session,
    arms: Iterable[Arm],
    count: int,
    *,
    gamma: float | None = None,
    horizon: float | None = None,
    prior: tuple[float, float] | None = None,
    seed: int | None = None,
    timeout: float | None = None,
) -> Plan[dict[str, int]]:
    """As `gittins.allocate`."""
    body = {"arms": arm_bodies(arms), "count": count, "gamma": gamma, "horizon": horizon, "prior": prior, "seed": seed}
    return (yield from call(session, "POST", "/v1/allocate", Allocation, timeout, body)).allocation


def tables(session: Session, *, timeout: float | None = None) -> Plan[TablesInfo]:
    """The tables in service."""
    return call(session, "GET", "/v1/tables", TablesInfo, timeout)
