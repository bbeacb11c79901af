"""Each warning fires when it should, stays quiet on healthy traffic, and goes once it is no longer true."""

import random

import pytest

from plays import Play

RATES, NO_CLICKS = {"a": 0.03, "b": 0.02}, {"a": 0.0, "b": 0.0}


@pytest.mark.parametrize("starting", [{}, {"clicks": 300, "impressions": 10_000}])
def test_a_launch_whose_clicks_come_an_hour_late_is_healthy(starting):
    play, rng = Play([{"id": arm, **starting} for arm in RATES]), random.Random(0)
    for _ in range(40):
        play.serve(RATES, 1_000, step=1_000, seconds=180, delay=lambda: 3_600 + rng.expovariate(1 / 600))
        assert play.codes() == []
    assert play.status().last_click_time


def test_clicks_that_are_uploaded_once_an_hour_are_healthy():
    play = Play(RATES)
    play.now += 1 - play.now % 3_600
    for _ in range(60):
        play.serve(RATES, 500, seconds=300, delay=lambda: -play.now % 3_600)
        assert play.codes() == []


@pytest.mark.parametrize(("window", "wait"), [(600, 600), (86_400, 6 * 3_600), (8 * 86_400, 2 * 86_400)])
def test_clicks_that_never_come(window, wait):
    play = Play(RATES, click_window_seconds=window)
    play.serve(NO_CLICKS, 20_000, step=10_000, seconds=1)
    play.now += 0.9 * wait
    assert not play.status().clicks_stopped
    play.now += 0.2 * wait
    assert (play.status().clicks_stopped, play.codes()) == (True, ["clicks_stopped"])


@pytest.mark.parametrize("delay", [0, 300])
def test_clicks_that_stop_and_start_again(delay):
    play = Play(RATES)
    play.serve(RATES, 15_000, delay=lambda: delay)
    play.serve(NO_CLICKS, 8_000)
    assert play.codes() == ["clicks_stopped"]
    assert "brought no click" in play.status().warnings[0].message
    play.serve(RATES, 4_000, delay=lambda: delay)
    assert not play.status().clicks_stopped


def test_totals_are_silent_only_if_a_whole_batch_is():
    play = Play(RATES)
    assert not play.count({"a": (300, 10_000), "b": (0, 10_000)}).clicks_stopped
    assert play.count({"a": (0, 10_000), "b": (0, 10_000)}).clicks_stopped


def test_pausing_the_only_good_ad_is_no_silence():
    play, rates = Play(RATES), {"a": 0.1, "b": 0.001}
    play.count({"a": (1_000, 10_000), "b": (10, 10_000)})
    play.serve(rates, 2_000)
    play.update([{"id": "a", "paused": True}])
    for _ in range(10):
        play.serve(rates, 500)
        assert play.codes() == []


def test_a_burst_without_clicks_is_reported_for_a_while():
    play = Play(RATES)
    play.serve(RATES, 15_000)
    play.serve(NO_CLICKS, 5_000, seconds=0.1)
    assert play.codes() == ["clicks_stopped", "burst_without_clicks"]
    play.serve(RATES, 1_500)
    assert play.codes() == ["burst_without_clicks"]
    play.now += 86_400
    assert play.codes() == []


def test_rates_that_halve_are_no_burst():
    play = Play(RATES)
    play.count({"a": (3_000, 100_000), "b": (2_000, 100_000)})
    assert play.count({"a": (1_500, 100_000), "b": (1_000, 100_000)}).warnings == []


def test_the_leader_changed():
    play = Play(RATES)
    for _ in range(3):
        assert play.count({"a": (600, 20_000), "b": (400, 20_000)}).warnings == []
    (warning,) = play.count({"a": (200, 20_000), "b": (400, 20_000)}).warnings
    assert (warning.code, warning.message) == ("leader_changed", 'The leader has changed from "a" to "b".')
    for _ in range(14):
        status = play.count({"a": (200, 20_000), "b": (400, 20_000)})
    assert (status.leader, status.warnings) == ("b", [])


def test_a_new_ad_that_takes_the_lead_changes_the_leader():
    play = Play(RATES)
    play.serve(RATES, 10_000)
    play.update([{"id": "new"}])
    play.serve(RATES | {"new": 0.08}, 6_000)
    assert (play.status().leader, play.codes()) == ("new", ["leader_changed"])


def test_a_lead_that_was_only_noise_or_an_edit_is_no_change():
    play = Play(RATES)
    assert play.count({"a": (22, 1_000), "b": (20, 1_000)}).leader == "a"
    status = play.count({"a": (400, 20_000), "b": (600, 20_000)})
    assert (status.leader, status.warnings) == ("b", [])
    status = play.update([{"id": "a", "value": 3}])
    assert (status.leader, status.warnings) == ("a", [])


def test_over_budget():
    play = Play(RATES, budget=100)
    play.campaign.decide(100)
    assert play.codes() == []
    play.campaign.decide(1)
    assert play.codes() == ["over_budget"]


def test_every_ad_paused():
    play = Play(RATES)
    play.serve(RATES, 1_000)
    status = play.update([{"id": "a", "paused": True}, {"id": "b", "retired": True}])
    assert (play.codes(), status.leader, status.settled) == (["all_paused"], None, False)


@pytest.mark.parametrize("arms", [[{"id": "a"}, {"id": "b", "max_share": 0.4}], [{"id": "a", "min_share": 0.2}, "b"]])
def test_shares_that_a_pause_leaves_unmet(arms):
    play = Play(arms)
    assert play.codes() == []
    play.update([{"id": "a", "paused": True}])
    assert play.codes() == ["shares_unmet"]
