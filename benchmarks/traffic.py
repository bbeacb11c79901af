"""The default policy's lost clicks against Thompson sampling's, on traffic that moves.

python benchmarks/traffic.py [worlds] [late] [sizes] [revenue] [--runs 200] [--seed 3001] [--tuning spread=0.3 ...]

The policy's constants were chosen on other seeds than this default one.
"""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from gittins._base.arrays import Floats
from gittins.cli.output import print_table
from gittins.simulation import WORLDS, Outcome, Scenario, Traffic, simulate, typical_rates
from upworthy import players, worst_tenth

PAGES, STEPS = 500_000, 5_000
TEN_MINUTES = PAGES / (7 * 24 * 6) / np.log(2)  # the mean delay, in pages, whose median is ten minutes
HALF_LIVES = (0.25, 1.0)  # as shares of the run


def world(traffic: Traffic | str, runs: int, seed: int, steps: int = STEPS, **settings: Any) -> Scenario:
    """Typical ads, drawn afresh for each run. `settings` are those of `typical_rates` and of `Scenario`."""
    rates = typical_rates(
        runs, seed, **{name: settings.pop(name) for name in ("arm_count", "rate") if name in settings}
    )
    pages = settings.pop("pages", PAGES)
    return Scenario(rates, pages, block=max(pages // steps, 1), traffic=traffic, **settings)


def play(scenario: Scenario, policy: Any, seed: int) -> Outcome:
    return simulate(scenario, {"": policy}, runs=1, seed=seed)[""]


def thompson(scenario: Scenario, seed: int) -> Outcome:
    """With segments that differ, the better of one sampler for all and one for each."""
    names = ("thompson", "thompson-by-segment") if scenario.traffic.segment_effect else ("thompson",)
    return min((play(scenario, name, seed) for name in names), key=lambda outcome: outcome.lost.mean())


def geometric_mean(ratios: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(ratios)))))


def ratio_error(ours: Floats, theirs: Floats) -> float:
    """The standard error of the ratio of the means, over paired runs."""
    ratio = ours.mean() / theirs.mean()
    return float((ours - ratio * theirs).std(ddof=1) / theirs.mean() / np.sqrt(len(ours)))


def worlds(ours: dict[str, Any], runs: int, seed: int, delay: float) -> None:
    rows, errors, half_lives = [], [], () if delay else HALF_LIVES
    for number, name in enumerate(WORLDS, seed):
        scenario = world(name, runs, number, delay=delay)
        theirs = thompson(scenario, number).lost
        budget, no_budget = (play(scenario, policy, number).lost for policy in ours.values())
        forgetting = [thompson(world(name, runs, number, half_life=h * PAGES), number).lost for h in half_lives]
        ratios = [lost.mean() / theirs.mean() for lost in (budget, no_budget, *forgetting)]
        rows.append((name, theirs.mean(), worst_tenth(budget) / worst_tenth(theirs), *ratios))
        errors.append(ratio_error(budget, theirs) / ratios[0])
    rows.append(("geometric mean", *(geometric_mean(column) for column in list(zip(*rows, strict=True))[1:])))
    errors.append(float(np.linalg.norm(errors)) / len(errors))
    print_table(
        (
            "late clicks" if delay else "instant clicks",
            "Thompson loses",
            "worst tenth",
            *ours,
            *(f"Thompson, half-life {h}" for h in half_lives),
            "error of budget",
        ),
        (
            (name, f"{lost:,.0f}", *(f"{ratio:.3f}" for ratio in ratios), f"{error:.1%}")
            for (name, lost, *ratios), error in zip(rows, errors, strict=True)
        ),
    )


def sizes(ours: dict[str, Any], runs: int, seed: int) -> None:
    cases: dict[str, dict[str, Any]] = {
        "2 ads": {"arm_count": 2},
        "50 ads": {"arm_count": 50},
        "1,000 ads": {"arm_count": 1_000},
        "rates of 0.05%": {"rate": 0.0005},
        "rates of 60%, 20,000 pages": {"rate": 0.6, "pages": 20_000},
        "30,000 pages": {"pages": 30_000},
        "20 million pages": {"pages": 20_000_000},
        "half the ads join in mid-run": {},
    }
    rows = []
    for case, settings in cases.items():
        count, cells = max(runs // max(settings.get("arm_count", 0) // 20, 1), 8), []
        for name in ("still", "mixed", "break"):
            traffic = WORLDS[name] if settings else replace(WORLDS[name], newcomers=0.5)
            scenario = world(traffic, count, seed, 1_000, **settings)
            cells.append(play(scenario, ours["budget"], seed).lost.mean() / thompson(scenario, seed).lost.mean())
        rows.append((case, *(f"{cell:.2f}" for cell in cells)))
    print_table(("other sizes", "still", "mixed", "break"), rows)


def revenue(ours: dict[str, Any], runs: int, seed: int) -> None:
    rows = []
    for sigma in (1.0, 1.5):
        for delay in (0.0, TEN_MINUTES):
            scenario = world(Traffic(basket_sigma=sigma), 2 * runs, seed, 1_000, rate=0.002, delay=delay)
            mine, theirs = play(scenario, ours["budget"], seed), thompson(scenario, seed)
            starved = (f"{(outcome.best_share < 0.01).mean():.1%}" for outcome in (mine, theirs))
            rows.append(
                (
                    f"sigma {sigma}, {'late' if delay else 'instant'}",
                    f"{mine.lost.mean() / theirs.lost.mean():.2f}",
                    *starved,
                )
            )
    print_table(("revenue", "ratio", "best ad starved", "by Thompson"), rows)


def main() -> None:
    parts = {
        "worlds": lambda *given: worlds(*given, 0.0),
        "late": lambda *given: worlds(*given, TEN_MINUTES),
        "sizes": sizes,
        "revenue": revenue,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=3_001)
    parser.add_argument("--tuning", nargs="+", default=[], metavar="NAME=NUMBER", help="changes to the policy")
    options = parser.parse_args()
    for part in options.parts or parts:
        parts[part](players(options.tuning), options.runs, options.seed)


if __name__ == "__main__":
    main()
