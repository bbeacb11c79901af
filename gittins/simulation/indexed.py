"""The index policies. They read the service's tables, under a fixed prior."""

import math

import numpy as np

from gittins._base.arrays import Floats
from gittins._base.jit import kernel
from gittins.simulation.view import View
from gittins.solvers.posteriors import BERNOULLI, GAUSSIAN
from gittins.tables import packed
from gittins.tables.loading import default_tables


def fixed(gamma: float, view: View) -> Floats:
    """G at one γ. Only arms whose counts moved are looked up again."""
    if not view.memory:
        view.memory.update(scores=np.empty(view.impressions.shape), seen=np.full((*view.impressions.shape, 2), -1.0))
    return _scores(view, gamma, math.inf, view.memory["scores"], view.memory["seen"])


def finite(view: View) -> Floats:
    """G^N, with N the impressions left."""
    return _scores(view, 1.0, float(view.left), np.empty(view.impressions.shape), np.empty((0, 0, 0)))


def variable(view: View) -> Floats:
    """G^γ: G with a look-ahead of the impressions left."""
    return _scores(view, 1.0 - 1.0 / view.left, math.inf, np.empty(view.impressions.shape), np.empty((0, 0, 0)))


def _scores(view: View, gamma: float, horizon: float, scores: Floats, seen: Floats) -> Floats:
    sigma = np.empty(0) if view.sigma is None else view.sigma
    _index_scores(
        default_tables().packed,
        view.impressions,
        view.clicks,
        view.rewards,
        view.values,
        sigma,
        gamma,
        horizon,
        seen,
        scores,
    )
    return scores


@kernel
def _index_scores(
    packed_tables: Floats,
    impressions: Floats,
    all_clicks: Floats,
    rewards: Floats,
    values: Floats,
    sigma: Floats,
    gamma: float,
    horizon: float,
    seen: Floats,
    scores: Floats,
) -> None:
    """Under a uniform prior, or for Gaussian rewards a flat one. `seen` holds the counts behind `scores`."""
    selection = packed.select(packed_tables, GAUSSIAN if len(sigma) else BERNOULLI, gamma, horizon)
    for run in range(len(impressions)):
        for arm in range(len(values)):
            served, clicks = impressions[run, arm], all_clicks[run, arm]
            if len(seen):
                if seen[run, arm, 0] == served and seen[run, arm, 1] == clicks:
                    continue
                seen[run, arm, 0], seen[run, arm, 1] = served, clicks
            if not len(sigma):
                bonus = packed.read(
                    packed_tables, BERNOULLI, selection, clicks + 1.0, served - clicks + 1.0, math.inf, math.inf
                )[0]
                scores[run, arm] = values[arm] * ((clicks + 1.0) / (served + 2.0) + bonus)
            elif served > 0.0:
                bonus = packed.read(packed_tables, GAUSSIAN, selection, served, math.inf, math.inf, math.inf)[0]
                scores[run, arm] = values[arm] * (rewards[run, arm] / served + sigma[arm] * bonus)
            else:
                scores[run, arm] = math.inf
