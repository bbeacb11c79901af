"""`gittins.Campaign`, as a library user meets it."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gittins
from gittins import Arm, Campaign


class Site:
    """Visitors who click at once, with the chance that `rate(arm, position, context)` gives."""

    def __init__(self, arms, seed=0, **settings):
        self.now, self.rng = 1.7e9, np.random.default_rng(seed)
        self.campaign = Campaign(map(Arm, arms), seed=seed, clock=lambda: self.now, **settings)

    def serve(self, pages, rate, contexts=(None,), slots=1):
        shown = Counter()
        for step in range(pages // 100):
            self.now += 60
            context = contexts[step % len(contexts)]
            made = self.campaign.decide(100, slots=slots, context=context).decisions
            chances = [rate(each.arm, each.position, context) for each in made]
            self.campaign.click([made[i].id for i in np.flatnonzero(self.rng.random(len(made)) < chances)])
            shown.update((each.arm, each.position) for each in made)
        return shown


def test_a_seed_and_a_clock_repeat_a_campaign():
    def shown(seed):
        return Site("abcd", seed, holdout=0.1).serve(5_000, lambda arm, *_: 0.02 + 0.01 * (arm == "c"), slots=2)

    assert shown(1) == shown(1) != shown(2)


def test_a_replay_at_full_speed_reads_the_true_rate():
    campaign, rng = Campaign([Arm("a")]), np.random.default_rng(0)
    for _ in range(3):
        campaign.click([each.id for each in campaign.decide(10_000).decisions if rng.random() < 0.05])
        assert campaign.status().arms[0].mean == pytest.approx(0.05, rel=0.15)


def test_choose_allocate_and_a_campaign_share_one_prior():
    arms = [Arm("dark", 19, 1_204), Arm("white", 5_105, 412_034), Arm("crème", 7, 870), Arm("milk")]
    choice, campaign = gittins.choose(arms), Campaign(arms, seed=0)
    status = campaign.status()
    assert status.prior_in_use == pytest.approx(choice.prior)
    assert {arm.id: arm.score for arm in status.arms} == pytest.approx(
        {r.id: r.score for r in choice.ranking}, rel=0.01
    )
    assert campaign.allocate(10_000) == pytest.approx(gittins.allocate(arms, 10_000), rel=0.05, abs=50)
    assert campaign.decide().decisions[0].arm == choice.arm


@pytest.mark.parametrize("new", [Arm("new"), Arm("new", 1, 1)])
def test_a_new_ad_gets_a_trial_of_under_half_a_large_batch(new):
    arms = [Arm("proven", 1_500, 100_000), new]
    assert 100 < gittins.allocate(arms, 100_000)["new"] < 50_000
    assert 100 < Campaign(arms).allocate(100_000)["new"] < 50_000
    assert 100 < Counter(each.arm for each in Campaign(arms).decide(10_000).decisions)["new"] <= 5_000


def test_segments_learn_their_own_winner_and_share_what_they_can():
    """The winner depends on the device alone, so a rare country gains from all the others."""
    site = Site("ab")
    contexts = [{"device": device, "country": str(country)} for country in range(20) for device in ("phone", "desk")]
    site.serve(120_000, lambda arm, _, c: 0.02 * (2 if (arm == "a") == (c["device"] == "phone") else 1), contexts)
    for device, winner in (("phone", "a"), ("desk", "b")):
        made = site.campaign.decide(200, context={"device": device, "country": "never seen"}).decisions
        assert Counter(each.arm for each in made)[winner] > 150
    on_a_phone = site.campaign.status(context=contexts[0])
    assert on_a_phone.arms[0].mean == pytest.approx(0.04, rel=0.3)
    assert on_a_phone.segments == 42


def test_no_visitor_can_fail_a_decision_and_too_many_share_a_segment():
    campaign = Campaign([Arm("a"), Arm("b")])
    for value in ["\ud800", "\0", "x" * 10**6, None, 7, True, ["a"], *range(990)]:
        assert len(campaign.decide(context={"page": value}).decisions) == 1
    assert campaign.status().warnings == []
    made = [campaign.decide(context={"page": f"late {number}"}).decisions[0].id for number in range(50)]
    assert campaign.click(made).accepted == 50
    status = campaign.status()
    assert (status.segments, [warning.code for warning in status.warnings]) == (1_000, ["segments_overflow"])


def test_a_ninth_field_overflows_and_nine_at_once_are_refused():
    campaign = Campaign([Arm("a")])
    for field in "abcdefghi":
        campaign.decide(context={field: "x"})
    assert (campaign.status().segments, len(campaign.status().warnings)) == (8, 1)
    with pytest.raises(gittins.LimitError, match="context"):
        campaign.decide(context=dict.fromkeys("abcdefghi", "x"))


@pytest.mark.parametrize("factors", [(1, 0.48, 0.34), (1, 2, 1)])
def test_positions_are_learnt_and_the_best_ad_gets_the_best(factors):
    site, rates = Site("abcde"), {"a": 0.02, "b": 0.03, "c": 0.1, "d": 0.06, "e": 0.01}
    site.serve(60_000, lambda arm, position, _: rates[arm] * factors[position - 1], slots=3)
    assert site.campaign.status().position_factors == pytest.approx(factors, rel=0.15)
    last = site.serve(2_000, lambda arm, position, _: rates[arm] * factors[position - 1], slots=3)
    assert last["c", 1 + factors.index(max(factors))] > 1_700


def test_counts_by_day_are_compared_day_by_day():
    """The worse ad ran mostly on the good days, so its plain total is the higher."""
    campaign = Campaign([Arm("better"), Arm("worse")])
    for day in range(14):
        level, shown = (3, (10_000, 90_000)) if day % 2 else (1, (90_000, 10_000))
        arms = [
            {"id": arm, "impressions": n, "clicks": round(n * rate * level)}
            for arm, n, rate in zip(("better", "worse"), shown, (0.012, 0.010), strict=True)
        ]
        campaign.add_counts(f"day {day}", arms, time=1.6e9 + 86_400 * (day * 5 % 14 * 2 + day % 2))
    better, worse = campaign.status().arms
    assert better.clicks / better.impressions < 0.6 * worse.clicks / worse.impressions
    assert better.mean / worse.mean == pytest.approx(1.2, rel=0.08)


def test_one_huge_order_does_not_hold_a_worse_ad_on_top():
    campaign = Campaign([Arm("good"), Arm("poor")], rewards="numeric", seed=0, clock=lambda: 1.7e9)
    rng = np.random.default_rng(0)
    for arm, conversions in (("good", 60), ("poor", 30)):
        made = [each.id for each in campaign.decide(10_000, eligible=[arm]).decisions]
        campaign.click(made[:conversions], rng.lognormal(3, 1, conversions))
    campaign.click(made[-1:], [1e6])
    good, poor = campaign.status().arms
    assert poor.reward_sum > 100 * good.reward_sum
    assert good.mean > poor.mean


def test_a_known_sigma_keeps_the_gaussian_index():
    starting = {"impressions": 400, "clicks": 400, "reward_sum": 800, "reward_squares": 3_200}
    campaign = Campaign([{"id": "a", **starting}, {"id": "untried"}], rewards="numeric", sigma=2, budget=10_000)
    tried, untried = campaign.status().arms
    assert tried.index == pytest.approx(gittins.normal.index(2, 400, 2, 1 - 1 / (1 + 5_800 / 2**0.5)), rel=0.005)
    assert (untried.index, campaign.decide().decisions[0].arm) == (None, "untried")


def test_update_changes_only_what_it_names():
    campaign = Campaign([Arm("a", 5, 100, value=2), Arm("b")], budget=1_000, holdout=0.1)
    status = campaign.update([{"id": "a", "paused": True}, Arm("c", 1, 10)], holdout=0.2)
    assert (status.budget, status.holdout) == (1_000, 0.2)
    assert [(arm.id, arm.value, arm.paused, arm.clicks) for arm in status.arms] == [
        ("a", 2, True, 5),
        ("b", 1, False, 0),
        ("c", 1, False, 1),
    ]
    assert campaign.allocate(10).keys() == {"b", "c"}


@pytest.mark.parametrize("edit", [{"arms": [{"id": "a", "value": 9}]}, {"holdout": 0.05}])
def test_an_edit_leaves_the_lift_so_far_alone(edit):
    site = Site("ab", holdout=0.3)
    site.serve(20_000, lambda arm, *_: 0.06 if arm == "a" else 0.02)
    before = site.campaign.status().lift
    assert before.lower > 0
    assert site.campaign.update(**edit).lift == before


def test_threads_may_share_a_campaign():
    campaign = Campaign([Arm("a"), Arm("b")])
    with ThreadPoolExecutor(4) as pool:
        receipts = list(pool.map(lambda _: campaign.click([campaign.decide(5).decisions[0].id]), range(1_000)))
    assert (campaign.status().spent, sum(receipt.accepted for receipt in receipts)) == (5_000, 1_000)


@pytest.mark.parametrize(
    ("arms", "settings", "field"),
    [
        ([], {}, "arms"),
        ("ab", {}, "arms"),
        ([Arm("a"), Arm("a")], {}, "arms[1].id"),
        ([{"id": "a", "clicks": 2, "impressions": 1}], {}, "arms[0].clicks"),
        ([{"id": "a", "value": True}], {}, "arms[0].value"),
        ([Arm("a", mean=1, n=2)], {}, "arms[0].mean"),
        ([Arm("a")], {"budget": 0}, "budget"),
        ([Arm("a")], {"budgit": 5}, "budgit"),
        ([Arm("a")], {"holdout": float("nan")}, "holdout"),
        ([Arm("a")], {"prior": (1, 0)}, "prior"),
        ([Arm("a")], {"sigma": 1}, "sigma"),
        ([Arm("a")], {"rewards": "money"}, "rewards"),
        ([Arm("a")], {"clock": lambda: float("nan")}, "clock"),
    ],
)
def test_bad_definitions(arms, settings, field):
    with pytest.raises(gittins.InputError) as caught:
        Campaign(arms, **settings)
    assert caught.value.field == field
