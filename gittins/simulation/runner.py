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
from gittins.simulation.campaign_player import CampaignPlayer
from gittins.simulation.outcomes import Outcome
from gittins.simulation.policies import Player, player
from gittins.simulation.scenario import Scenario
from gittins.simulation.view import Policy, ViewPlayer
from gittins.simulation.world import make_world, size_of_run
from gittins.tables.loading import default_tables

MAX_RUNS = 10**6
MAX_WORK = 1e12  # decisions × arms, for one policy
DEFAULT_POLICIES = ("default", "thompson", "thompson-corrected", "epsilon-greedy:0.1", "greedy", "uniform")
_CHUNK_ARMS = 10_000
_CHUNK_WAITING = 4e6  # rewards on their way
_CHUNK_NUMBERS = 4_000_000  # in a world


def simulate(
    scenario: Scenario,
    policies: Iterable[str] | Mapping[str, str | Policy | CampaignPlayer | ViewPlayer] = DEFAULT_POLICIES,
    *,
    runs: int = 200,
    seed: int | None = 0,
    progress: bool = False,
) -> dict[str, Outcome]:
    """Run policies on a scenario. Run i faces the same luck under every policy.

    Args:
        scenario: The arms and their traffic.
        policies: Names such as "default" and "thompson", or a mapping from labels to names or to your own functions
            from a `View` to scores.
        runs: How often to run each policy on each of the scenario's problems.
        seed: Fixes the luck. None gives new luck each time.
        progress: Show a bar, if standard error is a terminal.

    Returns:
        The outcome for each policy's label.

    Raises:
        InputError: A policy is unknown or returns bad scores, or there are fewer than 2 runs in all.
        LimitError: There are over a million runs in all, or over 1e12 decisions × arms for one policy.

    Example:
        >>> from gittins.simulation import Scenario, simulate
        >>> outcomes = simulate(Scenario([0.1, 0.3], impressions=500), ["uniform"], runs=200)
        >>> round(outcomes["uniform"].lost.mean())
        50
    """
    given = policies if isinstance(policies, Mapping) else {name: name for name in policies}
    if not given or isinstance(policies, str):
        raise InputError("must be a list of one policy or more", "policies")
    runs, entropy = checks.whole(runs, "runs", 1), np.random.SeedSequence(checks.seed(seed)).entropy
    total, decisions = runs * len(scenario.rates), math.ceil(scenario.impressions / scenario.block)
    if total < 2:
        raise InputError("must be at least 2, to give an interval", "runs")
    if total > MAX_RUNS or total * decisions * scenario.arm_count * scenario.traffic.segments > MAX_WORK:
        raise LimitError(f"at most {MAX_RUNS:,} runs in all, and {MAX_WORK:g} decisions × arms", "runs")
    chosen = {label: player(policy, scenario) for label, policy in given.items()}
    default_tables()

    wait = min(scenario.delay + scenario.batch + scenario.block, scenario.impressions)
    waiting = 1 + wait * (scenario.rates.max() if scenario.sigma is None else 1)
    size = max(
        min(
            _CHUNK_ARMS // scenario.arm_count,
            int(_CHUNK_WAITING / waiting),
            _CHUNK_NUMBERS // size_of_run(scenario),
            math.ceil(total / 2),
        ),
        1,
    )
    chunks = [np.arange(start, min(start + size, total)) // runs for start in range(0, total, size)]
    stop = threading.Event()
    hidden = None if progress else True  # None hides the bar unless there is a terminal
    with (
        tqdm(total=len(chosen) * total * decisions, unit=" decisions", unit_scale=True, disable=hidden) as bar,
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
    play: Player,
    problems: np.ndarray,
    seed: tuple[object, int],
    advance: Callable[[int], object],
    stop: threading.Event,
) -> Outcome:
    def tick(decisions: int) -> None:
        if stop.is_set():
            raise InterruptedError
        advance(decisions)

    world_rng, policy_rng = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(2))  # type: ignore[arg-type]
    world = make_world(scenario, scenario.rates[problems], world_rng)
    play(scenario, world, policy_rng, tick)

    clock, lately = world.clock, world.arms["lately"]
    worth = world.rates[:, -1, 0] * world.arms["value"] * world.arms["basket"]
    of_best = np.where(worth == worth.max(axis=1, keepdims=True), lately, 0.0)
    on_top = of_best.max(axis=1) >= np.sort(lately)[:, -len(world.slots)]
    share = of_best.sum(axis=1) * len(world.slots) / np.maximum(lately.sum(axis=1), 1.0)
    last_steps = -(-np.arange(1, clock.stages + 1) * clock.steps // clock.stages)
    ends, curve = np.minimum(last_steps * clock.block, clock.pages), world.curve.cumsum() / len(problems)
    return Outcome(world.runs["earned"].copy(), world.runs["lost"].copy(), on_top, ends, curve, share)


def _joined(parts: list[Outcome]) -> Outcome:
    return Outcome(
        np.concatenate([part.earned for part in parts]),
        np.concatenate([part.lost for part in parts]),
        np.concatenate([part.best_on_top for part in parts]),
        parts[0].impressions,
        np.average([part.curve for part in parts], axis=0, weights=[len(part.lost) for part in parts]),
        np.concatenate([part.best_share for part in parts]),
    )
