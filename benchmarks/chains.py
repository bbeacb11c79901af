"""Markov chains, beside markovianbandit-pkg where that is installed."""

import contextlib
import importlib.util
import io
from functools import partial

import numpy as np

from gittins import markov
from timing import Figures, seconds


def run() -> Figures:
    rng = np.random.default_rng(0)
    for states in (20, 200, 2_000, 6_000):
        transitions, rewards = rng.dirichlet(np.ones(states), states), rng.random(states)
        ours = partial(markov.indices, transitions, rewards, 0.9)
        took = seconds(ours)
        yield f"a dense chain of {states:,} states", took * 1e3, "ms"
        if states == 2_000 and importlib.util.find_spec("markovianbandit"):
            import markovianbandit

            def theirs(transitions: np.ndarray = transitions, rewards: np.ndarray = rewards) -> np.ndarray:
                with contextlib.redirect_stdout(io.StringIO()):
                    return markovianbandit.rested_bandit_from_P1_R1(transitions, rewards).gittins_indices(0.9)

            yield "  against markovianbandit-pkg", seconds(theirs) / took, "x"
            yield "  largest difference", float(abs(theirs() - ours()).max()), ""
