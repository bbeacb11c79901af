"""What a client decides while the service is away, and what it reports afterwards."""

import base64
import hmac
import math
import random
import time
from collections import Counter

import pytest
from mock_service import MockService, error

import gittins
from gittins import Client
from gittins.client import ClickTally, delivery, fallback, outbox
from gittins.results import fallback_ids
from gittins.results.campaigns import Decisions
from gittins.results.fallback_ids import FallbackIds

DAY = 86_400


@pytest.fixture
def service(monkeypatch):
    """The clients flush only when a test says so, and a service that failed stays away."""
    monkeypatch.setattr(delivery, "FLUSH_SECONDS", 3600)
    monkeypatch.setattr(fallback, "_FRESH_SECONDS", 3600)
    with MockService() as running:
        yield running


@pytest.fixture
def cut_off(service):
    """Makes a client that has seen this ranking for the campaign "c", and takes the service away."""
    clients = []

    def make(api_key=None, **ranking):
        service.come_back()
        service.ranking |= ranking
        clients.append(client := Client(service.url, api_key, retries=0))
        client.decide("c", timeout=30)
        service.go_away()
        assert client.decide("c", eligible=[], timeout=30).fallback
        return client

    yield make
    for client in clients:
        client.close()


@pytest.fixture
def clock(monkeypatch):
    """Moves the wall clock and the monotonic one by so many seconds."""
    moved, wall, monotonic = [0.0], time.time, time.monotonic
    monkeypatch.setattr(time, "time", lambda: wall() + moved[0])
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + moved[0])
    return lambda seconds: moved.__setitem__(0, moved[0] + seconds)


@pytest.mark.parametrize(
    ("shares", "options", "chances"),
    [
        ({"a": 0.0, "b": 0.8, "c": 0.2}, {}, {"b": 0.8, "c": 0.2}),
        (None, {}, dict.fromkeys("abc", 1 / 3)),
        ({"a": 0.1, "b": 0.6, "c": 0.3}, {"eligible": ["a", "c", "unknown"]}, {"a": 0.25, "c": 0.75}),
        ({"a": 0.0, "b": 1.0, "c": 0.0}, {"eligible": ["a", "c"]}, {"a": 0.5, "c": 0.5}),
        ({"a": 0.15, "b": 0.45, "c": 0.4}, {"slots": 2}, {"a": 0.3, "b": 0.9, "c": 0.8}),
        ({"a": 0.05, "b": 0.8, "c": 0.15}, {"slots": 2}, {"a": 0.25, "b": 1, "c": 0.75}),
        ({"a": 0.0, "b": 1.0, "c": 0.0}, {"slots": 2}, {"a": 0.5, "b": 1, "c": 0.5}),
        ({"a": -1.0, "b": 1e300, "paused": 0.5}, {}, {"b": 1}),
    ],
)
def test_an_outage_keeps_to_the_recent_shares(cut_off, shares, options, chances):
    pages, made = 5_000, cut_off(shares=shares).decide("c", count=5_000, **options)
    shown = Counter(decision.arm for decision in made.decisions)
    assert made.fallback
    assert shown.keys() == chances.keys()
    for arm, chance in chances.items():
        assert abs(shown[arm] - chance * pages) <= 6 * math.sqrt(pages * chance * (1 - chance))


def test_pages_are_full_distinct_and_in_order(cut_off):
    rng, arms = random.Random(0), list("abcdefgh")
    for _ in range(30):
        weights = [rng.choice([0, 1e-300, 1, rng.random(), rng.random() ** 20]) for _ in arms]
        shares = {arm: weight / (sum(weights) or 1) for arm, weight in zip(arms, weights, strict=True)}
        client = cut_off(ranking=arms, shares=shares)
        for slots in range(1, 11):
            eligible = rng.sample(arms, rng.randint(1, 8))
            size, made = (
                min(slots, len(eligible)),
                client.decide("c", count=9, slots=slots, eligible=eligible).decisions,
            )
            assert [decision.position for decision in made] == list(range(1, size + 1)) * 9
            for start in range(0, len(made), size):
                page = [decision.arm for decision in made[start : start + size]]
                assert page == sorted(set(page) & set(eligible), key=lambda arm: (not shares[arm], arm))


def test_no_eligible_ad_gives_an_empty_page_and_no_ranking_raises(service, cut_off):
    client = cut_off()
    assert client.decide("c", slots=2, eligible=["unknown"]) == Decisions([], fallback=True)
    assert cut_off(ranking=[], shares={}).decide("c").decisions == []
    for arguments in ({"name": "never seen"}, {"name": "c", "fallback": False}):
        with pytest.raises(gittins.UnavailableError):
            client.decide(**arguments)
    service.come_back()
    client.flush()
    assert not service.batches


def test_impressions_and_clicks_are_reported_with_their_context_and_position(service, cut_off):
    client, other = cut_off("key"), cut_off("key")
    phone = client.decide("c", count=2, slots=2, eligible=["a", "b"], context={"device": "phone", "land": "Côte"})
    client.decide("c", eligible=["a"], context={"land": "Côte", "device": "phone"})
    plain = client.decide("c", eligible=["c"])
    for decision in (phone.decisions[1], plain.decisions[0]):
        client.click("c", decision.id)
        other.click("c", decision.id)
    service.come_back()
    assert client.flush() == ClickTally(sent=2, accepted=2)
    assert other.flush() == ClickTally(sent=2, duplicate=2)
    context = ("device", "phone"), ("land", "Côte")
    assert service.totals("impressions") == {("a", 1, *context): 3, ("b", 2, *context): 2, ("c", 1): 1}
    assert service.totals("clicks") == {("b", 2, *context): 1, ("c", 1): 1}
    sent = service.bodies("counts")
    assert ["clicks" in batch["arms"][0] for batch in sent] == [False] * 3 + [True] * 4
    assert sent[2].keys() == {"batch_id", "arms"}


def test_a_lost_reply_is_asked_for_again_with_its_context_and_voided(service):
    with Client(service.url, retries=0) as client:
        service.go_away()
        with pytest.raises(gittins.UnavailableError):
            client.decide("c", context={"device": "phone"}, timeout=30)
        service.come_back()
    first, again = service.bodies("choose")
    assert first == again | {"ranking": True}
    assert service.bodies("void") == [{"decisions": [first["request_id"]]}]


@pytest.mark.parametrize(
    "odd",
    ["\ud800", "x" * 10**6, "\0" * 390, "🍫" * 999, "", "null", None, math.nan, b"\xff"],
    ids=lambda odd: ascii(odd)[:12],
)
def test_a_visitors_odd_value_never_fails_a_decision(service, cut_off, odd):
    context = {"device": "phone", "agent": odd} | {f"header {number}": odd for number in range(6)}
    with Client(service.url) as online:
        assert not online.decide("c", context=context, timeout=30).fallback
    assert len(service.bodies("choose")[0]["context"].get("agent", "")) <= 100
    client = cut_off()
    (decision,) = client.decide("c", context=context).decisions
    assert len(decision.id) < 1_500
    client.click("c", decision.id)
    service.come_back()
    assert client.flush().accepted == 1
    assert service.totals("clicks") == service.totals("impressions")
    assert all(batch["context"]["device"] == "phone" for batch in service.batches.values())


def test_a_long_outage_takes_bounded_memory_and_loses_no_count(service, cut_off, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_SEGMENTS", 20)
    client = cut_off()
    for visitor in range(300):
        client.click("c", client.decide("c", context={"visitor": str(visitor)}).decisions[0].id)
        client.flush()
    service.come_back()
    assert client.flush() == ClickTally(sent=300, accepted=300)
    assert service.totals("impressions") == service.totals("clicks")
    assert sum("impressions" in batch["arms"][0] for batch in service.batches.values()) <= 2 * 21


def test_many_arms_and_positions_take_bounded_memory_too(service, cut_off, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_IMPRESSION_COUNTS", 30)
    client = cut_off()
    for visitor in range(100):
        client.decide("c", slots=3, context={"visitor": str(visitor)})
    service.come_back()
    client.flush()
    assert (len(service.totals("impressions")), service.totals("impressions").total()) == (33, 300)


@pytest.mark.parametrize(("window", "lifetime"), [(60, 60), (None, DAY), (30 * DAY, 7 * DAY)])
def test_ids_expire(service, cut_off, clock, window, lifetime):
    client = cut_off(click_window_seconds=window)
    early, late = client.decide("c", count=2).decisions
    service.come_back()
    clock(lifetime - 30)
    client.click("c", early.id)
    assert client.flush() == ClickTally(sent=1, accepted=1)
    clock(30)
    client.click("c", late.id)
    assert client.flush() == ClickTally(sent=2, accepted=1, rejected=1)


def test_a_click_is_not_sent_once_the_service_may_have_forgotten_its_first_copy(service, cut_off, clock):
    client = cut_off()
    client.click("c", client.decide("c").decisions[0].id)
    clock(7 * DAY + 1)
    service.come_back()
    assert client.flush() == ClickTally(sent=1, dropped=1)
    assert not service.totals("clicks")


def test_an_id_from_a_clock_far_ahead_is_refused(clock):
    ids = FallbackIds("key")
    decision = ids.issue("c", DAY, "a", 1, {})
    clock(-500)
    assert ids.read("c", decision)
    clock(-200)
    assert ids.read("c", decision) is None


def test_a_click_waits_for_another_clients_impression_however_long_the_outage_was(service, cut_off, clock):
    shower, clicker = cut_off("key"), cut_off("key")
    for decision in shower.decide("c", count=2).decisions:
        clicker.click("c", decision.id)
    clock(3_000)
    service.intercept = lambda request: error(409, "conflict") if request.action == "counts" else None
    assert clicker.flush().pending == 2
    refused = service.bodies("counts")[0]
    service.intercept = lambda request: error(409, "conflict") if request.body == refused else None
    assert clicker.flush() == ClickTally(sent=2, accepted=1, pending=1)
    clock(301)
    assert clicker.flush() == ClickTally(sent=2, accepted=1, rejected=1)


def test_without_a_key_an_id_cannot_be_made_up(service, cut_off, monkeypatch):
    client = cut_off()
    real = client.decide("c").decisions[0].id
    monkeypatch.setattr(fallback_ids, "_KEYLESS_SECRET", b"")
    unsigned = real.rpartition(".")[0]
    signature = base64.urlsafe_b64encode(hmac.digest(b"", f"c/{unsigned}".encode(), "sha256")[:12]).decode()
    for forged in (f"{unsigned}.{signature}", FallbackIds("").issue("c", DAY, "a", 1, {})):
        client.click("c", forged)
    client.click("another campaign", real)
    service.come_back()
    assert client.flush() == ClickTally(sent=3, rejected=3)
    client.click("c", real)
    assert client.flush().accepted == 1


def test_the_longest_id_can_be_read():
    ids, context = FallbackIds("key"), fallback_ids.fitted_context({"n": "x" * (fallback_ids.MAX_CONTEXT_BYTES - 8)})
    made = ids.read("c", ids.issue("c", 366 * DAY, "\x01" * 1_000, 10_000, context))
    assert context
    assert (made.arm, made.position, made.context) == ("\x01" * 1_000, 10_000, context)


def test_an_id_hides_its_context():
    ids = FallbackIds("key")
    made = [ids.issue("c", DAY, "a", 1, {"device": device}) for device in ("phone", "phone", "desktop")]
    assert [ids.read("c", each).context["device"] for each in made] == ["phone", "phone", "desktop"]
    parts = [[base64.urlsafe_b64decode(part + "==") for part in each.split(".")[1:]] for each in made]
    assert not any(word in b"".join(own) for own in parts for word in (b"device", b"phone", b"desktop"))
    assert parts[0][1][:8] != parts[1][1][:8]
    assert len(set(map(len, made))) == 1
    assert FallbackIds("other")._masked("nonce", bytes(16)) != ids._masked("nonce", bytes(16))


def mutated(rng, items, alphabet):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(items) + 1)
        end = start + rng.choice([0, 1, 1, 4, len(items)])
        items = items[:start] + rng.choice(alphabet) * rng.choice([0, 1, 1, 2, 3_000]) + items[end:]
    return items


def test_fuzzed_ids_are_refused():
    rng, ids = random.Random(0), FallbackIds("key")
    real = ids.issue("c", DAY, "crème", 2, {"device": "phone"})
    alphabet = [*"Aa0-_.=+/ \n\0é\ud800🍫", "offline."]
    for _ in range(20_000):
        decision = mutated(rng, real, alphabet)
        assert (ids.read("c", decision) is not None) == (decision == real)


def test_fuzzed_fields_under_a_true_signature_never_raise():
    """Anyone who holds the serving key can sign."""
    rng, ids, box = random.Random(1), FallbackIds("key"), outbox.Outbox()
    real = b'["nonce",%d,86400,"arm",2]' % time.time()
    hidden = fallback_ids._encoded(ids._masked("nonce", b'{"device":"phone"}'))
    alphabet = [*(bytes([byte]) for byte in b'[]{}",:-.019e\\\0\xff'), b"null", b"true", b"NaN", b"\\ud800", b"1e999"]
    readable = 0
    for _ in range(20_000):
        text = base64.urlsafe_b64encode(mutated(rng, real, alphabet)).decode().rstrip("=")
        text += "." + (hidden if rng.random() < 0.8 else mutated(rng, hidden, "Aa0-"))
        text = mutated(rng, text, "A.=\n") if rng.random() < 0.2 else text
        assert isinstance(fallback_ids.claimed_arm(f"offline.{text}.signature"), str | None)
        if made := ids.read("c", ids._signed("c", fallback_ids.PREFIX + text)):
            readable += 1
            assert list(map(type, made)) == [str, int, int, str, int, dict]
            box.add_fallback_click("c", made, None)
    assert 100 < readable == box.tally.pending
