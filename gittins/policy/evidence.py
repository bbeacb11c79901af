"""What a campaign knows about its arms, with late clicks allowed for. The service and the simulator share it.

An arm's *exposure* is the sum, over its impressions, of the chance that a click would have come by now. The
delay is modelled as a mixture of exponentials with fixed time scales. So an arm needs just one decaying sum
for each scale, and no list of impressions, and events give the same sums in whatever order they come. The
mixture's weights are fitted to the clicks' delays by EM, allowing for the long delays not yet seen.

`arms` has a row for each field below and a column for each arm. `timing` is one flat array for the campaign.
With a half-life, every sum also fades with the age of its impression.
"""

import math

import numpy as np

from gittins._base.arrays import Floats
from gittins._base.jit import inlined, kernel

SCALES, BINS = 16, 34
_SECONDS = 0.1 * 3.0 ** np.arange(SCALES)  # up to 17 days
_BIN_SECONDS = 0.05 * 3.0 ** (np.arange(BINS) / 2)
_DENSITY = np.exp(-_BIN_SECONDS[:, None] / _SECONDS) / _SECONDS
_DOUBT = 0.15  # keeps a scale far longer than the campaign's age from taking the weight

SERVED, CLICKS, REWARD, SQUARES, EXPOSURE, WAITING = range(6)
FIELDS = WAITING + SCALES

NOW, _TIMED, _EVENTS, _FITTED_AT, _WAITING = range(5)  # _TIMED counts the impressions whose times are known
_WEIGHTS = _WAITING + SCALES
_DELAYS = _WEIGHTS + SCALES
TIMING = _DELAYS + BINS


@kernel(release_gil=False)
def advance(arms: Floats, timing: Floats, now: float, half_life: float) -> None:
    """Move the clock forward. It never goes back."""
    elapsed = now - timing[NOW]
    if elapsed <= 0.0:
        return
    timing[NOW] = now
    fade = _fade(elapsed, half_life)
    if fade < 1.0:
        arms[:WAITING] *= fade
        timing[_TIMED] *= fade
        timing[_DELAYS:] *= fade
    for j in range(SCALES):
        kept = fade * math.exp(-min(elapsed / _SECONDS[j], 100.0))
        timing[_WAITING + j] *= kept
        for arm in range(arms.shape[1]):
            waiting = arms[WAITING + j, arm] * kept
            arms[WAITING + j, arm] = waiting if waiting > 1e-30 else 0.0  # denormals are slow


@inlined
def _fade(age: float, half_life: float) -> float:
    return 1.0 if half_life == math.inf else 0.5 ** (age / half_life)


@kernel(release_gil=False)
def serve(arms: Floats, timing: Floats, arm: int, count: float, age: float, half_life: float) -> None:
    """Count impressions made `age` ago. A negative count takes them back."""
    count *= _fade(age, half_life)
    arms[SERVED, arm] = max(arms[SERVED, arm] + count, 0.0)
    timing[_TIMED] = max(timing[_TIMED] + count, 0.0)
    for j in range(SCALES):
        waiting = count * math.exp(-age / _SECONDS[j]) if age > 0.0 else count
        arms[WAITING + j, arm] += waiting
        timing[_WAITING + j] += waiting


@kernel(release_gil=False)
def click(
    arms: Floats, timing: Floats, arm: int, reward: float, sign: float, age: float, delay: float, half_life: float
) -> None:
    """Count a click (sign 1), or take one back (sign −1), that came `delay` after an impression `age` ago."""
    weight = sign * _fade(age, half_life)
    arms[CLICKS, arm] = max(arms[CLICKS, arm] + weight, 0.0)
    arms[REWARD, arm] += weight * reward
    arms[SQUARES, arm] += weight * reward * reward
    place = 2.0 * math.log(max(delay / _BIN_SECONDS[0], 1.0)) / math.log(3.0)
    timing[_DELAYS + min(int(place + 0.5), BINS - 1)] += weight
    timing[_EVENTS] += 1.0


@kernel(release_gil=False)
def expose(arms: Floats, timing: Floats) -> None:
    """Bring the EXPOSURE row up to date."""
    if timing[_EVENTS] > 1.05 * timing[_FITTED_AT]:
        _fit_delays(timing)
    for arm in range(arms.shape[1]):
        arms[EXPOSURE, arm] = arms[SERVED, arm]
    for j in range(SCALES):
        weight = timing[_WEIGHTS + j]
        if weight > 1e-6:
            for arm in range(arms.shape[1]):
                arms[EXPOSURE, arm] -= weight * arms[WAITING + j, arm]
    for arm in range(arms.shape[1]):
        arms[EXPOSURE, arm] = max(arms[EXPOSURE, arm], arms[CLICKS, arm])


@kernel(release_gil=False)
def _fit_delays(timing: Floats) -> None:
    timing[_FITTED_AT] = timing[_EVENTS]
    rates, found = np.ones(SCALES), np.empty(SCALES)
    for _ in range(20):
        found[:] = 0.0
        for b in range(BINS):
            if timing[_DELAYS + b] > 1e-9:
                total = 1e-300
                for j in range(SCALES):
                    total += rates[j] * _DENSITY[b, j]
                for j in range(SCALES):
                    found[j] += rates[j] * _DENSITY[b, j] * (timing[_DELAYS + b] / total)
        for j in range(SCALES):
            ripe = max(1.0 - timing[_WAITING + j] / (timing[_TIMED] + 1e-300), 0.0)
            rates[j] = found[j] / (ripe + _DOUBT) if found[j] > 1e-12 else 0.0
    timing[_WEIGHTS:_DELAYS] = rates / (rates.sum() + 1e-300)


def mean_delay(timing: Floats) -> float | None:
    """Of the fitted delay, in seconds; None before the first click."""
    return float(timing[_WEIGHTS:_DELAYS] @ _SECONDS) or None
