"""Pictures of the index, after figures 6.13, 6.16 and 7.5 of McInerney (2014)."""

from pathlib import Path
from typing import Any

import numpy as np

from gittins._base.figures import figure_in
from gittins.indices import index
from gittins.solvers.query import check_discount


def _surface(axes: Any, gammas: list[float]) -> None:
    alpha, beta = np.meshgrid(np.arange(1, 31), np.arange(1, 31))
    axes.plot_surface(alpha, beta, index(alpha, beta, gammas[0]), cmap="viridis", edgecolor="white", linewidth=0.2)
    axes.view_init(25, 130)
    axes.set_box_aspect(None, zoom=0.9)
    axes.set(xlabel="α", ylabel="β", zlabel="index", zlim=(0, 1), title=f"G(α, β) at γ = {gammas[0]:g}")


def _convergence(axes: Any, gammas: list[float]) -> None:
    horizons = np.unique(np.geomspace(1, min(10 / (1 - max(gammas)), 1e9), 50).round())
    for colour, gamma in enumerate(sorted(gammas)):
        for alpha, beta, style in ((1, 1, "-"), (2, 6, "--")):
            label = f"γ = {gamma:g}, Beta({alpha}, {beta})"
            axes.plot(horizons, index(alpha, beta, gamma, horizons), style, color=f"C{colour}", label=label)
            axes.axhline(index(alpha, beta, gamma), color=f"C{colour}", linestyle=":", linewidth=0.8)
    axes.set(xscale="log", xlabel="horizon N", ylabel="index", title="$G^N$ converges on G (dotted)")
    axes.legend(fontsize="small", loc="upper left")


def _bonus(axes: Any, gammas: list[float]) -> None:
    pulls, rate = np.arange(201), 0.7
    wins = np.random.default_rng(0).random((1_000, len(pulls) - 1)) < rate
    alpha = 1 + np.pad(wins.cumsum(axis=1), ((0, 0), (1, 0)))
    for gamma in sorted(gammas):
        bonus = index(alpha, pulls + 2 - alpha, gamma) - alpha / (pulls + 2)
        axes.plot(pulls, bonus.mean(axis=0), label=f"γ = {gamma:g}")
    axes.set(xlabel="pulls", ylabel="index − mean", ylim=(0, None))
    axes.set_title(f"The bonus shrinks (rate {rate}, mean of 1,000 runs)")
    axes.legend()


_FIGURES = {"surface": _surface, "convergence": _convergence, "bonus": _bonus}


def draw(name: str, gammas: list[float], path: Path) -> None:
    """Draw one figure, or "all" side by side."""
    for gamma in gammas:
        check_discount(gamma, None)
    names = list(_FIGURES) if name == "all" else [name]
    with figure_in(path, len(names)) as figure:
        for place, each in enumerate(names, 1):
            axes = figure.add_subplot(1, len(names), place, projection="3d" if each == "surface" else None)
            _FIGURES[each](axes, gammas)
