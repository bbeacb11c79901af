"""Where the support states go: the states at which values are computed, and from which the rest are estimated."""

import numpy as np

from gittins._base.arrays import Floats
from gittins.mdp.continuous import boxes
from gittins.mdp.continuous.backups import PLANNING, ValueFunction, follow
from gittins.mdp.continuous.dynamics import ContinuousProblem
from gittins.mdp.continuous.neighbours import farthest

VISITED_SHARE = 0.35
MARGIN = 0.03  # of each side: even points that fall this far outside are moved onto the edge
PATH_JITTER = 0.01  # of each side, so that the states beside a path are known too
GRID_JITTER = 0.25  # of the grid's spacing


def perturbed_grid(problem: ContinuousProblem, count: int, rng: np.random.Generator) -> Floats:
    """The thesis's choice: the largest even grid of at most `count` states, each moved by Gaussian noise."""
    box = problem.state_bounds
    side = boxes.mesh_side(count, len(box))
    return boxes.jittered(box, boxes.mesh(box, side), GRID_JITTER * boxes.sides(box) / (side - 1), rng)


def even(problem: ContinuousProblem, count: int, rng: np.random.Generator) -> Floats:
    """A Halton sequence, shifted at random."""
    from scipy.stats import qmc  # slow to import

    box = problem.state_bounds
    unit = (qmc.Halton(len(box), scramble=False).random(count) + rng.random(len(box))) % 1
    states = box[:, 0] + boxes.sides(box) * (unit * (1 + 2 * MARGIN) - MARGIN)
    return np.asarray(np.clip(states, box[:, 0], box[:, 1]))


def even_and_visited(
    problem: ContinuousProblem, value_of: ValueFunction, count: int, rng: np.random.Generator
) -> Floats:
    """Most cover the box evenly. The rest fill the widest gaps along the paths that `value_of` leads to."""
    box, wanted = problem.state_bounds, int(VISITED_SHARE * count)
    steps = int(np.clip(1.5 / (1 - problem.gamma), 15, 100))
    starts = boxes.uniform(box, max(5 * wanted // steps, 16), rng)
    visited = follow(problem, value_of, starts, steps, PLANNING._replace(halvings=1)).states.reshape(-1, len(box))
    visited = boxes.jittered(box, visited[problem.contains(visited)], PATH_JITTER * boxes.sides(box), rng)
    wanted = min(wanted, len(visited))
    covering = even(problem, count - wanted, rng)
    return np.vstack([covering, visited[farthest(box, covering, wanted, visited)]])
