"""A campaign's traffic over time, as the service returns it."""

from dataclasses import dataclass


@dataclass
class Series:
    """Exact counts, one for each step. A click counts in the step of its impression. `reward` sums the amounts of
    numeric rewards. The series is of one `arm`, one `context` or one `position`; with none, it is of all the others.
    """

    impressions: list[int]
    clicks: list[int]
    reward: list[float]
    arm: str | None = None
    context: dict[str, str] | None = None
    position: int | None = None


@dataclass
class Timeline:
    """A campaign's traffic in even steps of time: by arm, by segment and by position.

    The steps last `step_seconds` each, from the Unix time `start` until past `now`. Each list of series adds up
    to all the traffic, without starting counts.
    """

    start: int
    step_seconds: int
    now: float
    arms: list[Series]
    segments: list[Series]
    positions: list[Series]
