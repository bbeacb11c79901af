"""Time in a sweep: what a run of pulls is worth, and the depths at which a strided sweep may stop."""

import math

import numpy as np

from gittins._base.arrays import Floats
from gittins._base.jit import inlined, kernel

_LOOK_AHEADS = 12.0  # the depth of a discounted sweep


@inlined
def annuity(gamma: float, pulls: float) -> float:
    """1 + γ + γ² + ... over `pulls` pulls, which may be infinite."""
    return pulls if gamma == 1.0 else -math.expm1(pulls * math.log(gamma)) / (1.0 - gamma)


@kernel
def depths(gamma: float, horizon: float, epsilon: float) -> Floats:
    """Depths max(1, ⌊εt⌋) apart, up to the horizon's last pull or to where γ^t is negligible."""
    end = min(np.ceil(horizon - 1.0), np.ceil(_LOOK_AHEADS / (1.0 - gamma)))
    found = np.empty(int((3.0 + math.log1p(end * epsilon)) / epsilon * 1.2) + 4)
    count, t = 1, 0.0
    found[0] = 0.0
    while t < end:
        t = min(t + max(1.0, np.floor(epsilon * t)), end)
        found[count] = t
        count += 1
    return found[:count]
