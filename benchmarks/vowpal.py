"""Vowpal Wabbit's contextual bandit on the same worlds, with instant clicks. It needs `pip install vowpalwabbit`.

python benchmarks/vowpal.py [--runs 30]

Like Thompson sampling, it makes one decision for each segment in each step, and learns from that step's click rate.
Its settings are searched on other seeds, and the one that does best over all the worlds tried is then measured.
"""

import argparse
from itertools import product

import numpy as np
from vowpalwabbit import Workspace

from gittins._base.arrays import Floats
from gittins.cli.output import print_table
from gittins.simulation import WORLDS, View
from gittins.simulation.runner import simulate
from gittins.simulation.view import ViewPlayer
from traffic import geometric_mean, thompson, world

STEPS = 1_000
TYPICAL_RATE = 0.015  # costs are in units of this, so that they suit the learning rates
EXPLORERS = (
    "--epsilon 0.05",
    *(f"--squarecb --gamma_scale {scale}" for scale in (3, 20, 100)),
    "--softmax --lambda 10",
)
LEARNERS = ("", "--learning_rate 0.1", "--learning_rate 2", "--coin")


class Vowpal:
    """A policy for a view that has a row for each segment of each run."""

    def __init__(self, options: str, segments: int) -> None:
        self._options, self._segments = f"--cb_explore_adf --quiet -b 12 {'-q sa' * (segments > 1)} {options}", segments

    def __call__(self, view: View) -> Floats:
        (rows, arms), memory = view.clicks.shape, view.memory
        if not memory:
            memory.update(shown=view.impressions.copy(), clicks=view.clicks.copy(), chances=np.empty((rows, arms)))
            memory["models"] = [Workspace(self._options) for _ in range(rows // self._segments)]
        shown, clicks, chances = view.impressions - memory["shown"], view.clicks - memory["clicks"], memory["chances"]
        memory.update(shown=view.impressions.copy(), clicks=view.clicks.copy())
        actions = [f"|a ad{arm}" for arm in range(arms)]
        for row in range(rows):
            model, lines = memory["models"][row // self._segments], [f"shared |s s{row % self._segments}", *actions]
            for arm in np.flatnonzero(shown[row]):
                cost, labelled = -clicks[row, arm] / shown[row, arm] / TYPICAL_RATE, lines.copy()
                labelled[1 + arm] = f"0:{cost}:{max(chances[row, arm], 0.01)} {actions[arm]}"
                model.learn(labelled)
            chances[row] = model.predict(lines)
        return np.log(chances + 1e-12) + view.rng.gumbel(size=chances.shape)


def ratio(name: str, options: str, runs: int, seed: int) -> float:
    scenario = world(name, runs, seed, STEPS)
    player = ViewPlayer(Vowpal(options, scenario.traffic.segments), by_segment=True)
    return float(
        simulate(scenario, {"": player}, runs=1, seed=seed)[""].lost.mean() / thompson(scenario, seed).lost.mean()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=30)
    runs = parser.parse_args().runs
    tried = {
        options: geometric_mean(ratio(name, options, runs // 3, 1) for name in ("still", "mixed", "break"))
        for options in map(" ".join, product(EXPLORERS, LEARNERS))
    }
    print_table(("settings", "over Thompson"), sorted(tried.items(), key=lambda item: item[1]))
    best = min(tried, key=tried.__getitem__)
    found = {
        name: ratio(name, best, runs if traffic.segments == 1 else runs // 3, seed)
        for seed, (name, traffic) in enumerate(WORLDS.items(), 3_001)
    }
    print_table((best, "over Thompson"), [*found.items(), ("geometric mean", geometric_mean(found.values()))])


if __name__ == "__main__":
    main()
