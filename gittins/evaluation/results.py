"""What an evaluation returns."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Estimate:
    """Earnings per impression, with a 95% interval from `low` to `high`."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Evaluation:
    """What `policy` would have earned on the `impressions` of the log that can speak for it.

    `logged` is what those same impressions did earn, and `difference` is `doubly_robust` minus `logged`. `clicks`
    counts the rewarded impressions that showed what the policy might have shown. Where the log cannot support the
    question, the four estimates are None and `reason` says why. `notes` say what was left out.
    """

    policy: str
    impressions: int = 0
    clicks: int = 0
    self_normalised: Estimate | None = None
    doubly_robust: Estimate | None = None
    logged: Estimate | None = None
    difference: Estimate | None = None
    reason: str | None = None
    notes: list[str] = field(default_factory=list)
