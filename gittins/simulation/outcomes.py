"""A policy's results, run by run and in summary."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gittins._base.arrays import Floats, Integers


@dataclass
class Outcome:
    """An entry for each run: its return, its pseudo-regret, and whether the best arm led its last tenth.

    `best_share` is the share of that tenth's pages which showed the best arm. Both are for the largest segment.
    `curve` is the mean pseudo-regret after each of `impressions`. Amounts are weighted by the arms' values.
    """

    earned: Floats
    lost: Floats
    best_on_top: NDArray[np.bool_]
    impressions: Integers
    curve: Floats
    best_share: Floats


@dataclass
class Summary:
    """Means over runs, each with the half-width of its 95% interval.

    `difference` is this policy's loss less the first policy's, run by run; below 0 this one wins.
    """

    policy: str
    earned: float
    lost: float
    lost_interval: float
    difference: float
    difference_interval: float
    worst_tenth: float
    best_on_top: float


def summarise(outcomes: dict[str, Outcome]) -> list[Summary]:
    from scipy.special import stdtrit

    first = next(iter(outcomes.values())).lost

    def with_interval(samples: Floats) -> tuple[float, float]:
        error = samples.std(ddof=1) / math.sqrt(len(samples))
        return float(samples.mean()), float(stdtrit(len(samples) - 1, 0.975) * error)

    return [
        Summary(
            name,
            float(outcome.earned.mean()),
            *with_interval(outcome.lost),
            *with_interval(outcome.lost - first),
            worst_tenth=float(np.sort(outcome.lost)[-math.ceil(len(first) / 10) :].mean()),
            best_on_top=float(outcome.best_on_top.mean()),
        )
        for name, outcome in outcomes.items()
    ]
