import numpy as np
import pytest

import naive_policy
from gittins.policy import defaults, trends


@pytest.mark.parametrize("seed", range(12))
def test_against_the_whole_covariance(seed):
    rng, tuning = np.random.default_rng(seed), defaults.TUNING
    arms, size = rng.integers(1, 6), rng.integers(2, 12)
    precision = 10 ** rng.uniform(-1, 3, (arms, size)) * (rng.random((arms, size)) < 0.7)
    precision[0, -1] += 50
    steps = np.append(0, 10 ** rng.uniform(-3, -0.7, size - 1))
    truth = rng.normal(0, 0.4, (arms, 1)) + rng.normal(0, rng.choice([0, 0.2]), size).cumsum()
    truth += rng.normal(0, rng.choice([0, 0.1]), (arms, size)).cumsum(axis=1)
    shift = precision * truth + rng.normal(0, np.sqrt(precision))

    faster = np.arange(len(trends.ARM_PACES) - 1)
    arm_priors = [tuning.still_arms, *(1 - tuning.still_arms) * (1 - tuning.drift_decay) * tuning.drift_decay**faster]
    level_priors = [tuning.still_level, tuning.slow_level, *[(1 - tuning.still_level - tuning.slow_level) / 3] * 3]
    mean, level, weights = naive_policy.trends(
        precision, shift, steps, 0.3, trends.ARM_PACES, arm_priors, trends.LEVEL_PACES, level_priors
    )
    found = trends.fit_trends(defaults.rules()[0], precision, shift, steps, 0.3, 0)
    # The kernel leaves out paces with under 0.5% of the best one's weight.
    assert found.arm_pace_weights == pytest.approx(weights, abs=0.015)
    assert found.mean == pytest.approx(mean, abs=0.005)
    assert found.level == pytest.approx(level, abs=0.015)


def test_where_nothing_moves_an_arm_has_the_conjugate_variance():
    rules = defaults.rules(tuning=defaults.Tuning(still_arms=1 - 1e-12, still_level=1 - 1e-12, slow_level=1e-13))
    precision = np.array([[40.0, 60, 900], [30, 5, 0], [0, 0, 0]])
    found = trends.fit_trends(rules[0], precision, 0 * precision, np.array([0, 0.1, 0.1]), 0.25, 0)
    assert found.variance == pytest.approx(1 / (precision.sum(axis=1) + 4))
