"""Splitting a campaign's next batch of impressions, when no click will be known before the batch ends."""

import numpy as np

from gittins._base.arrays import Floats, Integers
from gittins._base.jit import kernel
from gittins.policy import scores
from gittins.policy.allocate import growth_path, share_by_level
from gittins.policy.model import estimates
from gittins.policy.records import Model


def split_batch(packed_tables: Floats, model: Model, segment: int, count: int) -> Integers:
    """Impressions for each of `model.fit.playing`, which sum to `count`. The model must not be used again."""
    playing = model.fit.playing
    evidence = np.maximum(estimates(packed_tables, model, segment)["weight"][playing], 1.0)
    paths = _score_paths(packed_tables, model, segment, evidence[:, None] * (growth_path(evidence, count) - 1.0))
    paths = np.minimum(paths, 1e200)
    floors = paths.min(axis=1) - 1e-9 * abs(paths.min(axis=1))
    return share_by_level(floors, paths - floors[:, None], evidence, count, np.random.default_rng(0))


@kernel
def _score_paths(packed_tables: Floats, model: Model, segment: int, added: Floats) -> Floats:
    paths = np.zeros(added.shape)
    for row, arm in enumerate(model.fit.playing):
        for step in range(added.shape[1] if model.evidence.arms[arm].value else 0):
            scores.add_pending(model, arm, max(segment, 0), added[row, step] - added[row, max(step - 1, 0)])
            found = scores.estimate(packed_tables, model, arm, segment)
            paths[row, step] = model.evidence.arms[arm].value * (found.mean + found.bonus)
    return paths
