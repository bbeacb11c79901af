import json
import pickle
import sys
from functools import partial

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are
from scipy.spatial.distance import cdist

import naive_mdp
from gittins import gp, mdp
from gittins.errors import InputError, LimitError
from gittins.mdp.continuous import backups, iteration, neighbours
from gittins.mdp.continuous.car_study import VALLEY, random_starts

CAR = mdp.mountain_car()
planners = pytest.mark.parametrize(
    "solve",
    [
        partial(mdp.gp_value_iteration, support=100, seed=0),
        partial(mdp.linear_value_iteration, support=100, centres=20, seed=0),
        mdp.grid_value_iteration,
    ],
    ids=["gp", "linear", "grid"],
)


def walk(**changes):
    """A walk on a line, which pays most at 0.3."""
    settings = {
        "state_bounds": (-1, 1),
        "action_bounds": (-0.2, 0.2),
        "step": lambda states, actions: states + actions,
        "reward": lambda states: 1 - np.abs(states - 0.3) / 2,
    }
    return mdp.ContinuousProblem(**settings | changes)


@pytest.fixture(scope="module")
def plan():
    return mdp.gp_value_iteration(CAR, seed=0)


@pytest.fixture(scope="module")
def optimum():
    return mdp.grid_value_iteration(CAR, side=121)


def test_the_car_follows_appendix_a():
    rows = np.random.default_rng(0).uniform([-1, -2, -4], [1, 2, 4], (50, 3))
    assert CAR.step(rows[:, :2], rows[:, 2:]) == pytest.approx(
        np.array([naive_mdp.car_step(*r) for r in rows]), abs=1e-6
    )
    assert CAR.reward(np.array([[0.6, 0], [0.65, 0], [0.6, -0.1]])) == pytest.approx(np.exp([0, -0.5, -2]))


def test_a_problem_takes_one_state_too():
    assert CAR.step(VALLEY, 1) == pytest.approx([-0.48, 0.2])
    assert CAR.reward([0.6, 0]) == 1
    with pytest.raises(InputError, match="actions: must have a row for each of 2 states"):
        CAR.step([VALLEY] * 2, 1)
    with pytest.raises(InputError, match="actions: is missing"):
        walk(reward=lambda states, actions=0: states).reward(0.5)


def test_the_best_run_arrives_at_step_8(optimum):
    run = optimum.rollout(VALLEY, 26)
    assert (np.argmax(run.rewards > 0.5), round(run.total, 1)) == (8, 18.0)


def test_the_defaults_come_near_the_optimum(optimum):
    starts = [VALLEY, *random_starts(CAR, 40, np.random.default_rng(0))]
    totals = np.array([mdp.gp_value_iteration(CAR, seed=seed).rollout(starts, 26).total for seed in range(3)])
    assert np.median(totals[:, 0]) >= 16.5
    assert totals[:, 1:].mean() >= 0.9 * optimum.rollout(starts[1:], 26).total.mean()


def test_overshoot_does_not_feed_on_itself_at_a_long_horizon():
    patient = mdp.ContinuousProblem(CAR.state_bounds, CAR.action_bounds, CAR.step, lambda s: CAR.reward(s), gamma=0.99)
    assert mdp.gp_value_iteration(patient, seed=0).rollout(VALLEY, 26).total > 10  # without the limit, 0


@pytest.mark.parametrize("solve", [partial(mdp.gp_value_iteration, seed=0), partial(mdp.grid_value_iteration, side=41)])
def test_agrees_with_the_riccati_equation_on_two_actions(solve):
    a, gamma = np.array([[0.9, 0.3], [-0.2, 0.8]]), 0.8
    problem = mdp.ContinuousProblem(
        [(-1, 1)] * 2,
        [(-1, 1)] * 2,
        lambda s, u: (s @ a.T + 0.5 * u).clip(-1, 1),
        lambda s, u: -(s**2).sum(axis=1) - (u**2).sum(axis=1),
        gamma=gamma,
    )
    cost = solve_discrete_are(a * gamma**0.5, np.eye(2) * 0.5 * gamma**0.5, np.eye(2), np.eye(2))
    states = np.random.default_rng(0).uniform(-0.7, 0.7, (20, 2))
    best, found = -np.einsum("ni,ij,nj->n", states, cost, states), solve(problem)
    assert found.value(states) == pytest.approx(best, abs=0.05)
    assert found.rollout(states, 25).discounted == pytest.approx(best, abs=0.05)


def test_the_plain_linear_model_is_algorithm_2(monkeypatch):
    monkeypatch.setattr(iteration, "PLANNING", backups.Effort((5, 5, 5, 5), 0))
    problem = walk(step=lambda states, actions: (states + actions).clip(-1, 1))
    states, centres = np.random.default_rng(0).uniform(-1, 1, 15), np.linspace(-1, 1, 6)
    settings = {"noise": 0.1, "weight_variance": 3.0, "iterations": 4}
    found = mdp.linear_value_iteration(
        problem, centres=6, widths=0.3, support=states[:, None], plain=True, tol=0, **settings
    )
    expected = naive_mdp.linear_model_values(
        lambda s, a: np.clip(s + a, -1, 1),
        lambda s: 1 - abs(s - 0.3) / 2,
        0.9,
        states,
        np.linspace(-0.2, 0.2, 5),
        lambda s: np.exp(-((s - centres) ** 2) / (2 * 0.3**2)),
        **settings,
    )
    assert found._value_of(centres[:, None]) == pytest.approx([expected(centre) for centre in centres], rel=1e-9)
    assert (found.iterations, found.converged) == (4, False)


@planners
def test_a_walk_has_the_values_worked_by_hand(solve):
    found = solve(walk())
    assert found.converged
    assert found.act(-0.3) == pytest.approx([0.2], abs=0.01)
    assert found.value([-0.3]) == pytest.approx(0.7 + 0.9 * 0.8 + 0.81 * 0.9 + 0.729 * 10, abs=0.05)


@planners
@pytest.mark.parametrize("exit_value", [0.0, -100.0])
def test_leaving_the_bounds_ends_a_run_at_the_exit_value(solve, exit_value):
    run = solve(walk(reward=lambda states: -np.ones(len(states)), exit_value=exit_value)).rollout([0.7], 4)
    if exit_value:
        assert run.rewards.tolist() == [-1] * 4
    else:
        assert (run.rewards.tolist(), run.discounted) == ([-1, -1, 0, 0], -1.9)
        assert np.isnan(run.states[:, 0]).tolist() == [False, False, False, True, True]


@planners
def test_a_plan_does_not_escape_its_costs_unless_told_that_it_may(solve):
    def cost(states):
        return -1 - (states[:, 0] - 0.3) ** 2

    with pytest.raises(InputError, match="exit_value: is needed"):
        solve(walk(reward=cost))
    clipped = walk(reward=cost, step=lambda states, actions: np.clip(states + actions, -1, 1))
    assert solve(clipped).rollout(0.9, 6).states[-1] == pytest.approx([0.3], abs=0.1)
    out_of_time = walk(reward=cost, step=lambda states, actions: states + 0.5)
    assert np.isnan(solve(out_of_time).rollout(0.9, 2).states[-1, 0])


@planners
def test_a_problem_that_always_ends_at_once(solve):
    found = solve(walk(step=lambda s, a: s + 5, reward=lambda s, a: -((a - s / 10) ** 2), exit_value=2))
    assert found.act([[0.55], [-1]]) == pytest.approx(np.array([[0.055], [-0.1]]), abs=1e-4)
    assert (found.value(0.55), found.rollout(0.55, 1).discounted) == pytest.approx((1.8, 1.8))


@pytest.mark.parametrize(
    "kernel", ["se", "ammat", "matern", gp.AMGE(0.5, form="exponential"), gp.AMMAT(0.5, 0)], ids=str
)
def test_other_kernels(kernel):
    run = mdp.gp_value_iteration(walk(), kernel=kernel, support=60, seed=0).rollout(-0.9, 10)
    assert run.states[-1] == pytest.approx([0.3], abs=0.02)


def test_units_and_calling_style_do_not_matter():
    solve = partial(mdp.gp_value_iteration, support=30, iterations=5, seed=0)
    expected = solve(walk()).value(-0.5)

    def step_in_place(state, action):
        state += action
        return state

    one_by_one = walk(step=step_in_place, reward=lambda state: 1 - abs(state[0] - 0.3) / 2, vectorized=False)
    assert solve(one_by_one).value(-0.5) == expected
    big = 2.0**40
    scaled = mdp.ContinuousProblem(
        (-big, big), (-0.2, 0.2), lambda s, a: s + big * a, lambda s: (1 - np.abs(s / big - 0.3) / 2) / big
    )
    assert solve(scaled).value(-0.5 * big) * big == pytest.approx(expected, rel=1e-6)


def test_a_rollout_is_the_plans_own_steps(plan):
    run = plan.rollout(VALLEY, 12)
    assert run.actions == pytest.approx(plan.act(run.states[:-1]))
    assert run.states[1:] == pytest.approx(CAR.step(run.states[:-1], run.actions))
    assert run.discounted == pytest.approx(CAR.reward(run.states[:-1]) @ 0.9 ** np.arange(12))
    assert plan.rollout([[0, 0], VALLEY], 12).total[1] == pytest.approx(run.total)


def test_a_seed_repeats_and_a_plan_can_be_pickled(plan, monkeypatch):
    states = np.random.default_rng(0).uniform(-1, 1, (9, 2))
    values = plan.value(states).tolist()
    monkeypatch.setattr(backups, "ROWS_AT_ONCE", 200)
    assert pickle.loads(pickle.dumps(plan)).value(states).tolist() == values
    monkeypatch.undo()
    assert mdp.gp_value_iteration(CAR, seed=0).value(states).tolist() == values


def test_neighbours_agree_with_sorting():
    rng, box = np.random.default_rng(0), np.array([[0.0, 1], [0, 100]])
    support, states = rng.random((37, 2)), rng.random((50, 2))
    states[0] = support[0]
    found = neighbours.nearest(box, support * [1, 100], 5, states * [1, 100])
    assert (cdist(states, support).argsort(axis=1)[:, :5] == found.T).all()
    picks = neighbours.farthest(box, support * [1, 100], 6, states * [1, 100])
    for place, pick in enumerate(picks):
        assert pick == cdist(states, np.vstack([support, states[picks[:place]]])).min(axis=1).argmax()


@pytest.mark.parametrize(("progress", "terminal"), [(True, True), (True, False), (False, True)])
def test_a_long_run_shows_progress_on_a_terminal(progress, terminal, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr(iteration, "QUIET_SECONDS", 0)
    mdp.grid_value_iteration(walk(), iterations=7, progress=progress)
    assert ("of at most 7 iterations" in capsys.readouterr().err) == (progress and terminal)


def test_plain_values_that_diverge_are_refused():
    problem = walk(step=lambda s, a: 2 * s, gamma=0.999)
    states = [[0.0], [0.1], [0.2], [0.3], [0.4]]
    with pytest.raises(InputError, match="plain: lets the values grow"):
        mdp.linear_value_iteration(problem, support=states, centres=2, widths=2, noise=1e-6, plain=True, iterations=500)


def test_plots(plan, tmp_path):
    plan.plot(tmp_path / "car.svg", VALLEY)
    assert "velocity" in (tmp_path / "car.svg").read_text()
    mdp.grid_value_iteration(walk()).plot(str(tmp_path / "walk.png"), -0.5)
    assert (tmp_path / "walk.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_prints_and_plots(cli, tmp_path):
    rows = json.loads(cli("car", "--starts", 10, "--plain", "--json", "--plot", tmp_path / "study.svg"))
    assert [row["method"] for row in rows[:3]] == ["Fine grid", "GP, AMGE", "GP, SE"]
    assert (rows[0]["arrival"], round(rows[0]["from_valley"], 1), rows[0]["share"]) == (8, 18.0, 1)
    assert "Linear, 49 bases" in (tmp_path / "study.svg").read_text()
    assert "starts: must be at most 10,000" in cli("car", "--starts", 10**5, status=2)
    assert "must end in .png" in cli("car", "--plot", "study.txt", status=2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"state_bounds": (1, -1)}, r"state_bounds\[0\]: must have its least below"),
        ({"state_bounds": (0, np.inf)}, "state_bounds: must be finite"),
        ({"state_bounds": [(0, 1)] * 11}, "state_bounds: may have at most 10"),
        ({"action_bounds": [0, 1, 2]}, "action_bounds: must have a pair"),
        ({"step": lambda states: states}, "step: must be a function of states and actions"),
        ({"reward": 1}, "reward: must be a function"),
        ({"gamma": 1}, "gamma: must be below 1"),
        ({"exit_value": np.nan}, "exit_value: must be finite"),
        ({"vectorized": "no"}, "vectorized: must be True or False"),
        ({"state_names": "x"}, "state_names: must be a list of 1"),
        (
            {"step": lambda s, a: np.hstack([s, a])},
            r"step: must return the shape \(37, 1\) for 37 states, not \(37, 2\)",
        ),
        ({"step": lambda s, a: None}, "step: must return numbers"),
        ({"step": lambda s, a: [[1], [1, 2]]}, "step: .* ragged"),
        (
            {"step": lambda s, a: np.where(a == 0.2, np.nan, s)},
            r"step: returned \[nan\] for state .* and action \[0.2\]",
        ),
        ({"step": lambda s, a: s + np.random.default_rng().random(s.shape)}, "step: gave two answers"),
        ({"reward": lambda s: 1.0}, "reward: must return the shape"),
        ({"reward": lambda s: np.where(s > 0.99, np.inf, 0)}, "reward: returned inf for state"),
    ],
)
def test_a_bad_problem(changes, message):
    with pytest.raises(InputError, match=message):
        mdp.gp_value_iteration(walk(**changes), support=50, seed=0)


def test_a_function_of_one_state_gets_a_hint():
    with pytest.raises(ValueError, match="vectorized=False"):
        mdp.grid_value_iteration(walk(reward=lambda state: 1 if state > 0 else 0))


@pytest.mark.parametrize(
    ("solve", "wrong", "error"),
    [
        (mdp.gp_value_iteration, {"problem": mdp.chain()}, InputError),
        (mdp.gp_value_iteration, {"support": 5001}, LimitError),
        (mdp.gp_value_iteration, {"support": np.zeros((5001, 2))}, LimitError),
        (mdp.gp_value_iteration, {"support": 3}, InputError),
        (mdp.gp_value_iteration, {"support": [[0, 0]]}, InputError),
        (mdp.gp_value_iteration, {"support": np.full((9, 2), 3)}, InputError),
        (mdp.gp_value_iteration, {"kernel": "rbf"}, InputError),
        (mdp.gp_value_iteration, {"kernel": gp.AMGE}, InputError),
        (mdp.gp_value_iteration, {"iterations": 10**5}, LimitError),
        (mdp.gp_value_iteration, {"tol": -1}, InputError),
        (mdp.gp_value_iteration, {"plain": 1}, InputError),
        (mdp.gp_value_iteration, {"seed": -1}, InputError),
        (mdp.linear_value_iteration, {"centres": 51}, LimitError),
        (mdp.linear_value_iteration, {"centres": [3, 1]}, InputError),
        (mdp.linear_value_iteration, {"widths": [1, 1, 1]}, InputError),
        (mdp.linear_value_iteration, {"noise": 0}, InputError),
        (mdp.grid_value_iteration, {"side": 1001}, LimitError),
    ],
)
def test_bad_settings(solve, wrong, error):
    with pytest.raises(error) as caught:
        solve(**{"problem": CAR, **wrong})
    assert caught.value.field in wrong


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("act", {"state": [0, 0, 0]}, r"state: must have the shape \(2,\) or \(n, 2\)"),
        ("act", {"state": [0, np.nan]}, "state: must be finite"),
        ("value", {"state": [[0, 0], [0, 3]]}, r"state: \[0.0, 3.0\] is outside"),
        ("rollout", {"start": VALLEY, "steps": 0}, "steps: must be at least 1"),
        ("rollout", {"start": np.zeros((11, 2)), "steps": 10**5}, "steps: times starts"),
        ("plot", {"path": "car.txt"}, "must end in"),
        ("plot", {"path": "car.png", "axes": (1, 1)}, "axes: must be two different"),
        ("plot", {"path": "car.png", "start": [VALLEY] * 2}, "start: must be one state"),
    ],
)
def test_a_bad_question(plan, method, arguments, message):
    with pytest.raises(InputError, match=message):
        getattr(plan, method)(**arguments)
