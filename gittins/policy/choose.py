"""`choose`: a lookup, then any solves, then a decision; the service runs the same steps."""

import random
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

from gittins._base import checks
from gittins.arms import Arm, check_arms
from gittins.indices.lookup import Lookup
from gittins.policy.arm_posteriors import arm_posteriors, discount
from gittins.results.choices import Choice, Ranked
from gittins.solvers.query import DEFAULT
from gittins.tables.loading import Tables, default_tables

_SCORE = attrgetter("score")


def choose(
    arms: Iterable[Arm],
    *,
    gamma: float | None = None,
    horizon: float | None = None,
    prior: Sequence[float] | None = None,
    seed: int | None = None,
) -> Choice:
    """The arm with the highest value × index. Ties break at random, repeatably with a `seed`.

    Given neither `gamma` nor `horizon`, the look-ahead grows with the evidence, so that learning never stops.
    `prior` applies to arms given by counts, and is learnt from the arms unless it is given.
    """
    pending = PendingChoice(default_tables(), arms, gamma, horizon, prior, seed)
    pending.lookup.solved()
    return pending.choice()


class PendingChoice:
    """A choice under way: complete `lookup`, then take the `choice`."""

    __slots__ = ("_arms", "_prior", "_seed", "lookup")

    def __init__(self, tables: Tables, arms: Any, gamma: Any, horizon: Any, prior: Any, seed: Any) -> None:
        self._arms, self._seed = check_arms(arms), checks.seed(seed)
        found = arm_posteriors(self._arms, prior)
        self._prior = found.prior
        self.lookup = Lookup(tables, found.states, *discount(gamma, horizon, found, 0), DEFAULT)

    def choice(self) -> Choice:
        bonuses, errors = self.lookup.bonus_and_error.tolist()
        ranking = [
            Ranked(arm.id, arm.value * (mean + bonus), mean + bonus, mean, bonus, error)
            for arm, mean, bonus, error in zip(self._arms, self.lookup.states.mean.tolist(), bonuses, errors)  # noqa: B905
        ]
        if len(set(map(_SCORE, ranking))) < len(ranking):
            (random if self._seed is None else random.Random(self._seed)).shuffle(ranking)
        ranking.sort(key=_SCORE, reverse=True)
        return Choice(ranking[0].id, ranking, self._prior)
