"""Editing a campaign and reading its log, over HTTP."""

import csv
import io
import json

import pytest


@pytest.fixture
def path(server, request):
    path = f"/v1/campaigns/{request.node.name}"
    arms = [{"id": "=cmd()", "impressions": 100, "clicks": 3}, {"id": 'b, "c"'}]
    server.http.put(path, json={"arms": arms, "budget": 5_000, "holdout": 0.5}).raise_for_status()
    yield path
    server.http.delete(path)


def test_put_takes_what_get_gave_and_a_stale_tag_gets_412(server, path):
    http = server.http
    read = http.get(path)
    tag = {"If-Match": read.headers["etag"]}
    assert http.put(path, json=read.json(), headers=tag).headers["etag"] == read.json()["etag"] == tag["If-Match"]
    patch = tag | {"Content-Type": "application/merge-patch+json"}
    assert http.patch(path, content='{"budget": null}', headers=patch).json()["holdout"] == 0.5
    for reply in (
        http.patch(path, json={"budget": 7}, headers=tag),
        http.put(path, json=read.json(), headers=tag),
        http.put(path, json=read.json(), headers={"If-None-Match": "*"}),
        http.delete(path, headers=tag),
    ):
        assert (reply.status_code, reply.json()["error"]["code"]) == (412, "stale")
    assert http.put(path, json=read.json() | {"budjet": 1}).json()["error"]["field"] == "budjet"
    assert http.patch(path + "x", json={}).status_code == 404
    assert http.get(path + "/changes?limit=1").json()["changes"][0]["fields"] == [
        {"field": "budget", "arm": None, "before": 5_000, "after": None}
    ]


def test_allocate_records_nothing(server, path):
    assert sum(server.http.post(path + "/allocate", json={"count": 999}).json()["allocation"].values()) == 999
    assert (server.http.get(path).json()["spent"], server.http.get(path + "/log").json()["rows"]) == (0, [])


def test_the_log_as_csv_is_whole_and_keeps_text_as_text(server, path):
    asked = {"count": 6_000, "context": {"q": "crème,\n=1"}}
    made = [each for _ in range(2) for each in server.http.post(path + "/choose", json=asked).json()["decisions"]]
    server.http.post(path + "/clicks", json={"decisions": [made[-1]["id"]]})
    rows = list(csv.DictReader(io.StringIO(server.http.get(path + "/log.csv").content.decode("utf-8-sig"), newline="")))
    assert [row["decision"].removeprefix("'") for row in rows] == [each["id"] for each in made]
    assert {row["arm"] for row in rows} == {"'=cmd()", 'b, "c"'}
    assert (json.loads(rows[0]["context"]), rows[0]["reward"], rows[-1]["reward"]) == (asked["context"], "0.0", "1.0")
    page = server.http.get(path + "/log?limit=1").json()
    assert list(rows[0]) == list(page["rows"][0])
    assert made[0]["id"] not in server.http.get(path + "/log.csv", params={"after": page["next"]}).text


def test_a_status_for_one_segment_takes_its_context_as_json(server, path):
    assert server.http.get(path, params={"context": '{"os": "mac"}'}).status_code == 200
    for wrong in ("os=mac", "[]"):
        assert server.http.get(path, params={"context": wrong}).json()["error"]["field"] == "context"
