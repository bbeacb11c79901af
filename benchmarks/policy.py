"""A campaign in memory: its calls, and the fits that hold up a decision."""

import gc
import time
from bisect import bisect
from functools import partial
from itertools import accumulate

import numpy as np

from gittins import Arm, Campaign
from timing import Figures, ads, seconds


def run() -> Figures:
    for count in (10, 10_000):
        campaign = Campaign(ads(count), seed=0)
        yield f"Campaign.decide, {count:,} ads", seconds(campaign.decide) * 1e6, "us"
        yield "  in batches of 10,000", seconds(partial(campaign.decide, 10_000)) * 100, "us a decision"
        yield "  status", seconds(campaign.status) * 1e3, "ms"
    yield from _beside_vowpal_wabbit()
    yield "a week of 500,000 pages on 8 ads, with its clicks", _replay(8, 1, 1, 100, 5_000)[0].sum(), "s"
    gc.freeze()  # as the service does, or a full collection would walk all that numba has loaded
    for segments, slots in ((1, 1), (12, 3), (1_000, 1), (1_000, 3)):
        took, fitted = _replay(100, segments, slots, 20, 40_000)
        yield (
            f"100 ads, {segments:,} segments, {slots} slots: the slowest call with a fit",
            took[fitted].max() * 1e3,
            "ms",
        )


def _beside_vowpal_wabbit() -> Figures:
    """One decision and its feedback among ten ads. A campaign hears only of clicks; Vowpal Wabbit learns each time."""
    rng, steps = np.random.default_rng(0), 50_000
    rates, draws = (0.015 * rng.lognormal(0, 0.3, 10)).tolist(), rng.random((steps, 2)).tolist()

    def ours() -> None:
        by_id = {f"ad{arm}": rate for arm, rate in enumerate(rates)}
        campaign = Campaign(map(Arm, by_id), seed=0)
        for draw, _ in draws:
            (decision,) = campaign.decide().decisions
            if draw < by_id[decision.arm]:
                campaign.click([decision.id])

    def theirs() -> None:
        model, lines = Workspace("--cb_explore_adf --quiet"), [f"|a ad{arm}" for arm in range(10)]
        for draw, pick in draws:
            chances = model.predict(lines)
            arm, labelled = min(bisect(list(accumulate(chances)), pick), 9), lines.copy()
            labelled[arm] = f"0:{-(draw < rates[arm])}:{chances[arm]} {lines[arm]}"
            model.learn(labelled)

    took = seconds(ours)
    yield "Campaign, a decision and its feedback, 10 ads", took / steps * 1e6, "us"
    try:
        from vowpalwabbit import Workspace
    except ImportError:
        return
    yield "  against Vowpal Wabbit's predict and learn", seconds(theirs) / took, "x as fast"


def _replay(arms: int, segments: int, slots: int, pages: int, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """The seconds that each call of `decide` and of `click` took, and whether it fitted the model."""
    rng, now, took, fits = np.random.default_rng(0), [1.7e9], [], [0]
    rates = {f"ad {i}": rate for i, rate in enumerate(0.015 * rng.lognormal(0, 0.3, arms))}
    campaign = Campaign(map(Arm, rates), seed=0, clock=lambda: now[0])
    for segment in rng.integers(segments, size=steps).tolist():
        now[0] += 7 * 86_400 / steps
        context = {"device": str(segment % 4), "region": str(segment // 4)} if segments > 1 else None
        started = time.perf_counter()
        made = campaign.decide(pages, slots=slots, context=context).decisions
        decided = time.perf_counter()
        fits.append(campaign._state.fits)
        clicked = [
            each.id for each, draw in zip(made, rng.random(len(made)).tolist(), strict=True) if draw < rates[each.arm]
        ]
        drawn = time.perf_counter()
        campaign.click(clicked)
        took += decided - started, time.perf_counter() - drawn
        fits.append(campaign._state.fits)
    return np.array(took), np.diff(fits) > 0
