import numpy as np
import pytest
from scipy.stats import ks_2samp

import naive_mdp
from gittins import mdp
from gittins.errors import InputError, LimitError
from gittins.mdp.bayesian import agent as agent_module
from gittins.mdp.bayesian.learner import with_room
from gittins.mdp.bayesian.posterior import mean_and_sigma
from gittins.mdp.bayesian.sweeping import NONE
from gittins.mdp.problems import step
from gittins.mdp.strens import runs


def hypothesis(agent):
    """The transitions and rewards of a new hypothesis, read back from its edges and from Q = R + γPV."""
    agent.new_trial()
    agent.act(0)
    q, nodes, edges, _ = agent._learner.hypothesis
    p = np.zeros((*q.shape, len(q)))
    for target, slot in enumerate(nodes["first_in"]):
        while slot != NONE:
            probability, state, action, _, slot = edges[slot].item()
            p[state, action, target] += probability
    return p, q - agent._learner.gamma * p @ nodes["value"]


def random_steps(count):
    rng = np.random.default_rng(0)
    return [(rng.integers(6), rng.integers(2), rng.normal(), rng.integers(6)) for _ in range(count)]


@pytest.mark.parametrize("count", [0, 7, 300])  # 300 steps outgrow the first arrays several times
def test_values_are_those_of_the_likeliest_model(count):
    agent = mdp.BayesianDP(6, 2, gamma=0.9, tol=1e-10)
    for one in random_steps(count):
        agent.observe(*one)
    p, r = naive_mdp.likeliest(random_steps(count), 6, 2)
    truth = naive_mdp.optimal_values(p, r, 0.9)
    assert agent.values == pytest.approx(truth, abs=1e-9)
    assert naive_mdp.policy_values(p, r, 0.9, agent.policy) == pytest.approx(truth, abs=1e-9)


@pytest.mark.parametrize("count", [0, 20, 300])
def test_each_hypothesis_is_solved_and_followed(count):
    agent = mdp.BayesianDP(6, 2, gamma=0.9, tol=1e-8, sweeps=1000, seed=0)
    for one in random_steps(count):
        agent.observe(*one)
        agent.act(0)
    for _ in range(5):
        p, r = hypothesis(agent)
        truth = naive_mdp.optimal_values(p, r, 0.9)
        assert p.sum(axis=2) == pytest.approx(1)
        assert agent._learner.hypothesis.nodes["value"] == pytest.approx(truth, abs=1e-7)
        assert naive_mdp.policy_values(p, r, 0.9, [agent.act(s) for s in range(6)]) == pytest.approx(truth)


def test_sweeping_keeps_the_worst_state_on_top():
    agent = mdp.BayesianDP(40, 3, tol=1e-30, sweeps=1, seed=0)
    for _ in range(10):
        hypothesis(agent)
        q, nodes, _, heap = agent._learner.hypothesis
        assert (heap["residual"] == np.abs(q.max(axis=1) - nodes["value"])[heap["state"]]).all()
        assert (heap["residual"][(np.arange(1, 40) - 1) // 2] >= heap["residual"][1:]).all()
        assert (heap["state"][nodes["rank"]] == np.arange(40)).all()


@pytest.mark.parametrize("allowed", [None, [1, 2], [0, 1, 2, 4]])
def test_hypotheses_follow_the_posterior(allowed):
    successors = allowed and [allowed] * 5
    agent = mdp.BayesianDP(5, 3, gamma=0.5, successors=successors, prior_mean=3, prior_sigma=2, seed=0)
    seen = [([0.5, 2.0, -1.0, 4.0], [1, 1, 2, 1]), ([7.0], [2]), ([], [])]
    for action, (rewards, targets) in enumerate(seen):
        for reward, target in zip(rewards, targets, strict=True):
            agent.observe(0, action, reward, target)
    p, r = (np.array(part)[:, 0] for part in zip(*(hypothesis(agent) for _ in range(1500)), strict=True))

    rng = np.random.default_rng(1)
    for action, (rewards, targets) in enumerate(seen):
        counts = [targets.count(target) for target in range(5)]
        rows = np.array([naive_mdp.draw_row(counts, allowed or range(5), rng) for _ in p])
        means = [naive_mdp.draw_mean_reward(rewards, 3, 2, rng) for _ in r]
        assert ((p[:, action] > 0).sum(axis=1) == np.count_nonzero(rows[0])).all()
        assert ks_2samp(r[:, action], means, method="asymp").pvalue > 1e-4
        for target in range(5):
            ours, theirs = p[:, action, target].round(12), rows[:, target].round(12)
            assert ks_2samp(ours, theirs, method="asymp").pvalue > 1e-4


@pytest.mark.parametrize(
    ("settings", "trials"),
    [({}, 1), ({"trial_steps": 2}, 3), ({"gamma": 0.75}, 2), ({"start": 1}, 4), ({"terminal": [2]}, 2)],
)
def test_one_hypothesis_a_trial(settings, trials):
    agent = mdp.BayesianDP(3, 2, seed=0, **settings)
    drawn = set()
    for target in [1, 1, 2, 0, 1, 0]:
        action = agent.act(0)
        drawn.add(agent._learner.hypothesis.q.tobytes())
        agent.observe(0, action, 0.0, target)
    assert len(drawn) == trials


def test_terminal_states_are_worth_nothing():
    agent = mdp.BayesianDP(2, 1, successors=[[1], []], terminal=[1], prior_mean=5, seed=0)
    agent.observe(0, agent.act(0), 3, 1)
    assert agent.values.tolist() == [3, 0]
    agent.act(0)
    assert agent._learner.hypothesis.q[1] == 0


def test_learns_the_chain_step_for_step_as_the_comparison_does():
    chain, rng = mdp.chain(), np.random.default_rng(0)
    agent = mdp.BayesianDP(5, 2, start=0, prior_mean=2, prior_sigma=2, seed=rng)
    state, earned = 0, []
    for t in range(2000):
        action = agent.act(state)
        reward, target = step(chain.outcomes, state, action, rng)
        agent.observe(state, action, reward, target)
        earned.append(reward)
        state = target
        if t % 100 == 0:
            assert agent.values.shape == (5,)  # looking must change nothing
    assert agent.policy.tolist() == [0] * 5

    fresh = mdp.BayesianDP(5, 2, start=0, prior_mean=2, prior_sigma=2)._learner
    totals = np.zeros(2000)
    runs.bayesian_dp(chain.outcomes, with_room(fresh, 20), 1, totals, np.random.default_rng(0))
    assert totals.tolist() == earned


def chain_actions(scale, **settings):
    chain, rng = mdp.chain(), np.random.default_rng(0)
    agent = mdp.BayesianDP(5, 2, start=0, seed=1, **settings)
    agent.observe(4, 0, 10 * scale, 4)
    state, actions = 0, []
    for _ in range(1000):
        actions.append(agent.act(state))
        reward, target = step(chain.outcomes, state, actions[-1], rng)
        agent.observe(state, actions[-1], scale * reward, target)
        state = target
    return actions


@pytest.mark.parametrize("scale", [2.0**-60, 2.0**60])  # powers of two round alike
def test_the_default_prior_follows_the_scale_of_the_rewards(scale):
    assert chain_actions(scale) == chain_actions(1.0)
    assert chain_actions(scale, prior_mean=0, prior_sigma=1) != chain_actions(1.0, prior_mean=0, prior_sigma=1)


def test_the_default_prior_has_the_stated_mean_and_sigma():
    agent, given = mdp.BayesianDP(1, 3), mdp.BayesianDP(1, 3, prior_sigma=7)
    assert mean_and_sigma(agent._learner.prior, agent._learner.observations) == (1, 0.1)
    steps = [(0, 0.0)] * 99 + [(0, 5.0), (1, 0.0), (1, 0.0)]
    for action, reward in steps:
        agent.observe(0, action, reward, 0)
        given.observe(0, action, reward, 0)
    rewards = np.array(steps)[:, 1]
    mean, surprise = rewards.mean() + rewards.std(), 5 * np.sqrt(99 / 100)
    assert mean_and_sigma(agent._learner.prior, agent._learner.observations) == pytest.approx(
        (mean, surprise / 2 + rewards.std() / 10)
    )
    assert mean_and_sigma(given._learner.prior, given._learner.observations) == pytest.approx((mean, 7))


@pytest.mark.parametrize(
    ("settings", "field"),
    [
        ({"states": 0}, "states"),
        ({"states": 10**6}, "states"),
        ({"actions": 1.5}, "actions"),
        ({"gamma": 1}, "gamma"),
        ({"start": 2}, "start"),
        ({"terminal": 1}, "terminal"),
        ({"terminal": [2]}, "terminal"),
        ({"successors": [[0]]}, "successors"),
        ({"successors": {0: [1], 1: [0]}}, "successors"),
        ({"successors": [[0], []]}, "successors[1]"),
        ({"successors": [[2], [0]]}, "successors[0]"),
        ({"trial_steps": 0}, "trial_steps"),
        ({"prior_mean": np.nan}, "prior_mean"),
        ({"prior_sigma": 0}, "prior_sigma"),
        ({"tol": 0}, "tol"),
        ({"sweeps": 0}, "sweeps"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_settings(settings, field):
    with pytest.raises(InputError) as caught:
        mdp.BayesianDP(**{"states": 2, "actions": 2, **settings})
    assert caught.value.field == field


@pytest.mark.parametrize(
    ("one", "field"),
    [
        ((-1, 0, 1, 1), "state"),
        ((3, 0, 1, 1), "state"),
        ((2, 0, 1, 1), "state"),
        ((0, 2, 1, 1), "action"),
        ((0, True, 1, 1), "action"),
        ((0, 0, np.inf, 1), "reward"),
        ((0, 0, "1", 1), "reward"),
        ((0, 0, 1, 3), "next_state"),
        ((0, 0, 1, 0), "next_state"),
    ],
)
def test_a_bad_step_is_refused_and_not_counted(one, field):
    agent = mdp.BayesianDP(3, 2, successors=[[1], [2], []], terminal=[2])
    with pytest.raises(InputError) as caught:
        agent.observe(*one)
    assert caught.value.field == field
    assert not agent.values.any()
    if field == "state":
        with pytest.raises(InputError, match="state"):
            agent.act(one[0])


def test_limits(monkeypatch):
    monkeypatch.setattr(agent_module, "MAX_EDGES", 3)
    monkeypatch.setattr(agent_module, "MAX_BACKUPS", 3)
    agent = mdp.BayesianDP(2, 1)
    for state, target in [(0, 0), (0, 1), (1, 0)]:
        agent.observe(state, 0, 1, target)
    with pytest.raises(LimitError, match="full"):
        agent.observe(1, 0, 1, 1)
    with pytest.raises(LimitError, match="backups"):
        _ = agent.values
