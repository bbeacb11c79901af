"""Runs policies on a scenario: many runs in step, in chunks, on all cores."""

import math
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from tqdm import tqdm

from gittins._base import checks
from gittins._base.jit import CORES
from gittins.errors import InputError, LimitError
from gittins.simulation.outcomes import Outcome
from gittins.simulation.policies import Policy, named
from gittins.simulation.scenario import Scenario
from gittins.simulation.view import View
from gittins.simulation.world import World
from gittins.tables.loading import default_tables

MAX_RUNS = 10**6
MAX_WORK = 1e12  # decisions × arms, for one policy
DEFAULT_POLICIES = ("default", "thompson", "thompson-corrected", "epsilon-greedy:0.1", "greedy", "uniform")
_CHUNK_ARMS = 10_000
_CHUNK_WAITING = 4e6  # rewards on their way
_STAGES = 100  # points on a curve, and steps of drift


def simulate(
    scenario: Scenario,
    policies: Iterable[str] | Mapping[str, str | Policy] = DEFAULT_POLICIES,
    *,
    runs: int = 200,
    seed: int | None = 0,
    progress: bool = False,
) -> dict[str, Outcome]:
    """Run each policy `runs` times on each of the scenario's problems. Run i faces the same luck under all.

    `policies` are names, or a mapping from labels to names or to your own functions of a `View`.
    """
    given = policies if isinstance(policies, Mapping) else {name: name for name in policies}
    if not given or isinstance(policies, str):
        raise InputError("must be a list of one policy or more", "policies")
    runs, entropy = checks.whole(runs, "runs", 1), np.random.SeedSequence(checks.seed(seed)).entropy
    total, decisions = runs * len(scenario.rates), math.ceil(scenario.impressions / scenario.block)
    if total < 2:
        raise InputError("must be at least 2, to give an interval", "runs")
    if total > MAX_RUNS or total * decisions * scenario.arms > MAX_WORK:
        raise LimitError(f"at most {MAX_RUNS:,} runs in all, and {MAX_WORK:g} decisions × arms", "runs")
    chosen = {label: policy if callable(policy) else named(policy, scenario) for label, policy in given.items()}
    default_tables()

    wait = min(scenario.delay + scenario.batch + scenario.block, scenario.impressions)
    waiting = 1 + wait * (scenario.rates.max() if scenario.sigma is None else 1)
    size = max(min(_CHUNK_ARMS // scenario.arms, int(_CHUNK_WAITING / waiting), math.ceil(total / 2)), 1)
    chunks = [np.arange(start, min(start + size, total)) // runs for start in range(0, total, size)]
    stop = threading.Event()
    with (
        tqdm(total=len(chosen) * total * decisions, unit=" decisions", unit_scale=True, disable=not progress) as bar,
        ThreadPoolExecutor(CORES) as pool,
    ):
        try:
            parts = {
                label: [
                    pool.submit(_run, scenario, policy, problems, (entropy, number), bar.update, stop)
                    for number, problems in enumerate(chunks)
                ]
                for label, policy in chosen.items()
            }
            return {label: _joined([part.result() for part in futures]) for label, futures in parts.items()}
        finally:
            stop.set()


def _run(
    scenario: Scenario,
    policy: Policy,
    problems: np.ndarray,
    seed: tuple[object, int],
    advance: Callable[[int], object],
    stop: threading.Event,
) -> Outcome:
    world_seed, policy_seed = np.random.SeedSequence(seed).spawn(2)  # type: ignore[arg-type]
    world = World(scenario, scenario.rates[problems], world_seed)
    view = View(
        world.evidence, scenario.values, scenario.sigma, np.random.default_rng(policy_seed), 0, scenario.impressions
    )
    starts = np.arange(0, scenario.impressions, scenario.block)
    stages = np.array_split(starts, min(_STAGES, len(starts)))
    curve, ends = [], []
    for number, stage in enumerate(stages):
        if number == len(stages) * 9 // 10:
            before_last_tenth = world.shown.copy()
        if scenario.drift:
            world.drift(1 / len(stages))
        for _ in stage:
            if stop.is_set():
                raise InterruptedError
            scores = np.ascontiguousarray(policy(view), np.float64)
            if scores.shape != world.shown.shape or math.isnan(scores.max()):
                raise InputError(f"a policy must return scores of shape {world.shown.shape}, without NaN", "policies")
            count = min(scenario.block, view.left)
            world.play(scores, view.served, count)
            view.served, view.left = view.served + count, view.left - count
        curve.append(world.lost.mean())
        ends.append(view.served)
        advance(len(stage) * len(problems))
    leaders = (world.shown - before_last_tenth).argmax(axis=1)
    on_top = world.is_best[np.arange(len(problems)), leaders]
    return Outcome(world.earned, world.lost, on_top, np.array(ends), np.array(curve))


def _joined(parts: list[Outcome]) -> Outcome:
    return Outcome(
        np.concatenate([part.earned for part in parts]),
        np.concatenate([part.lost for part in parts]),
        np.concatenate([part.best_on_top for part in parts]),
        parts[0].impressions,
        np.average([part.curve for part in parts], axis=0, weights=[len(part.lost) for part in parts]),
    )
