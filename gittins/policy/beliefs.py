"""The posterior that reports use. It has the model of `trends`, without the leanings that make decisions earn more.

The policy's prior is wide and optimistic, and it averages the paces in a way that understates doubt. Here the arms'
spread is learnt from its marginal likelihood, drifting arms move apart, and each pace of the arms keeps a `Belief`
of its own, with its chance.
"""

from typing import NamedTuple

import numpy as np

from gittins._base.arrays import Floats
from gittins.policy.exposures import Exposures, has_known_sigma
from gittins.policy.trends import ARM_PACES, FIRST_LEVEL_DEVIATION, LEVEL_PACES, GivenLevel, integrate_arms

_SPREADS = 0.1 * np.exp(1.1 * np.arange(-3.0, 4.0))  # variances of the arms' log rates
_SPREAD_PRIOR = np.exp(-0.5 * (np.log(_SPREADS / 0.1) / 1.1) ** 2)
_ARM_PACE_PRIOR = np.array([0.7, 0.08, 0.1, 0.1, 0.02])
_LEAST_CHANCES = np.array([0.0, 0.0, 0.0, 0.03, 0.0])  # of those paces, whatever the counts: an unshown arm can change
_WIDEST_SPREAD = 1.0  # drifting arms move apart until their log rates have this variance
_LEVEL_PACE_PRIOR = np.array([0.3, 0.1, 0.2, 0.2, 0.2])
_MIDDLING_PACE = 0.2  # of the arms, at which their spread is learnt
_KNOWN_SPREAD = 0.3  # while its logarithm has a larger deviation, two spreads are kept, a deviation to either side
_NEGLIGIBLE_WEIGHT = 0.003
_CELL_CLICKS = 10.0  # a cell with more clicks is linearised near its own rate, and one with fewer near its arm's


class _Counts(NamedTuple):
    """What the counts say about each (arm, bucket)'s log rate over `unit`, as `trends.fit_trends` takes it."""

    precision: Floats
    shift: Floats
    steps: Floats
    unit: float

    def integrated(self, spread: float, pace: float, paths: Floats) -> GivenLevel:
        return integrate_arms(self.precision, self.shift, self.steps, spread, max(spread, _WIDEST_SPREAD), pace, paths)


class Belief(NamedTuple):
    """A Gaussian posterior of the log rates. The level's steps have the mean `steps` and this `covariance`."""

    weight: float
    counts: _Counts
    spread: float
    pace: float
    given: GivenLevel
    steps: Floats
    covariance: Floats

    def rates_now(self, present: Floats) -> tuple[Floats, Floats, Floats]:
        """Each arm's rate at the present level, the variance of its logarithm, and the part that is not shared."""
        given = self.given
        lately, loading = np.cumsum(present[::-1])[::-1], 1.0 - given.loading
        apart = loading - loading[np.argmin(given.variance)]
        whole, own = (given.variance + np.maximum((x @ self.covariance * x).sum(axis=1), 0.0) for x in (loading, apart))
        lag = (1.0 - lately) @ self.steps  # of the present level behind the newest bucket's
        drift = np.maximum(given.variance - 1.0 / (self.counts.precision.sum(axis=1) + 1.0 / self.spread), 0.0)
        return self._rates(given.mean + loading @ self.steps - lag + 0.5 * drift), whole + lag**2, own

    def past_rates(self) -> Floats:
        """Each arm's rate in each bucket."""
        level = np.cumsum(self.steps)
        return self._rates(level + self._smoothed(self.counts.shift - self.counts.precision * level)[0])

    def variance(self, weights: Floats) -> float:
        """Of a sum of the log rates, with a weight for each arm and bucket."""
        paths, slope = self._smoothed(weights)
        return max(float((weights * paths).sum() + slope @ self.covariance @ slope), 0.0)

    def _rates(self, logs: Floats) -> Floats:
        return np.asarray(self.counts.unit * np.exp(np.clip(logs, -80.0, 80.0)))

    def _smoothed(self, shift: Floats) -> tuple[Floats, Floats]:
        paths = np.empty_like(shift)
        return paths, self.counts._replace(shift=shift).integrated(self.spread, self.pace, paths).slope


def beliefs(exposures: Exposures) -> list[Belief]:
    """Their weights sum to 1. There are none before the first click, or where rewards have a known sigma."""
    if not exposures.has_clicks or has_known_sigma(exposures.model):
        return []
    counts = _linearised(exposures)
    by_spread = _weighed(counts, [(spread, _MIDDLING_PACE) for spread in _SPREADS], _SPREAD_PRIOR, np.zeros(1))
    logs, weights = np.array([(np.log(belief.spread), belief.weight) for belief in by_spread]).T
    centre = weights @ logs
    doubt = np.sqrt(weights @ (logs - centre) ** 2)
    spreads = np.exp([centre - doubt, centre + doubt] if doubt > _KNOWN_SPREAD else [centre])
    paces = slice(None if len(counts.steps) > 1 else 1)
    return [
        belief._replace(weight=belief.weight / len(spreads))
        for spread in spreads
        for belief in _weighed(
            counts, [(spread, pace) for pace in ARM_PACES[paces]], _ARM_PACE_PRIOR[paces], _LEAST_CHANCES[paces]
        )
    ]


def _linearised(exposures: Exposures) -> _Counts:
    rates = exposures.steady_rates[:, None] * exposures.levels
    clicks = np.where(exposures.ripe > 0.0, exposures.clicks, 0.0)
    rates *= (clicks + _CELL_CLICKS) / (exposures.ripe * rates + _CELL_CLICKS)
    expected, sizes = exposures.ripe * rates, exposures.spans["impressions"]
    pace_unit = 2.0 * sizes.sum() + exposures.model.rules[0]["pace_clicks"] / exposures.model.fit.shared[0]["rate"]
    steps = np.append(0.0, 0.5 * (sizes[1:] + sizes[:-1]) / pace_unit)
    shift = clicks - expected + expected * np.log(rates / exposures.pooled_rate)
    return _Counts(expected, shift, steps, exposures.pooled_rate)


def _weighed(counts: _Counts, choices: list[tuple[float, float]], prior: Floats, least: Floats) -> list[Belief]:
    """A belief for each likely (spread, pace). The level's paces are merged into one Gaussian, by their moments."""
    size = len(counts.steps)
    given = [counts.integrated(spread, pace, np.empty((0, size))) for spread, pace in choices]
    variances = LEVEL_PACES[:, None] * counts.steps
    variances[:, 0] = FIRST_LEVEL_DEVIATION**2
    priors = variances[:, :, None] * np.eye(size)

    # The first two axes are the choice and the level's pace.
    upper = np.triu([each.curvature for each in given])
    precisions = np.eye(size) + priors @ (upper + np.triu(upper, 1).transpose(0, 2, 1))[:, None]
    covariances, slopes = np.linalg.solve(precisions, priors[None]), np.array([each.slope for each in given])
    means = np.einsum("cpst,ct->cps", covariances, slopes)
    logs = 0.5 * (np.einsum("cps,cs->cp", means, slopes) - np.linalg.slogdet(precisions)[1])
    logs += np.array([each.constant for each in given])[:, None] + np.log(prior[:, None] * _LEVEL_PACE_PRIOR)
    joint = np.exp(logs - logs.max()) + 1e-300
    weights = joint.sum(axis=1)
    within = joint / weights[:, None]
    steps = np.einsum("cp,cps->cs", within, means)
    gaps = means - steps[:, None]
    covariance = np.einsum("cp,cpst->cst", within, covariances + gaps[..., None] * gaps[..., None, :])
    weights = np.maximum(weights / weights.sum(), least)
    weights *= weights > _NEGLIGIBLE_WEIGHT
    return [
        Belief(float(weights[c] / weights.sum()), counts, *choices[c], given[c], steps[c], covariance[c])
        for c in np.flatnonzero(weights).tolist()
    ]
