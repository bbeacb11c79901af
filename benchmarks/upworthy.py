"""The default policy's lost clicks against Thompson sampling, on real headline tests.

python benchmarks/upworthy.py UPWORTHY_CSV [--half first] [--seeds 4] [--tuning budget_share=0.5 ...]

The CSV has the columns test_id, impressions and clicks, with a row for each headline of the Upworthy Research
Archive (Matias, Munger, Aubin Le Quere and Ebersole 2021). Observed rates stand for the truth.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from gittins._base.arrays import Floats
from gittins.cli.output import print_table
from gittins.policy.defaults import TUNING
from gittins.simulation import Scenario, simulate
from gittins.simulation.campaign_player import CampaignPlayer

Problems = list[tuple[Floats, int]]  # rows of rates, and the impressions in a run


def players(changes: list[str]) -> dict[str, CampaignPlayer]:
    """The default policy with and without a budget, after `changes` such as "spread=0.3" to its constants."""
    pairs = (change.split("=") for change in changes)
    tuning = TUNING._replace(**{name: type(getattr(TUNING, name))(number) for name, number in pairs})
    return {"budget": CampaignPlayer(tuning=tuning), "no budget": CampaignPlayer(budget_known=False, tuning=tuning)}


def upworthy(path: Path, half: str) -> Problems:
    tests = defaultdict(list)
    for row in csv.DictReader(path.read_text().splitlines()):
        tests[row["test_id"]].append(int(row["clicks"]) / int(row["impressions"]))
    wide = [rates for rates in tests.values() if len(rates) >= 3]
    by_arms = defaultdict(list)
    for rates in wide[: len(wide) // 2] if half == "first" else wide[len(wide) // 2 :]:
        by_arms[len(rates)].append(rates)
    return [(np.array(rows), 100_000) for rows in by_arms.values()]


def losses(problems: Problems, policies: dict[str, Any], seeds: int, **settings: Any) -> dict[str, Floats]:
    """Each policy's lost clicks in every run, with 1,000 decisions a run."""
    runs = [
        simulate(Scenario(rates, shown, block=shown // 1_000, **settings), policies, runs=seeds, seed=number)
        for number, (rates, shown) in enumerate(problems)
    ]
    return {name: np.concatenate([run[name].lost for run in runs]) for name in policies}


def worst_tenth(lost: Floats) -> float:
    return float(np.sort(lost)[-len(lost) // 10 :].mean())


def _ratios(ours: Floats, theirs: Floats) -> tuple[str, ...]:
    tails = worst_tenth(ours) / worst_tenth(theirs)
    return f"{ours.mean():.1f}", f"{theirs.mean():.1f}", f"{ours.mean() / theirs.mean():.3f}", f"{tails:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("upworthy", type=Path)
    parser.add_argument("--half", choices=("first", "second"), default="second", help="tune on the first")
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--tuning", nargs="+", default=[], metavar="NAME=NUMBER", help="changes to the policy")
    options = parser.parse_args()
    ours = players(options.tuning)
    policies = ours | {"thompson": "thompson"}
    header = ("ours", "thompson", "ratio", "worst tenth")

    problems = upworthy(options.upworthy, options.half)
    instant = losses(problems, policies, options.seeds)
    late = losses(problems, policies | {"corrected": "thompson-corrected"}, options.seeds, delay=5_000)
    rows = [(f"instant, {name}", *_ratios(instant[name], instant["thompson"])) for name in ours]
    rows += [
        (f"late, {name}, {rival}", *_ratios(late[name], late[rival]))
        for rival in ("thompson", "corrected")
        for name in ours
    ]
    print_table((f"{sum(len(rates) for rates, _ in problems)} Upworthy tests", *header), rows)


if __name__ == "__main__":
    main()
