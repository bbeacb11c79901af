"""The doubly robust estimate's model of what an impression earns.

    earnings = the ad's latest value × (level + position + segment + ad + ad × segment)

It predicts each block of the log from the blocks before, and only then learns from it. So its errors are independent
of what was drawn in the block, and the estimate has no bias however the rates drift and the logged policy adapts. A
poor model only widens the interval.
"""

from typing import NamedTuple

import numpy as np

from gittins._base.arrays import Floats, Integers, Records
from gittins.evaluation.impressions import Impressions

_SPREAD = 0.3  # of each term before any evidence, as a share of the mean size of the rewards
_KEPT_BY_LEVEL = 0.5  # the share of its evidence that a term keeps from one block to the next
_KEPT = 0.95
_MOST_PAIRS = 1_000_000  # of ad and segment


class Block(NamedTuple):
    """Consecutive impressions, and the predictions for each."""

    rows: Records
    base: Floats  # the reward, without the ad's terms
    shown: Floats  # the earnings of the ad that was shown
    usual: Floats  # the earnings of the ads that were lately shown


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
    """It starts from the whole log's mean reward, and from each ad's first value.

    `excess` says how heavy the rewards' tail is: their mean size weighted by size, less their plain mean size. It is
    0 where every reward is one click.
    """

    def __init__(self, log: Impressions, segments: int) -> None:
        self._arm_count = arms = len(log.arms)
        sums, self._values = np.zeros(6), np.full(arms, np.nan)
        for _, rows in log.chunks():
            reward, value = rows["reward"], rows["value"]
            sums += [term.sum() for term in (reward, abs(reward), reward**2, reward != 0.0, value, value * reward)]
            first = np.flatnonzero(np.isnan(self._values)[rows["arm"]])[::-1]
            self._values[rows["arm"][first]] = value[first]
        self._mean, size, square, rate, self._usual_value, self.mean_earnings = sums / log.count
        self.excess = square / size - size / rate if size else 0.0
        prior = max((square - self._mean**2) / ((_SPREAD * size) ** 2 or 1.0), 1.0)
        self._paired = segments > 1 and segments * arms <= _MOST_PAIRS
        self._level = _Term(1, prior, _KEPT_BY_LEVEL)
        self._position, self._segment = _Term(log.last_position + 1, prior, _KEPT), _Term(segments, prior, _KEPT)
        self._arm, self._pair = _Term(arms, prior, _KEPT), _Term(segments * arms * self._paired, prior, _KEPT)

    def predict(self, rows: Records) -> Block:
        level = self._mean + self._level.effects[0]
        base = level + self._position.effects[rows["position"]] + self._segment.effects[rows["segment"]]
        return Block(rows, base, self.earnings(rows["segment"], rows["arm"], base, 1), self._usual_value * base)

    def earnings(self, segments: Integers, arms: Integers, bases: Floats, counts: Integers | int) -> Floats:
        """What an ad would earn on `counts` rows of a segment, whose bases add up to `bases`. The arrays broadcast."""
        return np.asarray(self._values[arms] * (bases + counts * self._effect(segments, arms)))

    def learn(self, block: Block) -> None:
        rows = block.rows
        residuals = rows["reward"] - block.base - self._effect(rows["segment"], rows["arm"])
        self._level.learn(np.zeros(len(rows), int), residuals)
        for term, name in ((self._position, "position"), (self._segment, "segment"), (self._arm, "arm")):
            term.learn(rows[name].astype(int), residuals)
        if self._paired:
            self._pair.learn(self._pairs(rows["segment"], rows["arm"]), residuals)
        shown = self._arm.effects[rows["arm"]].mean()  # goes to the level, so that the base stays the usual reward
        self._arm.effects -= shown
        self._level.effects += shown
        self._values[rows["arm"]], self._usual_value = rows["value"], rows["value"].mean()

    def _effect(self, segments: Integers, arms: Integers) -> Floats:
        paired = self._pair.effects[self._pairs(segments, arms)] if self._paired else 0.0
        return np.asarray(self._arm.effects[arms] + paired)

    def _pairs(self, segments: Integers, arms: Integers) -> Integers:
        return np.asarray(segments.astype(int) * self._arm_count + arms)
