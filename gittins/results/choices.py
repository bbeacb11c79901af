"""What `choose` and `allocate` return."""

from dataclasses import dataclass


@dataclass  # without slots, which orjson writes at half the speed
class Ranked:
    """An arm's evidence: score = value × index, index = mean + bonus, and the bonus is within `error`."""

    id: str
    score: float
    index: float
    mean: float
    bonus: float
    error: float


@dataclass
class Choice:
    """The arm to show, and all the arms, best first."""

    arm: str
    ranking: list[Ranked]


@dataclass(slots=True)
class Allocation:
    """Impressions by arm id."""

    allocation: dict[str, int]
