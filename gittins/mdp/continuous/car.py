"""The mountain car of McInerney (2014, Appendix A.1), after Moore and Atkeson (1995) and Kuss (2006)."""

import numpy as np

from gittins._base.arrays import Floats
from gittins.mdp.continuous.dynamics import ContinuousProblem

GRAVITY = 9.81
SECONDS_A_STEP = 0.2
TARGET = (0.6, 0.0)
TARGET_WIDTH = 0.05


def mountain_car() -> ContinuousProblem:
    """A car too weak to climb straight out of a valley must come to rest on the hillside, at position 0.6.

    Returns:
        A problem whose state is the position, from −1 to 1, and the velocity, from −2 to 2. Its action is a force
        from −4 to 4, held for 0.2 seconds. The reward is a bell of height 1 and width 0.05 around the state
        (0.6, 0), and the discount is 0.9. The valley's floor is at −0.5.

    Example:
        >>> from gittins import mdp
        >>> mdp.mountain_car().step([-0.5, 0.0], [4.0]).round(2).tolist()
        [-0.42, 0.8]
    """
    return ContinuousProblem(
        [(-1, 1), (-2, 2)], (-4, 4), _step, _reward, gamma=0.9, state_names=("position", "velocity")
    )


def _step(states: Floats, actions: Floats) -> Floats:
    x, velocity = states.T
    # The ground's height is x² + x left of 0, and x/√(1 + 5x²) right of it.
    flatness = 1 / (1 + 5 * x * x)
    hillside = flatness * np.sqrt(flatness)
    slope = np.where(x < 0, 2 * x + 1, hillside)
    bend = np.where(x < 0, 2.0, -15 * x * hillside * flatness)
    stretch = 1 + slope * slope
    acceleration = actions[:, 0] / np.sqrt(stretch) - slope * (GRAVITY + velocity * velocity * bend) / stretch
    gain = acceleration * SECONDS_A_STEP
    return np.column_stack([x + (velocity + gain / 2) * SECONDS_A_STEP, velocity + gain])


def _reward(states: Floats) -> Floats:
    x, velocity = states.T
    return np.asarray(np.exp(-((x - TARGET[0]) ** 2 + (velocity - TARGET[1]) ** 2) / (2 * TARGET_WIDTH**2)))
