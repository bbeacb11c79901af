import math
from functools import partial

import numpy as np
import pytest

import gittins
import naive
from gittins import Arm
from gittins.simulation import Scenario, optimal_values, simulate, summarise, testbed

RATES = [0.01, 0.015, 0.02]
NAMES = [
    *("default", "default-no-budget", "gittins:0.9999", "gittins-finite", "gittins-variable", "thompson"),
    *("thompson-corrected", "bayes-ucb", "ucb1", "softmax:0.02", "softmax:1/t", "epsilon-greedy:0.1"),
    *("epsilon-t-greedy:20", "greedy"),
]


def always(arm, view):
    return np.tile(np.arange(len(view.values)) == arm, (len(view.clicks), 1))


@pytest.mark.parametrize("world", [{"rates": [0.1, 0.2, 0.5]}, {"rates": [-1, 0, 1], "sigma": [1, 2, 2]}])
@pytest.mark.parametrize("late", [{}, {"delay": 100, "batch": 50, "half_life": 1e4}])
def test_every_policy_beats_uniform(world, late):
    found = summarise(simulate(Scenario(**world, **late, impressions=4_000, block=20), ["uniform", *NAMES], runs=30))
    assert found[0].lost == pytest.approx(4_000 * (max(world["rates"]) - np.mean(world["rates"])), rel=0.05)
    assert all(summary.lost < found[0].lost / 2 and summary.best_on_top > 0.7 for summary in found[1:])


@pytest.mark.parametrize("settings", [{"block": 1}, {"block": 70}, {"block": 70, "delay": 50}])
def test_a_users_policy_sees_binomial_clicks_and_paired_runs(settings):
    scenario = Scenario([0.3, 0.5], 500, values=[2, 4], **settings)
    found = simulate(scenario, {"first": partial(always, 0), "again": partial(always, 0)}, runs=4_000)
    assert (found["first"].earned == found["again"].earned).all()
    assert found["first"].lost == pytest.approx(500 * (2 - 0.6))
    assert found["first"].earned.mean() == pytest.approx(2 * 150, rel=0.005)
    assert found["first"].earned.std() == pytest.approx(2 * math.sqrt(500 * 0.21), rel=0.04)


def test_late_clicks_arrive_when_due_and_exposure_allows_for_them():
    seen = {}

    def watch(view):
        seen[view.served] = view.clicks[:, 0].mean(), view.exposure[:, 0].mean()
        return always(0, view)

    simulate(Scenario([0.2, 0], 10_000, block=100, delay=3_000), {"watch": watch}, runs=200)
    for served in (3_000, 9_000):
        exposure = served - 3_000 * (1 - math.exp(-served / 3_000))
        assert seen[served][0] == pytest.approx(0.2 * exposure, rel=0.03)
    assert seen[9_000][1] == pytest.approx(exposure, rel=0.1)
    simulate(Scenario([0.2, 0], 2_000, block=100, batch=1_000), {"watch": watch}, runs=200)
    assert (seen[900][0], seen[1_000][0]) == (0, pytest.approx(200, rel=0.03))


def test_a_seed_repeats_a_run():
    def lost(seed):
        found = simulate(Scenario(RATES, 5_000, delay=100, drift=0.3), ["default", "thompson"], runs=8, seed=seed)
        return [outcome.lost.tolist() for outcome in found.values()]

    assert lost(1) == lost(1) != lost(2)


@pytest.mark.parametrize(("delay", "most"), [(0, 0.8), (5_000, 0.65)])
def test_the_default_beats_thompson_sampling(delay, most):
    rates = np.random.default_rng(0).beta(6, 400, (600, 5))
    found = simulate(Scenario(rates, 100_000, block=250, delay=delay), ["default", "thompson"], runs=1)
    assert found["default"].lost.mean() < most * found["thompson"].lost.mean()


def test_a_half_life_pays_a_policy_that_cannot_follow_drift():
    scenarios = (Scenario([0.1] * 4, 200_000, block=500, drift=1, half_life=half_life) for half_life in (None, 20_000))
    never, forgetting = (simulate(each, ["gittins:0.9999"])["gittins:0.9999"].lost.mean() for each in scenarios)
    assert forgetting < 0.8 * never


def test_the_test_bed_agrees_with_the_thesis():
    """On a fifth of the problems, so four standard errors come on top of the agreed 5% or 10%."""
    for row in testbed.run(runs=2_000):
        loose = row.policy in ("gittins-finite", "gittins-variable") or (row.policy, row.horizon) == (
            "softmax:1/t",
            1_000,
        )
        allowed = (0.1 if loose else 0.05) * row.published["regret_mean"] + 4 * row.ours["regret_sd"] / math.sqrt(2_000)
        assert abs(row.ours["regret_mean"] - row.published["regret_mean"]) <= allowed, row


@pytest.mark.parametrize(
    ("arms", "horizon", "gamma"), [([(1, 1, 1), (2.5, 3, 1.2)], 14, 1), ([(1, 2, 1), (3, 4, 1), (0.5, 3, 2)], 7, 0.8)]
)
def test_the_optimum_against_the_reference(arms, horizon, gamma):
    found = optimal_values([Arm(str(i), alpha=a, beta=b, value=v) for i, (a, b, v) in enumerate(arms)], horizon, gamma)
    assert list(found.values()) == pytest.approx(naive.optimal_values(arms, horizon, gamma), rel=1e-12)


def test_the_highest_index_is_optimal():
    rng, not_greedy = np.random.default_rng(0), 0
    for count, gamma, horizon in [(2, 0.7, 56)] * 25 + [(3, 0.4, 22)] * 5:
        weights = 10 ** rng.uniform(0, 1.3, count)
        means = rng.uniform(0.2, 0.7) + rng.normal(0, 0.03, count)
        arms = [Arm(str(i), alpha=n * m, beta=n * (1 - m)) for i, (n, m) in enumerate(zip(weights, means, strict=True))]
        values, chosen = optimal_values(arms, horizon, gamma), gittins.choose(arms, gamma=gamma).arm
        assert gamma**horizon / (1 - gamma) < 1e-8
        assert values[chosen] >= max(values.values()) - gamma**horizon / (1 - gamma)
        not_greedy += int(chosen) != means.argmax()
    assert not_greedy >= 5


def test_the_finite_index_loses_little_and_the_optimal_policy_earns_its_value():
    arms = [Arm("a"), Arm("b")]
    best, by_index = optimal_values(arms, 30)["a"], optimal_values(arms, 30, by_index=True)["a"]
    assert 0 < 1 - by_index / best < 0.002
    rates = np.random.default_rng(0).random((40_000, 2))
    outcome = simulate(Scenario(rates, 30), ["optimal"], runs=1)["optimal"]
    assert outcome.lost.mean() == pytest.approx(30 * 2 / 3 - best, abs=0.03)


@pytest.mark.parametrize(
    ("scenario", "run", "field"),
    [
        ({"rates": [0.1]}, {}, "rates"),
        ({"rates": [0.1, 1.5]}, {}, "rates"),
        ({"impressions": 0}, {}, "impressions"),
        ({"impressions": 1e9, "block": 1}, {}, "block"),
        ({"delay": -1}, {}, "delay"),
        ({"values": [1, 2]}, {}, "values"),
        ({}, {"runs": 1}, "runs"),
        ({}, {"policies": ["default", "tompson"]}, "policies"),
        ({}, {"policies": ["gittins:1"]}, "policies"),
        ({}, {"policies": ["optimal"]}, "horizon"),
        ({}, {"policies": {"mine": lambda view: view.clicks[0]}}, "policies"),
    ],
)
def test_bad_settings(scenario, run, field):
    with pytest.raises(gittins.InputError) as caught:
        simulate(Scenario(**{"rates": RATES, "impressions": 1_000} | scenario), **run)
    assert caught.value.field == field
