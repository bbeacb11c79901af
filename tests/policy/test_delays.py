"""The late-click model, against a plain list of impressions and the true delays."""

import numpy as np
import pytest

import naive_policy
from gittins.policy import defaults, model, serving
from gittins.policy.fitting import fitted
from gittins.policy.records import COUNT

SHAPES = {
    "seconds": lambda rng, count: rng.exponential(5, count),
    "fixed": lambda _, count: np.full(count, 900.0),
    "lognormal": lambda rng, count: rng.lognormal(np.log(600), 1, count),
    "an hour or days": lambda rng, count: rng.exponential(np.where(rng.random(count) < 0.5, 3_600, 100_000)),
}


class OneAd:
    """Shows one ad 1,000 times a step, and counts its clicks when they come."""

    def __init__(self, rate, step_seconds, half_life=np.inf):
        self.rate, self.step_seconds, self.now = rate, step_seconds, 1.7e9
        self.rng, self.times, self.coming = np.random.default_rng(0), [], np.zeros(0, COUNT)
        self.model = fitted(
            defaults.rules(defaults.PolicySettings(half_life=half_life)), model.no_evidence(1), self.now, 0
        )

    def run(self, steps, delays):
        for _ in range(steps):
            self.now += self.step_seconds
            made = np.zeros(1 + self.rng.binomial(1_000, self.rate), COUNT)
            made["time"], made["serial"] = self.now, 1_000 * len(self.times)
            made["impressions"][0], made["first"][0], made["clicks"][1:] = 1_000, True, 1
            made["delay"][1:] = delays(self.rng, len(made) - 1)
            self.times.append(self.now)
            waiting = np.concatenate([self.coming, made])
            due = waiting["time"] + waiting["delay"] <= self.now
            self.model, self.coming = serving.prepared(self.model, self.now, int(due.sum())), waiting[~due]
            serving.add(self.model, waiting[due])
        self.model = fitted(self.model.rules, self.model.evidence, self.now, 0)
        return self.model.fit.arms[0]


@pytest.mark.parametrize(
    ("shape", "step_seconds"), [("seconds", 0.25), ("fixed", 20), ("lognormal", 60), ("an hour or days", 2_000)]
)
def test_the_impressions_still_awaited_are_those_of_the_true_delays(shape, step_seconds):
    ad = OneAd(0.05, step_seconds)
    posterior = ad.run(400, SHAPES[shape])
    ripe = 1_000 * naive_policy.exposure(ad.times, SHAPES[shape](ad.rng, 100_000), ad.now)
    assert posterior["pending"] == pytest.approx(400_000 - ripe, rel=0.25)
    assert posterior["alpha"] / (posterior["alpha"] + posterior["beta"]) == pytest.approx(0.05, rel=0.1)


def test_a_delay_that_changes_is_learnt_again_however_old_the_campaign():
    ad = OneAd(0.02, 600, half_life=3_600)
    ad.run(2_000, SHAPES["seconds"])
    assert model.mean_delay(ad.model, ad.now) == pytest.approx(5, rel=0.2)
    posterior = ad.run(60, lambda rng, count: rng.exponential(1_800, count))
    assert model.mean_delay(ad.model, ad.now) == pytest.approx(1_800, rel=0.2)
    assert posterior["alpha"] / (posterior["alpha"] + posterior["beta"]) == pytest.approx(0.02, rel=0.2)
