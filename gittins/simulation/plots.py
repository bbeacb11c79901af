"""Regret curves and box plots."""

from pathlib import Path

import numpy as np
from matplotlib.ticker import EngFormatter, StrMethodFormatter

from gittins._base.figures import figure_in
from gittins.simulation.outcomes import Outcome


def draw(outcomes: dict[str, Outcome], lost: str, path: Path) -> None:
    """`lost` labels the axes. Those stop short of a policy that loses many times more than the best."""
    best = min(float(outcome.curve[-1]) for outcome in outcomes.values()) or 1.0
    near = [outcome for outcome in outcomes.values() if outcome.curve[-1] <= 6 * best]
    with figure_in(path, 2) as figure:
        curves, boxes = figure.subplots(1, 2)
        for name, outcome in outcomes.items():
            label = f"{name} ({outcome.curve[-1]:,.1f})"
            curves.plot([0, *outcome.impressions], [0, *outcome.curve], label=label)
        top = 1.1 * max(best, *(outcome.curve[-1] for outcome in near))
        curves.set(xlabel="impressions", ylabel=lost, ylim=(0, top), title=f"Mean {lost}")
        curves.xaxis.set_major_formatter(EngFormatter(sep=""))
        figure.legend(loc="outside lower center", ncols=min(len(outcomes), 3), frameon=False)

        drawn = boxes.boxplot(
            [outcome.lost for outcome in outcomes.values()],
            whis=(5, 95),
            patch_artist=True,
            medianprops={"color": "black"},
            flierprops={"markersize": 2, "alpha": 0.3},
        )
        for number, box in enumerate(drawn["boxes"]):
            box.set(facecolor=f"C{number}", alpha=0.7)
        boxes.set_xticks(np.arange(1, len(outcomes) + 1), list(outcomes), rotation=20, ha="right")
        boxes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(best / 2)))
        boxes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
        most = max(best, *(outcome.lost.max() for outcome in outcomes.values()))
        boxes.set(ylabel=lost, ylim=(0, 1.5 * most), title="Run by run (whiskers at 5% and 95%)")
