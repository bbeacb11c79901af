"""The worlds, and that the default policy wins in them. benchmarks/traffic.py measures by how much."""

import numpy as np
import pytest

import gittins
from gittins import Arm
from gittins.simulation import WORLDS, Bots, Decay, Jump, Scenario, Swing, Traffic, Wander, simulate, typical_rates
from gittins.simulation.campaign_player import CampaignPlayer
from gittins.simulation.scenario import shrunk_rates


def first_arms(view):
    return np.tile(-np.arange(len(view.values)), (len(view.clicks), 1))


@pytest.mark.parametrize(
    ("traffic", "earned", "lost"),
    [
        (Traffic(level=(Swing(),)), 2_000, 0),
        (Traffic(level=(Bots(bursts=1, length=0.2),)), 2_000 * 0.82, 0),
        (Traffic(level=(lambda rng, times: np.log(1 + times),)), 3_000, 0),
        (Traffic(arms=(Jump("best", -np.log(4)),)), 900 + 275, 275),
        (Traffic(slots=(0.5, 1.0)), 1_000 + 1_000, 500),
        (Traffic(segments=5), 2_000 * np.exp(0.08), 0),
        (Traffic(basket_sigma=1, basket_spread=0), 2_000, 0),
    ],
)
def test_what_a_fixed_choice_earns_and_loses(traffic, earned, lost):
    found = simulate(Scenario([0.2, 0.1, 0.01], 10_000, traffic=traffic), {"fixed": first_arms}, runs=600)["fixed"]
    assert (found.earned.mean(), found.lost.mean()) == pytest.approx((earned, lost), rel=0.04)


def test_newcomers_are_not_shown_before_they_join():
    scenario = Scenario([0.01, 0.2], 20_000, traffic=Traffic(newcomers=0.5))
    for outcome in simulate(scenario, ["default", "thompson"], runs=100).values():
        assert outcome.curve[8] == 0
        assert outcome.earned.mean() == pytest.approx(20_000 * (0.4 * 0.01 + 0.6 * 0.2), rel=0.1)


@pytest.mark.parametrize(
    ("world", "most"), [("bots", 0.9), ("break", 0.6), ("rough", 0.7), ("segments-apart", 0.7), ("slots", 0.5)]
)
def test_the_default_beats_thompson_sampling(world, most):
    scenario = Scenario(typical_rates(60, seed=5), 500_000, block=1_000, delay=700, traffic=world)
    found = simulate(scenario, ["default", "thompson"], runs=1)
    assert found["default"].lost.mean() < most * found["thompson"].lost.mean()


@pytest.mark.parametrize("world", ["swing", "bots"])
def test_what_all_ads_share_does_not_starve_the_best(world):
    rates = 0.01 * np.array([1.5, 1.2, 1.1, 1, 1, 0.9, 0.8, 0.7])
    found = simulate(Scenario(rates, 500_000, block=1_000, traffic=world), ["default"], runs=60)["default"]
    assert (found.best_share < 0.01).sum() <= 1


def test_a_holdout_loses_its_share_of_what_an_even_split_loses():
    policies = {"held out": CampaignPlayer(holdout=0.5), "uniform": "uniform"}
    found = simulate(Scenario([0.01, 0.2, 0.01], 20_000, block=100), policies, runs=20)
    assert found["held out"].lost.mean() == pytest.approx(0.5 * found["uniform"].lost.mean(), rel=0.05)


def test_a_reports_rates_are_shrunk():
    lucky, proven, unseen = shrunk_rates([Arm("lucky", 2, 2), Arm("proven", 1_500, 100_000), Arm("unseen")])
    assert proven == pytest.approx(0.015, rel=0.01)
    assert 0.01 < unseen < lucky < 0.05


def test_the_command(cli, tmp_path):
    (tmp_path / "r.csv").write_text("ad,impressions,clicks\na,900,9\nb,900,20\n")
    small = "--impressions", 5_000, "--block", 100, "--runs", 4
    assert [line.split()[0] for line in cli("simulate", "--traffic", "all", *small).splitlines()[1:]] == list(WORLDS)
    assert "slots" not in cli("simulate", tmp_path / "r.csv", "--traffic", "all", *small)
    assert "thompson" in cli("simulate", tmp_path / "r.csv", "--traffic", "bots", *small)
    assert "swing" in cli("simulate", "--traffic", "swings", status=2)
    with pytest.raises(gittins.InputError, match="slots"):
        Scenario([0.1, 0.2], 100, traffic="slots")


@pytest.mark.parametrize(
    ("make", "field"),
    [
        (lambda: Swing(1.5), "size"),
        (lambda: Bots(factor=0), "factor"),
        (lambda: Jump("worst", 1.0), "arm"),
        (lambda: Wander(-1.0), "deviation"),
        (lambda: Decay(np.nan), "size"),
        (lambda: typical_rates(10, rate=-0.1), "rate"),
    ],
)
def test_a_part_that_would_spoil_the_rates_is_refused(make, field):
    with pytest.raises(gittins.InputError, match=f"^{field}: "):
        make()
