"""Strens's experiment, run again, and set beside his figures."""

import math
import reprlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from gittins._base import checks
from gittins._base.arrays import Floats
from gittins._base.jit import CORES
from gittins.errors import InputError
from gittins.mdp.bayesian.learner import new_learner
from gittins.mdp.bayesian.observations import new_observations
from gittins.mdp.bayesian.posterior import new_prior
from gittins.mdp.problems import PROBLEMS, Problem, chain, loop, maze
from gittins.mdp.strens.published import PHASES, TABLE
from gittins.mdp.strens.runs import FIRST, LAST, RANDOM, QChoices, bayesian_dp, heuristic_dp, q_learning

GAMMA = 0.99
SWEEPS = 2  # backups a state for each hypothesis: more take longer, and earn no more here
HEURISTIC_TOL = 1e-4
MAX_RUNS = 10_000


@dataclass(frozen=True)
class Design:
    """The paper fixes all but `q_choices`, which are the best that `benchmarks/strens.py` finds."""

    build: Callable[[], Problem]
    steps: int
    runs: int
    q_choices: QChoices
    trial_steps: int | None = None
    knows_successors: bool = False


DESIGNS = {
    "chain": Design(chain, 1000, 256, QChoices(0.99, 0.0, FIRST)),
    "loop": Design(loop, 1000, 256, QChoices(0.99, 0.0, LAST)),
    "maze": Design(maze, 20_000, 16, QChoices(0.1, 0.0, RANDOM), trial_steps=24, knows_successors=True),
}


@dataclass(frozen=True)
class PhaseReward:
    """The reward earned in one phase: its mean over the runs, and that mean's standard error."""

    phase: int
    mean: float
    error: float


@dataclass(frozen=True)
class MethodRow:
    """`ours` is empty for a method that is only quoted."""

    method: str
    paper: tuple[PhaseReward, ...]
    ours: tuple[PhaseReward, ...]


@dataclass(frozen=True)
class Comparison:
    """The learning methods' rewards on one of Strens's problems.

    Attributes:
        problem: The problem's name.
        steps: The steps in one phase. A run has 8 phases.
        runs, seed: As given to `compare`.
        rows: For each `method`, the published rewards (`paper`) and `ours`. Each has a `phase`, a `mean` and that
            mean's standard `error`.
    """

    problem: str
    steps: int
    runs: int
    seed: int | None
    rows: tuple[MethodRow, ...]

    def text(self) -> str:
        """A table for the terminal."""
        lines = [
            f"{self.problem.capitalize()}: reward in a phase of {self.steps:,} steps, "
            f"mean ± standard error (ours over {self.runs:,} runs)",
            _line("Method", "Source", [f"Phase {phase}" for phase in PHASES]),
        ]
        for row in self.rows:
            lines.append(_line(row.method, "Strens", [f"{f.mean:,g} ± {f.error:g}" for f in row.paper]))
            if row.ours:
                lines.append(_line("", "ours", [f"{f.mean:,.1f} ± {f.error:.1f}" for f in row.ours]))
        return "\n".join(lines)


def compare(problem: str, *, runs: int | None = None, seed: int | None = 0) -> Comparison:
    """Run Q-learning, heuristic DP and Bayesian DP on one of Strens's problems.

    Args:
        problem: "chain", "loop" or "maze".
        runs: From 2 to 10,000. The default is Strens's number: 256, or 16 for Maze.
        seed: Each run has its own stream from this seed, so the result does not depend on the number of cores.

    Returns:
        Our rewards beside the published ones.

    Raises:
        InputError: The problem is unknown, or `runs` is out of range.

    Example:
        >>> from gittins import mdp
        >>> print(mdp.compare("loop", runs=2).text())
        Loop: reward in a phase of 1,000 steps, mean ± standard error (ours over 2 runs)
        ...
    """
    if not isinstance(problem, str) or problem not in PROBLEMS:
        raise InputError(f"must be one of {', '.join(PROBLEMS)}, not {reprlib.repr(problem)}", "problem")
    design = DESIGNS[problem]
    runs = design.runs if runs is None else checks.whole(runs, "runs", 2, MAX_RUNS)
    seed = checks.seed(seed)
    world = design.build()
    ours = {}
    with ThreadPoolExecutor(CORES) as pool:
        for (name, method), stream in zip(METHODS.items(), np.random.default_rng(seed).spawn(3), strict=True):
            totals = np.array(list(pool.map(partial(method, world, design), stream.spawn(runs))))
            means, errors = totals.mean(axis=0), totals.std(axis=0, ddof=1) / math.sqrt(runs)
            ours[name] = tuple(PhaseReward(p, float(means[p - 1]), float(errors[p - 1])) for p in PHASES)
    rows = tuple(
        MethodRow(name, tuple(PhaseReward(p, *f) for p, f in zip(PHASES, figures, strict=False)), ours.get(name, ()))
        for name, figures in TABLE[problem].items()
    )
    return Comparison(problem, design.steps, runs, seed, rows)


def _q_learning(world: Problem, design: Design, rng: np.random.Generator) -> Floats:
    totals = np.zeros(PHASES[-1])
    q_learning(world.outcomes, design.q_choices, design.steps, totals, rng)
    return totals


def _heuristic_dp(world: Problem, design: Design, rng: np.random.Generator) -> Floats:
    totals = np.zeros(PHASES[-1])
    observations = new_observations(np.zeros(world.outcomes.shape[:2]), world.outcomes.size)
    heuristic_dp(world.outcomes, observations, GAMMA, HEURISTIC_TOL, design.steps, totals, rng)
    return totals


def _bayesian_dp(world: Problem, design: Design, rng: np.random.Generator) -> Floats:
    totals = np.zeros(PHASES[-1])
    states, actions, _ = world.outcomes.shape
    successors = world.successors if design.knows_successors else None
    learner = new_learner(
        new_prior(None, None, states, successors),
        actions,
        gamma=GAMMA,
        tol=None,
        sweeps=SWEEPS,
        start=0,
        trial_steps=design.trial_steps,
        edges=world.outcomes.size,
    )
    bayesian_dp(world.outcomes, learner, design.steps, totals, rng)
    return totals


METHODS = {"Q-learning, semi-uniform": _q_learning, "Heuristic DP": _heuristic_dp, "Bayesian DP": _bayesian_dp}


def _line(method: str, source: str, cells: list[str]) -> str:
    return f"{method:<26}{source:<6}" + "".join(f" {cell:>15}" for cell in cells)
