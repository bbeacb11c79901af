"""The default policy in the simulator. Each run is a campaign, and goes through the serving step that campaigns use."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gittins._base.arrays import Floats, Integers, Records
from gittins._base.jit import inlined, kernel
from gittins.policy import defaults, serving
from gittins.policy.defaults import PolicySettings, Tuning
from gittins.policy.fitting import fitted
from gittins.policy.model import no_evidence
from gittins.policy.records import COLUMNS, COUNT, Model
from gittins.simulation import world as worlds
from gittins.simulation.scenario import Scenario
from gittins.simulation.world import Moment, World
from gittins.tables.loading import default_tables

RUN_SECONDS = 7 * 86_400.0  # on the campaign's clock
_MOST_PAGES = 100  # in a step. Where a block holds more, each decision stands for several pages


@dataclass
class CampaignPlayer:
    budget_known: bool = True
    holdout: float = 0.0
    tuning: Tuning = defaults.TUNING

    def __call__(self, scenario: Scenario, world: World, rng: np.random.Generator, tick: Callable[[int], None]) -> None:
        settings = PolicySettings(
            budget=scenario.impressions * len(world.slots) if self.budget_known else math.inf,
            holdout=self.holdout,
            half_life=scenario.half_life * RUN_SECONDS / scenario.impressions,
            numeric=scenario.sigma is not None or scenario.traffic.basket_sigma > 0,
        )
        rules, packed_tables = defaults.rules(settings, self.tuning), default_tables().packed
        for run, stream in enumerate(rng.integers(2**63, size=len(world.runs)).tolist()):
            evidence = no_evidence(scenario.arm_count, scenario.traffic.segments)
            evidence.totals["stream"], evidence.arms["value"] = stream, scenario.values
            evidence.segments[:, 0] = COLUMNS + np.arange(scenario.traffic.segments)
            _play_run(packed_tables, fitted(rules, evidence, 0.0, 0), world, run, scenario.late)
            tick(world.clock.steps)


@kernel
def _play_run(packed_tables: Floats, model: Model, world: World, run: int, late: bool) -> None:
    slots, totals, numeric = len(world.slots), world.runs[run], model.rules[0].numeric
    decisions, queue = np.empty(_MOST_PAGES * slots, serving.DECISION), worlds.empty_queue(1)
    segments = len(world.segment_ends)
    room = (min(_MOST_PAGES, world.arms.shape[1] * segments) + segments) * slots  # for the counts of one step
    rewards, eligible, stage = np.zeros(room, COUNT), np.empty(0, np.int64), -1
    for step in range(world.clock.steps):
        moment = worlds.moment_at(world.clock, step)
        now = _seconds(world.clock, moment.served + 0.5 * moment.pages)
        if moment.stage != stage:
            stage, arms = moment.stage, np.empty(world.arms.shape[1], np.int64)
            joined = worlds.list_present(world, run, stage, arms)
            if joined > len(eligible):
                eligible = arms[:joined]
                _admit(model, eligible)
        if not serving.is_ready(model, now, room):
            model = serving.prepared(model, now, 4 * room)
        due = rewards[: _serve_step(packed_tables, model, world, run, moment, now, eligible, decisions, rewards)]
        if late or numeric:
            for each in due:
                queue = worlds.enqueued(world.clock, totals, world.arms[run, each.arm], queue, 0, moment, each)
            due = worlds.take_due(totals, queue[0], moment.served + moment.pages)
            for each in due:
                each.time, each.delay = _seconds(world.clock, each.time), _seconds(world.clock, each.delay) * late
        for each in due:
            each.reward, each.squares = each.reward * numeric, each.squares * numeric
        if not serving.has_room(model, len(due)):
            model = serving.with_room(model, len(due) + 4 * room)
        serving.add(model, due)


@inlined
def _seconds(clock: worlds.Clock, pages: float) -> float:
    return pages * RUN_SECONDS / clock.pages


@kernel(allocates=False)
def _admit(model: Model, eligible: Integers) -> None:
    """Let just these arms play, from the next fit on, which is then due."""
    for arm in model.evidence.arms:
        arm.playing = False
    for place in eligible:
        model.evidence.arms[place].playing = True
    model.fit.shared[0].news = math.inf


@kernel(allocates=False)
def _serve_step(
    packed_tables: Floats,
    model: Model,
    world: World,
    run: int,
    moment: Moment,
    now: float,
    eligible: Integers,
    decisions: Records,
    rewards: Records,
) -> int:
    """Decide and show one step's pages. Fills `rewards` with COUNTs of what they earn, and returns how many."""
    slots, totals, count = len(world.slots), model.evidence.totals[0], 0
    first, repeats = totals.recent, (moment.pages - 1) // _MOST_PAGES + 1
    for segment in range(len(world.segment_ends)):
        whole, rest = divmod(worlds.pages_in(world, moment, segment), repeats)
        for pages, each in ((whole, repeats), (min(rest, 1), rest)):
            if pages:
                serving.serve(packed_tables, model, eligible, segment, 0, slots, each, now, decisions[: pages * slots])
    for made in model.evidence.recent[first : totals.recent]:
        clicks, reward = worlds.show(world, run, moment, made.segment, made.slot, made.arm, int(made.impressions))
        if clicks:
            rewards[count] = made
            rewards[count].impressions, rewards[count].clicks, rewards[count].reward = 0.0, clicks, reward
            count += 1
    return count
