"""The ten-armed test bed of McInerney (2014), Tables 7.1 to 7.5: rates drawn from Beta(4, 4), a uniform prior.

`published.csv` holds the figures of those tables.
"""

import csv
from dataclasses import dataclass
from importlib.resources import files

import numpy as np

from gittins._base import checks
from gittins.simulation.runner import MAX_RUNS, simulate
from gittins.simulation.scenario import Scenario

HORIZONS = (1_000, 200, 100, 40)


@dataclass
class Row:
    """The mean, sd and median of return and of pseudo-regret."""

    horizon: int
    policy: str
    ours: dict[str, float]
    published: dict[str, float]


def run(runs: int = 10_000, seed: int | None = 0, progress: bool = False) -> list[Row]:
    """`runs` is the number of problems."""
    rates = np.random.default_rng(checks.seed(seed)).beta(4, 4, (checks.whole(runs, "runs", 2, MAX_RUNS), 10))
    published = list(csv.DictReader((files(__package__) / "published.csv").read_text().splitlines()))
    rows = []
    for horizon in HORIZONS:
        figures = {row["policy"]: row for row in published if int(row["horizon"]) == horizon}
        outcomes = simulate(Scenario(rates, horizon, block=1), list(figures), runs=1, seed=seed, progress=progress)
        for policy, outcome in outcomes.items():
            ours = {
                f"{measure}_{name}": float(statistic(samples))
                for measure, samples in (("return", outcome.earned), ("regret", outcome.lost))
                for name, statistic in (("mean", np.mean), ("sd", np.std), ("median", np.median))
            }
            rows.append(Row(horizon, policy, ours, {name: float(figures[policy][name]) for name in ours}))
    return rows
