"""Slow, obvious references for the policy's model. They import nothing of the product."""

from itertools import product

import numpy as np


def trends(precision, shift, steps, spread, arm_paces, arm_priors, level_paces, level_priors):
    """The posterior means of each arm's own term now and of the levels, and the chance of each pace of the arms.

    Every (arm, bucket) is one entry of a single Gaussian vector, with its whole covariance written out.
    """
    arms, size = precision.shape
    times, w, h = np.cumsum(steps), np.diag(precision.ravel()), shift.ravel()
    rows = []
    for (j, arm_pace), (k, level_pace) in product(enumerate(arm_paces), enumerate(level_paces)):
        own = np.kron(np.eye(arms), spread * np.exp(-0.5 * arm_pace / spread * abs(times[:, None] - times)))
        level = 100.0 + level_pace * np.minimum(times[:, None], times)
        prior = own + np.kron(np.ones((arms, arms)), level)
        system = np.eye(arms * size) + w @ prior
        pull = np.linalg.solve(system, h)
        evidence = 0.5 * h @ prior @ pull - 0.5 * np.linalg.slogdet(system)[1] + np.log(arm_priors[j] * level_priors[k])
        rows.append((j, evidence, (own @ pull).reshape(arms, size)[:, -1], level @ pull.reshape(arms, size).sum(0)))
    places, evidence, means, levels = map(np.array, zip(*rows, strict=True))
    weights = np.exp(evidence - evidence.max())
    weights /= weights.sum()
    return weights @ means, weights @ levels, np.bincount(places, weights)


def exposure(times, delays, now):
    """The sum, over impressions made at `times`, of the share of the sample `delays` that would have come by now."""
    return np.searchsorted(np.sort(delays), now - np.asarray(times), side="right").sum() / len(delays)
