"""What a solver returns."""

import math
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Solution:
    """An index as mean plus bonus. The true bonus lies from `least_bonus` to `most_bonus`.

    Those bounds are proven where `certified` is true, and estimated otherwise.
    """

    mean: float
    bonus: float
    least_bonus: float
    most_bonus: float
    certified: bool

    @property
    def index(self) -> float:
        """The best estimate of the index."""
        return self.mean + self.bonus

    @property
    def error(self) -> float:
        """How far the bonus may lie from the truth."""
        return max(self.bonus - self.least_bonus, self.most_bonus - self.bonus)

    @property
    def lower(self) -> float:
        """The least that the index can be."""
        return self.mean + self.least_bonus - self._rounding

    @property
    def upper(self) -> float:
        """The most that the index can be."""
        return self.mean + self.most_bonus + self._rounding

    @property
    def _rounding(self) -> float:
        return 3 * math.ulp(abs(self.mean) + self.most_bonus)
