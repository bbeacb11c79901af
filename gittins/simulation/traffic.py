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
    """A part of a `Traffic`'s level: all rates rise and fall in a sine wave, from a random phase.

    Args:
        size: The share by which rates rise and fall, from 0 to 0.999.
        cycles: The waves in one run.

    Raises:
        InputError: An argument is out of range.

    Example:
        >>> from gittins.simulation import Swing, Traffic
        >>> Traffic(level=(Swing(0.2),)).level
        (Swing(size=0.2, cycles=7.0),)
    """

    size: float = 0.4
    cycles: float = 7.0

    def __post_init__(self) -> None:
        checks.number(self.size, "size", 0.0, 0.999)
        checks.number(self.cycles, "cycles", 0.0, 1e9)

    def __call__(self, rng: np.random.Generator, times: Floats) -> Floats:
        return np.log1p(self.size * np.sin(2.0 * np.pi * (self.cycles * times + rng.random())))


@dataclass(frozen=True)
class Decay:
    """A part of a `Traffic`'s level: all log-rates fall evenly over the run.

    Args:
        size: The whole fall, from −10 to 10. A negative size is a rise.

    Raises:
        InputError: An argument is out of range.

    Example:
        >>> from gittins.simulation import Decay, Traffic
        >>> Traffic(level=(Decay(0.5),)).level
        (Decay(size=0.5),)
    """

    size: float = 0.7

    def __post_init__(self) -> None:
        checks.number(self.size, "size", -10.0, 10.0)

    def __call__(self, rng: np.random.Generator, times: Floats) -> Floats:
        return -self.size * times


@dataclass(frozen=True)
class Bots:
    """A part of a `Traffic`'s level: bursts of visitors who seldom click, at random times.

    Args:
        bursts: How many there are in a run.
        length: The share of the run that each lasts.
        factor: What every rate is multiplied by in a burst. It must be above 0.

    Raises:
        InputError: An argument is out of range.

    Example:
        >>> from gittins.simulation import Bots, Traffic
        >>> Traffic(level=(Bots(bursts=1),)).level
        (Bots(bursts=1, length=0.02, factor=0.1),)
    """

    bursts: int = 3
    length: float = 0.02
    factor: float = 0.1

    def __post_init__(self) -> None:
        checks.whole(self.bursts, "bursts", 0, 1_000)
        checks.number(self.length, "length", 0.0, 1.0)
        checks.positive(self.factor, "factor")

    def __call__(self, rng: np.random.Generator, times: Floats) -> Floats:
        since = times[:, None] - rng.uniform(0.0, 1.0 - self.length, self.bursts)
        return np.where(((since >= 0.0) & (since < self.length)).any(axis=1), np.log(self.factor), 0.0)


@dataclass(frozen=True)
class Wander:
    """A part of a `Traffic`'s arms: each log-rate takes a random walk of its own.

    Args:
        deviation: The standard deviation of the walk over the whole run, from 0 to 10.

    Raises:
        InputError: An argument is out of range.

    Example:
        >>> from gittins.simulation import Wander, Traffic
        >>> Traffic(arms=(Wander(0.2),)).arms
        (Wander(deviation=0.2),)
    """

    deviation: float

    def __post_init__(self) -> None:
        checks.number(self.deviation, "deviation", 0.0, 10.0)

    def __call__(self, rng: np.random.Generator, times: Floats, rates: Floats) -> Floats:
        return rng.normal(0.0, self.deviation / np.sqrt(len(times)), (len(times), len(rates))).cumsum(axis=0)


@dataclass(frozen=True)
class Jump:
    """A part of a `Traffic`'s arms: one arm's rate changes at once, between 20% and 70% of the way through the run.

    Args:
        arm: "best" or "median", by the rates at the start.
        size: The change in its log-rate, from −10 to 10.

    Raises:
        InputError: An argument is out of range.

    Example:
        >>> from gittins.simulation import Jump, Traffic
        >>> Traffic(arms=(Jump("best", -0.9),)).arms
        (Jump(arm='best', size=-0.9),)
    """

    arm: Literal["best", "median"]
    size: float

    def __post_init__(self) -> None:
        if self.arm not in ("best", "median"):
            raise InputError(f'must be "best" or "median", not {self.arm!r}', "arm")
        checks.number(self.size, "size", -10.0, 10.0)

    def __call__(self, rng: np.random.Generator, times: Floats, rates: Floats) -> Floats:
        changes, order = np.zeros((len(times), len(rates))), np.argsort(rates)
        changes[times >= rng.uniform(0.2, 0.7), order[-1 if self.arm == "best" else len(rates) // 2]] = self.size
        return changes


@dataclass(frozen=True)
class Traffic:
    """How a scenario's rates move, and what its pages are like.

    Args:
        level: Parts that move all rates together, such as `Swing`, `Decay` and `Bots`. Each is a function of a random
            generator and the times, from 0 to 1, and returns the logarithm of a factor for each time.
        arms: Parts that move each arm apart, such as `Wander` and `Jump`. Each also takes the run's rates, and returns
            the shape (times, arms).
        segments: How many kinds of visitor there are. Their shares are in proportion to 1/rank.
        segment_level: The standard deviation of the segments' log-levels.
        segment_effect: The standard deviation of each arm's own log-rate in each segment.
        slots: For each slot of a page, its factor on the click rate.
        newcomers: The share of the arms that join late, between 10% and 70% of the way through the run.
        basket_sigma: If above 0, a click earns a lognormal amount of this shape.
        basket_spread: The standard deviation of the logarithms of the arms' mean amounts.

    Raises:
        InputError: An argument is out of range.

    Example:
        >>> from gittins.simulation import WORLDS, Swing, Traffic, Wander
        >>> Traffic(level=(Swing(),), arms=(Wander(0.6),)) == WORLDS["rough"]
        True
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
    """Random click rates like those of real ads, for a `Scenario`.

    Each log-rate is log `rate`, plus N(0, 0.5²) for the problem, plus N(0, 0.3²) for the arm.

    Args:
        problems: How many sets of arms to draw.
        seed: Fixes the draws.
        arm_count: The arms in each set.
        rate: The median click rate.

    Returns:
        Rates of at most 0.95, with the shape (problems, arm_count).

    Raises:
        InputError: An argument is out of range.

    Example:
        >>> from gittins.simulation import typical_rates
        >>> typical_rates(200).shape
        (200, 8)
    """
    problems, arm_count = checks.whole(problems, "problems", 1), checks.whole(arm_count, "arm_count", 1)
    rate, rng = checks.number(rate, "rate", 0.0, 1.0), np.random.default_rng(checks.seed(seed))
    logs = rng.normal(0.0, 0.5, (problems, 1)) + rng.normal(0.0, 0.3, (problems, arm_count))
    return np.minimum(rate * np.exp(logs), 0.95)
