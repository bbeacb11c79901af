"""What a policy sees."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gittins._base.arrays import Floats
from gittins.policy.evidence import CLICKS, EXPOSURE, REWARD, SERVED


@dataclass
class View:
    """Many runs at one moment: each count has a row for each run and a column for each arm.

    `served` impressions have been made and `left` remain. `sigma` is None unless rewards are Gaussian.
    `memory` lasts from one decision to the next, for a policy to use as it likes.
    """

    evidence: Floats
    values: Floats
    sigma: Floats | None
    rng: np.random.Generator
    served: int
    left: int
    memory: dict[str, Any] = field(default_factory=dict)

    @property
    def impressions(self) -> Floats:
        return self.evidence[:, SERVED]

    @property
    def clicks(self) -> Floats:
        """Those that have arrived."""
        return self.evidence[:, CLICKS]

    @property
    def rewards(self) -> Floats:
        """The sum of those that have arrived; for clicks, the same as `clicks`."""
        return self.evidence[:, REWARD]

    @property
    def exposure(self) -> Floats:
        """Impressions, each weighted by the learnt chance that its click would have arrived."""
        return self.evidence[:, EXPOSURE]
