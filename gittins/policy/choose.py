"""`choose`: a lookup, then any solves, then a decision; the service runs the same steps."""

import math
import random
import reprlib
from collections.abc import Iterable
from operator import attrgetter
from typing import Any

import numpy as np

from gittins._base import checks
from gittins.arms import UNIFORM_PRIOR, Arm, check_prior, check_unique
from gittins.errors import InputError
from gittins.indices.lookup import Lookup
from gittins.policy import scores as policy
from gittins.results.choices import Choice, Ranked
from gittins.solvers.posteriors import BERNOULLI, GAUSSIAN, States
from gittins.solvers.query import DEFAULT, check_discount
from gittins.tables.loading import Tables, default_tables

_MIXED = "must all have clicks, or all have Gaussian rewards"
_SCORE = attrgetter("score")


def choose(
    arms: Iterable[Arm],
    *,
    gamma: float | None = None,
    horizon: float | None = None,
    prior: tuple[float, float] | None = None,
    seed: int | None = None,
) -> Choice:
    """The arm with the highest value × index. Ties break at random, repeatably with a `seed`.

    Given neither `gamma` nor `horizon`, the look-ahead grows with the evidence, so that learning never stops.
    `prior` applies to arms given by counts, and is Beta(1, 1) by default.
    """
    pending = PendingChoice(default_tables(), arms, gamma, horizon, prior, seed)
    pending.answers.solved()
    return pending.choice()


class PendingChoice:
    """A choice under way: complete `answers`, then take the `choice`."""

    __slots__ = ("_arms", "_seed", "answers")

    def __init__(self, tables: Tables, arms: Any, gamma: Any, horizon: Any, prior: Any, seed: Any) -> None:
        self._arms, self._seed = check_arms(arms), checks.seed(seed)
        states, seen = arm_states(self._arms, UNIFORM_PRIOR if prior is None else check_prior(prior))
        self.answers = Lookup(tables, states, *default_discount(gamma, horizon, seen), DEFAULT)

    def choice(self) -> Choice:
        bonuses, errors = self.answers.bonus_and_error.tolist()
        ranking = [
            Ranked(arm.id, arm.value * (mean + bonus), mean + bonus, mean, bonus, error)
            for arm, mean, bonus, error in zip(self._arms, self.answers.states.mean.tolist(), bonuses, errors)  # noqa: B905
        ]
        if len(set(map(_SCORE, ranking))) < len(ranking):
            (random if self._seed is None else random.Random(self._seed)).shuffle(ranking)
        ranking.sort(key=_SCORE, reverse=True)
        return Choice(ranking[0].id, ranking)


def check_arms(arms: Any) -> list[Arm]:
    if type(arms) is not list and not isinstance(arms, Iterable):
        raise InputError(f"must be a list of Arm, not {reprlib.repr(arms)}", "arms")
    listed = list(arms)
    ids = [arm.id for arm in listed if isinstance(arm, Arm)]
    if len(ids) < len(listed):
        place = next(place for place, arm in enumerate(listed) if not isinstance(arm, Arm))
        raise InputError(f"must be an Arm, not {reprlib.repr(listed[place])}", f"arms[{place}]")
    check_unique(ids)
    return listed


def arm_states(arms: list[Any], prior: tuple[float, float]) -> tuple[States, float]:
    """The arms' posteriors, and their evidence in all."""
    if arms[0].mean is not None:
        return _gaussian_states(arms)
    prior_alpha, prior_beta = prior
    try:
        alpha = [arm.alpha or prior_alpha + arm.clicks for arm in arms]
    except TypeError:
        raise InputError(_MIXED, "arms") from None
    beta = [arm.beta or prior_beta + (arm.impressions - arm.clicks) for arm in arms]
    first, second = np.array(alpha), np.array(beta)
    return States(BERNOULLI, first, second, first / (first + second)), sum(alpha) + sum(beta)


def _gaussian_states(arms: list[Any]) -> tuple[States, float]:
    if any(arm.mean is None for arm in arms):
        raise InputError(_MIXED, "arms")
    rows = [(arm.n or arm.kappa, arm.a or math.inf, arm.mean, arm.sigma or math.sqrt(arm.b / arm.a)) for arm in arms]
    columns = np.array(rows).T.copy()
    return States(GAUSSIAN, *columns), float(columns[0].sum())


def default_discount(gamma: Any, horizon: Any, seen: float) -> tuple[Any, Any]:
    if gamma is None and horizon is None:
        gamma, horizon = 1.0 - 1.0 / policy.open_look_ahead(seen), math.inf
    else:
        gamma, horizon = check_discount(gamma, horizon)
    return np.array([gamma]), np.array([horizon])
