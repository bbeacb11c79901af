"""Share limits, visitors, further rewards and restated batches."""

import random
from collections import Counter
from pathlib import Path

import pytest

from gittins import Arm, Campaign, ConflictError, InputError
from gittins._base.validation import checked
from gittins.campaigns.events import AddCounts, Click, Decide, Void
from gittins.results.settings import CountsBatch
from stores import reasons

DAY = 86_400


def known(rates, **limits):
    return [
        {"id": arm, "impressions": 10**6, "clicks": round(rate * 10**6), **limits.get(arm, {})}
        for arm, rate in rates.items()
    ]


def shares(decisions):
    return {arm: count / len(decisions) for arm, count in Counter(each.arm for each in decisions).items()}


@pytest.mark.parametrize(
    ("slots", "holdout", "expected"),
    [
        (1, 0.0, {"a": 0.3, "b": 0.6, "d": 0.1}),
        (1, 0.2, {"a": 0.3, "b": 0.55, "c": 0.05, "d": 0.1}),
        (2, 0.0, {"a": 0.3, "b": 0.5, "c": 0.1, "d": 0.1}),
    ],
)
def test_shares_are_kept_and_the_best_arms_get_the_rest(slots, holdout, expected):
    arms = known({"a": 0.04, "b": 0.03, "c": 0.02, "d": 0.01}, a={"max_share": 0.3}, d={"min_share": 0.1})
    campaign = Campaign(arms, seed=0, holdout=holdout, clock=lambda: 0)
    made = [each for _ in range(4) for each in campaign.decide(5_000, slots=slots).decisions]
    assert shares(made) == pytest.approx(expected, abs=0.012)
    assert all(len({each.arm for each in made[i : i + slots]}) == slots for i in range(0, len(made), slots))
    inverse = Counter()
    for row in campaign.log():
        inverse[row.arm, row.position] += 1 / row.propensity / 20_000
    if holdout or slots == 1:  # each arm that has a chance then has it on every page
        assert list(inverse.values()) == pytest.approx([1] * len(inverse), abs=0.1)


def test_limits_give_way_where_the_eligible_arms_cannot_fill_the_page():
    arms = known({"a": 0.04, "b": 0.03, "c": 0.02, "d": 0.09}, a={"max_share": 0.1}, b={"max_share": 0.1})
    campaign = Campaign([*arms[:3], arms[3] | {"max_share": 0}], seed=0)
    assert shares(campaign.decide(4_000, eligible=["a", "b", "d"]).decisions) == pytest.approx(
        {"a": 0.5, "b": 0.5}, abs=0.03
    )
    campaign.update([{"id": "c", "paused": True}])
    assert [each.arm for each in campaign.decide(slots=4).decisions] in (["a", "b"], ["b", "a"])


def test_shares_hold_among_many_new_arms():
    arms = [{"id": str(number), "min_share": 0.0005, "max_share": 0.002} for number in range(1_000)]
    campaign = Campaign(arms, seed=0)
    made = campaign.decide(2_000, slots=5).decisions
    assert all(len({each.arm for each in made[i : i + 5]}) == 5 for i in range(0, len(made), 5))
    assert max(shares(made).values()) < 0.004


def test_a_visitor_keeps_one_decision_until_it_expires_is_voided_or_is_not_eligible(store):
    store.put(click_window_seconds=100)
    (first,) = store.decide(visitor="ada@example.org")
    store.reopen()
    store.now += 99
    assert [made.decisions for made in store.run([Decide(visitor="ada@example.org")] * 2)] == [[first]] * 2
    assert store.decide(visitor="ada@example.org", eligible=[first.arm], request_id="r") == [first]
    assert store.status().spent == len(store.log()) == 1

    seen = [first]
    for spoil in (
        lambda _: setattr(store, "now", store.now + 2),
        lambda last: store.do(Void([last.id])),
        lambda last: store.patch(arms=[{"id": last.arm, "paused": True}]),
    ):
        spoil(seen[-1])
        seen += store.decide(visitor="ada@example.org")
        assert store.decide(visitor="ada@example.org") == seen[-1:]
    assert len({each.id for each in seen}) == 4
    assert seen[-1].arm != seen[-2].arm
    if store.database.path:
        assert not any(b"ada@" in path.read_bytes() for path in Path(store.database.path).parent.iterdir())


def test_only_the_slots_that_no_longer_hold_are_filled_again():
    campaign = Campaign(map(Arm, "abcde"), seed=0)
    one, two, three = campaign.decide(slots=3, visitor="v").decisions
    again = campaign.decide(slots=4, visitor="v", eligible=set("abcde") - {two.arm}).decisions
    assert (again[0], again[2], [each.position for each in again]) == (one, three, [1, 2, 3, 4])
    assert len({each.arm for each in again} | {two.arm}) == 5
    assert campaign.decide(visitor="v").decisions == [one]
    assert campaign.status().spent == 5
    assert [row.position for row in campaign.log()] == [1, 2, 3, 2, 4]
    with pytest.raises(InputError, match="visitor"):
        campaign.decide(2, visitor="v")


def test_further_purchases_and_refunds_count_once_each(store):
    store.put(rewards="numeric", holdout=0.5)
    decision = store.one("a")

    def send(amount, name):
        receipt = store.do(Click([decision], [amount], [name]))
        arm, (row,) = store.status().arms[0], store.log()
        assert row.reward == arm.reward_sum
        return receipt.accepted, arm.clicks, arm.reward_sum

    assert send(19.99, None) == (1, 1, 19.99)
    assert send(5.02, "second") == (1, 1, pytest.approx(25.01))
    store.reopen()
    assert send(5.02, "second")[0] == send(7, None)[0] == 0
    assert send(-25.01, "refund") == (1, 1, 0)
    assert send(3, "third") == (1, 1, pytest.approx(3))
    receipt = store.do(Click([decision] * 100, [1] * 100, map(str, range(100))))
    assert (receipt.accepted, set(reasons(receipt))) == (96, {"limit"})
    store.do(Void(clicks=[decision]))
    assert send(1, "late") == (0, 0, 0)


def batch(name, totals, **fields):
    arms = [{"id": arm, "impressions": shown, "clicks": clicks} for arm, (shown, clicks) in totals.items()]
    return AddCounts(checked(CountsBatch, {"batch_id": name, "arms": arms, **fields}))


def test_a_batch_is_restated_with_what_it_spent(store):
    store.put()
    store.do(batch("monday", {"a": (10**9, 5), "b": (900, 9)}))
    with pytest.raises(ConflictError, match="replace"):
        store.do(batch("monday", {"a": (1_000, 5)}))
    store.reopen()
    right = batch("monday", {"a": (1_000, 5), "c": (70, 1)}, replace=True)
    assert [receipt.duplicate for receipt in store.run([right, right])] == [False, True]
    store.do(batch("tuesday", {"c": (30, 0)}, replace=True))
    store.reopen()
    assert (store.counts(), store.status().spent) == ({"a": (1_000, 5), "b": (0, 0), "c": (100, 1)}, 1_100)
    assert {each.arm: sum(each.impressions) for each in store.reader.timeline("c").arms} == {"a": 1_000, "c": 100}
    store.do(batch("monday", {}, replace=True))
    assert store.status().spent == 30
    with pytest.raises(ConflictError, match="forgotten"):
        store.do(batch("last year", {"a": (1, 0)}, replace=True, time=store.now - 365 * DAY))


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("seconds_a_day", [DAY, 0])
def test_a_restated_campaign_believes_what_it_would_have_with_the_right_batches(dated, seconds_a_day):
    """Thirty days are more than the buckets, so the wrong day has been merged with others by the time it is mended."""

    def means(wrong_day):
        now, rng = 1e9, random.Random(0)
        campaign, days = Campaign(map(Arm, "ab"), clock=lambda: now), []
        for day in range(30):
            now, level = now + seconds_a_day, rng.uniform(0.5, 1.5)
            arms = [{"id": a, "impressions": 20_000, "clicks": round(level * c)} for a, c in (("a", 300), ("b", 400))]
            days.append({"batch_id": str(day), "arms": arms, "time": now if dated else None})
            wrong = {"arms": [arms[0], arms[1] | {"impressions": 2_000_000}]} if day == wrong_day else {}
            campaign.add_counts(**days[-1] | wrong)
            campaign.decide()
        campaign.add_counts(**days[3], replace=True)
        return [arm.mean for arm in campaign.status().arms]

    mended, right = means(3), means(None)
    assert mended[1] / mended[0] == pytest.approx(right[1] / right[0], rel=0.03)
    assert mended == pytest.approx(right, rel=0.1)


def test_a_holdout_that_passes_a_maximum_once_ads_are_paused_is_a_warning():
    campaign = Campaign([{"id": "a", "max_share": 0.2}, *({"id": arm} for arm in "bcde")], holdout=0.8)
    assert campaign.status().warnings == []
    (warning,) = campaign.update([{"id": arm, "paused": True} for arm in "cde"]).warnings
    assert (warning.code, "holdout" in warning.message) == ("shares_unmet", True)


def test_the_shares_that_clients_fall_back_on_keep_to_new_limits(store):
    store.put(known({"a": 0.04, "b": 0.01, "c": 0.01}))
    store.decide(count=5_000)
    store.patch(arms=[{"id": "a", "max_share": 0.5}, {"id": "c", "min_share": 0.3}])
    found = store.do(Decide(ranking=True)).shares
    assert (found["a"], sum(found.values())) == pytest.approx((0.5, 1))
    assert found["c"] >= 0.3


def test_totals_that_would_overflow_are_refused():
    campaign = Campaign(map(Arm, map(str, range(1_001))))
    with pytest.raises(InputError, match="in the campaign"):
        campaign.add_counts("vast", [{"id": str(number), "impressions": 10**15} for number in range(1_001)])


def test_the_model_gives_no_lift_where_callers_chose_the_eligible_ads(store):
    store.put(known({"a": 0.06, "b": 0.01}))
    store.do(Click([each.id for each in store.decide(count=1_000, eligible=["a", "b"])[:60]]))
    assert store.status().modelled_lift is not None
    store.decide(count=100, eligible=["a"])
    assert store.status().modelled_lift is None


def test_a_few_clicks_settle_nothing():
    campaign = Campaign([Arm("a", value=3), Arm("b")], seed=0)
    campaign.click([campaign.decide(10).decisions[0].id])
    assert (campaign.status().leader, campaign.status().settled) == ("a", False)
