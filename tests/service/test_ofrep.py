"""OpenFeature's remote evaluation protocol, by hand and with its own Python and JavaScript providers."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from openfeature import api
from openfeature.contrib.provider.ofrep import OFREPProvider
from openfeature.evaluation_context import EvaluationContext

from processes import Server

PROGRAMS = Path(__file__).with_name("clients")
FLAGS, EMAIL, VISITOR = "/ofrep/v1/evaluate/flags", "someone@example.org", "visitor-4f9a2c"
CONTEXT = {"targetingKey": VISITOR, "device": "phone", "email": EMAIL, "cart": {"items": [1, 2]}}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    state = tmp_path_factory.mktemp("ofrep") / "c.db"
    with Server("--state", state, GITTINS_API_KEY="admin", GITTINS_PAGE_KEY="page") as running:
        running.http.headers["Authorization"] = "Bearer admin"
        yield running
        assert '"level":"error"' not in running.log


@pytest.fixture
def name(service, tmp_path):
    settings = {"arms": [{"id": "crème"}, {"id": "dark"}], "context_fields": ["device", "targetingKey"]}
    service.http.put(f"/v1/campaigns/{tmp_path.name}", json=settings).raise_for_status()
    return tmp_path.name


def logged(service, name):
    return service.http.get(f"/v1/campaigns/{name}/log").json()["rows"]


def by_python(url, asked):
    provider = OFREPProvider(url, headers_factory=lambda: {"X-API-Key": "page"}, timeout=60)
    api.set_provider(provider)
    found = []
    for flag, context in asked:
        attributes = {key: value for key, value in context.items() if key != "targetingKey"}
        given = EvaluationContext(context.get("targetingKey"), attributes)
        each = api.get_client().get_string_details(flag, "house", given)
        found.append((each.value, each.flag_metadata.get("decision"), each.error_code and each.error_code.value))
    api.clear_providers()
    provider.session.close()
    return found


@pytest.fixture
def by_javascript(require):
    require(shutil.which("node") and (PROGRAMS / "node_modules").exists(), "OpenFeature for JavaScript (npm ci)")

    def evaluate(url, asked, kind="server"):
        command = ["node", PROGRAMS / "openfeature.mjs", kind, url, "page", json.dumps(asked)]
        found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=120).stdout)
        return [(each["value"], each["flagMetadata"].get("decision"), each.get("errorCode")) for each in found]

    return evaluate


@pytest.mark.parametrize("language", ["python", "javascript"])
def test_a_real_provider(service, name, language, request):
    evaluate = by_python if language == "python" else request.getfixturevalue("by_javascript")
    first, again, other, unknown, nameless, invalid, none = evaluate(
        service.url,
        [
            (name, CONTEXT),
            (name, CONTEXT),
            (name, {"targetingKey": "another", "gittins.eligible": ["crème"]}),
            ("absent", CONTEXT),
            (name, {"device": "phone"}),
            (name, CONTEXT | {"gittins.eligible": "dark"}),
            (name, CONTEXT | {"gittins.eligible": []}),
        ],
    )
    assert first == again
    assert (other[0], other[2]) == ("crème", None)
    assert unknown == ("house", None, "FLAG_NOT_FOUND")
    assert nameless == ("house", None, "TARGETING_KEY_MISSING")
    assert invalid == ("house", None, "INVALID_CONTEXT")
    assert none[:2] == ("house", None)
    assert service.http.post(f"/v1/campaigns/{name}/clicks", json={"decisions": [first[1]]}).json()["accepted"] == 1
    assert [(row["arm"], row["decision"], row["context"], row["reward"]) for row in logged(service, name)] == [
        (*first[:2], {"device": "phone"}, 1),
        (*other[:2], {}, 0),
    ]


def test_the_provider_for_browsers_gets_only_the_campaigns_that_it_lists(service, name, by_javascript):
    listing = CONTEXT | {"gittins.campaigns": [name]}
    unlisted, listed = by_javascript(service.url, [(name, CONTEXT), (name, listing)], "web")
    assert unlisted == ("house", None, "FLAG_NOT_FOUND")
    assert [(row["arm"], row["decision"], None) for row in logged(service, name)] == [listed]


def test_the_reply_and_that_nothing_personal_is_kept(service, name):
    odd = json.dumps({"context": CONTEXT | {"cut": "\ud83d", **dict.fromkeys("abcdefghij", 1)}})
    reply = service.http.post(f"{FLAGS}/{name}", content=odd)
    (row,) = logged(service, name)
    chosen = {"value": row["arm"], "variant": row["arm"], "metadata": {"decision": row["decision"]}}
    assert reply.json() == {"key": name, "reason": "SPLIT", **chosen}
    refused = service.http.post(f"{FLAGS}/{name}", json={"context": {"targetingKey": [EMAIL]}})
    stored = b"".join(path.read_bytes() for path in service.arguments[1].parent.iterdir())
    kept = stored + service.log.encode() + refused.content + service.http.get("/metrics").content
    assert b"phone" in stored
    assert EMAIL.encode() not in kept
    assert VISITOR.encode() not in kept


def test_with_no_ad_to_show_there_is_no_value(service, name):
    service.http.patch(
        f"/v1/campaigns/{name}", json={"arms": [{"id": arm, "paused": True} for arm in ("crème", "dark")]}
    )
    reply = service.http.post(f"{FLAGS}/{name}", json={"context": CONTEXT})
    assert (reply.status_code, reply.json()) == (200, {"key": name, "reason": "DISABLED", "variant": ""})
    assert by_python(service.url, [(name, CONTEXT)]) == [("house", None, None)]


def test_errors_have_the_protocols_shape(service, name):
    bodies = {
        "PARSE_ERROR": [b"", b"{", b"\xff", b'{"context": {"a": NaN}}', b"[" * 20_000],
        "TARGETING_KEY_MISSING": [b'{"context": {}}', b'{"context": {"targetingKey": ""}}'],
        "INVALID_CONTEXT": [
            *(b"[]", b"{}", b'{"context": null}', b'{"context": "a"}'),
            *(b'{"context": {"targetingKey": %s}}' % key for key in (b"7", b"false", b'"\\ud800"', b'"\\u0000"')),
            *(b'{"context": {"targetingKey": "a", "gittins.campaigns": %s}}' % v for v in (b"{}", b'["\\ud800"]')),
        ],
    }
    for code, each in bodies.items():
        for body in each:
            for path, key in ((f"{FLAGS}/{name}", {"key": name}), (FLAGS, {})):
                reply = service.http.post(path, content=body)
                failure = reply.json()
                assert failure.pop("errorDetails")
                assert (reply.status_code, failure) == (400, {**key, "errorCode": code}), body
    for flag in ("absent", "a/b", "x" * 201):
        reply = service.http.post(f"{FLAGS}/{flag}", json={"context": CONTEXT})
        assert (reply.status_code, reply.json()["key"], reply.json()["errorCode"]) == (404, flag, "FLAG_NOT_FOUND")
    keyless = service.http.post(f"{FLAGS}/{name}", json={"context": CONTEXT}, headers={"Authorization": ""})
    assert keyless.status_code == 401
    assert not logged(service, name)


def test_bulk_evaluation_counts_only_what_is_listed_and_polling_counts_once(service, name):
    def bulk(campaigns, **headers):
        return service.http.post(FLAGS, json={"context": CONTEXT | {"gittins.campaigns": campaigns}}, headers=headers)

    assert service.http.post(FLAGS, json={"context": CONTEXT}).json() == {"flags": []}
    assert bulk([name, *"0123456789"]).json()["errorCode"] == "INVALID_CONTEXT"
    assert not logged(service, name)
    first = bulk([name, "absent", name])
    made, absent = first.json()["flags"]
    assert (absent["key"], absent["errorCode"]) == ("absent", "FLAG_NOT_FOUND")
    unchanged = {"If-None-Match": first.headers["ETag"]}
    assert bulk([name, "absent"], **unchanged).status_code == 304
    assert len(logged(service, name)) == 1
    service.http.patch(f"/v1/campaigns/{name}", json={"arms": [{"id": made["value"], "paused": True}]})
    assert bulk([name, "absent"], **unchanged).json()["flags"][0]["value"] != made["value"]
