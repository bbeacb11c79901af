"""What each planner earns on the mountain car over 20 seeds, beside a fine grid. These are rewards, not timings."""

import numpy as np

from gittins import mdp
from gittins.mdp.continuous.car_study import METHODS, STATES, THESIS_SUPPORT, VALLEY, random_starts
from timing import Figures

SEEDS = range(20)


def run() -> Figures:
    car = mdp.mountain_car()
    starts = random_starts(car, 200, np.random.default_rng(0))
    best = mdp.grid_value_iteration(car, progress=False)
    best_mean = best.rollout(starts, STATES).total.mean()
    yield "Fine grid: from the valley's floor", best.rollout(VALLEY, STATES).total, "reward"
    yield "Fine grid: mean over 200 random starts", best_mean, "reward"
    for label, settings in (("defaults", {}), ("plain", {"plain": True, "support": THESIS_SUPPORT})):
        for method, solve in METHODS.items():
            plans = [solve(car, seed=seed, progress=False, **settings) for seed in SEEDS]
            totals = np.array([plan.rollout([VALLEY, *starts], STATES).total for plan in plans])
            valley, shares = totals[:, 0], 100 * totals[:, 1:].mean(axis=1) / best_mean
            name = f"{method}, {label}"
            yield (
                f"{name}: median from the floor ({valley.min():.1f} to {valley.max():.1f})",
                np.median(valley),
                "reward",
            )
            yield (
                f"{name}: mean over random starts ({shares.min():.0f} to {shares.max():.0f})",
                shares.mean(),
                "% of best",
            )
