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
from gittins.mdp.bayesian import new_learner
from gittins.mdp.evidence import new_evidence
from gittins.mdp.posterior import new_prior
from gittins.mdp.problems import PROBLEMS, Problem, chain, loop, maze
from gittins.mdp.published import PHASES, TABLE
from gittins.mdp.runs import bayesian_dp, heuristic_dp, q_learning

GAMMA = 0.99
HEURISTIC_TOL = 1e-4
MAX_RUNS = 10_000


@dataclass(frozen=True)
class Setting:
    """The paper fixes `steps`, `runs`, `trial_steps` and `knows_successors`, and leaves the rest open."""

    build: Callable[[], Problem]
    steps: int
    runs: int
    prior_mean: float
    prior_sigma: float
    sweeps: int
    trial_steps: int | None = None
    knows_successors: bool = False


SETTINGS = {
    "chain": Setting(chain, steps=1000, runs=256, prior_mean=2.0, prior_sigma=2.0, sweeps=20),
    "loop": Setting(loop, steps=1000, runs=256, prior_mean=1.0, prior_sigma=0.1, sweeps=20),
    "maze": Setting(
        maze, 20_000, runs=16, prior_mean=0.2, prior_sigma=0.01, sweeps=2, trial_steps=24, knows_successors=True
    ),
}


@dataclass(frozen=True)
class Figure:
    """The reward earned in one phase: its mean over the runs, and that mean's standard error."""

    phase: int
    mean: float
    error: float


@dataclass(frozen=True)
class Row:
    """`ours` is empty for a method that is only quoted."""

    method: str
    paper: tuple[Figure, ...]
    ours: tuple[Figure, ...]


@dataclass(frozen=True)
class Comparison:
    """The methods on one problem. A phase has `steps` steps."""

    problem: str
    steps: int
    runs: int
    seed: int | None
    rows: tuple[Row, ...]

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
    """Run Q-learning, heuristic DP and Bayesian DP on one of `PROBLEMS`, by default as often as Strens did.

    Each run has its own stream of random numbers, so the result does not depend on the number of cores.
    """
    if not isinstance(problem, str) or problem not in PROBLEMS:
        raise InputError(f"must be one of {', '.join(PROBLEMS)}, not {reprlib.repr(problem)}", "problem")
    setting = SETTINGS[problem]
    runs = setting.runs if runs is None else checks.whole(runs, "runs", 2, MAX_RUNS)
    seed = checks.seed(seed)
    world = setting.build()
    ours = {}
    with ThreadPoolExecutor(CORES) as pool:
        for (name, method), stream in zip(METHODS.items(), np.random.default_rng(seed).spawn(3), strict=True):
            totals = np.array(list(pool.map(partial(method, world, setting), stream.spawn(runs))))
            means, errors = totals.mean(axis=0), totals.std(axis=0, ddof=1) / math.sqrt(runs)
            ours[name] = tuple(Figure(p, float(means[p - 1]), float(errors[p - 1])) for p in PHASES)
    rows = tuple(
        Row(name, tuple(Figure(p, *f) for p, f in zip(PHASES, figures, strict=False)), ours.get(name, ()))
        for name, figures in TABLE[problem].items()
    )
    return Comparison(problem, setting.steps, runs, seed, rows)


def _q_learning(world: Problem, setting: Setting, rng: np.random.Generator) -> Floats:
    totals = np.zeros(PHASES[-1])
    q_learning(world.outcomes, GAMMA, setting.steps, totals, rng)
    return totals


def _heuristic_dp(world: Problem, setting: Setting, rng: np.random.Generator) -> Floats:
    totals = np.zeros(PHASES[-1])
    evidence = new_evidence(np.zeros(world.outcomes.shape[:2]), world.outcomes.size)
    heuristic_dp(world.outcomes, evidence, GAMMA, HEURISTIC_TOL, setting.steps, totals, rng)
    return totals


def _bayesian_dp(world: Problem, setting: Setting, rng: np.random.Generator) -> Floats:
    totals = np.zeros(PHASES[-1])
    states, actions, _ = world.outcomes.shape
    successors = world.successors if setting.knows_successors else None
    learner = new_learner(
        new_prior(setting.prior_mean, setting.prior_sigma, states, successors),
        actions,
        gamma=GAMMA,
        tol=None,
        sweeps=setting.sweeps,
        start=0,
        trial_steps=setting.trial_steps,
        edges=world.outcomes.size,
    )
    bayesian_dp(world.outcomes, learner, setting.steps, totals, rng)
    return totals


METHODS = {"Q-learning, semi-uniform": _q_learning, "Heuristic DP": _heuristic_dp, "Bayesian DP": _bayesian_dp}


def _line(method: str, source: str, cells: list[str]) -> str:
    return f"{method:<26}{source:<6}" + "".join(f" {cell:>15}" for cell in cells)
