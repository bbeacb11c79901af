"""What `choose` and `allocate` return."""

import random
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from gittins.arms import Arm

_SCORE = attrgetter("score")


@dataclass  # without slots, which orjson writes at half the speed
class Ranked:
    """An arm's evidence: score = value × index, index = mean + bonus, and the bonus is within `error`."""

    id: str
    score: float
    index: float
    mean: float
    bonus: float
    error: float


@dataclass
class RankedWithStanding(Ranked):
    """An arm's evidence, and how it stands against the others by value × rate.

    `probability_best` is the chance that it earns the most. `expected_loss` is the value for each impression that
    showing only this arm would lose against the best one. Its rate, or its mean reward, lies from `lower` to `upper`
    with a chance of 95%.
    """

    probability_best: float
    expected_loss: float
    lower: float
    upper: float


@dataclass(slots=True)  # so that orjson and pydantic ask for each field, which makes a deferred ranking
class Choice:
    """The arm to show, all the arms, best first, and the `prior` [alpha, beta] that counts were added to."""

    arm: str
    ranking: list[Ranked]
    prior: list[float] | None = None


def _deferrable(slot: Any, doc: str) -> property:
    """A slot that may hold a function, which its result replaces when the slot is first read."""
    read, write = slot.__get__, slot.__set__

    def result(owner: object) -> Any:
        if callable(value := read(owner)):
            write(owner, value := value())
        return value

    return property(result, write, doc=doc)


# Making the ranking takes longer than choosing, and many callers read only `arm`.
Choice.ranking = _deferrable(Choice.ranking, "All the arms, best first.")  # type: ignore[assignment, misc]


@dataclass(slots=True)
class ChoiceWithStandings:
    """A choice with each arm's standing.

    The `leader` has the least expected loss, so it is the arm to keep if learning stops now. It need not be the `arm`
    to show next, whose score includes what is left to learn.
    """

    arm: str
    ranking: list[RankedWithStanding]
    prior: list[float] | None
    leader: str


def ranked(
    arms: Iterable[Arm], means: Iterable[float], bonuses: Iterable[float], errors: Iterable[float], seed: int | None
) -> list[Ranked]:
    """The arms with their evidence, best first. Ties break at random, repeatably with a `seed`."""
    ranking, scores, new = [], set(), object.__new__  # calling `Ranked` would make `choose` a tenth slower
    for arm, mean, bonus, error in zip(arms, means, bonuses, errors):  # noqa: B905
        ranking.append(entry := new(Ranked))
        entry.id = arm.id
        entry.score = score = arm.value * (index := mean + bonus)
        entry.index, entry.mean = index, mean
        entry.bonus, entry.error = bonus, error
        scores.add(score)
    if len(scores) < len(ranking):
        (random if seed is None else random.Random(seed)).shuffle(ranking)
    ranking.sort(key=_SCORE, reverse=True)
    return ranking


@dataclass(slots=True)
class Allocation:
    """Impressions by arm id, and the `prior` [alpha, beta] that counts were added to."""

    allocation: dict[str, int]
    prior: list[float] | None = None
