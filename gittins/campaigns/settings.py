"""What a caller says about a campaign, checked."""

import math
from dataclasses import dataclass
from typing import Any

from gittins._base import checks
from gittins.arms import Arm, check_id, check_prior
from gittins.errors import InputError

DEFAULT_WINDOW_SECONDS = 86_400
MAX_WINDOW_SECONDS = 366 * 86_400


@dataclass
class Counts:
    """An arm's totals. With numeric rewards, `clicks` counts the rewards, and other impressions earned 0."""

    id: str
    impressions: Any = None
    clicks: Any = None
    reward_sum: Any = None
    reward_squares: Any = None

    def __post_init__(self) -> None:
        check_id(self.id)
        self.impressions = 0 if self.impressions is None else checks.whole(self.impressions, "impressions")
        self.clicks = 0 if self.clicks is None else checks.whole(self.clicks, "clicks")
        if self.reward_sum is not None or self.reward_squares is not None:
            self.reward_sum = checks.number(self.reward_sum, "reward_sum", -1e30, 1e30)
            self.reward_squares = checks.number(self.reward_squares, "reward_squares", 0.0, 1e45)
            if self.reward_sum**2 > self.clicks * self.reward_squares * (1 + 1e-6):
                raise InputError("is less than so many clicks with that reward_sum must give", "reward_squares")

    def totals(self, numeric: bool) -> tuple[float, float, float, float]:
        """Impressions, clicks, and the sums of the rewards and of their squares."""
        if self.reward_sum is not None and not numeric:
            raise InputError('needs a campaign whose rewards are "numeric"', "reward_sum")
        if self.reward_sum is None and numeric and self.clicks:
            raise InputError("is needed beside clicks, since this campaign's rewards are numeric", "reward_sum")
        if self.reward_sum is None:
            return self.impressions, self.clicks, self.clicks, self.clicks
        return self.impressions, self.clicks, self.reward_sum, self.reward_squares


@dataclass
class ArmSettings(Counts):
    """The counts are starting counts, which matter only when the arm is new to the campaign."""

    value: float = 1.0
    paused: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.value = Arm(self.id, self.clicks, self.impressions, value=self.value).value


@dataclass
class Settings:
    budget: Any = None
    prior: Any = None
    holdout: Any = None
    click_window_seconds: Any = None
    half_life_seconds: Any = None
    rewards: Any = None
    sigma: Any = None

    def __post_init__(self) -> None:
        self.rewards = "clicks" if self.rewards is None else self.rewards
        if self.rewards not in ("clicks", "numeric"):
            raise InputError('must be "clicks" or "numeric"', "rewards")
        unused = "prior" if self.numeric else "sigma"
        if getattr(self, unused) is not None:
            raise InputError(f'has no meaning where rewards are "{self.rewards}"', unused)
        if self.budget is not None:
            self.budget = checks.whole(self.budget, "budget", 1)
        if self.prior is not None:
            self.prior = list(check_prior(self.prior))
        if self.sigma is not None:
            self.sigma = checks.positive(self.sigma, "sigma")
        if self.half_life_seconds is not None:
            self.half_life_seconds = checks.positive(self.half_life_seconds, "half_life_seconds", 1e-3)
        self.holdout = 0.0 if self.holdout is None else checks.number(self.holdout, "holdout", 0.0, 1.0)
        window = DEFAULT_WINDOW_SECONDS if self.click_window_seconds is None else self.click_window_seconds
        self.click_window_seconds = checks.whole(window, "click_window_seconds", 1, MAX_WINDOW_SECONDS)

    @property
    def numeric(self) -> bool:
        return bool(self.rewards == "numeric")

    @property
    def half_life(self) -> float:
        return self.half_life_seconds or math.inf
