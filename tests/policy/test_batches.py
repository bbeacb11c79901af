"""The batch policy, through `Campaign.allocate`, and its model against a dense one."""

import numpy as np
import pytest

import gittins
from gittins import Campaign
from gittins.policy import gaps
from gittins.policy.rounding import whole_parts

DAY = 86_400


def after(days, arms=(), **settings):
    """A campaign that has counted these days, each a dict from an ad to its impressions and its exact click rate."""
    given = {arm["id"]: arm for arm in arms}
    campaign = Campaign([{"id": ad} | given.pop(ad, {}) for ad in days[0]] + list(given.values()), **settings)
    for number, day in enumerate(days):
        counts = [{"id": ad, "impressions": shown, "clicks": round(shown * rate)} for ad, (shown, rate) in day.items()]
        campaign.add_counts(f"day {number}", counts, time=number * DAY)
    return campaign


EVEN = {"a": (10_000, 0.03), "b": (10_000, 0.02), "c": (10_000, 0.015)}
LED = {"a": (29_600, 0.03), "b": (200, 0.02), "c": (200, 0.015)}
SETTLED = [EVEN, LED, LED, LED]
DROPPED = [EVEN, *[{"a": (30_000, 0.03)}] * 3]


def test_the_leader_takes_most_and_dropped_ads_get_a_second_look():
    found = after(DROPPED).allocate(30_000)
    assert found["a"] > 28_000
    assert found["b"] > found["c"] > 0


def test_a_second_look_that_goes_well_gets_a_larger_one():
    usual, lucky = (after([*SETTLED, LED | {"c": (200, rate)}]).allocate(30_000)["c"] for rate in (0.015, 0.05))
    assert lucky > 5 * usual + 200


def test_a_fallen_leader_is_told_from_a_bad_day():
    wide = {"a": (26_000, 0.03), "b": (2_000, 0.02), "c": (2_000, 0.015)}
    bad_day = {ad: (shown, rate / 2.5) for ad, (shown, rate) in wide.items()}
    assert after([*SETTLED, bad_day]).allocate(30_000)["a"] > 25_000
    assert after([*SETTLED, wide | {"a": bad_day["a"]}]).allocate(30_000)["b"] > 20_000


def test_an_ad_does_not_win_by_having_run_on_the_good_days():
    good, bad = {"worse": (18_000, 0.04), "better": (2_000, 0.05)}, {"worse": (2_000, 0.01), "better": (18_000, 0.0125)}
    assert after([good, bad] * 3).allocate(20_000)["better"] > 18_000


def test_a_new_ad_gets_a_trial():
    assert 100 < after(SETTLED, [{"id": "new"}]).allocate(30_000)["new"] < 10_000


def test_the_last_batch_of_a_budget_tries_nothing():
    assert after(DROPPED, budget=150_000).allocate(30_000) == {"a": 30_000, "b": 0, "c": 0}
    assert after(DROPPED, budget=1_000_000).allocate(30_000)["a"] < 30_000
    close = [{"a": (10_000, 0.03), "b": (1_000, 0.025)}]
    assert after(close, budget=41_000).allocate(30_000)["b"] == 0 < after(close).allocate(30_000)["b"]


def test_it_is_repeatable_and_changes_nothing():
    used, untouched = (after(SETTLED, seed=1, clock=lambda: 9.0 * DAY) for _ in range(2))
    assert used.allocate(1_001) == used.allocate(1_001)
    assert used.status().arms == untouched.status().arms
    assert [each.arm for each in used.decide(500).decisions] == [each.arm for each in untouched.decide(500).decisions]


def test_values_count():
    assert after(SETTLED, [{"id": "c", "value": 4.0}]).allocate(30_000)["c"] > 25_000
    assert after(SETTLED, [{"id": "a", "value": 0.0}]).allocate(30_000)["a"] == 0


@pytest.mark.parametrize("sigma", [None, 3.0])
def test_amounts_count(sigma):
    campaign = Campaign([{"id": "often"}, {"id": "large"}], rewards="numeric", sigma=sigma)
    for day in range(3):
        counts = [
            {"id": ad, "impressions": 10_000, "clicks": n, "reward_sum": n * mean, "reward_squares": 1.2 * n * mean**2}
            for ad, n, mean in (("often", 300, 10.0), ("large", 200, 30.0))
        ]
        campaign.add_counts(f"day {day}", counts, time=day * DAY)
    assert campaign.allocate(20_000)["large"] > 19_000
    campaign.update([{"id": "new"}])
    assert 0 < campaign.allocate(20_000)["new"] < 10_000


def test_each_segment_gets_its_own_winner():
    campaign = Campaign([{"id": "a"}, {"id": "b"}])
    for day in range(3):
        for device, clicks in (("phone", (300, 150)), ("desk", (100, 200))):
            counts = [{"id": ad, "impressions": 10_000, "clicks": won} for ad, won in zip("ab", clicks, strict=True)]
            campaign.add_counts(f"{day} {device}", counts, time=day * DAY, context={"device": device})
    assert campaign.allocate(10_000, context={"device": "phone"})["a"] > 9_000
    assert campaign.allocate(10_000, context={"device": "desk"})["b"] > 9_000


def test_shares_and_the_holdout_are_kept():
    limits = [{"id": "a", "max_share": 0.6}, {"id": "c", "min_share": 0.07}]
    assert after(SETTLED, limits).allocate(30_000) == {"a": 18_000, "b": 9_900, "c": 2_100}
    assert min(after(SETTLED, holdout=0.3).allocate(30_000).values()) == pytest.approx(3_000, abs=1)
    assert after(SETTLED, holdout=1.0).allocate(30_000) == pytest.approx(dict.fromkeys("abc", 10_000), abs=2)


def test_only_playing_ads_are_named_and_their_limits_give_way_to_fill_the_batch():
    arms = [{"id": "a", "paused": True}, {"id": "b", "max_share": 0.3}, {"id": "c", "max_share": 0.3}]
    assert after(SETTLED, arms).allocate(1_000) == pytest.approx({"b": 500, "c": 500}, abs=1)
    stopped = Campaign([{"id": "a", "paused": True}])
    assert stopped.allocate(0) == {}
    with pytest.raises(gittins.InputError, match="paused"):
        stopped.allocate(1)


@pytest.mark.filterwarnings("error")
def test_any_campaign_gives_the_count_exactly_and_within_its_shares():
    rng = np.random.default_rng(0)
    for _ in range(150):
        size, days = rng.integers(1, 7), []
        for _ in range(rng.integers(1, 20)):
            shown = rng.choice([0, 1, 30, 10**4, 10**12], size).tolist()
            days.append({str(ad): (shown[ad], rng.choice([0.0, 1e-6, 0.02, 0.5, 1.0])) for ad in range(size)})
        least, most = rng.choice([0.0, 0.1], size), np.append(1.0, rng.choice([0.25, 1.0], size - 1))
        values = rng.choice([0.0, 1e-9, 1.0, 1e9], size)
        arms = [{"id": str(i), "value": values[i], "min_share": least[i], "max_share": most[i]} for i in range(size)]
        settings = {"holdout": 0.1, "budget": 10**6, "half_life_seconds": 5.0 * DAY, "prior": [1, 50]}
        chosen = {name: setting for name, setting in settings.items() if rng.random() < 0.25}
        campaign = after(days, arms, clock=lambda: 20.0 * DAY, **chosen)
        for count in (1, 1_000, 10**12):
            found = np.array(list(campaign.allocate(count).values()))
            assert found.sum() == count
            assert found.min() >= 0
            assert count == 1 or (np.all(found >= np.round(least * count)) and np.all(found <= most * count))


def dense(precision, observed, steps, spread, pace, level_steps, jump=None):
    """The log-likelihood of all cells as one Gaussian, and each arm's mean log rate in the last period."""
    arm_count, periods = precision.shape
    sums = np.tril(np.ones((periods, periods)))
    own = spread + pace * sums @ np.diag(steps) @ sums.T
    prior = np.kron(np.ones((arm_count, arm_count)), sums @ level_steps @ sums.T) + np.kron(np.eye(arm_count), own)
    if jump:
        shape = np.kron(np.eye(arm_count)[jump[0]], sums[:, jump[1]])
        prior += gaps._JUMP_VARIANCE * np.outer(shape, shape)
    total = prior + np.diag(1.0 / precision.ravel())
    solved = np.linalg.solve(total, observed.ravel())
    likelihood = -0.5 * (observed.ravel() @ solved + np.linalg.slogdet(total)[1] + np.log(precision).sum())
    return likelihood, (prior @ solved).reshape(precision.shape)[:, -1]


def test_the_filter_agrees_with_one_dense_gaussian():
    rng = np.random.default_rng(1)
    precision, observed = rng.uniform(1, 200, (3, 5)), rng.normal(0, 0.3, (3, 5))
    steps = np.append(0.0, rng.uniform(0.02, 0.1, 4))
    priors, arms = gaps._step_covariances(steps), gaps._filter_arms(precision, observed, 0.5 * steps, 0.2)
    found = gaps._integrate_level(arms, priors, 1, 1.0, None)
    for k, prior in enumerate(priors):
        likelihood, means = dense(precision, observed, steps, 0.2, 0.5, prior)
        assert found.log_weight[k] - np.log(gaps._LEVEL_ODDS[k]) == pytest.approx(likelihood)
        assert found.mean[k] == pytest.approx(means - means[1], abs=1e-8)


def test_a_plain_jump_gives_what_a_dense_gaussian_with_that_jump_does():
    precision, observed, steps = np.full((3, 5), 400.0), np.zeros((3, 5)), np.array([0.0, 0.1, 0.1, 0.1, 0.1])
    observed[2, 3:] = 1.0
    priors, arms = gaps._step_covariances(steps), gaps._filter_arms(precision, observed, 0.0 * steps, 0.2)
    found = gaps._integrate_level(arms, priors, 0, 1.0, 1e-12 * steps)
    for k, prior in enumerate(priors):
        likelihood, means = dense(precision, observed, steps, 0.2, 0.0, prior, jump=(2, 3))
        assert found.log_weight[k] - np.log(1e-13 * gaps._LEVEL_ODDS[k]) == pytest.approx(likelihood)
        assert found.mean[k] == pytest.approx(means - means[0], abs=1e-6)


@pytest.mark.parametrize(
    ("parts", "total", "least", "most", "expected"),
    [
        ([1, 1, 1], 100, 0.0, 1.0, [34, 33, 33]),
        ([93, 7], 100, [0.0, 0.07], 1.0, [93, 7]),
        ([95, 2.5, 2.5], 100, 0.025, 1.0, [94, 3, 3]),
        ([45.5, 45.5, 9, 0], 100, 0.0, 0.455, [45, 45, 10, 0]),
        ([1, 1, 1], 100, 1 / 3, 1 / 3, [34, 33, 33]),
        ([6, 2, 2], 1, 0.2, 1.0, [1, 0, 0]),
    ],
)
def test_rounding_keeps_the_sum_and_the_limits(parts, total, least, most, expected):
    parts, least, most = np.array(np.broadcast_arrays(parts, least, most), float)
    assert whole_parts(parts, total, least, most).tolist() == expected
