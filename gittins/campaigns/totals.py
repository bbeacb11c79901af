"""Making the policy's COUNT records: for single events, and for batches of totals."""

from typing import NamedTuple

import numpy as np

from gittins._base.arrays import Records
from gittins.policy.records import AGGREGATED, COUNT, DATED
from gittins.results.settings import ArmCounts


class Count(NamedTuple):
    """The fields of a COUNT record, in its order."""

    serial: int
    time: float
    impressions: float
    clicks: float
    reward: float
    squares: float
    delay: float
    arm: int
    segment: int
    slot: int
    source: int
    first: bool = False
    starting: bool = False
    restates: bool = False


def count_records(counts: list[Count]) -> Records:
    records = np.zeros(len(counts), COUNT)  # zeros, so that no stray memory is stored between the fields
    records[:] = counts
    return records


class Sums(NamedTuple):
    """One arm's totals in a batch."""

    impressions: int
    clicks: int
    reward: float
    squares: float

    @classmethod
    def of(cls, arm: ArmCounts) -> "Sums":
        return cls(arm.impressions, arm.clicks, arm.reward_sum or 0.0, arm.reward_squares or 0.0)

    def negated(self) -> "Sums":
        return Sums(-self.impressions, -self.clicks, -self.reward, -self.squares)


class Origin(NamedTuple):
    """Where a batch's totals belong. Unless it is `dated`, its `time` is when it came."""

    serial: int
    time: float
    dated: bool = False
    segment: int = 0
    slot: int = 0
    starting: bool = False


def total_counts(sums: dict[int, Sums], origin: Origin, restates: bool = False) -> Records:
    """The COUNTs for totals, which are given by the arms' places."""
    counts, source = list[Count](), DATED if origin.dated else AGGREGATED
    for place, own in sorted(sums.items(), key=lambda item: not item[1].impressions):
        if own.impressions or own.clicks:
            placing = place, origin.segment, origin.slot, source
            counts.append(Count(origin.serial, origin.time, *own, 0.0, *placing, not counts, origin.starting, restates))
    return count_records(counts)
