import numpy as np
import pytest

import gittins
from gittins import Arm
from gittins.policy import defaults
from gittins.policy.prior import learnt_prior

PLAIN = defaults.rules(tuning=defaults.Tuning(spread=0.01, optimism=0, lead=0))


@pytest.mark.parametrize(("alpha", "beta"), [(2, 198), (10, 990), (5, 20_000), (300, 4)])
def test_with_many_arms_it_finds_the_prior_that_made_them(alpha, beta):
    rng = np.random.default_rng(0)
    shown = np.rint(10 ** rng.uniform(-0.5, 2, 50_000) * (alpha + beta))
    found = learnt_prior(PLAIN[0], 1.0 * rng.binomial(shown.astype(int), rng.beta(alpha, beta, 50_000)), shown)
    assert (found.alpha, found.beta) == pytest.approx((alpha, beta), rel=0.08)


def test_it_is_weak_and_optimistic_while_few_arms_are_known():
    for count, most in ((1, 1.6), (100, 1.05)):
        alpha, beta = gittins.choose([Arm(str(i), 1_500, 100_000) for i in range(count)]).prior
        assert 1 <= alpha <= 1 / defaults.TUNING.spread
        assert 0.015 < alpha / (alpha + beta) < 0.015 * most


def test_an_unseen_ad_does_not_win_at_any_price_and_a_given_prior_is_kept():
    arms = [Arm("proven", 1_500, 100_000), Arm("unseen", value=0.02), Arm("unlucky", 0, 3, value=0.2)]
    assert gittins.choose(arms).arm == "proven"
    uniform = gittins.choose(arms, prior=(1, 1))
    assert (uniform.arm, uniform.prior) == ("unlucky", [1, 1])


def test_pending_impressions_narrow_the_posterior_and_are_not_misses():
    plain, waiting = (gittins.choose([Arm("a", 10, 1_000, pending=n)], gamma=0.9999).ranking[0] for n in (0, 9_000))
    assert waiting.mean == pytest.approx(plain.mean)
    assert waiting.bonus < plain.bonus / 4
    with pytest.raises(gittins.InputError, match="pending"):
        Arm("a", alpha=1, beta=1, pending=5)
