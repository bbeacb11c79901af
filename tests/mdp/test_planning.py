import numpy as np
import pytest

import naive_mdp
from gittins import mdp
from gittins.errors import InputError, LimitError
from gittins.mdp import planning

solvers = pytest.mark.parametrize("solve", [mdp.value_iteration, mdp.policy_iteration])


def random_problem(seed):
    rng = np.random.default_rng(seed)
    return rng.dirichlet(np.full(5, 0.2), (5, 3)), rng.normal(size=(5, 3))


@solvers
@pytest.mark.parametrize("gamma", [0, 0.5, 0.99, 0.9999])
@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_trying_every_policy(solve, gamma, seed):
    p, r = random_problem(seed)
    truth = naive_mdp.optimal_values(p, r, gamma)
    solution = solve(p, r, gamma)
    assert np.abs(solution.values - truth).max() <= solution.error <= 1e-9 * np.abs(r).max() / (1 - gamma)
    assert naive_mdp.policy_values(p, r, gamma, solution.policy) == pytest.approx(truth)


@pytest.mark.parametrize("tol", [30, 1, 1e-3])
@pytest.mark.parametrize("seed", range(5))
def test_the_bounds_hold_when_stopping_early(tol, seed):
    p, r = random_problem(seed)
    truth = naive_mdp.optimal_values(p, r, 0.95)
    solution = mdp.value_iteration(p, r, 0.95, tol=tol)
    assert np.abs(solution.values - truth).max() <= solution.error <= tol
    assert (truth - naive_mdp.policy_values(p, r, 0.95, solution.policy)).max() <= 2 * solution.error


@solvers
def test_rewards_may_depend_on_the_next_state(solve):
    p, _ = random_problem(0)
    r = np.random.default_rng(1).normal(size=p.shape)
    assert solve(p, r, 0.9).values == pytest.approx(naive_mdp.optimal_values(p, (p * r).sum(axis=2), 0.9))


@solvers
@pytest.mark.parametrize("reward", [0, -3])
def test_ends_when_every_policy_ties(solve, reward):
    p, r = random_problem(0)
    assert solve(p, np.full_like(r, reward), 0.9).values == pytest.approx(10 * reward)


@solvers
def test_leaves_its_input_alone(solve):
    p, r = random_problem(0)
    p[0, 0] *= 1 + 1e-10
    before = p.copy()
    solve(p, r, 0.9)
    assert (p == before).all()


@solvers
def test_a_bad_row_is_refused_by_number(solve):
    p, r = random_problem(0)
    p[3, 1] *= 0.9
    with pytest.raises(InputError, match=r"transitions: the row of state 3, action 1 sums to 0\.9, not 1"):
        solve(p, r, 0.9)


@solvers
@pytest.mark.parametrize(
    ("transitions", "rewards", "gamma", "message"),
    [
        ([[1.0]], [[0]], 0.9, "transitions: must have the shape"),
        (np.zeros((0, 1, 0)), [[0]], 0.9, "transitions: must have the shape"),
        ([[[1]], [[1, 0]]], [[0]], 0.9, r"transitions: must be a number, not \[1\]"),
        ([[["1"]]], [[0]], 0.9, "transitions: must be a number, not '1'"),
        ([[[True, 0.0]], [[0, 1]]], [[0], [0]], 0.9, "transitions: must be a number, not True"),
        ([[[1, 0]], [[0, 1]]], [[0.5], [True]], 0.9, "rewards: must be a number, not True"),
        ([np.broadcast_to(1e-4, (1, 10**4))] * 10**4, [[0]], 0.9, "at most 50,000,000 entries"),
        ([[[2, -1]], [[0, 1]]], [[0], [0]], 0.9, r"transitions: entry \[0, 0, 1\] is negative"),
        ([[[np.nan]]], [[0]], 0.9, "transitions: must be finite"),
        (np.broadcast_to(1e-4, (10**4, 1, 10**4)), [[0]], 0.9, "at most 50,000,000 entries"),
        ([[[1]]], [0], 0.9, "rewards: must have the shape"),
        ([[[1]]], [[np.inf]], 0.9, "rewards: must be finite"),
        ([[[1]]], [[1e300]], 0.9, "rewards: .* beyond"),
        ([[[1]]], [[0]], 1, "gamma: must be below 1"),
        ([[[1]]], [[0]], -0.1, "gamma: must be at least 0"),
        ([[[1]]], [[0]], 1 - 1e-9, "gamma: must be at most"),
    ],
)
def test_bad_input(solve, transitions, rewards, gamma, message):
    with pytest.raises(InputError, match=message):
        solve(transitions, rewards, gamma)


def test_a_tolerance_out_of_reach_is_refused(monkeypatch):
    loop = mdp.loop()
    with pytest.raises(LimitError, match="tol: rounding"):
        mdp.value_iteration(loop.transitions, loop.rewards, 0.99, tol=1e-20)
    monkeypatch.setattr(planning, "MAX_SWEEPS", 10)
    with pytest.raises(LimitError, match="tol: was not reached in 10 sweeps"):
        mdp.value_iteration(loop.transitions, loop.rewards, 0.99)
