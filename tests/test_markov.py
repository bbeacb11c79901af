import json
import re

import numpy as np
import pytest

import gittins
import naive
from gittins import markov

TRANSITIONS, REWARDS = [[0.5, 0.5, 0], [0, 0.25, 0.75], [0, 0, 1]], [1, 3.5, 0]


@pytest.mark.parametrize("states", [1, 2, 7, 48, 49, 150])
@pytest.mark.parametrize("sparse", [False, True])
def test_against_the_reference(states, sparse):
    rng = np.random.default_rng(states)
    weights = rng.random((states, states)) ** (60 if sparse else 1) + 1e-12 * np.eye(states)
    transitions, rewards = weights / weights.sum(axis=1, keepdims=True), rng.integers(-3, 4, states)
    before = transitions.copy()
    found = markov.indices(np.asfortranarray(transitions), rewards, 0.9)
    assert found == pytest.approx(naive.markov_indices(transitions, rewards, 0.9), abs=1e-11)
    assert (transitions == before).all()


def test_a_bernoulli_arm_is_a_chain():
    states = [(s, t - s) for t in range(40) for s in range(t + 1)]
    transitions, means = np.zeros((len(states),) * 2), [(s + 1) / (s + f + 2) for s, f in states]
    for i, (s, f) in enumerate(states):
        for chance, after in ((means[i], (s + 1, f)), (1 - means[i], (s, f + 1))):
            transitions[i, states.index(after) if s + f < 39 else i] += chance
    assert markov.indices(transitions, means, 0.6)[0] == pytest.approx(
        gittins.solve(1, 1, 0.6, tol=1e-11).index, abs=1e-9
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, 0], [0.5, 0.4]], [0, 1], 0.9), "row 1 .* sums to 0.9"),
        (([[1, 0], [1]], [0, 1], 0.9), "row 1 .* 1 entries"),
        (([[1.5, -0.5], [0, 1]], [0, 1], 0.9), "transitions"),
        ((np.eye(3), [0, 1], 0.9), "2 by 2"),
        ((np.eye(2), [0, np.nan], 0.9), "rewards"),
        (([], [], 0.9), "rewards"),
        ((np.eye(2), np.zeros(10_001), 0.9), "at most 10,000"),
        ((np.eye(2), [0, 1], 1), "gamma"),
    ],
)
def test_bad_chains(arguments, message):
    with pytest.raises(gittins.InputError, match=message):
        markov.indices(*arguments)


@pytest.mark.parametrize(
    "text",
    [
        "0.5,0.5,0,1\n0,0.25,0.75,3.5\n0,0,1,0\n",
        "\ufeffMy funnel\r\n\r\nState,A,B,C,Reward,\r\na,0.5,0.5,,1,\r\nb,,0.25,0.75,3.5,\r\nc,,,1,0,\r\n,,,,,\r\n",
        'reward,c,state,a,b,Notes\n1,0,a,0.5,0.5,\n3.5,0.75,b,0,0.25,b\n0,1,c,0,0,"gone; for good"\n',
        "Remark,reward,a,b,c\nfirst,1,0.5,0.5,0\n,3.5,0,0.25,0.75\n,0,0,0,1\n",
        "a,0.5,0.5,0,1,guess\nb,0,0.25,0.75,3.5\nc,0,0,1,0,known\n",
        ",2,1,0,reward\n0,0,0.5,0.5,1\n1,0.75,0.25,0,3.5\n2,1,0,0,0\n",
        "0,1,2,reward\n0.5,0.5,0,1\n0,0.25,0.75,3.5\n0,0,1,0\n",
        "0,5;0,5;0;1\n0;0,25;0,75;3,5\n0;0;1;0\n",
        "a\tb\tc\treward\n50%\t50%\t0%\t1\n0%\t25%\t75%\t3.5\n0%\t0%\t100%\t0\n",
    ],
)
def test_files_as_people_save_them(cli, tmp_path, text):
    (tmp_path / "chain.csv").write_bytes(text.encode())
    printed = json.loads(cli("markov", tmp_path / "chain.csv", "--gamma", 0.9, "--json"))
    assert printed["index"] == markov.indices(TRANSITIONS, REWARDS, 0.9).tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.5,0.5,1\n\n0.5,0.4,2\n", "row 3"),
        ("0.5,0.5,1\n0.5,x,2\n", "row 2"),
        ("0.5,0.5\n0.5,0.5\n", "then a reward"),
        ("state,b,c,reward\na,1,0,1\nb,0,1,2\n", "'a' has no column"),
        ("state,a,b,reward\na,1,0,1\na,0,1,2\n", "the same state"),
        ("state,a,b,b,reward\na,1,0,0,1\nb,0,1,0,2\n", "each state once"),
        ("state,a,b,c,reward\na,0.5,0,0.5,1\nb,0,1,0,2\n", "row 2.*sum to 0.5"),
        ("a,1,0,1\nb,0,1,2\nTotal,1,1,3\n", "no other rows"),
        ("", "0 rows"),
    ],
)
def test_bad_files(cli, tmp_path, text, message):
    (tmp_path / "chain.csv").write_text(text)
    assert re.search(message, cli("markov", tmp_path / "chain.csv", "--gamma", 0.9, status=2))


def test_over_http(client):
    assert (
        client.markov_indices(np.array(TRANSITIONS), REWARDS, 0.9) == markov.indices(TRANSITIONS, REWARDS, 0.9).tolist()
    )
    with pytest.raises(gittins.LimitError):
        client.markov_indices(np.eye(501), np.zeros(501), 0.9)
