"""What the clients send, how they connect, and what they show of themselves."""

import asyncio
import inspect
import json
import pydoc
import shutil
import ssl
import subprocess
import sys
import typing

import httpx
import pytest
from mock_service import MockService, error

import gittins
from gittins import Arm, AsyncClient, Client
from gittins.client import ClickTally
from gittins.results.campaigns import Decision, Decisions
from processes import wait_for


@pytest.fixture
def service():
    with MockService() as running:
        yield running


@pytest.fixture(params=[Client, AsyncClient])
def call(request):
    """Makes a client of each kind, calls `use` with it, and closes it."""

    async def awaited(use, *arguments, **options):
        async with AsyncClient(*arguments, **options) as client:
            return await use(client)

    def run(use, *arguments, **options):
        if request.param is AsyncClient:
            return asyncio.run(awaited(use, *arguments, **options))
        with Client(*arguments, **options) as client:
            return use(client)

    return run


def decide(client):
    return client.decide("c", timeout=30)


def test_context_and_position_are_sent_only_when_given(service, call):
    arms, phone = [{"id": "a", "impressions": 9}], {"device": "phone"}
    call(decide, service.url)
    call(lambda client: client.decide("c", context=phone, timeout=30), service.url)
    call(lambda client: client.add_counts("c", "1", arms), service.url)
    call(lambda client: client.add_counts("c", "2", arms, context=phone, position=3), service.url)
    assert [body.get("context", "absent") for body in service.bodies("choose")] == ["absent", phone]
    assert service.bodies("counts") == [
        {"batch_id": "1", "arms": arms},
        {"batch_id": "2", "arms": arms, "context": phone, "position": 3},
    ]
    call(lambda client: client.decide("c", context={"new": True, "age": 7, "land": None}, timeout=30), service.url)
    assert service.bodies("choose")[-1]["context"] == {"new": "true", "age": "7"}
    for wrong in ("phone", {1: "phone"}):
        with pytest.raises(gittins.InputError, match=r"^context"):
            call(lambda client, wrong=wrong: client.decide("c", context=wrong), service.url)


def test_an_arms_posterior_is_sent(service, call):
    service.intercept = lambda request: error(409, "conflict")
    with pytest.raises(gittins.ConflictError):
        call(lambda client: client.put_campaign("c", [Arm("a", alpha=2, beta=98.5)]), service.url)
    assert service.received[0].body == {"arms": [{"id": "a", "alpha": 2, "beta": 98.5}]}


@pytest.mark.parametrize("body", [b"<html>nginx</html>", b'{"error": {"code": 0, "message": "no", "field": null}}'])
@pytest.mark.parametrize(
    ("status", "kind"),
    [(413, gittins.LimitError), (401, gittins.AuthError), (403, gittins.ForbiddenError), (404, gittins.GittinsError)],
)
def test_a_proxys_own_errors_are_typed(service, call, status, kind, body):
    service.intercept = lambda request: (status, body)
    with pytest.raises(gittins.GittinsError) as caught:
        call(decide, service.url)
    assert type(caught.value) is kind


def test_reports_too_large_for_a_proxy_are_split(service):
    arms = [f"arm {number}" for number in range(50)]
    service.ranking = {"ranking": arms}
    with Client(service.url, retries=0) as client:
        decide(client)
        service.go_away()
        shown = client.decide("c", count=500, timeout=30).decisions
        for number in range(200):
            client.click("c", str(number), reward=number)
        service.intercept = lambda request: (413, b"") if len(json.dumps(request.body)) > 200 else None
        client.click("c", "\0" * 100)  # too large by itself
    assert client.clicks == ClickTally(sent=201, accepted=200, rejected=1)
    assert service.totals("impressions").total() == len(shown)
    for body in service.bodies("clicks"):
        assert "rewards" not in body or list(map(float, body["decisions"])) == body["rewards"]


def test_a_callers_transport_carries_the_calls(call):
    def answer(request):
        assert (request.url.path, request.headers["authorization"]) == ("/v1/campaigns/c/choose", "Bearer key")
        return httpx.Response(200, json={"decisions": [{"id": "d", "arm": "a", "position": 2}]})

    made = call(decide, api_key="key", transport=httpx.MockTransport(answer))
    assert made.decisions == [Decision("d", "a", 2)]


def test_flushing_outlives_a_transports_own_exception(caplog):
    replies = [httpx.Response(200, json={"accepted": 1, "duplicate": 0, "rejected": []}), None]
    with Client(transport=httpx.MockTransport(lambda request: replies.pop() or 1 / 0)) as client:
        client.click("c", "d")
        assert wait_for(lambda: client.clicks.accepted) == 1
    assert "ZeroDivisionError" in caplog.text


def test_verify_says_whom_to_trust(call, require, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    options += " -addext subjectAltName=IP:127.0.0.1"
    command = [require(shutil.which("openssl"), "openssl"), *options.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with MockService(tls) as service:
        with pytest.raises(gittins.UnavailableError, match="CERTIFICATE_VERIFY_FAILED"):
            call(decide, service.url, retries=0)
        for verify in (certificate, str(certificate), ssl.create_default_context(cafile=certificate), False):
            assert call(decide, service.url, verify=verify).decisions[0].arm == "c"


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"verify": "absent.pem"}, "verify"),
        ({"verify": __file__}, "verify"),
        ({"verify": ""}, "verify"),
        ({"verify": None}, "verify"),
        ({"verify": False, "transport": httpx.MockTransport(print)}, "verify"),
        ({"transport": httpx.HTTPTransport}, "transport"),
    ],
)
@pytest.mark.parametrize("kind", [Client, AsyncClient])
def test_wrong_connection_options_are_refused(kind, options, field):
    with pytest.raises(gittins.InputError) as caught:
        kind("https://127.0.0.1", **options)
    assert caught.value.field == field


@pytest.mark.parametrize("kind", [Client, AsyncClient])
def test_methods_show_the_signatures_that_users_call(kind):
    signature = inspect.signature(kind.decide)
    assert list(signature.parameters)[:3] == ["self", "name", "count"]
    assert next(iter(inspect.signature(kind().decide).parameters)) == "name"
    assert signature.return_annotation is typing.get_type_hints(kind.decide)["return"] is Decisions
    assert inspect.signature(kind.delete_campaign).return_annotation is None
    assert inspect.iscoroutinefunction(kind.decide) == (kind is AsyncClient)
    assert kind.decide.__qualname__ == f"{kind.__name__}.decide"
    manual = pydoc.render_doc(kind, renderer=pydoc.plaintext)
    assert "decide(self, name: str, *, count: int = 1" in manual
    assert "Which ad?" in manual
    assert "session" not in manual.lower()
    assert "Generator" not in manual


def test_the_clients_import_no_numerics():
    program = (
        "import sys, gittins; gittins.Client(), gittins.AsyncClient(); print({'numpy', 'numba'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "set()\n"
