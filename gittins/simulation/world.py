"""The simulated ads: serves each run's decision, draws its rewards, and delivers them when they are due.

Each arm of each run has its own stream of random numbers, so two policies that give an arm the same
impressions get the same clicks from it. That is what pairs their runs.
"""

import math

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from gittins._base.arrays import Floats, Integers
from gittins._base.jit import inlined, kernel
from gittins.policy import evidence
from gittins.policy import scores as policy
from gittins.policy.evidence import CLICKS, EXPOSURE, REWARD, SERVED, SQUARES
from gittins.simulation.scenario import Scenario

_SECONDS = 0.01  # an impression's length on the clock of `evidence`
_RATE, _HAZARD, _UNTIL_CLICK, _LOSS, _SHOWN = range(5)
_DUE, _MADE, _ARM, _REWARD = range(4)
Streams = NDArray[np.uint64]


class World:
    """`earned` and `lost` are each run's return and pseudo-regret so far, both weighted by the arms' values."""

    def __init__(self, scenario: Scenario, rates: Floats, seed: np.random.SeedSequence) -> None:
        self._scenario, self._rng = scenario, np.random.default_rng(seed)
        runs, arms = rates.shape
        self._timed = scenario.late or scenario.half_life < math.inf
        self.evidence = np.zeros((runs, evidence.FIELDS if self._timed else evidence.WAITING, arms))
        self._timing = np.zeros((runs, evidence.TIMING if self._timed else 0))
        self._truth = np.zeros((runs, 5, arms))
        self._truth[:, _UNTIL_CLICK] = self._rng.exponential(size=rates.shape)
        self._streams = self._rng.integers(2**64, size=rates.shape, dtype=np.uint64)
        self._queue, self._queued = np.empty((runs, 16 * self._timed, 4)), np.zeros(runs, np.int64)
        self.earned, self.lost = np.zeros(runs), np.zeros(runs)
        self._sigma = np.empty(0) if scenario.sigma is None else scenario.sigma
        self._set_rates(rates)
        _seed(int(self._rng.integers(2**32)))

    def _set_rates(self, rates: Floats) -> None:
        worth = rates * self._scenario.values
        self._truth[:, _RATE], self._truth[:, _LOSS] = rates, worth.max(axis=1, keepdims=True) - worth
        self._truth[:, _HAZARD] = -np.log1p(-np.clip(rates, 0.0, 1.0 - 1e-15))

    def drift(self, share: float) -> None:
        """Let the rates wander for this share of a run."""
        rates, sigma = self._truth[:, _RATE], self._scenario.sigma
        steps = self._rng.normal(0.0, self._scenario.drift * math.sqrt(share), rates.shape)
        self._set_rates(np.minimum(rates * np.exp(steps), 1.0) if sigma is None else rates + sigma * steps)

    @property
    def shown(self) -> Floats:
        return self._truth[:, _SHOWN]

    @property
    def is_best(self) -> NDArray[np.bool_]:
        return np.equal(self._truth[:, _LOSS], 0.0)

    def play(self, scores: Floats, served: int, count: int) -> None:
        """Give each run's top arm `count` impressions, after the `served` so far."""
        s = self._scenario
        ads = scores, self._truth, self._streams, s.values, self._sigma, count, self.earned, self.lost
        if not self._timed:
            _play_at_once(*ads, self.evidence)
            return
        clock = served, s.delay, s.batch, s.half_life * _SECONDS, s.late
        self._queue = _play_in_time(*ads, self.evidence, self._timing, self._queue, self._queued, *clock)


@kernel
def _seed(seed: int) -> None:
    """Seed this thread's generator, which breaks ties and draws delays."""
    np.random.seed(seed)


@inlined
def _uniform(streams: Streams, run: int, arm: int) -> float:
    """SplitMix64, which needs just one word for each stream. The result is above 0."""
    streams[run, arm] += uint64(0x9E3779B97F4A7C15)
    z = streams[run, arm]
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return float((((z ^ (z >> uint64(31))) >> uint64(11)) + 0.5) * 2.0**-53)


@inlined
def _draw(truth: Floats, streams: Streams, sigma: Floats, run: int, arm: int, count: int) -> tuple[int, float, float]:
    """How many rewards `count` impressions bring, their sum, and the sum of their squares."""
    truth[run, _SHOWN, arm] += count
    if len(sigma):
        radius = math.sqrt(-2.0 * math.log(_uniform(streams, run, arm)))
        noise = radius * math.cos(2.0 * math.pi * _uniform(streams, run, arm))
        total = count * truth[run, _RATE, arm] + sigma[arm] * math.sqrt(count) * noise
        within = sigma[arm] ** 2 * np.random.chisquare(count - 1.0) if count > 1 else 0.0
        return count, total, total * total / count + within
    # Each impression uses up some of an exponential wait, and the one that ends it is clicked.
    hazard, wait, clicks, left = truth[run, _HAZARD, arm], truth[run, _UNTIL_CLICK, arm], 0, float(count)
    while wait < left * hazard:
        left -= np.floor(wait / hazard) + 1.0
        wait = -math.log(_uniform(streams, run, arm))
        clicks += 1
    truth[run, _UNTIL_CLICK, arm] = wait - left * hazard
    return clicks, float(clicks), float(clicks)


@kernel
def _play_at_once(
    scores: Floats,
    truth: Floats,
    streams: Streams,
    values: Floats,
    sigma: Floats,
    count: int,
    earned: Floats,
    lost: Floats,
    arms: Floats,
) -> None:
    for run in range(len(scores)):
        arm = policy.best(scores[run])
        clicks, reward, squares = _draw(truth, streams, sigma, run, arm, count)
        earned[run] += values[arm] * reward
        lost[run] += count * truth[run, _LOSS, arm]
        arms[run, SERVED, arm] += count
        arms[run, EXPOSURE, arm] += count
        arms[run, CLICKS, arm] += clicks
        arms[run, REWARD, arm] += reward
        arms[run, SQUARES, arm] += squares


@kernel
def _play_in_time(
    scores: Floats,
    truth: Floats,
    streams: Streams,
    values: Floats,
    sigma: Floats,
    count: int,
    earned: Floats,
    lost: Floats,
    arms: Floats,
    timing: Floats,
    queue: Floats,
    queued: Integers,
    served: int,
    delay: float,
    batch: int,
    half_life: float,
    late: bool,
) -> Floats:
    """The same through the clock of `evidence`. Returns the queue of rewards on their way, which may have grown."""
    now = served + count
    for run in range(len(scores)):
        arm, known, times = policy.best(scores[run]), arms[run], timing[run]
        clicks, reward, squares = _draw(truth, streams, sigma, run, arm, count)
        earned[run] += values[arm] * reward
        lost[run] += count * truth[run, _LOSS, arm]
        evidence.advance(known, times, now * _SECONDS, half_life)
        evidence.serve(known, times, arm, float(count), 0.5 * count * _SECONDS, half_life)

        size = queued[run]
        if size + clicks > queue.shape[1]:
            queue = np.concatenate((queue, np.empty((len(queue), size + clicks, 4))), axis=1)
        deviation = math.sqrt(max(squares / clicks - (reward / clicks) ** 2, 0.0)) if len(sigma) else 0.0
        for i in range(clicks):  # rewards that alternate about their mean keep the block's sum and spread
            made = served + count * np.random.random()
            due = np.ceil((made + delay * np.random.exponential()) / batch) * batch
            side = 0.0 if i == clicks - 1 and i % 2 == 0 else 1.0 - 2.0 * (i % 2)
            queue[run, size, _DUE], queue[run, size, _MADE], queue[run, size, _ARM] = due, made, arm
            queue[run, size, _REWARD] = reward / clicks + side * deviation * math.sqrt(clicks / max(clicks & -2, 1))
            size += 1
        for i in range(size - 1, -1, -1):
            if queue[run, i, _DUE] <= now:
                age = (now - queue[run, i, _MADE]) * _SECONDS
                waited = (queue[run, i, _DUE] - queue[run, i, _MADE]) * _SECONDS
                evidence.click(
                    known, times, int(queue[run, i, _ARM]), queue[run, i, _REWARD], 1.0, age, waited, half_life
                )
                size -= 1
                for column in range(queue.shape[2]):
                    queue[run, i, column] = queue[run, size, column]
        queued[run] = size
        if late:
            evidence.expose(known, times)
        else:
            known[EXPOSURE] = np.maximum(known[SERVED], known[CLICKS])
    return queue
