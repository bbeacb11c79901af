"""How much more the policy earns than the holdout, which is served at random.

The two are compared within each *period* of one holdout share, and each click counts at the value that was in force
at its decision. So no edit, and no change in the traffic, can tilt the comparison.
"""

import math
from bisect import bisect_right
from dataclasses import astuple, dataclass
from typing import Any

from gittins.results.status import Lift

_LEAST_CLICKS = 5
_MAX_PERIODS = 1_000  # older ones are forgotten
_SCALE_BITS = 128  # sums are integers in this fixed point, so that taking back a vast reward is exact


@dataclass
class Tally:
    impressions: int = 0
    clicks: int = 0
    earned: int = 0
    squares: int = 0

    def add(self, impressions: int, clicks: int, earned: float, squares: float) -> None:
        self.impressions += impressions
        self.clicks += clicks
        self.earned += int(math.ldexp(earned, _SCALE_BITS))
        self.squares += int(math.ldexp(squares, _SCALE_BITS))

    def mean_and_variance(self) -> tuple[float, float]:
        """What an impression earned, and the squared standard error of that."""
        mean, squares = (math.ldexp(total, -_SCALE_BITS) / self.impressions for total in (self.earned, self.squares))
        return mean, max(squares - mean * mean, 0.0) / self.impressions


@dataclass
class Period:
    first_serial: int
    holdout: float
    policy: Tally
    random: Tally

    def as_list(self) -> list[Any]:
        """For JSON, whose numbers cannot hold the sums."""
        return [self.first_serial, self.holdout, *(list(map(hex, astuple(t))) for t in (self.policy, self.random))]

    @classmethod
    def from_list(cls, stored: list[Any]) -> "Period":
        return cls(stored[0], stored[1], *(Tally(*(int(number, 16) for number in sums)) for sums in stored[2:]))


class Periods:
    """`changed` holds, by their first serials, those that have changed since it was last cleared."""

    def __init__(self) -> None:
        self.all: list[Period] = []
        self.changed: dict[int, Period] = {}

    def put(self, period: Period) -> None:
        self.all = [other for other in self.all if other.first_serial != period.first_serial][1 - _MAX_PERIODS :]
        self.all.insert(self._after(period.first_serial), period)

    def start(self, serial: int, holdout: float) -> None:
        if holdout != (self.all[-1].holdout if self.all else 0.0):
            self.put(Period(serial, holdout, Tally(), Tally()))

    def _after(self, serial: int) -> int:
        return bisect_right(self.all, serial, key=lambda period: period.first_serial)

    def add(self, serial: int, held_out: bool, impressions: int, clicks: int = 0, earned: float = 0.0) -> None:
        """Count impressions or a click, with what it `earned`. A count of −1 takes one back."""
        if (place := self._after(serial)) and (period := self.all[place - 1]).holdout:
            tally = period.random if held_out else period.policy
            tally.add(impressions, clicks, clicks * earned, clicks * earned * earned)
            self.changed[period.first_serial] = period

    def lift(self) -> Lift | None:
        """The policy's earnings over what the holdout's rates would have given, with a normal interval on the log."""
        compared = [p for p in self.all if p.policy.impressions > 0 and p.random.impressions > 0]
        totals, variance = [], 0.0
        for tallies in ([p.policy for p in compared], [p.random for p in compared]):
            rows = [(p.policy.impressions, *t.mean_and_variance()) for p, t in zip(compared, tallies, strict=True)]
            total = sum(shown * mean for shown, mean, _ in rows)
            if sum(tally.clicks for tally in tallies) < _LEAST_CLICKS or total <= 0:
                return None
            totals.append(total)
            variance += sum((shown / total) ** 2 * error for shown, _, error in rows)
        ratio, factor = totals[0] / totals[1], math.exp(min(1.96 * math.sqrt(variance), 100.0))
        return Lift(ratio - 1, ratio / factor - 1, ratio * factor - 1)
