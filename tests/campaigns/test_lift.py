"""The lift, by holdout and by model, through the edits that owners make."""

from dataclasses import astuple

import numpy as np
import pytest

from gittins.policy import even_split
from plays import Play
from stores import Store, counts

RATES = {"good": 0.06, "bad": 0.02}


def lifts(status):
    return [number for lift in (status.lift, status.modelled_lift) for number in astuple(lift)[:6]]


@pytest.mark.parametrize(
    "edit",
    [{"id": "bad", "retired": True}, {"id": "bad", "paused": True}, {"id": "bad", "value": 2}, {"id": "new"}],
    ids=str,
)
def test_no_edit_rewrites_the_past(edit):
    play = Play(RATES, holdout=0.2)
    play.serve(RATES, 20_000)
    before = play.status()
    assert 0.2 < before.lift.lower < 0.5 < before.lift.upper
    assert lifts(play.update([edit])) == pytest.approx(lifts(before), rel=0.02)


def test_the_gain_stays_after_the_losing_ad_is_removed():
    play, rates = Play(RATES, holdout=0.5), {"good": 0.2, "bad": 0.02}
    gained = play.serve(rates, 20_000) - 20_000 * 0.11
    play.update([{"id": "bad", "retired": True}])
    play.serve(rates, 5_000)
    status = play.status()
    for lift, method, even in ((status.lift, "holdout", 1_600), (status.modelled_lift, "model", 3_200)):
        assert (lift.unit, lift.method) == ("clicks", method)
        assert abs(lift.gained - gained) < lift.gained_upper - lift.gained_lower < 0.3 * gained  # four standard errors
        assert abs(lift.estimate - gained / even) < lift.upper - lift.lower < 0.3


def test_a_late_holdout_finds_no_lift_between_equal_ads_whose_rates_fall():
    significant = np.zeros(2)
    for seed in range(20):
        play = Play("ab", seed)
        play.serve(dict.fromkeys("ab", 0.06), 4_000)
        assert play.update(holdout=0.3).lift is None
        play.serve(dict.fromkeys("ab", 0.03), 4_000)
        status = play.status()
        significant += [not lift.lower < 0 < lift.upper for lift in (status.lift, status.modelled_lift)]
    assert significant.max() <= 3  # one is expected


def test_each_click_counts_at_the_bid_then_in_force():
    play = Play(RATES, holdout=0.5)
    play.serve(RATES, 10_000, delay=lambda: 300)
    play.update([{"id": "good", "value": 10}])
    play.serve(RATES, 10_000)
    rows, status = list(play.campaign.log()), play.status()
    earned = {held: [row.value * row.reward for row in rows if row.holdout == held] for held in (False, True)}
    assert status.lift.gained == pytest.approx(sum(earned[False]) - len(earned[False]) * np.mean(earned[True]))
    assert (status.lift.unit, status.modelled_lift.unit) == ("money", "money")
    gained = sum(row.value * RATES[row.arm] for row in rows) - 10_000 * (0.04 + 0.31)
    assert status.modelled_lift.gained == pytest.approx(gained, rel=0.15)  # four standard errors


def test_without_a_holdout_the_model_compares_each_day_with_its_own_even_split():
    play = Play("ab")
    play.count({"a": (20_000, 10**6), "b": (10_000, 10**6)})
    status = play.count({"a": (18_000, 1_800_000), "b": (1_000, 200_000)})
    assert status.lift is None
    assert (status.modelled_lift.gained, status.modelled_lift.estimate) == pytest.approx((4_000, 4 / 45), rel=0.01)
    play.update([{"id": "c"}, {"id": "b", "value": 2}])
    status = play.count({"a": (10_000, 10**6), "b": (5_000, 10**6), "c": (90_000, 10**6)})
    assert status.modelled_lift.gained == pytest.approx(4_000, rel=0.01)


def test_a_bid_that_changes_every_day_needs_bounded_room():
    play, gained = Play("ab"), 0.0
    for day in range(60):
        play.update([{"id": "a", "value": 1 + day % 7}])
        status = play.count({"a": (18_000, 900_000), "b": (1_000, 100_000)})
        gained += 8_000 * (1 + day % 7) - 4_000
    assert status.modelled_lift.gained == pytest.approx(gained, rel=0.01)
    assert len(even_split.bounded(np.ones((60, 2), even_split.TERM))) == 32


def test_past_bids_outlive_a_restart(tmp_path):
    store = Store(str(tmp_path / "store.db"))
    store.put("ab")
    store.do(counts("monday", {"a": (90_000, 1_800), "b": (10_000, 100)}))
    store.put([{"id": "a", "value": 5}, "c"])
    store.close()
    store = Store(str(tmp_path / "store.db"))
    assert store.status().modelled_lift.gained == pytest.approx(400, rel=0.05)
    store.close()
