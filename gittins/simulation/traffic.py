"""How traffic moves, in parts that can be mixed or replaced, and the named worlds made of them.

A *level part* gives the logarithm of a factor on every arm's rate, and an *arm part* gives one for each arm. Both
take a random generator and `times`, which are shares of the run, from 0 to 1. An arm part also takes the run's rates.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gittins._base import checks
from gittins._base.arrays import Floats
from gittins.errors import InputError

LevelPart = Callable[[np.random.Generator, Floats], Floats]  # to the shape (times,)
ArmPart = Callable[[np.random.Generator, Floats, Floats], Floats]  # to the shape (times, arms)


@dataclass(frozen=True)
class Swing:
    """A level part: rates are multiplied by 1 + size·sin, with `cycles` in a run, from a random phase."""

    size: float = 0.4
    cycles: float = 7.0

    def __call__(self, rng: np.random.Generator, times: Floats) -> Floats:
        return np.log1p(self.size * np.sin(2.0 * np.pi * (self.cycles * times + rng.random())))


@dataclass(frozen=True)
class Decay:
    """A level part: log-rates fall evenly, by `size` in all."""

    size: float = 0.7

    def __call__(self, rng: np.random.Generator, times: Floats) -> Floats:
        return -self.size * times


@dataclass(frozen=True)
class Bots:
    """A level part: rates are multiplied by `factor` in `bursts`, each lasting the share `length` of the run."""

    bursts: int = 3
    length: float = 0.02
    factor: float = 0.1

    def __call__(self, rng: np.random.Generator, times: Floats) -> Floats:
        since = times[:, None] - rng.uniform(0.0, 1.0 - self.length, self.bursts)
        return np.where(((since >= 0.0) & (since < self.length)).any(axis=1), np.log(self.factor), 0.0)


@dataclass(frozen=True)
class Wander:
    """An arm part: each log-rate walks by itself, with this deviation over the run."""

    deviation: float

    def __call__(self, rng: np.random.Generator, times: Floats, rates: Floats) -> Floats:
        return rng.normal(0.0, self.deviation / np.sqrt(len(times)), (len(times), len(rates))).cumsum(axis=0)


@dataclass(frozen=True)
class Jump:
    """An arm part: one arm's log-rate changes by `size`, at a time between 20% and 70% of the run."""

    arm: Literal["best", "median"]
    size: float

    def __call__(self, rng: np.random.Generator, times: Floats, rates: Floats) -> Floats:
        changes, order = np.zeros((len(times), len(rates))), np.argsort(rates)
        changes[times >= rng.uniform(0.2, 0.7), order[-1 if self.arm == "best" else len(rates) // 2]] = self.size
        return changes


@dataclass(frozen=True)
class Traffic:
    """What happens to a scenario's rates, and to its pages.

    There are `segments`, with shares in proportion to 1/rank. Their log-levels have the deviation `segment_level`,
    and each arm differs in each segment by `segment_effect`. A page has a slot for each factor in `slots`. The share
    `newcomers` of the arms join between 10% and 70% of the run. With `basket_sigma`, a click earns a lognormal amount
    of that shape, and the logarithms of the arms' mean amounts have the deviation `basket_spread`.
    """

    level: tuple[LevelPart, ...] = ()
    arms: tuple[ArmPart, ...] = ()
    segments: int = 1
    segment_level: float = 0.4
    segment_effect: float = 0.0
    slots: tuple[float, ...] = (1.0,)
    newcomers: float = 0.0
    basket_sigma: float = 0.0
    basket_spread: float = 0.2

    def __post_init__(self) -> None:
        checks.whole(self.segments, "segments", 1, 1_000)
        checks.whole(len(self.slots), "slots", 1, 100)
        for factor in self.slots:
            checks.positive(factor, "slots")
        checks.number(self.newcomers, "newcomers", 0.0, 1.0)
        for name in ("segment_level", "segment_effect", "basket_sigma", "basket_spread"):
            checks.number(getattr(self, name), name, 0.0, 10.0)


WORLDS = {
    "still": Traffic(),
    "swing": Traffic(level=(Swing(),)),
    "decay": Traffic(level=(Decay(),)),
    "bots": Traffic(level=(Bots(),)),
    "slow": Traffic(arms=(Wander(0.2),)),
    "wander": Traffic(arms=(Wander(0.6),)),
    "break": Traffic(arms=(Jump("best", -0.9),)),
    "rise": Traffic(arms=(Jump("median", 0.9),)),
    "mixed": Traffic(level=(Swing(), Bots()), arms=(Wander(0.2),)),
    "rough": Traffic(level=(Swing(),), arms=(Wander(0.6),)),
    "segments-alike": Traffic(segments=12),
    "segments-near": Traffic(segments=12, segment_effect=0.1),
    "segments-apart": Traffic(segments=12, segment_effect=0.3),
    "slots": Traffic(slots=(1.0, 0.48, 0.34)),
    "slots-alike": Traffic(slots=(1.0, 1.0, 1.0)),
}


def named_traffic(name: str) -> Traffic:
    if not isinstance(name, str) or name not in WORLDS:
        raise InputError(f"{name!r} is not one of {', '.join(WORLDS)}", "traffic")
    return WORLDS[name]


def typical_rates(problems: int, seed: int | None = 0, arm_count: int = 8, rate: float = 0.015) -> Floats:
    """(problems, arms) rates: log `rate`, plus N(0, 0.5²) for the problem, plus N(0, 0.3²) for the arm."""
    rng = np.random.default_rng(checks.seed(seed))
    logs = rng.normal(0.0, 0.5, (problems, 1)) + rng.normal(0.0, 0.3, (problems, arm_count))
    return np.minimum(rate * np.exp(logs), 0.95)
