"""A fitted model's counts by arm and bucket, for reports, and the doubt that slots and segments add to them.

An impression's *exposure* is the product of the fitted factors of its slot and its segment, so that clicks over
exposure is a rate in the first slot. The model must be fresh: no counts may be recent.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gittins._base.arrays import Floats, Integers
from gittins.policy import buckets, delays, positions
from gittins.policy.fitting import present_weights, weigh_cells
from gittins.policy.records import Model


class _Field(NamedTuple):
    """One column of the contexts. The arrays of floats have a row for each of its values, and a column for each arm."""

    rows: Integers  # each segment's row
    levels: Floats  # each segment's factor on every arm
    factors: Floats
    variances: Floats  # of the factors' logarithms
    seen: Floats  # the share of the arm's exposure that had the value
    traffic: Floats  # (rows,): the value's share of all the exposure


class Audience(NamedTuple):
    """Each arm's factor on its rate for some of the visitors, and the variance of that factor's logarithm."""

    factors: Floats
    variances: Floats


class Exposures:
    """`clicks` and `ripe` are (arms, buckets), after any half-life. `ripe` is the exposure whose clicks have come."""

    def __init__(self, model: Model, now: float) -> None:
        evidence, cells, rules = model.evidence, model.evidence.cells, model.rules[0]
        self.model, self.spans = model, buckets.in_order(evidence.buckets, now)
        self.delay_weights = delays.delay_weights(evidence.totals[0], evidence.delays, self.spans, now)
        ripeness = delays.ripeness(self.delay_weights, evidence.delays, self.spans, now)
        self.present = present_weights(self.spans, ripeness, model.fit.shared[0]["rate"])
        seen = weigh_cells(rules["half_life"], rules["numeric"], cells, self.spans, ripeness, now)
        self._shape = len(evidence.arms), len(self.spans)
        self._places = cells["arm"] * np.int64(len(self.spans)) + cells["bucket"]

        # For each cell: the factor that any arm would have had there, and the further one that this arm had
        self.shared_factors, self.own_factors = model.fit.slots[cells["slot_group"]], np.ones(len(cells))
        self._fields = [self._field(column) for column in _fitted_columns(model)]
        for field in self._fields:
            self.shared_factors *= field.levels[cells["segment"]]
            self.own_factors *= field.factors[field.rows[cells["segment"]], cells["arm"]]
        self.ripe_cells = seen.ripe * self.shared_factors * self.own_factors
        self.clicks, self.ripe = self.table(seen.clicks), self.table(self.ripe_cells)
        self.has_clicks = bool(self.clicks[self.ripe > 0.0].sum() > 0.5)

    def table(self, by_cell: Floats) -> Floats:
        """(arms, buckets) sums of a number that each cell has, none of them below 0."""
        sums = np.bincount(self._places, by_cell, self._shape[0] * self._shape[1])
        return np.maximum(sums, 0.0).reshape(self._shape)

    @cached_property
    def levels(self) -> Floats:
        """Each bucket's factor on every rate, as the policy fitted it."""
        return np.asarray(np.exp(self.spans["level"]))

    @cached_property
    def pooled_rate(self) -> float:
        return float((self.clicks.sum() + 0.5) / (self.ripe.sum(axis=0) @ self.levels + 1.0))

    @cached_property
    def steady_rates(self) -> Floats:
        """Each arm's rate at the present level if it never drifted, shrunk a little towards the pooled rate."""
        prior_clicks = 1.0 / self.model.rules[0]["spread"]
        shown = self.ripe @ self.levels + prior_clicks / self.pooled_rate
        return np.asarray((self.clicks.sum(axis=1) + prior_clicks) / shown)

    def _field(self, column: int) -> _Field:
        fit, cells = self.model.fit, self.model.evidence.cells
        values = fit.context_values[self.model.evidence.segments[:, column]]
        first = values["row"][values["row"] >= 0].min()
        effects, rows = (
            fit.effects[first : values["row"].max() + 1],
            np.where(values["row"] < 0, -1, values["row"] - first),
        )
        shown = np.maximum(cells["exposure"], 0.0) * values["level"][cells["segment"]]
        traffic = np.bincount(np.maximum(rows[cells["segment"]], 0), shown, len(effects))
        factors, variances, seen = (np.zeros((len(effects) + 1, effects.shape[1])) for _ in range(3))
        factors[:-1], variances[:-1], seen[:-1] = effects["factor"], 1.0 / effects["precision"], 1.0 - effects["apart"]
        factors[-1], variances[-1] = 1.0, variances.max()  # the last row is for values that have had no traffic
        return _Field(
            rows, values["level"], factors, variances, seen, np.append(traffic / max(traffic.sum(), 1e-300), 0.0)
        )

    def audience(self, segment: int) -> Audience:
        """For one segment, or with −1 for the traffic's mix of them.

        An arm's counts measure its rate for the visitors whom it met, so only the difference from those is in doubt.
        """
        factors, variances = np.ones(self._shape[0]), np.zeros(self._shape[0])
        for field in self._fields:
            mix = (
                field.traffic
                if segment < 0
                else np.arange(len(field.traffic)) == field.rows[segment] % len(field.traffic)
            )
            factors *= mix @ field.factors * (1.0 if segment < 0 else field.levels[segment])
            variances += ((mix[:, None] - field.seen) ** 2 * field.variances).sum(axis=0)
        return Audience(factors, variances)

    def gain_from_segments(self, arms: Integers, worths: Floats) -> float:
        """The share by which the best of these arms for each visitor beats the best for all, as far as is known."""
        gain = 0.0
        for field in self._fields:
            factors = field.factors[:, arms]
            best = field.traffic @ (worths * factors / (field.traffic @ factors)).max(axis=1)
            gain += best / worths.max() - 1.0 if worths.max() > 0.0 else 0.0
        return gain

    @cached_property
    def slot_mixes(self) -> Floats:
        """(arms, groups of slots): the share of each arm's clicks that were due in each group."""
        return np.asarray(self._due_by_slot / np.maximum(self._due_by_slot.sum(axis=1, keepdims=True), 1e-300))

    @cached_property
    def _due_by_slot(self) -> Floats:
        cells, groups = self.model.evidence.cells, len(self.model.fit.slots)
        due = self.ripe_cells * self.levels[cells["bucket"]] * self.steady_rates[cells["arm"]]
        sums = np.bincount(cells["arm"] * np.int64(groups) + cells["slot_group"], due, self._shape[0] * groups)
        return np.maximum(sums, 0.0).reshape(-1, groups)

    @cached_property
    def _slot_covariance(self) -> Floats:
        due = self._due_by_slot
        steps = np.diff(np.eye(due.shape[1]), axis=0)
        information = np.diag(due.sum(axis=0)) - due.T @ self.slot_mixes + steps.T @ steps / positions.STEP_VARIANCE
        return np.asarray(np.linalg.pinv(information[1:, 1:], hermitian=True), float)

    def slot_variance(self, weights: Floats) -> Floats:
        """The variance of a weighted sum of the logarithms of the slots' factors, for `weights` of (..., groups)."""
        if len(self.model.fit.slots) == 1:
            return np.zeros(weights.shape[:-1])
        return np.asarray(np.maximum((weights[..., 1:] @ self._slot_covariance * weights[..., 1:]).sum(axis=-1), 0.0))


def has_known_sigma(model: Model) -> bool:
    return not math.isnan(model.rules[0]["sigma"])


def _fitted_columns(model: Model) -> list[int]:
    if not len(model.fit.effects):
        return []
    return list(np.flatnonzero((model.fit.context_values["row"][model.evidence.segments] >= 0).any(axis=0)).tolist())
