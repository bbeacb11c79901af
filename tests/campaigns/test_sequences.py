"""Random sequences of events, against a plain list of those events."""

import math
import random
from dataclasses import asdict

import pytest

import gittins
from gittins.campaigns import decision_ids
from gittins.campaigns.events import Click, Decide, Void
from stores import Store, counts

REWARDS = [0.0, 1e-300, 1e-9, -3.5, 0.01, 12.5, 34.51, 1e6, 1e15, -1e15]


def random_definition(rng):
    arms = [{"id": f"ad {i}", "value": rng.choice([0, 1e-200, 1, 1, 2.5, 1e30])} for i in range(rng.randint(1, 6))]
    settings = {
        "budget": rng.choice([None, 1, 500, 10**15]),
        "holdout": rng.choice([0, 0, 0.3, 1]),
        "half_life_seconds": rng.choice([None, None, 1e-3, 5, 1e4]),
        "rewards": rng.choice(["clicks", "numeric"]),
    }
    given = {"sigma": rng.choice([1e-30, 2, 1e30])} if settings["rewards"] == "numeric" else {"prior": [1, 1e9]}
    return arms, settings | (given if rng.random() < 0.3 else {})


def check_against(status, shown, rewards):
    """`shown` maps each decision that stands to its arm, and `rewards` each click that stands to its amount."""
    for arm in status.arms:
        earned = [reward for decision, reward in rewards.items() if shown[decision] == arm.id]
        assert (arm.impressions, arm.clicks) == (list(shown.values()).count(arm.id), len(earned))
        assert arm.reward_sum == pytest.approx(math.fsum(earned), abs=1e-13 * sum(map(abs, earned)))
        assert not any(math.isnan(number) for number in asdict(arm).values() if isinstance(number, float))
        assert math.isfinite(arm.mean + arm.deviation + arm.weight)
        assert arm.score is not None or (status.sigma and arm.weight <= 1e-3)
    assert status.spent == len(shown)
    assert status.lift is None or math.isfinite(status.lift.estimate + status.lift.lower + status.lift.upper)


def play(rng, steps, numeric, decide, click, void, wait):
    """Returns the decisions and the rewards that stand."""
    made, shown, rewards, settled = [], {}, {}, set()
    for _ in range(steps):
        wait(rng.choice([0, 0, 0.001, 1, 100]))
        action, some = rng.random(), rng.sample(made, min(len(made), rng.randint(0, 12)))
        if action < 0.4:
            context = rng.choice([None, {"device": rng.choice("pqr")}, {"device": "p", "land": rng.randrange(9)}])
            new = decide(rng.choice([1, 3, 40]), slots=rng.randint(1, 3), context=context)
            made += [decision.id for decision in new]
            shown.update((decision.id, decision.arm) for decision in new)
        elif action < 0.8:
            amounts = [rng.choice(REWARDS) if numeric else 1.0 for _ in some]
            click(some, amounts if numeric else None)
            rewards.update((d, amount) for d, amount in zip(some, amounts, strict=True) if d not in settled)
            settled.update(some)
        else:
            void(some[::2], some[1::2])
            settled.update(some)
            for place, decision in enumerate(some):
                rewards.pop(decision, None)
                if place % 2 == 0:
                    shown.pop(decision, None)
    return shown, rewards


@pytest.mark.parametrize("seeds", [range(start, start + 100) for start in range(0, 400, 100)], ids=str)
def test_in_memory(seeds):
    for seed in seeds:
        rng, clock = random.Random(seed), [1.7e9]
        arms, settings = random_definition(rng)
        campaign = gittins.Campaign(arms, seed=seed, clock=lambda now=clock: now[0], **settings)
        shown, rewards = play(
            rng,
            rng.choice([5, 20, 80]),
            settings["rewards"] == "numeric",
            lambda count, c=campaign, **asked: c.decide(count, **asked).decisions,
            campaign.click,
            lambda unshown, bots, c=campaign: c.void(unshown, clicks=bots),
            lambda seconds, now=clock: now.append(now.pop() + seconds),
        )
        check_against(campaign.status(), shown, rewards)


@pytest.mark.parametrize("seed", range(4))
def test_in_a_store_that_restarts_or_is_shared(store, seed):
    rng = random.Random(seed)
    arms, settings = random_definition(rng)
    store.put(arms, **settings)
    replicas = [store] if store.database.path else [store, Store(store.place)]

    def wait(seconds):
        for replica in replicas:
            replica.now += seconds
        if rng.random() < 0.02:
            store.reopen()
        if rng.random() < 0.02:
            rng.choice(replicas).put(rng.sample(arms, len(arms)), **settings)

    shown, rewards = play(
        rng,
        200,
        settings["rewards"] == "numeric",
        lambda count, **asked: rng.choice(replicas).do(Decide(count, **asked)).decisions,
        lambda *given: rng.choice(replicas).do(Click(*given)),
        lambda *given: rng.choice(replicas).do(Void(*given)),
        wait,
    )
    check_against(store.status(), shown, rewards)
    for replica in replicas[1:]:
        replica.close()


def test_voiding_a_vast_reward_leaves_the_rest_and_the_lift_as_they_were():
    campaign = gittins.Campaign([{"id": "a"}], rewards="numeric", holdout=0.5, seed=0, clock=lambda: 1.7e9)
    made = [decision.id for decision in campaign.decide(200).decisions]
    campaign.click(made[1:40], [34.51 + i for i in range(39)])
    before = campaign.status()
    campaign.click(made[:1], [1e15])
    campaign.void(clicks=made[:1])
    after = campaign.status()
    assert (after.arms, after.lift) == (before.arms, before.lift)
    assert after.lift is not None


def test_the_same_batch_id_at_another_time_or_place_is_a_conflict(store):
    store.put()
    store.do(counts("b", {"a": (9, 1)}, time=5))
    for other in ({"time": 6}, {}, {"time": 5, "position": 2}, {"time": 5, "context": {"device": "tv"}}):
        with pytest.raises(gittins.ConflictError):
            store.do(counts("b", {"a": (9, 1)}, **other))


def test_no_text_but_an_issued_id_is_taken_for_one():
    rng, campaign = random.Random(0), gittins.Campaign([{"id": "a"}])
    good = campaign.decide().decisions[0].id
    alphabet = "ABab01-_=+/ \n\0é\ud800"
    texts = [
        "".join(rng.choices(alphabet[: rng.choice([8, 15])], k=rng.choice([0, 1, 39, 40, 41, 52, 53, 999])))
        for _ in range(3_000)
    ]
    texts += [good[:place] + rng.choice(alphabet) + good[place + 1 :] for place in range(52) for _ in range(20)]
    texts += [good[:40], good[12:], good + "\n", good * 2]
    assert campaign.click([text for text in texts if text != good]).accepted == 0
    assert decision_ids.decode(good)
    assert campaign.click([good]).accepted == 1
