import copy
import dataclasses
import math
import pickle
from collections import Counter

import httpx
import numpy as np
import orjson
import pytest
from scipy import stats

import gittins
from gittins import Arm

CHOCOLATE = [Arm("dark", 19, 1204), Arm("white", 5105, 412_034), Arm("crème", 7, 870), Arm("milk", 0, 0)]


def test_the_score_is_value_times_the_index():
    arms = [Arm("dark", clicks=19, impressions=1204, value=0.42), Arm("new", alpha=1, beta=99)]
    choice = gittins.choose(arms, horizon=1e6, prior=(2, 50))
    expected = {"dark": 0.42 * gittins.index(21, 1235, horizon=1e6), "new": gittins.index(1, 99, horizon=1e6)}
    assert {entry.id: entry.score for entry in choice.ranking} == expected
    assert choice.arm == choice.ranking[0].id == "new"
    assert all(entry.index == entry.mean + entry.bonus for entry in choice.ranking)


def test_the_default_look_ahead_returns_to_a_neglected_arm():
    unlucky = Arm("unlucky", 3, 600)
    assert gittins.choose([unlucky, Arm("leader", 10, 1_000)]).arm == "leader"
    assert gittins.choose([unlucky, Arm("leader", 10**5, 10**7)]).arm == "unlucky"
    assert gittins.choose([unlucky, Arm("leader", 10**13, 10**15)]).arm == "unlucky"


def test_ties_break_evenly_and_a_seed_repeats():
    arms = [Arm("a"), Arm("b"), Arm("c"), Arm("poor", 0, 50)]
    winners = [gittins.choose(arms, gamma=0.9, seed=seed).arm for seed in range(600)]
    assert all(160 < Counter(winners)[arm] < 240 for arm in "abc")
    assert winners[:50] == [gittins.choose(arms, gamma=0.9, seed=seed).arm for seed in range(50)]
    assert {gittins.choose(arms, gamma=0.9).arm for _ in range(100)} == set("abc")


@pytest.mark.parametrize("seed", range(20))
def test_the_choice_is_the_top_of_its_ranking_whether_or_not_a_solver_is_needed(seed):
    rng = np.random.default_rng(seed)
    shown, values, prior = rng.integers(0, 3_000, 6), rng.choice([0.0, 0.5, 1.0], 6), (1.5, 40.0)
    clicks = rng.binomial(shown, 0.03)
    arms = [Arm(str(i), clicks[i], shown[i], value=values[i]) for i in range(6)]
    asked = [{"horizon": 1e6}, {"gamma": 0.99, "horizon": 50}][seed % 2]  # no table holds the second
    choice = gittins.choose(arms, prior=prior, **asked)
    scores = values * gittins.index(clicks + prior[0], shown - clicks + prior[1], **asked)
    assert choice.arm == choice.ranking[0].id
    assert [entry.score for entry in choice.ranking] == sorted(scores, reverse=True)
    assert all(entry.score == scores[int(entry.id)] for entry in choice.ranking)


@pytest.mark.parametrize(
    "use", [repr, dataclasses.asdict, dataclasses.replace, copy.copy, copy.deepcopy, orjson.dumps, pickle.dumps]
)
def test_a_choice_is_plain_data_before_its_ranking_is_read(use):
    arms = list(CHOCOLATE)
    unread, read = gittins.choose(arms), gittins.choose(arms)
    arms.clear()
    assert read.ranking is read.ranking
    assert use(unread) == use(gittins.Choice(read.arm, list(read.ranking), read.prior))


def test_standings_agree_with_draws_from_the_posteriors():
    arms = [Arm("a", 30, 2_000), Arm("b", 1, 90, pending=10**6), Arm("c", alpha=20, beta=700, value=0.5)]
    plain, choice = (gittins.choose(arms, prior=(1, 99), horizon=1e6, standings=asked) for asked in (False, True))
    posteriors = stats.beta([31, 2, 20], [2_069, 188, 700])  # pending impressions are no evidence
    worths = posteriors.rvs((200_000, 3), random_state=0) * [1, 1, 0.5]
    found = sorted(choice.ranking, key=lambda entry: entry.id)
    assert [e.probability_best for e in found] == pytest.approx(np.bincount(worths.argmax(1)) / len(worths), abs=4e-3)
    assert [e.expected_loss for e in found] == pytest.approx(worths.max(1).mean() - worths.mean(0), rel=0.02)
    np.testing.assert_allclose([[e.lower for e in found], [e.upper for e in found]], posteriors.interval(0.95), 1e-3)
    assert (choice.leader, choice.arm, choice.prior) == ("a", plain.arm, plain.prior)
    assert [dataclasses.astuple(e)[:6] for e in choice.ranking] == list(map(dataclasses.astuple, plain.ranking))


def test_an_unseen_arm_is_tried_but_does_not_lead():
    choice = gittins.choose([Arm("a", 1_000, 100_000), Arm("b", 1_100, 100_000), Arm("new")], standings=True)
    assert (choice.arm, choice.leader) == ("new", "b")


def test_standings_of_gaussian_arms():
    arms = [Arm("sure", mean=1.0, n=100, sigma=3), Arm("unsure", mean=0.5, n=25, sigma=2)]
    choice = gittins.choose(arms, horizon=1, standings=True)
    assert choice.leader == "sure"
    assert choice.ranking[0].probability_best == pytest.approx(stats.norm.cdf(1.0), abs=1e-4)


def test_standings_over_http_only_on_request(server):
    body = {"arms": [arm.as_dict() for arm in CHOCOLATE]}
    for asked in (None, False, True):
        reply = httpx.post(f"{server.url}/v1/choose", json=body | {"standings": asked})
        assert reply.json() == dataclasses.asdict(gittins.choose(CHOCOLATE, standings=bool(asked)))
        assert ("leader" in reply.json()) == ("probability_best" in reply.json()["ranking"][0]) == bool(asked)
    for route, more in (("choose", {"standings": "yes"}), ("allocate", {"standings": True, "count": 5})):
        reply = httpx.post(f"{server.url}/v1/{route}", json=body | more)
        assert (reply.status_code, reply.json()["error"]["field"]) == (422, "standings")
    with pytest.raises(gittins.InputError, match="standings"):
        gittins.choose(CHOCOLATE, standings="no")


def test_standings_on_the_command_line(cli, tmp_path):
    (report := tmp_path / "report.csv").write_text("ad,impressions,clicks\na,50000,100\nb,50000,100\n")
    assert cli("choose", report, "--standings").count(" 50.0%") == 2
    printed = orjson.loads(cli("choose", report, "--standings", "--json"))
    assert printed["leader"] == printed["arm"]
    assert all(entry["lower"] < 0.002 < entry["upper"] and entry["clicks"] == 100 for entry in printed["ranking"])
    assert "not both" in cli("choose", report, "--standings", "--count", 5, status=2)


def test_an_arm_cannot_be_changed_past_its_checks():
    with pytest.raises(dataclasses.FrozenInstanceError):
        CHOCOLATE[0].clicks = 10**6
    with pytest.raises(gittins.InputError):
        dataclasses.replace(CHOCOLATE[0], clicks=10**6)
    assert dataclasses.replace(CHOCOLATE[0], clicks=20) == Arm("dark", 20, 1204)


def test_ten_thousand_arms():
    rng = np.random.default_rng(0)
    shown = rng.integers(1_000, 10**6, 10_000)
    clicks = rng.binomial(shown, 0.01)
    arms = [Arm(str(i), c, n) for i, (c, n) in enumerate(zip(clicks, shown, strict=True))]
    assert gittins.choose(arms, horizon=1e7).arm == str(
        gittins.index(clicks + 1, shown - clicks + 1, horizon=1e7).argmax()
    )
    assert sum(gittins.allocate(arms, 10**7).values()) == 10**7


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("discount", [{"horizon": 1e6}, {"gamma": 0.998, "horizon": 300}])
def test_allocate_agrees_with_handing_out_one_at_a_time(seed, discount):
    rng = np.random.default_rng(seed)
    n, mean, value = 10 ** rng.uniform(2, 3, 4), rng.uniform(0.01, 0.013, 4), rng.uniform(0.9, 1.1, 4)
    given = np.zeros(4)
    for _ in range(2_000):
        given[np.argmax(value * gittins.index(mean * (n + given), (1 - mean) * (n + given), **discount))] += 1
    arms = [Arm(str(i), alpha=mean[i] * n[i], beta=(1 - mean[i]) * n[i], value=value[i]) for i in range(4)]
    found = list(gittins.allocate(arms, 2_000, **discount).values())
    assert sum(found) == 2_000
    assert abs(found - given).max() <= 3


@pytest.mark.parametrize("count", [0, 1, 2, 7, 1_000, 10**6 + 1, 10**12])
@pytest.mark.parametrize("discount", [{}, {"horizon": 1}, {"gamma": 0.9}, {"gamma": 0.99, "horizon": 50}])
def test_tied_arms_share_evenly_in_any_order(count, discount):
    arms = [Arm("a", 12, 1_000), Arm("worthless", 12, 1_000, value=0), Arm("b", 12, 1_000), Arm("c", 12, 1_000)]
    for ordered in (arms, arms[::-1]):
        found = gittins.allocate(ordered, count, **discount)
        assert sum(found.values()) == count
        assert found.pop("worthless") == 0
        assert max(found.values()) - min(found.values()) <= 1


def test_a_new_ad_gets_a_fair_trial_but_not_the_batch():
    assert 500 < gittins.allocate(CHOCOLATE, 10**6)["milk"] < 50_000
    assert 500 < gittins.allocate(CHOCOLATE, 10**6, horizon=1e7)["milk"] < 50_000


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"id": ""}, "id"),
        ({"id": 7}, "id"),
        ({"id": "\ud800"}, "id"),
        ({"clicks": -1, "impressions": 5}, "clicks"),
        ({"clicks": 6, "impressions": 5}, "clicks"),
        ({"clicks": True, "impressions": 5}, "clicks"),
        ({"clicks": 1.5, "impressions": 5}, "clicks"),
        ({"clicks": 1}, "impressions"),
        ({"alpha": 1}, "beta"),
        ({"alpha": 1, "beta": 1, "clicks": 0}, "alpha"),
        ({"value": math.nan}, "value"),
        ({"value": -1}, "value"),
        ({"mean": 1}, "n"),
        ({"mean": 1, "n": 3, "clicks": 1}, "mean"),
        ({"mean": 1, "kappa": 2, "a": 0.5, "b": 1}, "a"),
    ],
)
def test_bad_arms(fields, field):
    with pytest.raises(gittins.InputError) as caught:
        Arm(**{"id": "a"} | fields)
    assert caught.value.field == field


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ({"arms": []}, "arms"),
        ({"arms": None}, "arms"),
        ({"arms": [Arm("a"), "b"]}, "arms[1]"),
        ({"arms": [Arm("a"), Arm("b"), Arm("a")]}, "arms[2].id"),
        ({"arms": [Arm(str(i)) for i in range(10_001)]}, "arms"),
        ({"arms": [Arm("a"), Arm("b", mean=0, n=1)]}, "arms"),
        ({"prior": (1, 0)}, "prior"),
        ({"prior": 3}, "prior"),
        ({"seed": -1}, "seed"),
        ({"gamma": 1}, "gamma"),
    ],
)
def test_bad_choices(arguments, field):
    for function, more in ((gittins.choose, {}), (gittins.allocate, {"count": 5})):
        with pytest.raises(gittins.InputError) as caught:
            function(**{"arms": CHOCOLATE} | more | arguments)
        assert caught.value.field == field
