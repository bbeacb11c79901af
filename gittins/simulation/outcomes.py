"""A policy's results, run by run and in summary."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gittins._base.arrays import Floats, Integers


@dataclass
class Outcome:
    """One policy's results in a simulation. Amounts are weighted by the arms' values.

    Attributes:
        earned: Each run's total reward.
        lost: Each run's lost clicks: what the best arm was expected to earn, less what the arms shown were.
        best_on_top: For each run, whether the best arm was shown most in its last 10%, in the largest segment.
        impressions: The times at which `curve` is measured.
        curve: The mean of the lost clicks at each of those times.
        best_share: For each run, the share of that last 10% of pages which showed the best arm.
    """

    earned: Floats
    lost: Floats
    best_on_top: NDArray[np.bool_]
    impressions: Integers
    curve: Floats
    best_share: Floats


@dataclass
class Summary:
    """One policy's means over all runs.

    Attributes:
        policy: The policy's label.
        earned, lost: The mean reward, and the mean lost clicks.
        difference: The mean of this policy's loss less the first policy's. Below 0, this policy wins.
        lost_interval, difference_interval: Half the width of those means' 95% intervals.
        worst_tenth: The mean loss in the worst 10% of runs.
        best_on_top: The share of runs that ended with the best arm shown most.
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
    """Compare each policy with the first, run by run.

    Args:
        outcomes: What `simulate` returned.

    Returns:
        A summary for each policy, in the same order.

    Example:
        >>> from gittins.simulation import Scenario, simulate, summarise
        >>> outcomes = simulate(Scenario([0.1, 0.3], impressions=500), ["uniform", "thompson"], runs=20)
        >>> thompson = summarise(outcomes)[1]
        >>> thompson.difference + thompson.difference_interval < 0
        True
    """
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
