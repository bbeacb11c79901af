#!/usr/bin/env python3
"""Draws the picture in docs/why.md. Run it where the package is installed."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter, StrMethodFormatter
from scipy import stats

import gittins
from gittins._base.figures import figure_in

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "why.png"
WHITE, DARK = (1 + 620, 1 + 49_380), (1 + 10, 1 + 990)  # alpha and beta: 1 + clicks, and 1 + impressions without one
WHITE_COLOUR, DARK_COLOUR = "#0072b2", "#b35400"


def draw_posteriors(axes: Axes) -> None:
    rates = np.linspace(0.002, 0.024, 800)
    for posterior, colour in ((WHITE, WHITE_COLOUR), (DARK, DARK_COLOUR)):
        axes.plot(rates, stats.beta.pdf(rates, *posterior), color=colour)
    better = rates[rates >= stats.beta.mean(*WHITE)]
    axes.fill_between(better, stats.beta.pdf(better, *DARK), color=DARK_COLOUR, alpha=0.3, linewidth=0)
    axes.text(0.0133, 700, "White: 620 clicks\nin 50,000 impressions", color=WHITE_COLOUR)
    axes.text(0.0025, 150, "Dark: 10 clicks\nin 1,000 impressions", color=DARK_COLOUR)
    axes.annotate(
        f"a {stats.beta.sf(better[0], *DARK):.0%} chance that dark\nbeats white's mean",
        xy=(0.015, 25),
        xytext=(0.0155, 200),
        arrowprops={"arrowstyle": "->"},
    )
    axes.set(title="Dark is probably worse, but might be much better", xlabel="click rate", ylabel="plausibility")
    axes.set(xlim=(rates[0], rates[-1]), ylim=(0, None), xticks=[0.005, 0.01, 0.015, 0.02], yticks=[])
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=1))


def draw_indices(axes: Axes) -> None:
    horizons = np.unique(np.geomspace(1, 1e6, 200).round())
    white, dark = (np.asarray(gittins.index(*posterior, horizon=horizons)) for posterior in (WHITE, DARK))
    crossing = horizons[np.argmax(dark > white)]
    axes.plot(horizons, white, color=WHITE_COLOUR)
    axes.plot(horizons, dark, color=DARK_COLOUR)
    axes.axvspan(crossing, horizons[-1], color=DARK_COLOUR, alpha=0.08, linewidth=0)
    axes.text(1.5, white[0] + 2e-4, "White's index", color=WHITE_COLOUR)
    axes.text(1.5, dark[0] - 6e-4, "Dark's index", color=DARK_COLOUR)
    for text, middle in (("Show white", np.sqrt(crossing)), ("Show dark", np.sqrt(crossing * horizons[-1]))):
        axes.text(middle, 0.95, text, transform=axes.get_xaxis_transform(), ha="center", va="top", weight="bold")
    axes.set(title="Finding out pays if enough impressions are left", xlabel="impressions left", ylabel="index")
    axes.set(xscale="log", xlim=(horizons[0], horizons[-1]), ylim=(0.01, None))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=1))


if __name__ == "__main__":
    with figure_in(PICTURE, 2) as figure:
        left, right = figure.subplots(1, 2)
        draw_posteriors(left)
        draw_indices(right)
