"""Several calls for decisions in one request."""

import asyncio
from unittest.mock import ANY

import pytest
from fastapi import FastAPI

from gittins import Arm
from gittins.errors import UnavailableError
from gittins.results.campaigns import Decision, Decisions
from gittins_service.routes import decisions
from processes import in_process


@pytest.fixture
def name(client, request):
    return client.put_campaign(request.node.name, [Arm("a"), Arm("b")]).name


def ask(server, calls):
    return server.http.post("/v1/decisions", json={"calls": calls}).raise_for_status().json()["answers"]


@pytest.mark.parametrize(
    "body",
    [
        {"request_id": "1"},
        {"request_id": "2", "count": 3, "slots": 2, "context": {"device": "phone"}},
        {"eligible": []},
        {"count": 0},
        {"count": True},
        {"count": 5_001, "slots": 2},
        {"eligible": "a"},
        {"request_id": ""},
        {"unknown": 1},
    ],
    ids=str,
)
def test_a_call_gets_the_answer_that_it_would_get_by_itself(server, name, body):
    before, answer, after = ask(server, [{"campaign": name}, {"campaign": name} | body, {"campaign": name}])
    alone = server.http.post(f"/v1/campaigns/{name}/choose", json=body)
    if alone.is_success:
        assert answer == {"result": alone.json(), "error": None}
    else:
        error = alone.json()["error"] | {"status": alone.status_code, "message": ANY}
        assert answer == {"result": None, "error": error}
    assert len(before["result"]["decisions"]) == len(after["result"]["decisions"]) == 1


def test_a_call_must_name_a_campaign(server):
    answers = ask(server, [{}, {"campaign": 1}, {"campaign": "a/b"}, {"campaign": "absent"}, None, []])
    assert [answer["error"]["status"] for answer in answers] == [422, 422, 422, 404, 422, 422]
    assert ask(server, []) == []


def test_the_limits_hold_for_the_whole_request(server, client, name):
    answers = ask(server, [{"campaign": name, "count": count} for count in (6_000, 6_000, 4_000, 1)])
    assert [answer["error"] and answer["error"]["code"] for answer in answers] == [None, "limit", None, "limit"]
    refused = server.http.post("/v1/decisions", json={"calls": [{"campaign": name}] * 1_001})
    assert (refused.status_code, refused.json()["error"]["code"]) == (422, "limit")
    assert client.get_campaign(name).spent == 10_000


class SlowStore:
    """Answers "locked" only after a while, and refuses "full" at once."""

    async def _decide(self, name):
        await asyncio.sleep(0.3 if name == "locked" else 0)
        return Decisions([Decision("id", name)])

    def apply(self, name, event):
        if name == "full":
            raise UnavailableError("overloaded")
        return self._decide(name)


@pytest.mark.parametrize(("named", "waits"), [({"request_id": "1"}, False), ({}, True)])
def test_a_slow_campaign_is_left_out_only_if_its_call_is_safe_to_repeat(monkeypatch, named, waits):
    monkeypatch.setattr(decisions, "PATIENCE_SECONDS", 0.001)
    app = FastAPI()
    app.include_router(decisions.router(SlowStore))

    async def use():
        async with in_process(app) as http:
            calls = [{"campaign": "locked"} | named, {"campaign": "free"}, {"campaign": "full"}]
            return (await http.post("/v1/decisions", json={"calls": calls})).json()["answers"]

    locked, free, full = asyncio.run(use())
    assert (locked["result"] is not None, locked["error"]) == (waits, None)
    assert (free["result"]["decisions"][0]["arm"], full["error"]["status"]) == ("free", 503)
