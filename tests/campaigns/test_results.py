"""Who won, as a campaign's status tells it."""

import random

import pytest
from scipy import stats

import gittins
from plays import Play, column


def test_before_any_click_nobody_leads():
    play = Play("abc")
    assert column(play.status(), "share") == [0, 0, 0]
    status = play.count(dict.fromkeys("abc", (0, 300)))
    assert (status.leader, status.settled, status.modelled_lift) == (None, False, None)
    assert column(status, "probability_best") == pytest.approx([1 / 3] * 3)
    assert (status.arms[0].lower, status.arms[0].upper) == (0, pytest.approx(1 - 0.025 ** (1 / 301)))


def test_equal_counts_give_equal_chances():
    status = Play("ab").count(dict.fromkeys("ab", (100, 50_000)))
    assert column(status, "probability_best") == pytest.approx([0.5, 0.5])
    assert (status.arms[0].lower, status.arms[0].upper) == pytest.approx(
        stats.beta(100, 49_900).interval(0.95), rel=0.02
    )
    assert not status.settled


def test_a_billion_impressions_tell_apart_rates_that_differ_by_a_two_thousandth():
    status = Play("ab").count({"a": (10_000_000, 10**9), "b": (10_004_450, 10**9)})
    assert status.arms[1].probability_best == pytest.approx(stats.norm.cdf(1), abs=0.002)
    assert (status.leader, status.settled) == ("b", True)


def test_a_given_prior_gives_the_exact_beta_standings():
    counts = {"a": (5, 100), "b": (10, 100), "c": (1, 7)}
    status = Play("abc", prior=(1, 1)).count(counts)
    draws = [stats.beta(1 + c, 1 + n - c).rvs(400_000, random_state=c) for c, n in counts.values()]
    best = [max(row) for row in zip(*draws, strict=True)]
    assert column(status, "probability_best") == pytest.approx([(own == best).mean() for own in draws], abs=0.004)
    assert column(status, "expected_loss") == pytest.approx([(best - own).mean() for own in draws], rel=0.03)


def test_the_contest_is_in_value_and_the_interval_in_rate():
    status = Play(["a", {"id": "b", "value": 3}]).count({"a": (2_000, 100_000), "b": (1_000, 100_000)})
    assert (status.leader, status.settled) == ("b", True)
    assert status.arms[0].expected_loss == pytest.approx(0.01, rel=0.02)
    assert status.arms[1].lower < 0.01 < status.arms[1].upper < 0.011


def test_settled_follows_the_setting():
    play = Play("ab")
    status = play.count({"a": (110, 10_000), "b": (100, 10_000)})
    share = status.arms[0].expected_loss / 0.011
    assert (status.leader, status.settled) == ("a", False)
    assert play.update(settled_loss=1.1 * share).settled
    assert not play.update(settled_loss=0.9 * share).settled


@pytest.mark.parametrize("edit", ["paused", "retired"])
def test_an_arm_that_does_not_play_takes_no_part(edit):
    play = Play("abc")
    play.count({"a": (900, 10_000), "b": (30, 3_000), "c": (10, 1_000)})
    status = play.update([{"id": "a", edit: True}])
    gone, *others = status.retired + status.arms
    assert (gone.probability_best, gone.expected_loss, gone.share) == (0, None, 0)
    assert gone.lower < 0.09 < gone.upper
    assert sum(arm.probability_best for arm in others) == pytest.approx(1)
    assert [arm.share for arm in others] == pytest.approx([0.75, 0.25])


def test_starting_counts_are_evidence_but_not_traffic():
    play = Play([{"id": "a", "clicks": 100, "impressions": 10_000}, {"id": "b", "clicks": 300, "impressions": 10_000}])
    status = play.status()
    assert (status.leader, column(status, "share"), status.modelled_lift) == ("b", [0, 0], None)
    play.campaign.decide(10, eligible=["a"])
    assert column(play.status(), "share") == [1, 0]


def test_the_share_is_recent():
    play = Play("ab")
    play.count({"a": (9_000, 900_000), "b": (1_000, 100_000)})
    assert column(play.count({"a": (40, 4_000), "b": (160, 16_000)}), "share") == pytest.approx([0.2, 0.8])


def test_each_segment_has_its_own_winner():
    play = Play("ab")
    play.count({"a": (1_200, 30_000), "b": (200, 10_000)}, context={"device": "phone"})
    overall = play.count({"a": (100, 10_000), "b": (300, 10_000)}, context={"device": "desk"})
    phone, desk, unseen = (play.status(context={"device": device}) for device in ("phone", "desk", "watch"))
    assert (phone.leader, phone.settled, desk.leader, desk.settled) == ("a", True, "b", True)
    assert phone.arms[0].lower < 0.04 < phone.arms[0].upper
    assert desk.arms[0].lower < 0.01 < desk.arms[0].upper
    assert (column(phone, "share"), column(unseen, "share")) == (pytest.approx([0.75, 0.25]), [0, 0])
    assert (overall.leader, overall.settled) == ("a", False)  # one ad for everybody would lose the desks


def test_an_ad_is_not_credited_with_its_slot():
    play = Play("ab")
    play.count({"a": (3_000, 100_000)}, position=1)
    assert play.count({"b": (2_400, 100_000)}, position=2).arms[0].probability_best < 0.8


def test_an_ad_is_not_blamed_for_a_bad_day():
    play = Play("ab")
    play.count({"a": (1_800, 90_000), "b": (240, 10_000)})
    status = play.count({"a": (50, 10_000), "b": (540, 90_000)})
    assert status.leader == "b"
    assert status.arms[1].lower < 0.006 < status.arms[1].upper < 0.007


def test_a_half_life_brings_the_doubt_back():
    play = Play("ab", half_life_seconds=3_600)
    assert play.count({"a": (1_500, 100_000), "b": (1_000, 100_000)}).settled
    play.now += 8 * 3_600
    assert not play.status().settled


@pytest.mark.parametrize("settings", [{}, {"sigma": 8.0}])
def test_revenue_decides_among_numeric_rewards(settings):
    play, rng, amounts = Play("ab", rewards="numeric", holdout=0.5, **settings), random.Random(0), {"a": 10, "b": 40}
    play.serve({"a": 0.1, "b": 0.05}, 8_000, amount=lambda arm: amounts[arm] * rng.uniform(0.5, 1.5))
    status = play.status()
    assert (status.leader, status.settled) == ("b", True)
    assert status.arms[1].lower < 2.0 < status.arms[1].upper < 1.4 * status.arms[1].lower
    assert status.arms[0].expected_loss == pytest.approx(1.0, abs=0.3)
    assert (status.lift.unit, status.modelled_lift.unit) == ("money", "money")
    assert status.modelled_lift.lower < 1.75 / 1.5 - 1 < status.modelled_lift.upper


def test_ten_thousand_arms():
    clicks = [*stats.binom(2_000, 0.01).rvs(9_999, random_state=0).tolist(), 120]
    status = gittins.Campaign({"id": str(i), "clicks": c, "impressions": 2_000} for i, c in enumerate(clicks)).status()
    assert (status.leader, sum(column(status, "probability_best"))) == ("9999", pytest.approx(1))


def test_reading_the_status_changes_no_decision():
    plays, rates = [Play("abc"), Play("abc")], {"a": 0.02, "b": 0.03, "c": 0.025}
    for _ in range(10):
        plays[0].status()
        assert plays[0].serve(rates, 500) == plays[1].serve(rates, 500)
