"""The doubly robust estimate's model of what an impression earns.

    earnings = level + position + segment + ad + ad × segment

It predicts each block of the log from the blocks before, and only then learns from it. So its errors are independent
of what was drawn in the block, and the estimate has no bias however the rates drift and the logged policy adapts. A
poor model only widens the interval.
"""

import numpy as np

from gittins._base.arrays import Floats, Integers, Records
from gittins.evaluation.impressions import Impressions

_SPREAD = 0.3  # of each term before any evidence, as a share of the mean size of the earnings
_KEPT_BY_LEVEL = 0.5  # the share of its evidence that a term keeps from one block to the next
_KEPT = 0.95
_MOST_PAIRS = 1_000_000  # of ad and segment


class _Term:
    """A running mean of residuals for each of its groups, shrunk to 0 as if by `prior` more rows."""

    def __init__(self, groups: int, prior: float, kept: float) -> None:
        self.effects, self._rows, self._prior, self._kept = np.zeros(groups), np.zeros(groups), prior, kept

    def learn(self, groups: Integers, residuals: Floats) -> None:
        """Takes what it explains out of `residuals`."""
        self._rows = self._kept * self._rows + np.bincount(groups, minlength=len(self._rows))
        steps = np.bincount(groups, residuals, len(self._rows)) / (self._rows + self._prior)
        self.effects += steps
        residuals -= steps[groups]


class OutcomeModel:
    """It starts from `mean`, the whole log's mean earnings."""

    def __init__(self, log: Impressions, segments: int) -> None:
        sums = np.zeros(3)
        for _, rows in log.chunks():
            sums += rows["earnings"].sum(), np.abs(rows["earnings"]).sum(), np.square(rows["earnings"]).sum()
        self.mean, size, square = sums / log.count
        prior = max((square - self.mean**2) / ((_SPREAD * size) ** 2 or 1.0), 1.0)
        self._arm_count = arms = len(log.arms)
        self._paired = segments > 1 and segments * arms <= _MOST_PAIRS
        self._level = _Term(1, prior, _KEPT_BY_LEVEL)
        self._position, self._segment = _Term(log.last_position + 1, prior, _KEPT), _Term(segments, prior, _KEPT)
        self._arm, self._pair = _Term(arms, prior, _KEPT), _Term(segments * arms * self._paired, prior, _KEPT)

    def base(self, rows: Records) -> Floats:
        """What each row would earn with the ads that were lately shown."""
        level = self.mean + self._level.effects[0]
        return np.asarray(level + self._position.effects[rows["position"]] + self._segment.effects[rows["segment"]])

    def effect(self, segments: Integers, arms: Integers) -> Floats:
        """What each ad adds to the base in its segment. The two arrays broadcast."""
        effects = self._arm.effects[arms]
        if self._paired:
            return np.asarray(effects + self._pair.effects[self._pairs(segments, arms)])
        return np.broadcast_to(effects, np.broadcast_shapes(segments.shape, arms.shape))

    def learn(self, rows: Records, residuals: Floats) -> None:
        """`residuals` are the earnings less the base and the effect. They are overwritten."""
        self._level.learn(np.zeros(len(rows), int), residuals)
        for term, name in ((self._position, "position"), (self._segment, "segment"), (self._arm, "arm")):
            term.learn(rows[name].astype(int), residuals)
        if self._paired:
            self._pair.learn(self._pairs(rows["segment"], rows["arm"]), residuals)
        shown = self._arm.effects[rows["arm"]].mean()
        self._arm.effects -= shown
        self._level.effects += shown

    def _pairs(self, segments: Integers, arms: Integers) -> Integers:
        return np.asarray(segments.astype(int) * self._arm_count + arms)
