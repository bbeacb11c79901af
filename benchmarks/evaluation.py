"""How often `evaluate`'s 95% intervals cover the truth, and how fast it reads a log.

python benchmarks/evaluation.py coverage [WORLD ...] [--runs 60] [--pages 50000] [--holdout 0.2] [--seed 7001]
python benchmarks/evaluation.py peer LOG    # beside Open Bandit Pipeline, which needs `pip install obp`

Each run plays a real campaign in one of the simulator's worlds, edits it on the way, and evaluates its log. The
intervals' form was chosen on other seeds than the default one.
"""

import argparse
import gc
import tempfile
import time
import timeit
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from gittins import Campaign
from gittins._base.arrays import Floats
from gittins.cli.output import print_table
from gittins.evaluation import BySegment, Evaluation, compare, evaluate
from gittins.simulation import WORLDS, Scenario, typical_rates
from gittins.simulation.world import STAGES, make_world

WEEK = 7 * 86_400
ADS = [f"ad {number}" for number in range(8)]
NINE_COLUMNS = ("time", "decision", "arm", "position", "context", "propensity", "holdout", "value", "reward")
VOIDED = 0.02  # of the pages
ESTIMATES = ("self_normalised", "doubly_robust", "difference")
Hits = dict[tuple[str, str], list[bool]]


def edits(holdout: float) -> dict[int, dict[str, Any]]:
    """By the percentage of the run at which each is made. The last ad is new."""
    return {
        15: {"holdout": holdout},
        30: {"arms": [{"id": ADS[7]}]},
        40: {"arms": [{"id": ADS[6], "paused": True}]},
        50: {"arms": [{"id": ADS[0], "value": 1.5}]},
        55: {"arms": [{"id": ADS[6], "paused": False}]},
        70: {"holdout": holdout / 2},
        80: {"arms": [{"id": ADS[5], "retired": True}]},
    }


class Step(NamedTuple):
    """The truth of one call to `decide`, made while the holdout was on."""

    segment: int
    impressions: int
    playing: Floats  # (ads,)
    worth: Floats  # (ads,): expected earnings, summed over the impressions, had each shown this ad
    logged: float  # the same, of the ads that were shown


def play(world: str, pages: int, holdout: float, seed: int) -> tuple[Campaign, list[Step]]:
    rng, rates, now = np.random.default_rng(seed), typical_rates(1, seed), [1.8e9]
    made = make_world(Scenario(rates, pages, block=pages // STAGES, traffic=world), rates, rng)
    slots, shares = len(made.slots), np.diff(made.segment_ends, prepend=0.0)
    campaign = Campaign([{"id": ad} for ad in ADS[:7]], budget=pages * slots, seed=seed, clock=lambda: now[0])
    values, playing, numbers = np.ones(8), np.arange(8) < 7, {ad: number for number, ad in enumerate(ADS)}
    steps, exploring, plan = [], False, edits(holdout)
    for stage in range(STAGES):
        if edit := plan.get(stage):
            campaign.update(**edit)
            exploring |= "holdout" in edit
            for arm in edit.get("arms", ()):
                values[numbers[arm["id"]]] = arm.get("value", values[numbers[arm["id"]]])
                playing[numbers[arm["id"]]] = not (arm.get("paused") or arm.get("retired"))
        now[0] += WEEK / STAGES
        level, stage_rates = made.levels[0, stage % made.levels.shape[1]], made.rates[0, stage % made.rates.shape[1]]
        for segment, count in enumerate(rng.multinomial(pages // STAGES, shares).tolist()):
            if not count:
                continue
            context = {"segment": str(segment)} if len(shares) > 1 else None
            decisions = campaign.decide(count, slots=slots, context=context).decisions
            arms = np.array([numbers[each.arm] for each in decisions])
            chances = np.minimum(level * np.outer(np.tile(made.slots, count), stage_rates[segment]), 1.0)
            shown, chance = np.repeat(rng.random(count) >= VOIDED, slots), chances[np.arange(len(arms)), arms]
            campaign.void([decisions[at].id for at in np.flatnonzero(~shown)])
            campaign.click([decisions[at].id for at in np.flatnonzero(shown & (rng.random(len(arms)) < chance))])
            if exploring:
                worth, logged = values * chances[shown].sum(axis=0), (values[arms] * chance)[shown].sum()
                steps.append(Step(segment, int(shown.sum()), playing.copy(), worth, logged))
    return campaign, steps


def truth(steps: list[Step], shares: Any) -> tuple[float, float]:
    """The policy's earnings per impression and the logged policy's, where all the policy's ads were playing."""
    usable = [step for step in steps if not shares(step)[~step.playing].any()]
    impressions = sum(step.impressions for step in usable)
    return sum(shares(s) @ s.worth for s in usable) / impressions, sum(s.logged for s in usable) / impressions


def questions(segmented: bool) -> Iterator[tuple[str, Any, Any]]:
    """Each policy's kind, the policy, and its shares of the ads in a step."""
    one = np.eye(8)
    yield "even split", None, lambda step: step.playing / step.playing.sum()
    for number, ad in enumerate(ADS):
        yield "fixed ad", ad, lambda step, number=number: one[number]
    if segmented:
        mapping = BySegment("segment", {"0": ADS[1], "1": ADS[2]}, default=ADS[0])
        yield "own policy", mapping, lambda step: one[{0: 1, 1: 2}.get(step.segment, 0)]
    else:
        yield "own policy", lambda context: {ADS[0]: 0.7, ADS[7]: 0.3}, lambda step: 0.7 * one[0] + 0.3 * one[7]


def score(hits: Hits, groups: tuple[str, ...], found: Evaluation, earned: float, logged: float) -> None:
    for group in groups:
        hits[group, "refused"].append(found.reason is not None)
        for name, true in zip(ESTIMATES, (earned, earned, earned - logged), strict=True):
            if estimate := getattr(found, name):
                hits[group, name].append(estimate.low <= true <= estimate.high)


def coverage(worlds: list[str], runs: int, pages: int, holdout: float, seed: int) -> None:
    """Prints the share of the intervals given that cover the truth, and the share of the questions refused."""
    gc.set_threshold(100_000)  # a log is many small objects
    hits: Hits = defaultdict(list)
    for world in worlds:
        asked = list(questions(WORLDS[world].segments > 1))
        for run in range(runs):
            campaign, steps = play(world, pages, holdout, (seed + list(WORLDS).index(world)) * 10_000 + run)
            rows, policies = list(campaign.log()), [policy for _, policy, _ in asked]
            truths = [truth(steps, shares) for _, _, shares in asked]
            for (kind, _, _), found, true in zip(asked, compare(rows, policies), truths, strict=True):
                score(hits, (world, kind, "all"), found, *true)
            if run % 5 == 0:
                cut = ({name: getattr(row, name) for name in NINE_COLUMNS} for row in rows)
                for found, true in zip(compare(cut, policies), truths, strict=True):
                    score(hits, ("nine columns",), found, *true)
    groups, columns = [*worlds, "even split", "fixed ad", "own policy", "nine columns", "all"], (*ESTIMATES, "refused")
    print(f"{runs} runs a world, of {pages:,} pages, with a holdout of {holdout:.0%} and then {holdout / 2:.0%}")
    print_table(
        ("", "intervals", *columns),
        [(g, len(hits[g, ESTIMATES[0]]), *(f"{np.mean(hits[g, name]):.1%}" for name in columns)) for g in groups],
    )


def cpu_seconds(call: Callable[[], object], repeats: int = 3) -> float:
    return min(timeit.repeat(call, timer=time.process_time, number=1, repeat=repeats))


def peer(log: Path) -> None:
    """Both libraries on an Open Bandit Dataset log: their estimates, and their time from the file to the intervals."""
    import pandas
    from obp.ope import DoublyRobust, OffPolicyEvaluation, RegressionModel, SelfNormalizedInverseProbabilityWeighting
    from sklearn.linear_model import LogisticRegression

    def theirs(shares: Floats, resamples: int = 100) -> list[tuple[float, float, float]]:
        """`shares` is (ads, positions). The model is logistic in the ad, for each position, in three folds."""
        frame = pandas.read_csv(log)
        feedback = {
            "context": np.ones((len(frame), 1)),
            "action": frame["item_id"].to_numpy(),
            "reward": frame["click"].to_numpy(),
            "position": frame["position"].to_numpy() - 1,
        }
        model = RegressionModel(LogisticRegression(), n_actions=len(shares), len_list=shares.shape[1])
        given = {
            "estimated_rewards_by_reg_model": model.fit_predict(**feedback, n_folds=3, random_state=0),
            "action_dist": np.tile(shares, (len(frame), 1, 1)),
        }
        feedback["pscore"] = frame.filter(like="propensity").to_numpy()[:, 0]
        both = OffPolicyEvaluation(feedback, [SelfNormalizedInverseProbabilityWeighting(), DoublyRobust()])
        means = both.estimate_policy_values(**given)
        ends = both.estimate_intervals(**given, n_bootstrap_samples=resamples, random_state=0)
        return [(means[k], ends[k]["95.0% CI (lower)"], ends[k]["95.0% CI (upper)"]) for k in ("snipw", "dr")]

    ads = np.arange(pandas.read_csv(log)["item_id"].max() + 1)
    policies = {
        "even split": np.ones((len(ads), 3)),
        "first half of the ads": np.tile(ads[:, None] < len(ads) / 2, 3),
        "shares rising with the id": np.tile(ads[:, None] + 1.0, 3),
        "a third of the ads for each slot": ads[:, None] % 3 == np.arange(3),
    }
    rows, times = [], []
    for name, weights in policies.items():
        shares = weights / weights.sum(axis=0)
        policy = None if name == "even split" else [dict(enumerate(column.tolist())) for column in shares.T]
        found = evaluate(log, policy)
        for estimator, other in zip(ESTIMATES, theirs(shares, 2_000), strict=False):
            pair = (astuple(getattr(found, estimator)), other)
            rows.append((name, estimator, *("{:.4f} ({:.2f} to {:.2f})".format(*1e3 * np.array(x)) for x in pair)))
        ours, peers = cpu_seconds(partial(evaluate, log, policy)), cpu_seconds(partial(theirs, shares))
        times.append((name, f"{1e3 * ours:.1f}", f"{1e3 * peers:.0f}", f"{peers / ours:.0f}"))
    print_table(("clicks per 1,000", "estimator", "gittins", "obp"), rows)
    print_table(("CPU ms", "gittins", "obp, 100 resamples", "ratio"), times)


def write_log(path: Path, rows: int) -> None:
    """A log of eight ads and twelve segments with a holdout of 10%, as CSV or Parquet."""
    rng, size = np.random.default_rng(0), min(rows, 250_000)
    ids = pa.array([rng.bytes(20).hex() for _ in range(size)])
    contexts = pa.array([f'{{"segment":"{number}"}}' for number in range(12)])

    def part(start: int) -> pa.Table:
        holdout, clicked = rng.random(size) < 0.1, rng.random(size) < 0.015
        arm = holdout * rng.integers(8, size=size)
        columns = {
            "time": 1.8e9 + (start + np.arange(size)) / 8,
            "decision": ids,
            "arm": pa.array(ADS).take(arm),
            "position": np.ones(size, int),
            "context": contexts.take(rng.integers(12, size=size)),
            "propensity": 0.0125 + 0.9 * (arm == 0),
            "holdout": holdout,
            "value": np.ones(size),
            "reward": 1.0 * clicked,
            "clicked": clicked,
            "voided": np.zeros(size, bool),
            "eligible": np.full(size, 8),
            "holdout_share": np.full(size, 0.1),
        }
        return pa.table(columns)

    writer = pyarrow.csv.CSVWriter if path.suffix == ".csv" else pyarrow.parquet.ParquetWriter
    with writer(path, part(0).schema) as file:
        for start in range(0, rows, size):
            file.write_table(part(start))


def run() -> Iterator[tuple[str, float, str]]:
    from timing import command_cost, seconds

    with tempfile.TemporaryDirectory() as folder:
        for kind in ("csv", "parquet"):
            for rows in (1_000_000, 10_000_000):
                write_log(path := Path(folder) / f"log.{kind}", rows)
                taken, peak = command_cost("evaluate", str(path))
                yield f"gittins evaluate, {rows:,} rows of {kind}, the even split and 8 ads", taken, "s"
                yield "  its peak memory", peak, "MB"
    logged = list(play("segments-near", 100_000, 0.2, 0)[0].log())
    yield "evaluate, from LogRows", len(logged) / seconds(lambda: evaluate(logged)), "rows/s"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parts = parser.add_subparsers(required=True, dest="part")
    covering = parts.add_parser("coverage")
    covering.add_argument("worlds", nargs="*", default=list(WORLDS))
    for name, default in (("runs", 60), ("pages", 50_000), ("holdout", 0.2), ("seed", 7001)):
        covering.add_argument(f"--{name}", type=type(default), default=default)
    parts.add_parser("peer").add_argument("log", type=Path)
    options = vars(parser.parse_args())
    {"coverage": coverage, "peer": peer}[options.pop("part")](**options)
