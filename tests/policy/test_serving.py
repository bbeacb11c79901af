"""The serving step, and the bounds on what it keeps."""

from collections import Counter

import numpy as np
import pytest

from gittins.policy import buckets, defaults, model, serving
from gittins.policy.fitting import fitted
from gittins.policy.records import AGGREGATED, COLUMNS, COUNT, DATED
from gittins.tables.loading import default_tables


def with_counts(clicks, impressions, **settings):
    counts = np.zeros(len(clicks), COUNT)
    counts["arm"], counts["clicks"], counts["impressions"] = range(len(clicks)), clicks, impressions
    counts["source"] = AGGREGATED
    if settings.get("numeric"):
        counts["reward"], counts["squares"] = 20 * counts["clicks"], 900 * counts["clicks"]
    made = fitted(defaults.rules(defaults.PolicySettings(**settings)), model.no_evidence(len(clicks)), 0.0, len(clicks))
    serving.add(made, counts)
    return made


@pytest.mark.parametrize(("slots", "numeric"), [(1, False), (3, False), (1, True)])
@pytest.mark.parametrize("holdout", [0, 0.2])
@pytest.mark.parametrize("clicks", [(30, 20, 10, 5), (20, 20, 20, 20), (30, 10, 10, 10)])
def test_a_propensity_is_the_frequency_of_that_arm_in_that_slot(clicks, holdout, slots, numeric):
    start, seen, stated = with_counts(clicks, 1_000, holdout=holdout, numeric=numeric), Counter(), {}
    page, tries = np.empty(slots, serving.DECISION), 4_000
    for stream in np.random.default_rng(0).integers(2**63, size=tries):
        fresh = fitted(start.rules, type(start.evidence)(*(part.copy() for part in start.evidence)), 0.0, slots)
        fresh.evidence.totals["stream"] = stream
        serving.serve(default_tables().packed, fresh, fresh.fit.playing, 0, 0, slots, 1, 0.0, page)
        for arm, slot, _, propensity in page.tolist():
            seen[arm, slot] += 1
            assert stated.setdefault((arm, slot), propensity) == pytest.approx(propensity)
    for key, propensity in stated.items():
        assert abs(seen[key] / tries - propensity) <= 4 * np.sqrt(propensity * (1 - propensity) / tries) + 1e-9


def test_equal_arms_share_a_batch_evenly():
    ready = serving.prepared(with_counts([10_000] * 4, 10**6), 0.0, 4)
    made = np.empty(10_000, serving.DECISION)
    serving.serve(default_tables().packed, ready, ready.fit.playing, 0, 0, 1, 1, 0.0, made)
    assert np.bincount(made["arm"]) == pytest.approx(2_500, abs=2)


@pytest.mark.parametrize(("arms", "segments", "days"), [(5, 1, 2_000), (400, 1_000, 30)])
def test_the_counts_stay_bounded_and_whole(arms, segments, days):
    rng, evidence = np.random.default_rng(0), model.no_evidence(arms, segments)
    evidence.segments[:, 0] = COLUMNS + np.arange(segments)
    current, clicks = fitted(defaults.rules(), evidence, 0.0, 0), 0
    for day in range(1, days + 1):
        counts = np.zeros(min(arms * segments, 30_000), COUNT)
        counts["arm"], counts["segment"] = rng.integers((arms, segments), size=(len(counts), 2)).T
        counts["time"], counts["source"], counts["impressions"] = day * 86_400, DATED, 500
        counts["clicks"] = rng.binomial(500, 0.02 * (1 + 0.5 * np.sin(day)), len(counts))
        clicks += counts["clicks"].sum()
        current = serving.with_room(current, len(counts))
        serving.add(current, counts)
        current = fitted(current.rules, current.evidence, day * 86_400.0, 0)
        assert len(current.evidence.buckets) <= defaults.TUNING.buckets
        assert len(current.evidence.cells) <= 2 * buckets.MAX_CELLS + len(counts)
    assert current.evidence.cells["clicks"].sum() == clicks == current.evidence.arms["clicks"].sum()
    assert current.evidence.cells["exposure"].sum() == pytest.approx(500 * len(counts) * days)
