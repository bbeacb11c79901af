"""A campaign must be right again once its clock is."""

import heapq

import numpy as np
import pytest

import gittins
from gittins import Arm
from gittins.campaigns.events import Click
from gittins.campaigns.store.transaction import Transaction
from stores import counts, reasons

DAY = 86_400


@pytest.mark.parametrize("settings", [{}, {"half_life_seconds": 3_600}])
@pytest.mark.parametrize("skew", [540, 365 * DAY, -540, -365 * DAY])
@pytest.mark.parametrize("wrong_steps", [1, 8])
def test_a_spell_under_a_wrong_clock_leaves_the_estimates_right(skew, wrong_steps, settings):
    rng, now, coming = np.random.default_rng(0), 1.7e9, []
    clock = [now]
    campaign = gittins.Campaign([Arm("a"), Arm("b")], seed=0, clock=lambda: clock[0], **settings)
    for step in range(300):
        now += 2
        clock[0] = now + skew * (200 <= step < 200 + wrong_steps)
        for decision in campaign.decide(200).decisions:
            if rng.random() < {"a": 0.05, "b": 0.02}[decision.arm]:
                heapq.heappush(coming, (now + rng.exponential(20), decision.id))
        due = []
        while coming and coming[0][0] <= now and clock[0] == now:
            due.append(heapq.heappop(coming)[1])
        campaign.click(due)
        clicks_were_lost = skew < -DAY  # those of decisions that expired as the clock came right
        if step == 299 or (step == 215 and not clicks_were_lost):
            assert campaign.status().arms[0].mean == pytest.approx(0.05, rel=0.25 if step == 215 else 0.12)
    assert campaign.click([campaign.decide().decisions[0].id]).accepted == 1
    assert max(moment.time for moment in campaign.status(history=True).history) <= now


@pytest.mark.parametrize("restart", [False, True])
def test_a_jump_ahead_expires_ids_at_once_but_prunes_nothing(store, restart):
    store.put()
    clicked, pending = store.one("a"), store.one("a")
    store.run([Click([clicked]), counts("batch", {"a": (10, 1)}), Transaction.prune])
    store.skew = 8 * DAY
    if restart:
        store.reopen()
    for _ in range(6):
        store.now += 2
        store.do(Transaction.prune)
    assert reasons(store.do(Click([pending]))) == ["expired"]
    store.skew = 0
    receipt = store.do(Click([clicked, pending]))
    assert (receipt.duplicate, receipt.accepted) == (1, 1)
    assert store.do(counts("batch", {"a": (10, 1)})).duplicate


def test_a_batch_counted_under_a_clock_that_is_behind_still_counts_once(store):
    store.put()
    store.skew = -30 * DAY
    store.do(counts("batch", {"a": (10, 1)}))
    store.skew = 0
    for _ in range(3):
        store.now += 3_000
        store.do(Transaction.prune)
    assert store.do(counts("batch", {"a": (10, 1)})).duplicate


def test_a_jump_that_lasts_an_hour_is_believed(store):
    store.put()
    store.do(Click([store.one("a")]))
    store.skew = 8 * DAY
    for _ in range(3):
        store.do(Transaction.prune)
        store.now += 2_000
    assert store.seen_events() == 0
