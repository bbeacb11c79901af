"""Policies that are functions of a `View`, which shows many runs in step."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gittins._base import random
from gittins._base.arrays import Floats, Integers, Records
from gittins._base.jit import kernel
from gittins.errors import InputError
from gittins.policy.records import COUNT
from gittins.simulation import world as worlds
from gittins.simulation.scenario import Scenario
from gittins.simulation.world import World


@dataclass
class View:
    """What a policy of your own sees: many runs at one moment. Each count has the shape (runs, arms).

    Attributes:
        impressions: How often each arm has been shown.
        clicks: The clicks that have arrived.
        rewards: The sum of their rewards, which for plain clicks is the same number.
        log_rewards: With baskets, the sum of the rewards' logarithms.
        exposure: The impressions, each weighted by the chance that its click would have arrived by now.
        values: What a click on each arm is worth, with the shape (arms,).
        sigma: Each arm's standard deviation if rewards are Gaussian, and otherwise None.
        basket_sigma: The shape of the lognormal baskets, or 0 without baskets.
        rng: The generator for the policy's own random draws.
        served, left: The pages made so far, and those that remain.
        memory: The policy's own state, which lasts from one decision to the next.
    """

    impressions: Floats
    clicks: Floats
    rewards: Floats
    log_rewards: Floats
    exposure: Floats
    values: Floats
    sigma: Floats | None
    basket_sigma: float
    rng: np.random.Generator
    served: int
    left: int
    memory: dict[str, Any] = field(default_factory=dict)


# Scores with a row for each run and a column for each arm. The highest are played, and ties break at random.
Policy = Callable[[View], Floats]


class _Counts(NamedTuple):
    """The view's arrays, and the part of the impressions whose clicks are still to come."""

    impressions: Floats
    clicks: Floats
    rewards: Floats
    log_rewards: Floats
    exposure: Floats
    waiting: Floats


@dataclass
class ViewPlayer:
    """With `by_segment`, the view has a row for each segment of each run, so that segments share nothing."""

    policy: Policy
    by_segment: bool = False

    def __call__(self, scenario: Scenario, world: World, rng: np.random.Generator, tick: Callable[[int], None]) -> None:
        shape = len(world.runs) * (scenario.traffic.segments if self.by_segment else 1), scenario.arm_count
        counts, queue = _Counts(*np.zeros((len(_Counts._fields), *shape))), worlds.empty_queue(len(world.runs))
        baskets = scenario.traffic.basket_sigma
        view = View(*counts[:-1], scenario.values, scenario.sigma, baskets, rng, 0, scenario.impressions)
        at_once = not (scenario.late or baskets or scenario.half_life < math.inf)
        room = 0 if at_once else len(world.runs) * scenario.traffic.segments * len(world.slots) + 1
        arms, late = np.arange(scenario.arm_count), np.zeros(room, COUNT)
        for step in range(world.clock.steps):
            scores = np.ascontiguousarray(self.policy(view), np.float64)
            if scores.shape != shape or math.isnan(scores.max()):
                raise InputError(f"a policy must return scores of shape {shape}, without NaN", "policies")
            size = _show_step(world, counts, scores, step, arms, late)
            if not at_once:
                queue = _deliver(world, counts, queue, step, late[:size])
            view.served = min(view.served + scenario.block, scenario.impressions)
            view.left = scenario.impressions - view.served
            tick(len(world.runs))


@kernel(allocates=False)
def _show_step(world: World, counts: _Counts, scores: Floats, step: int, arms: Integers, late: Records) -> int:
    """Give each segment's pages to the arms with the top scores. `arms` is room for a list of them all.

    If `late` has any room, rewards are put there as COUNTs whose serial is their run, and their number is returned.
    Otherwise they are counted at once.
    """
    moment, rows, size = worlds.moment_at(world.clock, step), len(scores) // len(world.runs), 0
    late_joiners = world.clock.newcomers > 0
    for run in range(len(world.runs)):
        candidates = arms[: worlds.list_present(world, run, moment.stage, arms)] if late_joiners else arms
        for segment in range(len(world.segment_ends)):
            row, count = run * rows + min(segment, rows - 1), worlds.pages_in(world, moment, segment)
            for slot in range(len(world.slots) if count else 0):
                arm, _, _ = random.highest(scores[row], candidates, slot, world.runs[run])
                clicks, reward = worlds.show(world, run, moment, segment, slot, arm, count)
                counts.impressions[row, arm] += count
                if not len(late):
                    counts.exposure[row, arm] += count
                    counts.clicks[row, arm] += clicks
                    counts.rewards[row, arm] += reward
                    continue
                counts.waiting[row, arm] += count * math.exp(0.5 * min(moment.pages / world.clock.delay, 50.0))
                late[size].serial, late[size].arm, late[size].segment = run, arm, row - run * rows
                late[size].clicks, late[size].reward = clicks, reward
                size += clicks > 0
    return size


@kernel
def _deliver(world: World, counts: _Counts, queue: Records, step: int, late: Records) -> Records:
    """Queue a step's rewards, and count those that have come. Returns the queue, which may have grown."""
    clock, runs, arms = world.clock, world.runs, world.arms
    moment, rows = worlds.moment_at(clock, step), len(counts.clicks) // len(runs)
    for each in late:
        queue = worlds.enqueued(clock, runs[each.serial], arms[each.serial, each.arm], queue, each.serial, moment, each)
    for run in range(len(runs)):
        due = worlds.take_due(runs[run], queue[run], moment.served + moment.pages)
        _pass_time(clock, moment, counts, run * rows, rows, due)
    return queue


@kernel(allocates=False)
def _pass_time(
    clock: worlds.Clock, moment: worlds.Moment, counts: _Counts, first: int, rows: int, due: Records
) -> None:
    """Bring one run's rows to the end of the step."""
    now = moment.served + moment.pages
    fade, kept = 0.5 ** (moment.pages / clock.half_life), math.exp(-moment.pages / clock.delay)
    for item in due:
        row, weight = first + item.segment, 0.5 ** ((moment.served - item.time) / clock.half_life)
        counts.clicks[row, item.arm] += min(weight, 1.0)
        counts.rewards[row, item.arm] += min(weight, 1.0) * item.reward
        if clock.basket_sigma:
            counts.log_rewards[row, item.arm] += min(weight, 1.0) * math.log(item.reward)
    reported = now // clock.batch > moment.served // clock.batch
    for row in range(first, first + rows):
        for arm in range(counts.clicks.shape[1]):
            waiting = counts.waiting[row, arm] * kept * fade
            counts.waiting[row, arm] = waiting if waiting > 1e-30 else 0.0  # denormals are slow
            counts.impressions[row, arm] *= fade
            counts.clicks[row, arm] *= fade
            counts.rewards[row, arm] *= fade
            counts.log_rewards[row, arm] *= fade
            exposure = counts.impressions[row, arm] - waiting if reported else counts.exposure[row, arm] * fade
            counts.exposure[row, arm] = max(exposure, counts.clicks[row, arm])
