"""How much more the policy earns than an even split: as the holdout measures it, and as the model estimates it.

Policy and holdout are compared within each *period* of one holdout share, and each click counts at the value that was
in force at its decision. So no edit, and no change in the traffic, can tilt the comparison.
"""

import math
from bisect import bisect_right
from dataclasses import astuple, dataclass
from typing import Any, Literal

from gittins._base.arrays import Records
from gittins.policy import even_split
from gittins.policy.beliefs import Belief
from gittins.policy.distributions import Z_95
from gittins.policy.exposures import Exposures
from gittins.results.status import Lift

_LEAST_CLICKS = 5
_MOST_RESTRICTED = 0.05  # of the impressions: the model's even split is over all the arms, whichever were eligible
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

    def lift(self, numeric: bool) -> Lift | None:
        """The policy's earnings beside what the holdout's rates would have given. Each is normal in its logarithm."""
        compared = [p for p in self.all if p.policy.impressions > 0 and p.random.impressions > 0]
        totals, variances, in_clicks = [], [], not numeric
        for tallies in ([p.policy for p in compared], [p.random for p in compared]):
            rows = [(p.policy.impressions, *t.mean_and_variance()) for p, t in zip(compared, tallies, strict=True)]
            total = sum(shown * mean for shown, mean, _ in rows)
            if sum(tally.clicks for tally in tallies) < _LEAST_CLICKS or total <= 0:
                return None
            totals.append(total)
            variances.append(sum((shown / total) ** 2 * error for shown, _, error in rows))
            in_clicks &= all(tally.earned == tally.squares == tally.clicks << _SCALE_BITS for tally in tallies)
        (earned, even), (rise, even_rise) = totals, map(_factor, variances)
        below = math.hypot(earned * (1.0 - 1.0 / rise), even * (even_rise - 1.0))
        above = math.hypot(earned * (rise - 1.0), even * (1.0 - 1.0 / even_rise))
        return _lift(earned, even, sum(variances), (below, above), in_clicks, "holdout")


def modelled_lift(exposures: Exposures, beliefs: list[Belief], earlier_terms: Records) -> Lift | None:
    """Over all the campaign's traffic, once that has had a few clicks. The exposures must not have faded."""
    evidence, numeric = exposures.model.evidence, exposures.model.rules[0]["numeric"]
    terms = even_split.terms_so_far(earlier_terms, evidence)
    if not len(terms) or evidence.cells["clicks"] @ ~evidence.cells["starting"] < _LEAST_CLICKS:
        return None
    if evidence.totals[0]["restricted"] > _MOST_RESTRICTED * evidence.totals[0]["spent"]:
        return None
    if (found := even_split.compare(exposures, beliefs, terms)) is None:
        return None
    counted, reach = (terms["impressions"] > 0.0) | (terms["even_value"] > 0.0), Z_95 * math.sqrt(found.gain_variance)
    in_clicks = not numeric and bool((terms["value"][counted] == 1.0).all())
    return _lift(found.earned, found.even, found.ratio_variance, (reach, reach), in_clicks, "model")


def _factor(variance: float) -> float:
    """From a number to the top of its interval, given the variance of its logarithm."""
    return math.exp(min(Z_95 * math.sqrt(variance), 100.0))


def _lift(
    earned: float,
    even: float,
    ratio_variance: float,
    gain_margins: tuple[float, float],
    in_clicks: bool,
    method: Literal["holdout", "model"],
) -> Lift:
    ratio, factor, gained = earned / even, _factor(ratio_variance), earned - even
    gains = gained, gained - gain_margins[0], gained + gain_margins[1]
    return Lift(ratio - 1, ratio / factor - 1, ratio * factor - 1, *gains, "clicks" if in_clicks else "money", method)
