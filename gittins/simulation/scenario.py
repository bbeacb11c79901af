"""What is simulated."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gittins._base import arrays, checks
from gittins._base.arrays import Floats
from gittins.arms import MAX_ARMS, Arm, check_mean
from gittins.errors import InputError, LimitError
from gittins.policy import defaults
from gittins.policy.defaults import Tuning
from gittins.policy.prior import learnt_prior
from gittins.simulation.traffic import Traffic, named_traffic

MAX_DECISIONS = 10**6  # in one run
MAX_IMPRESSIONS = 10**9
_DEFAULT_DECISIONS = 2_000


@dataclass(init=False)
class Scenario:
    """The arms and the traffic to simulate. Times count impressions, or pages where a page has several slots.

    Args:
        rates: Each arm's true click rate. A row for each of several problems may be given instead.
        impressions: The length of a run.
        values: What a click on each arm is worth.
        sigma: If given, rewards are Gaussian with this standard deviation, and `rates` are their means.
        block: The impressions served in one step, between two arrivals of clicks. By default a run has at most
            2,000 steps.
        delay: The mean of a click's delay, which is exponential.
        batch: Clicks are reported only this often.
        drift: The standard deviation of each log-rate's wandering over a run; for Gaussian means, in units of `sigma`.
        half_life: Every policy forgets at this pace.
        traffic: A `Traffic`, or the name of one in `WORLDS`.

    Raises:
        InputError: An argument is out of range, or there are fewer than two arms or fewer arms than slots.
        LimitError: There are too many arms, or a run would have over a million steps.

    Example:
        >>> from gittins.simulation import Scenario
        >>> scenario = Scenario([0.010, 0.012], impressions=100_000, delay=2_000, traffic="swing")
        >>> scenario.arm_count, scenario.block, scenario.late
        (2, 50, True)
    """

    rates: Floats
    impressions: int
    values: Floats
    sigma: Floats | None
    block: int
    delay: float
    batch: int
    drift: float
    half_life: float
    traffic: Traffic

    def __init__(
        self,
        rates: ArrayLike,
        impressions: float,
        *,
        values: ArrayLike = 1.0,
        sigma: ArrayLike | None = None,
        block: float | None = None,
        delay: float = 0.0,
        batch: float = 1,
        drift: float = 0.0,
        half_life: float | None = None,
        traffic: Traffic | str = "still",
    ) -> None:
        check_rate = check_mean if sigma is not None else lambda rate, field: checks.number(rate, field, 0.0, 1.0)
        self.rates = np.atleast_2d(arrays.floats(rates, "rates", check_rate))
        if self.rates.ndim != 2 or self.rates.shape[1] < 2 or not len(self.rates):
            raise InputError("must be a list of two arms or more, or a row of them for each problem", "rates")
        if self.arm_count > MAX_ARMS:
            raise LimitError(f"must hold at most {MAX_ARMS:,} arms", "rates")
        self.values = self._per_arm(
            arrays.floats(values, "values", lambda v, f: checks.number(v, f, 0, 1e30)), "values"
        )
        self.sigma = None if sigma is None else self._per_arm(arrays.floats(sigma, "sigma", checks.positive), "sigma")
        self.impressions = checks.whole(impressions, "impressions", 1, MAX_IMPRESSIONS)
        self.block = checks.whole(
            math.ceil(self.impressions / _DEFAULT_DECISIONS) if block is None else block, "block", 1
        )
        if self.impressions > MAX_DECISIONS * self.block:
            raise LimitError(f"is too small: a run may hold at most {MAX_DECISIONS:,} decisions", "block")
        self.delay, self.batch = checks.number(delay, "delay", 0.0, 1e12), checks.whole(batch, "batch", 1)
        self.drift = checks.number(drift, "drift", 0.0, 10.0)
        self.half_life = math.inf if half_life is None else checks.positive(half_life, "half_life", 1.0)
        self.traffic = traffic if isinstance(traffic, Traffic) else named_traffic(traffic)
        if self.sigma is not None and self.traffic != Traffic():
            raise InputError("applies to clicks, not to Gaussian rewards", "traffic")
        if len(self.traffic.slots) > self.arm_count:
            raise InputError(
                f"has {len(self.traffic.slots)} slots, and there are only {self.arm_count} arms", "traffic"
            )

    def _per_arm(self, given: Floats, field: str) -> Floats:
        if given.shape not in ((), (self.arm_count,)):
            raise InputError(f"must be one number, or one for each of the {self.arm_count} arms", field)
        return np.full(self.arm_count, given)

    @property
    def arm_count(self) -> int:
        """The number of arms in each problem."""
        return int(self.rates.shape[1])

    @property
    def late(self) -> bool:
        """Whether a decision can come before the last one's clicks."""
        return self.delay > 0 or self.block % self.batch != 0


def shrunk_rates(arms: Sequence[Arm]) -> list[float]:
    """Each arm's posterior mean under the prior that fits them all, so that 2 clicks in 2 is not taken as 100%."""
    counts = [
        (arm.alpha, arm.alpha + arm.beta) if arm.alpha and arm.beta else (arm.clicks or 0, arm.impressions or 0)
        for arm in arms
    ]
    clicks, impressions = np.array(counts, float).T.copy()
    if not clicks.any():
        raise InputError("the ads have no clicks, so there is nothing to simulate")
    alpha, beta, _ = learnt_prior(defaults.rules(tuning=Tuning(optimism=0.0))[0], clicks, impressions)
    given = np.array([arm.alpha is not None for arm in arms])
    return list(
        np.where(given, clicks / np.maximum(impressions, 1e-300), (clicks + alpha) / (impressions + alpha + beta))
    )
