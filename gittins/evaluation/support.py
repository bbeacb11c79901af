"""Where each ad had a chance of being shown. A log does not list the eligible ads, so that is inferred.

A row's *exposure* is the least chance that any eligible ad had of it. Summed over a stretch of rows, it is the least
number of times that such an ad is expected there. An ad that goes unseen through the exposure x was eligible with a
chance below exp(−x), so past a `limit` of about 16 it counts as absent. So does an ad unseen in a stretch that shows as
many other ads as were eligible. Only what was shown is used, never the clicks.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gittins._base.arrays import Floats, Integers, Records
from gittins.evaluation.impressions import CHUNK, MAX_SEGMENTS, Impressions

Flags = NDArray[np.bool_]
_FALSE_ABSENCES = 1e-3  # expected in a whole log
_MOST_EDITS = 100_000  # with more changes in the count of eligible ads, callers are choosing them by request
_MOST_STRETCHES = 200  # of one such count, each read by itself


class Absence(NamedTuple):
    """The arm had no chance from the row `start` up to the row `stop`."""

    arm: int
    start: int
    stop: int


class _Gaps:
    """Finds the stretches in which an arm goes unseen through more exposure than its limit."""

    def __init__(self, limits: Floats) -> None:
        self.exposure, self._limits = 0.0, limits
        self._last_row, self._last_exposure = np.full(len(limits), -1), np.zeros(len(limits))
        self.found: list[tuple[Absence, float, float]] = []  # each with the exposure at its two ends

    def add(self, arms: Integers, rows: Integers, exposure: Floats) -> None:
        """Sightings, in order, each with the exposure up to it."""
        if not len(arms):
            return
        order = np.argsort(arms.astype(np.min_scalar_type(len(self._limits))), kind="stable")
        arms, rows, exposure = arms[order], rows[order], exposure[order]
        first = np.diff(arms, prepend=-1) != 0
        since_row = np.where(first, self._last_row[arms], np.roll(rows, 1))
        since = np.where(first, self._last_exposure[arms], np.roll(exposure, 1))
        for at in np.flatnonzero(exposure - since > self._limits[arms]):
            self.found.append((Absence(arms[at], since_row[at] + 1, rows[at]), since[at], exposure[at]))
        last = np.roll(first, -1)
        self._last_row[arms[last]], self._last_exposure[arms[last]] = rows[last], exposure[last]

    def close(self, count: int) -> None:
        arms = np.arange(len(self._limits))
        self.add(arms, np.full(len(arms), count), np.full(len(arms), self.exposure))


class Support:
    """`barred`, of shape (segments, arms), marks each ad that had no chance in a segment while it played in others."""

    def __init__(self, log: Impressions) -> None:
        self._log = log
        self._has_shares = {"holdout_share", "eligible"} <= log.roles
        self._seen = np.zeros((len(log.segments) + (len(log.segments) == MAX_SEGMENTS), len(log.arms)), bool)
        exposure = np.zeros(len(self._seen))
        for _, rows in log.chunks():
            self._seen[rows["segment"], rows["arm"]] = True
            exposure += np.bincount(rows["segment"], self._exposure(rows), len(exposure))
        self._limit = math.log((1.0 + exposure.sum()) * len(log.arms) / _FALSE_ABSENCES)
        reach = np.einsum("s,sa->a", exposure, self._seen) / (exposure.sum() or 1.0)  # a targeted ad is seen less
        self._absences = self._find_absences(self._limit / np.maximum(reach, 1e-12))
        self._absences += self._find_lapses() if "holdout" in log.roles and not self._has_shares else []
        self.barred = self._find_barred(exposure)

    def blocks(self, size: int) -> Iterator[tuple[Records, Flags]]:
        """The rows in which every eligible ad had a chance, at most `size` at a time, with the ads then playing."""
        changes: dict[int, list[tuple[int, int]]] = {0: [], self._log.count: []}
        for arm, start, stop in self._absences:
            changes.setdefault(start, []).append((arm, 1))
            changes.setdefault(stop, []).append((arm, -1))
        absent = np.zeros(len(self._log.arms) + 1, int)  # the last stands for the holdout
        for start, stop in pairwise(sorted(changes)):
            for arm, change in changes[start]:
                absent[arm] += change
            for first in () if absent[-1] else range(start, stop, size):
                rows = self._log.read(first, min(first + size, stop))
                explored = rows["holdout_share"] > 0.0 if self._has_shares else rows["propensity"] < 1.0
                if explored.any():
                    yield rows if explored.all() else rows.compress(explored), absent[:-1] == 0

    def _exposure(self, rows: Records) -> Floats:
        if self._has_shares:
            return np.asarray(rows["holdout_share"] / rows["eligible"], float)
        if "holdout" in self._log.roles:
            return np.asarray(rows["holdout"] / np.count_nonzero(np.bincount(rows["arm"])))
        return np.where(rows["propensity"] < 1.0, self._log.least_propensity, 0.0)

    def _find_absences(self, limits: Floats) -> list[Absence]:
        """Where the count of eligible ads changes near the end of a gap, the absence ends exactly there."""
        gaps, eligible = _Gaps(limits), self._log.read(0, 1)["eligible"][0]
        edits = np.empty((3, 0))  # each change's row, exposure and size
        for start, rows in self._log.chunks():
            exposure = gaps.exposure + np.cumsum(self._exposure(rows))
            gaps.add(rows["arm"], start + np.arange(len(rows)), exposure)
            if edits.shape[1] <= _MOST_EDITS:
                at = np.flatnonzero(steps := np.diff(rows["eligible"], prepend=eligible))
                edits = np.hstack([edits, [start + at, exposure[at], steps[at]]])
            gaps.exposure, eligible = exposure[-1], rows["eligible"][-1]
        gaps.close(self._log.count)

        falls, rises, near, absences = edits[:2, edits[2] < 0], edits[:2, edits[2] > 0], self._limit / 2, []
        for (arm, start, stop), since, until in gaps.found:
            fall, rise = np.searchsorted(falls[0], start), np.searchsorted(rises[0], stop, "right") - 1
            if start > 0 and fall < falls.shape[1] and falls[1, fall] - since < near:
                start = int(falls[0, fall])
            if stop < self._log.count and rise >= 0 and until - rises[1, rise] < near:
                stop = int(rises[0, rise])
            absences.append(Absence(arm, start, stop))
        return absences + self._find_outnumbered(edits[0].astype(int).tolist())

    def _find_outnumbered(self, edits: list[int]) -> list[Absence]:
        """Absences too short for their exposure to show them. `edits` are the rows at which `eligible` changes."""
        log, absences = self._log, []
        if not edits or len(edits) > _MOST_STRETCHES or len(edits) * len(log.arms) > _MOST_EDITS:
            return []
        for start, stop in pairwise([0, *edits, log.count]):
            seen = np.zeros(len(log.arms), bool)
            for first in range(start, stop, CHUNK):
                seen[log.read(first, min(first + CHUNK, stop))["arm"]] = True
            if seen.sum() == log.read(start, start + 1)["eligible"][0]:
                absences += [Absence(arm, start, stop) for arm in np.flatnonzero(~seen).tolist()]
        return absences

    def _find_lapses(self) -> list[Absence]:
        """The stretches with no holdout, in a log that only marks the holdout's rows."""
        log = self._log
        least_share = 2.0 * log.least_propensity / log.last_position  # of two ads or more, by the page
        gaps, marked = _Gaps(np.array([self._limit])), False
        for start, rows in log.chunks():
            at = start + np.flatnonzero(rows["holdout"])
            gaps.add(np.zeros_like(at), at, at.astype(float) * least_share)
            marked |= len(at) > 0
        gaps.exposure = log.count * least_share
        gaps.close(log.count)
        return [gap._replace(arm=-1) for gap, _, _ in gaps.found] if marked else [Absence(-1, 0, log.count)]

    def _find_barred(self, exposure: Floats) -> Flags:
        barred = ~self._seen & (exposure > self._limit)[:, None]
        segments, arms = np.nonzero(barred)
        missed = np.zeros(len(arms))
        for rows, playing in self.blocks(CHUNK) if len(arms) else ():
            missed += np.bincount(rows["segment"], self._exposure(rows), len(exposure))[segments] * playing[arms]
        barred[segments, arms] = missed > self._limit
        return barred
