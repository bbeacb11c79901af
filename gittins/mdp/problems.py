"""Chain, Loop and Maze: the test problems of Dearden, Friedman and Russell (1998). Each starts in state 0."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gittins._base import checks
from gittins._base.jit import kernel

PROBLEMS = ("chain", "loop", "maze")

OUTCOME = np.dtype([("probability", "f8"), ("target", "i8"), ("reward", "f8")])

MAZE = ("S#F.#.G", ".#..#..", ".......", "##...##", "......F", "F.....#")
MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))  # up, right, down, left

Outcomes = list[tuple[float, int, float]]


@dataclass(frozen=True, eq=False)
class Problem:
    """A test problem with numbered states, which starts in state 0.

    Attributes:
        outcomes: `outcomes[state, action]` lists what may follow, each as a probability, a target state and a reward.
    """

    outcomes: NDArray[Any]

    @property
    def transitions(self) -> NDArray[np.float64]:
        """Probabilities, indexed by state, action and next state."""
        states, actions, _ = self.outcomes.shape
        dense = np.zeros((states, actions, states))
        state, action, _ = np.indices(self.outcomes.shape)
        np.add.at(dense, (state, action, self.outcomes["target"]), self.outcomes["probability"])
        return dense

    @property
    def rewards(self) -> NDArray[np.float64]:
        """Expected rewards, indexed by state and action."""
        return np.asarray((self.outcomes["probability"] * self.outcomes["reward"]).sum(axis=2))

    @property
    def successors(self) -> list[list[int]]:
        """For each state, the states that some action can lead to."""
        return [np.flatnonzero(rows.any(axis=0)).tolist() for rows in self.transitions]


def chain() -> Problem:
    """The test problem Chain: five states in a row.

    Action 0 moves on, and pays 10 at the far end. Action 1 goes back to the start, and pays 2. In 20% of steps an
    action has the other's effect.

    Returns:
        The problem.

    Example:
        >>> from gittins import mdp
        >>> mdp.chain().successors
        [[0, 1], [0, 2], [0, 3], [0, 4], [0, 4]]
    """

    def outcomes(state: int, action: int) -> Outcomes:
        effects = [(state + 1, 0.0) if state < 4 else (4, 10.0), (0, 2.0)]
        return [(0.8, *effects[action]), (0.2, *effects[1 - action])]

    return _tabulate(5, 2, outcomes)


def loop() -> Problem:
    """The test problem Loop: two loops of five steps, which meet in state 0.

    The loop through states 1–4 pays 1, whatever is done. The loop through 5–8 pays 2, but action 0 leaves it early.

    Returns:
        The problem.

    Example:
        >>> from gittins import mdp
        >>> mdp.loop().rewards[[4, 8]].tolist()
        [[1.0, 1.0], [2.0, 2.0]]
    """

    def outcomes(state: int, action: int) -> Outcomes:
        if state == 0:
            return [(1.0, 5 if action else 1, 0.0)]
        if state in (4, 8):
            return [(1.0, 0, 1.0 if state == 4 else 2.0)]
        return [(1.0, state + 1 if state < 4 or action else 0, 0.0)]

    return _tabulate(9, 2, outcomes)


def maze(slip: float = 0.1) -> Problem:
    """The test problem Maze: collect three flags, and carry them to the goal.

    A state is one of 33 squares and one of 8 sets of flags. The step into the goal pays 1 for each flag, and lands on
    the start.

    Args:
        slip: The chance that a move goes sideways.

    Returns:
        The problem.

    Raises:
        InputError: `slip` is not from 0 to 1.

    Example:
        >>> from gittins import mdp
        >>> mdp.maze().transitions.shape
        (264, 4, 264)
    """
    slip = checks.number(slip, "slip", 0, 1)
    marks = {(y, x): mark for y, row in enumerate(MAZE) for x, mark in enumerate(row) if mark != "#"}
    squares = list(marks)
    flags = {square: 1 << i for i, square in enumerate(s for s in squares if marks[s] == "F")}

    def move(state: int, direction: int) -> tuple[int, float]:
        held, place = divmod(state, len(squares))
        (y, x), (down, right) = squares[place], MOVES[direction % 4]
        square = (y + down, x + right) if (y + down, x + right) in marks else (y, x)
        if marks[square] == "G":
            return 0, held.bit_count()
        return (held | flags.get(square, 0)) * len(squares) + squares.index(square), 0.0

    def outcomes(state: int, action: int) -> Outcomes:
        turns = ((0, 1 - slip), (1, slip / 2), (-1, slip / 2))
        return [(probability, *move(state, action + turn)) for turn, probability in turns]

    return _tabulate(len(squares) << len(flags), len(MOVES), outcomes)


def _tabulate(states: int, actions: int, outcomes: Callable[[int, int], Outcomes]) -> Problem:
    return Problem(np.array([[outcomes(s, a) for a in range(actions)] for s in range(states)], OUTCOME))


@kernel
def step(outcomes: NDArray[Any], state: int, action: int, rng: np.random.Generator) -> tuple[float, int]:
    """Take an action: the reward, and the next state."""
    left = rng.random()
    for k in range(outcomes.shape[2]):
        outcome = outcomes[state, action, k]
        left -= outcome["probability"]
        if left < 0:
            break
    return outcome["reward"], outcome["target"]
