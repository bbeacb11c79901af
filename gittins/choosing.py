"""`choose` and `allocate`. Each is a lookup, then any solves, then a decision; the service runs the same steps."""

import math
import random
import reprlib
from collections.abc import Iterable
from operator import attrgetter
from typing import Any

import numpy as np

from gittins import checks, policy, sharing
from gittins.arms import UNIFORM_PRIOR, Arm, Choice, Ranked, check_prior, check_unique
from gittins.errors import InputError
from gittins.lookup import Answers, Tables, default_tables
from gittins.query import ANY, DEFAULT, check_discount
from gittins.states import BERNOULLI, GAUSSIAN, States

MAX_BATCH = 10**12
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
    contest = Contest(default_tables(), arms, gamma, horizon, prior, seed)
    contest.answers.solved()
    return contest.choice()


def allocate(
    arms: Iterable[Arm],
    count: int,
    *,
    gamma: float | None = None,
    horizon: float | None = None,
    prior: tuple[float, float] | None = None,
    seed: int | None = None,
) -> dict[str, int]:
    """Split `count` impressions among the arms before any feedback.

    Each goes to the highest score, narrows that arm's posterior and leaves its mean alone. The default
    `prior` is a weak one at the arms' pooled rate, since under Beta(1, 1) a new ad would take the whole batch.
    """
    batch = Batch(default_tables(), arms, count, gamma, horizon, prior, seed)
    batch.answers.solved()
    return batch.allocation()


class Contest:
    """A choice under way: complete `answers`, then take the `choice`."""

    __slots__ = ("_arms", "_seed", "answers")

    def __init__(self, tables: Tables, arms: Any, gamma: Any, horizon: Any, prior: Any, seed: Any) -> None:
        self._arms, self._seed = check_arms(arms), checks.seed(seed)
        states, seen = arm_states(self._arms, UNIFORM_PRIOR if prior is None else check_prior(prior))
        self.answers = Answers(tables, states, *_discount(gamma, horizon, seen), DEFAULT)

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


class Batch:
    """An allocation under way: complete `answers`, then take the `allocation`."""

    def __init__(self, tables: Tables, arms: Any, count: Any, gamma: Any, horizon: Any, prior: Any, seed: Any) -> None:
        self._arms, self._seed = check_arms(arms), checks.seed(seed)
        self._count = checks.whole(count, "count", 0, MAX_BATCH)
        self._states, seen = arm_states(self._arms, _pooled_prior(self._arms) if prior is None else check_prior(prior))
        family, first, second, mean, scale = self._states

        # Each arm's bonus is looked up along the path that the batch could take it, and interpolated between.
        self._evidence = first + second if family == BERNOULLI else first
        growth = sharing.growth(self._evidence, self._count)
        later_first = first[:, None] * growth
        if family == BERNOULLI:
            later_second = second[:, None] * growth
        else:
            later_second = second[:, None] + (later_first - first[:, None]) / 2
        steps = growth.shape[1]
        scales = None if scale is None else scale.repeat(steps)
        paths = States(family, later_first.ravel(), later_second.ravel(), mean.repeat(steps), scales)
        self.answers = Answers(tables, paths, *_discount(gamma, horizon, seen + self._count), ANY)

    def allocation(self) -> dict[str, int]:
        values = np.array([arm.value for arm in self._arms])
        bonuses = self.answers.bonus_and_error[0].reshape(len(values), -1)
        rng = np.random.default_rng(self._seed)
        counts = sharing.share(values * self._states.mean, values[:, None] * bonuses, self._evidence, self._count, rng)
        return dict(zip((arm.id for arm in self._arms), counts.tolist(), strict=True))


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


def _pooled_prior(arms: list[Arm]) -> tuple[float, float]:
    clicks = sum(arm.alpha or arm.clicks or 0 for arm in arms)
    misses = sum(arm.beta or (arm.impressions or 0) - (arm.clicks or 0) for arm in arms)
    return policy.weak_prior(float(clicks), float(misses))


def _discount(gamma: Any, horizon: Any, seen: float) -> tuple[Any, Any]:
    if gamma is None and horizon is None:
        gamma, horizon = 1.0 - 1.0 / policy.open_look_ahead(seen), math.inf
    else:
        gamma, horizon = check_discount(gamma, horizon)
    return np.array([gamma]), np.array([horizon])
