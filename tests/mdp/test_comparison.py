import dataclasses
import json

import numpy as np
import pytest

import naive_mdp
from gittins import mdp
from gittins.errors import InputError
from gittins.mdp.problems import step
from gittins.mdp.strens import runs


@pytest.mark.parametrize(
    ("problem", "states", "steps", "optimum"),
    [
        (mdp.chain(), 5, 1000, 3677),
        (mdp.loop(), 9, 1000, 400),
        (mdp.maze(slip=0), 264, 20_000, 2143),
        (mdp.maze(), 264, 20_000, 1884),  # Strens puts it between 1,860 and 1,900
    ],
)
def test_the_layouts_have_the_stated_optima(problem, states, steps, optimum):
    p, r = problem.transitions, problem.rewards
    assert len(p) == states
    assert round(steps * naive_mdp.reward_rate(p, r, mdp.policy_iteration(p, r, 0.9999).policy)) == optimum


def test_steps_follow_the_table():
    chain, rng = mdp.chain(), np.random.default_rng(0)
    seen = [step(chain.outcomes, 4, 0, rng) for _ in range(2000)]
    assert set(seen) == {(10, 4), (2, 0)}
    assert seen.count((2, 0)) / 2000 == pytest.approx(0.2, abs=0.03)
    assert chain.successors == [[0, 1], [0, 2], [0, 3], [0, 4], [0, 4]]


def test_q_learning_finds_the_action_that_pays():
    outcomes = np.array([[[(1, 0, -1)], [(1, 0, 1)]]], mdp.problems.OUTCOME)
    totals = np.zeros(2)
    runs.q_learning(outcomes, runs.QChoices(0.5, 0.0, runs.RANDOM), 100_000, totals, np.random.default_rng(0))
    # Random actions average 1.5% of the first half and 0.5% of the second, and each costs 1 on average.
    assert 100_000 - totals == pytest.approx([1500, 500], abs=150)


@pytest.mark.parametrize(("problem", "count"), [("chain", 128), ("loop", 32), ("maze", 2)])
def test_bayesian_dp_earns_what_strens_reports(problem, count):
    rows = {row.method: row for row in mdp.compare(problem, runs=count).rows}
    for ours, paper in zip(rows["Bayesian DP"].ours, rows["Bayesian DP"].paper, strict=True):
        assert ours.mean >= 0.97 * paper.mean
    for ours, paper in zip(rows["Heuristic DP"].ours, rows["Heuristic DP"].paper, strict=True):
        assert ours.mean >= 0.97 * paper.mean - 3 * ours.error
    for ours, paper in zip(rows["Q-learning, semi-uniform"].ours, rows["Q-learning, semi-uniform"].paper, strict=True):
        assert ours.mean >= 0.97 * paper.mean - 3 * ours.error


@pytest.mark.parametrize(("ties", "share"), [(runs.FIRST, 0), (runs.LAST, 1), (runs.RANDOM, 0.5)])
def test_q_learning_breaks_ties_as_told(ties, share):
    outcomes = np.array([[[(1, 0, 0)], [(1, 0, 1)]]], mdp.problems.OUTCOME)
    first_step, rng = np.zeros(1), np.random.default_rng(0)
    for _ in range(1000):
        runs.q_learning(outcomes, runs.QChoices(0.5, 3.0, ties), 1, first_step, rng)
    assert first_step[0] / 1000 == pytest.approx(share, abs=0.05)


def test_a_seed_repeats_on_any_number_of_cores(monkeypatch):
    first = mdp.compare("chain", runs=3, seed=5)
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    assert mdp.compare("chain", runs=3, seed=5) == first
    assert mdp.compare("chain", runs=3, seed=6).rows != first.rows


def test_json_and_text():
    comparison = mdp.compare("loop", runs=2)
    data = json.loads(json.dumps(dataclasses.asdict(comparison), allow_nan=False))
    assert data["rows"][-1]["paper"][1] == {"phase": 2, "mean": 397.5, "error": 0.1}
    assert [len(row["ours"]) for row in data["rows"]] == [3, 0, 0, 0, 3, 3]
    paper, ours = comparison.text().splitlines()[-2:]
    assert " ".join(paper.split()) == "Bayesian DP Strens 377 ± 1 397.5 ± 0.1 399.5 ± 0.1"
    assert ours.split()[:2] == ["ours", f"{comparison.rows[-1].ours[0].mean:.1f}"]


@pytest.mark.parametrize("wrong", [{"problem": "grid"}, {"runs": 1}, {"runs": 10**6}, {"seed": "x"}])
def test_bad_input(wrong):
    with pytest.raises(InputError) as caught:
        mdp.compare(**{"problem": "chain", **wrong})
    assert caught.value.field in wrong
