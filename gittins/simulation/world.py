"""The simulated ads: draws the rewards of what a policy shows, and delivers them when they are due.

Each arm of each run has its own stream of random numbers, so two policies that give an arm the same
impressions get the same clicks from it. That is what pairs their runs. Times count pages.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gittins._base.arrays import Floats, Integers, Records, record_type
from gittins._base.jit import inlined, kernel
from gittins._base.random import uniform
from gittins.policy.records import COUNT
from gittins.simulation.scenario import Scenario
from gittins.simulation.traffic import ArmPart, Wander

STAGES = 100  # points on a curve, and steps of the arms' own changes
_LEVEL_STAGES = 1_000
_ARM = record_type(
    stream=np.uint64,
    until_click=float,  # an exponential wait, which each impression uses up by its hazard
    rate=float,  # of the last impression,
    hazard=float,  # and −log(1 − that)
    value=float,  # known to the policy
    basket=float,  # the mean amount of a click, which is not
    sigma=float,  # of Gaussian rewards; 0 for clicks
    joins=np.int64,  # the stage from which it may be shown
    lately=float,  # its impressions in the first segment, in the last tenth of the run
)
_RUN = record_type(stream=np.uint64, earned=float, lost=float, queued=np.int64)


class Clock(NamedTuple):
    pages: int
    block: int
    steps: int
    stages: int
    delay: float
    batch: int
    half_life: float
    basket_sigma: float
    newcomers: int


class World(NamedTuple):
    """Several runs. An axis of stages has the length 1 where nothing changes."""

    clock: Clock
    runs: Records  # (runs,)
    arms: Records  # (runs, arms)
    rates: Floats  # (runs, stages, segments, arms), at a level of 1, in a slot whose factor is 1
    best: Integers  # (runs, stages, segments, slots): the best arm for each slot
    levels: Floats  # (runs, level stages)
    slots: Floats  # each slot's factor
    segment_ends: Floats  # the segments' shares, summed
    curve: Floats  # (stages,): what all the runs lost in each


class Moment(NamedTuple):
    """One step of every run: `pages` after the `served` so far."""

    served: int
    pages: int
    stage: int
    step: int


def size_of_run(scenario: Scenario) -> int:
    """About how many numbers a `World` holds for each run."""
    traffic = scenario.traffic
    changes = bool(traffic.arms or traffic.newcomers or scenario.drift)
    return scenario.arm_count * traffic.segments * (STAGES if changes else 1) + _LEVEL_STAGES * bool(traffic.level)


def make_world(scenario: Scenario, rates: Floats, rng: np.random.Generator) -> World:
    """`rates` has a row for each run."""
    traffic, steps = scenario.traffic, math.ceil(scenario.impressions / scenario.block)
    stages, (count, width) = min(STAGES, steps), rates.shape
    runs, arms = np.zeros(count, _RUN), np.zeros(rates.shape, _ARM)
    runs["stream"], arms["stream"] = (rng.integers(2**64, size=x.shape, dtype=np.uint64) for x in (runs, arms))
    arms["until_click"], arms["value"] = rng.exponential(size=rates.shape), scenario.values
    arms["sigma"] = 0.0 if scenario.sigma is None else scenario.sigma
    arms["basket"] = rng.lognormal(0.0, traffic.basket_spread, rates.shape) if traffic.basket_sigma else 1.0
    if newcomers := min(round(traffic.newcomers * width), width - len(traffic.slots)):
        arms["joins"][:, -newcomers:] = rng.uniform(0.1, 0.7, (count, newcomers)) * stages

    parts: tuple[ArmPart, ...] = (*traffic.arms, Wander(scenario.drift)) if scenario.drift else traffic.arms
    times = _middles(stages if parts or newcomers else 1)
    logs = np.zeros((count, len(times), traffic.segments, width))
    for part in parts:
        logs += np.array([part(rng, times, row) for row in rates])[:, :, None]
    if traffic.segments > 1:
        logs += rng.normal(0.0, traffic.segment_level, (count, 1, traffic.segments, 1))
        logs += rng.normal(0.0, traffic.segment_effect, (count, 1, traffic.segments, width))
    start = rates[:, None, None]
    moving = np.minimum(start * np.exp(logs), 1.0) if scenario.sigma is None else start + scenario.sigma * logs

    each = arms[:, None, None]
    present = each["joins"] <= np.arange(len(times))[:, None, None]
    order = np.argsort(np.where(present, -moving * each["value"] * each["basket"], np.inf), kind="stable")
    slots = np.array(traffic.slots, float)
    best = np.ascontiguousarray(order[..., np.argsort(np.argsort(-slots, kind="stable"))])

    times = _middles(min(_LEVEL_STAGES, steps) if traffic.level else 1)
    levels = np.ones((count, len(times)))
    for level in traffic.level:
        levels *= np.exp([level(rng, times) for _ in rates])
    shares = np.cumsum(1.0 / np.arange(1, traffic.segments + 1))
    clock = Clock(
        scenario.impressions,
        scenario.block,
        steps,
        stages,
        scenario.delay,
        scenario.batch,
        scenario.half_life,
        float(traffic.basket_sigma),
        newcomers,
    )
    return World(clock, runs, arms, moving, best, levels, slots, shares / shares[-1], np.zeros(stages))


def _middles(stages: int) -> Floats:
    return (np.arange(stages) + 0.5) / stages


@inlined
def moment_at(clock: Clock, step: int) -> Moment:
    served = step * clock.block
    return Moment(served, min(clock.block, clock.pages - served), step * clock.stages // clock.steps, step)


@inlined
def pages_in(world: World, moment: Moment, segment: int) -> int:
    """How many of the step's pages belong to a segment. The rounding moves from step to step, and so evens out."""
    if len(world.segment_ends) == 1:
        return moment.pages
    phase = (moment.step * 0.6180339887498949) % 1.0
    before = world.segment_ends[segment - 1] if segment else 0.0
    return int(world.segment_ends[segment] * moment.pages + phase) - int(before * moment.pages + phase)


@inlined
def show(world: World, run: int, moment: Moment, segment: int, slot: int, arm: int, count: int) -> tuple[int, float]:
    """Show an arm `count` times. Returns how many rewards that brings, and their sum before any baskets."""
    stage = min(moment.stage, world.rates.shape[1] - 1)
    factor = world.slots[slot] * world.levels[run, moment.step * world.levels.shape[1] // world.clock.steps]
    best = world.best[run, stage, segment, slot]
    shown, ideal, totals = world.arms[run, arm], world.arms[run, best], world.runs[run]
    rate, best_rate = factor * world.rates[run, stage, segment, arm], factor * world.rates[run, stage, segment, best]
    if shown.sigma:
        clicks, reward = count, count * rate + shown.sigma * math.sqrt(count) * normal(shown)
    else:
        rate, best_rate = min(rate, 1.0), min(best_rate, 1.0)
        reward = clicks = _clicks(shown, rate, count)
    lost = count * (best_rate * ideal.value * ideal.basket - rate * shown.value * shown.basket)
    totals.earned += shown.value * shown.basket * reward
    totals.lost += lost
    world.curve[moment.stage] += lost
    if segment == 0 and moment.stage >= world.clock.stages * 9 // 10:
        shown.lately += count
    return clicks, reward


@inlined
def normal(owner: Any) -> float:
    return math.sqrt(-2.0 * math.log(uniform(owner))) * math.cos(2.0 * math.pi * uniform(owner))


@inlined
def _clicks(arm: Any, rate: float, count: int) -> int:
    if rate != arm.rate:
        arm.rate, arm.hazard = rate, -math.log1p(-min(rate, 1.0 - 1e-15))
    clicks, left = 0, float(count)
    while arm.until_click < left * arm.hazard:
        left -= np.floor(arm.until_click / arm.hazard) + 1.0
        arm.until_click = -math.log(uniform(arm))
        clicks += 1
    arm.until_click -= left * arm.hazard
    return clicks


@kernel(release_gil=False)
def empty_queue(runs: int) -> Records:
    """(runs, room) COUNTs: each run's rewards that are on their way."""
    return np.zeros((runs, 16), COUNT)


@kernel
def enqueued(clock: Clock, totals: Any, arm: Any, queue: Records, row: int, moment: Moment, rewards: Any) -> Records:
    """Give each reward in the COUNT `rewards` its time, delay and amount. Returns the queue, which may have grown."""
    count = int(rewards.clicks)
    if totals.queued + count >= queue.shape[1]:
        grown = np.zeros((len(queue), 2 * (totals.queued + count)), COUNT)
        for run, place in np.ndindex(queue.shape):
            grown[run, place] = queue[run, place]
        queue = grown
    first, noise = totals.queued, 0.0
    for place in range(first, first + count):
        queue[row, place] = rewards
        item = queue[row, place]
        item.time, item.clicks, item.reward = (
            moment.served + moment.pages * uniform(totals),
            1.0,
            rewards.reward / count,
        )
        item.delay = np.ceil((item.time - clock.delay * math.log(uniform(totals))) / clock.batch) * clock.batch
        item.delay -= item.time
        if clock.basket_sigma:
            item.reward = arm.basket * math.exp(clock.basket_sigma * (normal(arm) - 0.5 * clock.basket_sigma))
        elif arm.sigma:
            draw = arm.sigma * normal(totals)
            item.reward += draw
            noise += draw / count
    for place in range(first, first + count):
        item = queue[row, place]
        item.reward -= noise  # so that Gaussian rewards keep the sum that `show` drew
        item.squares = item.reward * item.reward
    totals.queued += count
    return queue


@kernel
def take_due(totals: Any, queue: Records, now: float) -> Records:
    """Take out of one run's queue the rewards that have come by `now`."""
    end = totals.queued  # a spare place
    for place in range(end - 1, -1, -1):
        if queue[place].time + queue[place].delay <= now + 1e-6:
            totals.queued -= 1
            queue[end] = queue[place]
            queue[place] = queue[totals.queued]
            queue[totals.queued] = queue[end]
    return queue[totals.queued : end]


@kernel(allocates=False)
def list_present(world: World, run: int, stage: int, arms: Integers) -> int:
    """Put the arms that may be shown at the start of `arms`, and return how many they are."""
    count = 0
    for arm in range(len(arms)):
        arms[count] = arm
        count += world.arms[run, arm].joins <= stage
    return count
