"""Deleting an expired record cannot be undone, so it does not believe a wall clock that has just jumped.

The wall clock less a steady one is constant until the wall clock jumps. Each such offset is remembered for an hour.
"""

from collections.abc import Callable

_PROBATION_SECONDS = 3_600.0


class TrustedTime:
    def __init__(self, steady_clock: Callable[[], float]) -> None:
        self._steady_clock = steady_clock
        self._last_seen: dict[int, float] = {}  # by offset, in whole seconds

    def note(self, wall_time: float) -> None:
        """A reading of the wall clock, or a time stored by an earlier process."""
        steady = self._steady_clock()
        self._last_seen = {
            offset: seen for offset, seen in self._last_seen.items() if steady - seen < _PROBATION_SECONDS
        }
        self._last_seen[round(wall_time - steady)] = steady

    @property
    def earliest(self) -> float:
        """The time that has surely come."""
        return self._steady_clock() + min(self._last_seen)

    @property
    def latest(self) -> float:
        """The time that has surely not passed."""
        return self._steady_clock() + max(self._last_seen)
