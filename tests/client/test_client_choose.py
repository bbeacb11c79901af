"""`choose` through the clients gives what the library gives, however the arms travel."""

import json
import math
import random

import httpx
import pytest
from link import Link

import gittins
from gittins import Arm, Client


def counted(rng, id):
    shown = int(10 ** rng.uniform(3, 7))
    return Arm(id, int(shown * 10 ** rng.uniform(-3, -1.3)), shown)


def varied(rng, id):
    value = rng.choice([0, 1, rng.random()])
    if rng.random() < 0.3:
        return Arm(id, alpha=rng.uniform(1, 50), beta=rng.uniform(1e3, 1e4), value=value)
    return Arm(id, rng.randrange(50), rng.randrange(1_000, 9_000), value=value, pending=rng.choice([0, 700]))


def tied(rng, id):
    return Arm(id)


def gaussian(rng, id):
    return Arm(id, mean=rng.random(), n=rng.randrange(1, 100))


def arms_of(kind, count=300):
    rng = random.Random(0)
    return [kind(rng, f"ad {number}") for number in range(count)]


@pytest.mark.parametrize("options", [{}, {"horizon": 1e6, "prior": (2, 300)}, {"gamma": 0.99}], ids=str)
@pytest.mark.parametrize("kind", [counted, varied, tied, gaussian])
def test_many_arms_get_the_librarys_answer(server, kind, options):
    arms, link = arms_of(kind), Link(server)
    with Client(transport=link) as client:
        assert client.choose(iter(arms), seed=3, **options) == gittins.choose(arms, seed=3, **options)
    assert [path for path, _ in link.sent] == ["/v1/choose" if kind is gaussian else "/v1/choose/columns"]


def test_ties_break_at_random(client):
    assert len({client.choose(arms_of(tied)).arm for _ in range(8)}) > 1


@pytest.mark.parametrize("count", [3, 300])
def test_standings(client, count):
    arms = arms_of(counted, count)
    assert client.choose(arms, standings=True) == gittins.choose(arms, standings=True)


@pytest.mark.parametrize(
    "reply", [httpx.Response(404), httpx.Response(200, json={"best": 0, "prior": None, "evidence": ""})]
)
def test_where_the_lean_route_does_not_answer_the_plain_one_does(server, reply):
    arms, link = arms_of(counted), Link(server)
    link.refuse = lambda request: reply if request.url.path.endswith("columns") else None
    with Client(transport=link) as client:
        assert client.choose(arms) == gittins.choose(arms)


@pytest.mark.parametrize(
    ("more", "options"),
    [
        ([Arm("ad 7")], {}),
        (["ad"], {}),
        ([Arm("g", mean=0, n=1)], {}),
        ([], {"gamma": 2}),
        ([], {"prior": (1, -1)}),
        ([], {"seed": -1}),
        ([], {"standings": "yes"}),
    ],
)
def test_errors_are_the_librarys(client, more, options):
    errors = []
    for choose in (client.choose, gittins.choose):
        with pytest.raises(gittins.InputError) as caught:
            choose(arms_of(counted) + more, **options)
        errors.append(str(caught.value))
    assert errors[0] == errors[1]


@pytest.mark.parametrize(
    ("wrong", "field"),
    [
        ({"clicks": []}, "clicks"),
        ({"clicks": [0, 10]}, "clicks[1]"),
        ({"clicks": [0, True]}, "clicks[1]"),
        ({"pending": [0, -1]}, "pending[1]"),
        ({"impressions": [0, 10**19]}, "impressions[1]"),
        ({"value": [1]}, "value"),
        ({"value": [1, 1e31]}, "value[1]"),
        ({"value": [math.nan, 1]}, "value[0]"),
        ({"alpha": [1, 0]}, "beta[0]"),
        ({"alpha": [0, 1], "beta": [0, 1]}, "alpha[1]"),
        ({"clicks": [0] * 10_001}, "clicks"),
    ],
)
def test_the_route_refuses_what_no_arm_could_hold(server, wrong, field):
    body = json.dumps({"clicks": [0, 1], "impressions": [0, 9]} | wrong)
    reply = server.http.post("/v1/choose/columns", content=body, headers={"Content-Type": "application/json"})
    assert (reply.status_code, reply.json()["error"]["field"]) == (422, field)
