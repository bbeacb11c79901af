"""The decision log, as the service returns it and the clients read it."""

from dataclasses import dataclass

MAX_LOG_ROWS = 10_000  # in one page


@dataclass
class LogRow:
    """One decision, made at a Unix `time`, and what has become of it so far.

    `propensity` is the chance that this `arm` had of this `position`. `holdout` says that the page was filled at
    random, as the share `holdout_share` of pages then were, from the `eligible` number of arms. `value` is the arm's
    value then. `reward` is 0 until a click comes, and then 1, or the sum of the amounts; it leaves out the value.
    A `voided` decision was never shown.
    """

    time: float
    decision: str
    arm: str
    position: int
    context: dict[str, str]
    propensity: float
    holdout: bool
    value: float
    reward: float
    clicked: bool
    voided: bool
    eligible: int
    holdout_share: float


@dataclass
class LogPage:
    """Some rows of the decision log.

    Oldest first. Pass `next` as `after` for more; it is null where the log ended when the first page was
    read. `cursor` is never null, and as `after` gives whatever is decided later.
    """

    rows: list[LogRow]
    next: str | None
    cursor: str
