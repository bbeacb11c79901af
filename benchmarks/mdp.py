"""Multi-step problems: Strens's table, the two planners, and one step of Bayesian DP."""

import time
import timeit
from collections.abc import Iterator
from functools import partial

import numpy as np

from gittins import mdp
from gittins.mdp.problems import step

STEPS = 20_000


def run() -> Iterator[tuple[str, float, str]]:
    yield "Strens's Table 1: Chain, Loop and Maze", _table_seconds(), "s"
    yield from _planners()
    yield "Bayesian DP act + observe, Chain", _step_microseconds(mdp.chain()), "µs"
    yield "Bayesian DP act + observe, Maze", _step_microseconds(mdp.maze()), "µs"


def _table_seconds() -> float:
    mdp.compare("chain", runs=2)  # compiles the kernels
    began = time.perf_counter()
    for problem in mdp.PROBLEMS:
        mdp.compare(problem)
    return time.perf_counter() - began


def _planners() -> Iterator[tuple[str, float, str]]:
    maze, rng = mdp.maze(), np.random.default_rng(0)
    problems = {
        "Maze": (maze.transitions, maze.rewards),
        "2,000 dense states, 4 actions": (rng.dirichlet(np.ones(2000), (2000, 4)), rng.random((2000, 4))),
    }
    for name, (transitions, rewards) in problems.items():
        for solve in (mdp.value_iteration, mdp.policy_iteration):
            seconds = min(timeit.repeat(partial(solve, transitions, rewards, 0.99), number=1, repeat=3))
            yield f"{solve.__name__}, {name}, γ = 0.99", 1e3 * seconds, "ms"


def _step_microseconds(problem: mdp.Problem) -> float:
    """The mean over a new agent's first steps, with its hypotheses and without the environment."""
    states, actions, _ = problem.outcomes.shape
    agent = mdp.BayesianDP(states, actions, successors=problem.successors, start=0, seed=0)
    rng = np.random.default_rng(1)
    state, seconds = 0, []
    for _ in range(STEPS + 1):
        began = time.perf_counter()
        action = agent.act(state)
        acted = time.perf_counter()
        reward, target = step(problem.outcomes, state, action, rng)
        moved = time.perf_counter()
        agent.observe(state, action, reward, target)
        seconds.append(acted - began + time.perf_counter() - moved)
        state = target
    return 1e6 * sum(seconds[1:]) / STEPS  # the first step loads the kernels
