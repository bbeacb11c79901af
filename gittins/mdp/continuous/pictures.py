"""Drawing a plan's values and its path, and the comparison on the mountain car."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gittins._base.figures import figure_in
from gittins.mdp.continuous import boxes
from gittins.mdp.continuous.car import SECONDS_A_STEP, TARGET, TARGET_WIDTH

if TYPE_CHECKING:
    from gittins.mdp.continuous.car_study import CarStudy
    from gittins.mdp.continuous.plans import ContinuousPlan, Rollout

SIDE = 70  # points along each side of a picture


def draw_plan(path: Path, plan: "ContinuousPlan", run: "Rollout | None", shown: Sequence[int]) -> None:
    with figure_in(path, 1 if run is None else 2) as figure:
        draw_values(figure.add_subplot(1, 1 if run is None else 2, 1), plan, run, shown)
        if run is not None:
            panel = figure.add_subplot(1, 2, 2)
            for axis, actions in enumerate(run.actions.T):
                panel.stairs(actions, baseline=None, linewidth=2, label=f"action[{axis}]")
            panel.set(title=f"Actions on the path, which earns {run.total:.4g}", xlabel="step", ylabel="action")
            if run.actions.shape[1] > 1:
                panel.legend()


def draw_values(
    panel: Axes, plan: "ContinuousPlan", run: "Rollout | None", shown: Sequence[int], scale_at: str = "right"
) -> None:
    """The values over the one or two dimensions `shown`, and the states of `run`."""
    problem, shown = plan.problem, list(shown)
    points = boxes.mesh(problem.state_bounds[shown], SIDE)
    states = np.tile(problem.state_bounds.mean(axis=1) if run is None else run.states[0], (len(points), 1))
    states[:, shown] = points
    values = plan.value(states)
    names = [problem.state_names[axis] for axis in shown]
    if len(shown) == 1:
        panel.plot(points[:, 0], values)
        names.append("value")
    else:
        surface = panel.contourf(*points.T.reshape(2, SIDE, SIDE), values.reshape(SIDE, SIDE), levels=20)
        panel.figure.colorbar(surface, ax=panel, label="value", location=scale_at, ticks=MaxNLocator(5))
    panel.set(title="Values" if run is None else "Values and the path", xlabel=names[0], ylabel=names[1])
    if run is not None:
        visited = run.states[problem.contains(run.states)]
        x, y = visited[:, shown].T if len(shown) == 2 else (visited[:, 0], plan.value(visited))
        panel.plot(x, y, ".-", color="tab:red", clip_on=False)
        panel.plot(x[0], y[0], "o", color="white", markeredgecolor="tab:red", clip_on=False, label="start")
        panel.legend(loc="lower left")


def draw_study(path: Path, study: "CarStudy") -> None:
    """Each method's values; the paths from the valley's floor; and the rewards from the random starts."""
    with figure_in(path, 3) as figure:
        figure.set_figheight(8.5)
        top, bottom = figure.subfigures(2, 1, squeeze=False)[:, 0]
        positions, by_time, totals = bottom.subplots(1, 3)
        for panel, result in zip(top.subplots(1, len(study.results), sharey=True), study.results, strict=True):
            draw_values(panel, result.plan, result.from_valley, (0, 1), "bottom")
            panel.set_title(result.method)
            panel.label_outer()
            times = SECONDS_A_STEP * np.arange(len(result.from_valley.rewards))
            positions.plot(times, result.from_valley.states[:-1, 0], label=result.method)
            by_time.plot(times, result.from_random.rewards.mean(axis=0))
        positions.axhspan(TARGET[0] - TARGET_WIDTH, TARGET[0] + TARGET_WIDTH, color="0.88", label="Target")
        positions.set(title="From the valley's floor", xlabel="seconds", ylabel="position")
        positions.legend()
        by_time.set(title=f"From {study.starts:,} random starts", xlabel="seconds", ylabel="mean reward")
        totals.boxplot([result.from_random.total for result in study.results], whis=(0, 100), showmeans=True)
        totals.set_xticklabels([result.method.replace(", ", ",\n") for result in study.results])
        totals.set(title="Range, quartiles and mean over those starts", ylabel="total reward")
