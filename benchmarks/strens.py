"""Strens's Table 1: what Bayesian DP earns with every default, and the search for Q-learning's open settings.

These are rewards, not timings. The seeds are not those of `mdp.compare`.
"""

import itertools

import numpy as np

from gittins import mdp
from gittins.mdp.problems import step
from gittins.mdp.strens.comparison import DESIGNS
from gittins.mdp.strens.published import PHASES, TABLE
from gittins.mdp.strens.runs import FIRST, LAST, RANDOM, QChoices, q_learning
from timing import Figures

GAMMAS = (0.1, 0.3, 0.5, 0.7, 0.9, 0.95, 0.99)
FIRST_RATES = (0, 1e-9, 0.001, 0.01, 0.1, 0.2, 0.25, 0.3, 0.5, 1, 2, 3, 3.5, 4, 6)  # Q starts at this pay for ever
TIES = {"random": RANDOM, "first": FIRST, "last": LAST}


def run() -> Figures:
    for name, design in DESIGNS.items():
        world = design.build()
        earned = np.mean([_first_phase(name, world, seed) for seed in range(100, 100 + design.runs // 4)])
        paper = TABLE[name]["Bayesian DP"][0][0]
        yield f"{name}: BayesianDP with every default, phase 1 (Strens: {paper:,})", float(earned), "reward"
        for label, ties in TIES.items():
            tried = (
                QChoices(gamma, rate / (1 - gamma), ties) for gamma, rate in itertools.product(GAMMAS, FIRST_RATES)
            )
            earned, best = max((_q_learning(name, world, choices), choices) for choices in tried)
            yield (
                f"{name}: best Q-learning with ties {label}: γ = {best.gamma}, first Q = {best.first_q:.3g}",
                earned,
                "reward",
            )


def _first_phase(name: str, world: mdp.Problem, seed: int) -> float:
    design, rng = DESIGNS[name], np.random.default_rng(seed)
    successors = world.successors if design.knows_successors else None
    agent = mdp.BayesianDP(
        *world.outcomes.shape[:2], successors=successors, start=0, trial_steps=design.trial_steps, seed=rng
    )
    state, total = 0, 0.0
    for _ in range(design.steps):
        action = agent.act(state)
        reward, target = step(world.outcomes, state, action, rng)
        agent.observe(state, action, reward, target)
        state, total = target, total + reward
    return total


def _q_learning(name: str, world: mdp.Problem, choices: QChoices) -> float:
    """The mean reward of the phases that Strens reports."""
    design, rng = DESIGNS[name], np.random.default_rng(100)
    runs = max(design.runs // 2, 16)
    totals = np.zeros(PHASES[-1])
    for _ in range(runs):
        q_learning(world.outcomes, choices, design.steps, totals, rng)
    return float(totals[np.array(PHASES) - 1].mean() / runs)
