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
    """The arm to show, all the arms, best first, and the `prior` [alpha, beta] that counts were added to."""

    arm: str
    ranking: list[Ranked]
    prior: list[float] | None = None


@dataclass(slots=True)
class Allocation:
    """Impressions by arm id, and the `prior` [alpha, beta] that counts were added to."""

    allocation: dict[str, int]
    prior: list[float] | None = None
