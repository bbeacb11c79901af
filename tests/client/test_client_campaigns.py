"""Editing and reading campaigns, reward ids and visitors, through both clients and a real server."""

import asyncio
import inspect
import math
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from link import Link

import gittins
from gittins import Arm, AsyncClient, Client
from gittins.client import ClickTally, delivery, edits, fallback, visits

ARMS = [Arm(arm) for arm in "abcd"]
LONG = 60


class Awaiting:
    """An `AsyncClient` whose calls block."""

    def __init__(self, client, runner):
        self._client, self._runner = client, runner

    def __getattr__(self, name):
        found = getattr(self._client, name)
        return (lambda *a, **k: self._runner.run(found(*a, **k))) if inspect.iscoroutinefunction(found) else found


@pytest.fixture
def link(server, monkeypatch):
    monkeypatch.setattr(delivery, "FLUSH_SECONDS", 3600)
    monkeypatch.setattr(fallback, "_FRESH_SECONDS", 0)
    return Link(server)


@pytest.fixture(params=[Client, AsyncClient])
def either(request, link):
    if request.param is Client:
        with Client(transport=link, retries=1) as made:
            yield made
    else:
        with asyncio.Runner() as runner:
            yield (made := Awaiting(AsyncClient(transport=link, retries=1), runner))
            made.aclose()


@pytest.fixture
def name(request):
    return f"{request.node.name} &?#"


def totals(client, name, field="impressions"):
    return +Counter({arm.id: getattr(arm, field) for arm in client.get_campaign(name).arms})


def test_an_update_changes_what_it_names_and_none_resets(either, name):
    settings = {"settled_loss": 0.05, "log_retention_seconds": 60, "log_max_decisions": 9, "context_fields": ["x"]}
    first = either.put_campaign(name, [{"id": "a", "max_share": 0.5}, Arm("b")], budget=900, holdout=0.1, **settings)
    assert settings.items() <= vars(first).items()
    later = either.update_campaign(name, [{"id": "a", "max_share": None}, Arm("c")], budget=None, if_match=first.etag)
    assert (later.budget, later.holdout, later.log_max_decisions) == (None, 0.1, 9)
    assert [(arm.id, arm.max_share) for arm in later.arms] == [("a", 1), ("b", 1), ("c", 1)]
    for stale in (
        lambda: either.update_campaign(name, holdout=0, if_match=first.etag),
        lambda: either.put_campaign(name, ARMS, if_match=first.etag),
        lambda: either.put_campaign(name, ARMS, only_new=True),
    ):
        with pytest.raises(gittins.StaleError):
            stale()
    assert either.get_campaign(name).etag == later.etag


@pytest.mark.parametrize(
    ("wrong", "field"),
    [
        (lambda client: client.update_campaign("c", budget=math.nan), "budget"),
        (lambda client: client.update_campaign("c", [{"id": "a", "max_share": math.inf}]), "arms"),
        (lambda client: client.update_campaign("c", bugdet=None), "bugdet"),
        (lambda client: client.update_campaign("c", "ab"), "arms"),
        (lambda client: client.update_campaign("c", if_match="a\r\nX: y"), "if_match"),
        (lambda client: client.update_campaign("c", if_match=""), "if_match"),
        (lambda client: client.put_campaign("c", ARMS, if_match="*", only_new=True), "if_match"),
        (lambda client: client.log("c", limit=10_001), "limit"),
        (lambda client: client.decide("c", visitor="v", count=2), "count"),
        (lambda client: client.decide("c", visitor=""), "visitor"),
        (lambda client: client.click("c", "d", None, "order"), "reward_id"),
        (lambda client: client.click("c", "d", 1, "\ud800"), "reward_id"),
        (lambda client: client.send_clicks("c", ["d"], [1], "o"), "reward_ids"),
    ],
)
def test_wrong_arguments_are_named(client, wrong, field):
    with pytest.raises(gittins.InputError) as caught:
        wrong(client)
    assert caught.value.field == field


EDITS = {
    "put": lambda client, name, etag: client.put_campaign(name, [Arm("a", 1, 9), Arm("e")], budget=5, if_match=etag),
    "patch": lambda client, name, etag: client.update_campaign(
        name, [{"id": "e", "url": "HTTP://example.com"}], budget=5, holdout=None, if_match=etag
    ),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("later_edits", [0, 3])
def test_an_edit_whose_reply_was_lost_is_not_called_stale(either, link, client, name, edit, later_edits, monkeypatch):
    monkeypatch.setattr(edits, "_CHANGES_A_PAGE", 2)

    def others_edit():
        for number in range(later_edits):
            client.put_campaign(name, [Arm("b"), Arm(f"new {number}")], budget=100 + number)

    etag = client.put_campaign(name, ARMS, holdout=0.1).etag
    link.lose_replies(1, others_edit)
    assert EDITS[edit](either, name, etag).etag == client.get_campaign(name).etag
    assert [change.revision for change in either.changes(name)] == list(range(2 + later_edits, 0, -1))


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("other", ["edits", "edits, and then makes the same edit", "deletes", "makes it anew"])
def test_a_stale_edit_is_called_stale_though_a_reply_was_lost(either, link, client, name, edit, other):
    etag = client.put_campaign(name, ARMS).etag
    if other.startswith("edits"):
        client.update_campaign(name, [Arm("e")], budget=5)
    else:
        client.delete_campaign(name)
    if other == "makes it anew":
        client.put_campaign(name, ARMS)
    if other not in ("edits", "deletes"):
        EDITS[edit](client, name, None)
    link.lose_replies(1)
    with pytest.raises((gittins.StaleError, gittins.NotFoundError) if other == "deletes" else gittins.StaleError):
        EDITS[edit](either, name, etag)


def test_only_new_after_a_lost_reply(either, link, name, monkeypatch):
    link.lose_replies(1)
    assert either.put_campaign(name, ARMS, only_new=True).name == name
    link.lose_replies(1)
    with pytest.raises(gittins.StaleError):
        either.put_campaign(name, ARMS[:3], only_new=True)
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 3_600)
    link.lose_replies(1)
    with pytest.raises(gittins.StaleError):
        either.put_campaign(name, ARMS, only_new=True)


def test_the_log_the_split_and_a_segments_status(either, name):
    either.put_campaign(name, ARMS[:2])
    phone, desk = {"device": "a phone & + é"}, {"device": "desk"}
    for context, clicks in ((phone, (9_000, 1_000)), (desk, (1_000, 9_000))):
        counts = [{"id": arm, "impressions": 100_000, "clicks": n} for arm, n in zip("ab", clicks, strict=True)]
        either.add_counts(name, context["device"], counts, context=context)
    for context, best in ((phone, "a"), (desk, "b")):
        assert max(either.get_campaign(name, context=context, history=True).arms, key=lambda arm: arm.mean).id == best
        split = either.allocate_campaign(name, 1_000, context=context)
        assert (sum(split.values()), max(split, key=split.get)) == (1_000, best)
    made = either.decide(name, count=5, context=phone, timeout=LONG).decisions
    first = either.log(name, limit=3)
    rest = either.log(name, first.next)
    assert [(row.decision, row.context) for row in first.rows + rest.rows] == [(each.id, phone) for each in made]
    assert (len(first.rows), rest.next, either.log(name, rest.cursor).rows) == (3, None, [])


def test_the_overview_and_the_timeline(either, name):
    for suffix in "abc":
        either.put_campaign(name + suffix, [Arm("a & b"), Arm("c")])
    found = either.overview(name.upper(), sort="name", descending=True, offset=1, limit=1)
    assert (found.matching, [each.name for each in found.campaigns]) == (3, [name + "b"])
    either.decide(name + "a", count=7, eligible=["a & b"], timeout=LONG)
    series = either.timeline(name + "a", seconds=3_600, arm="a & b").arms
    assert [sum(each.impressions) for each in series if each.arm == "a & b"] == [7]


def test_a_batch_is_restated(either, name):
    either.put_campaign(name, ARMS)
    either.add_counts(name, "monday", [{"id": "a", "impressions": 90}])
    either.add_counts(name, "monday", [{"id": "a", "impressions": 70}], replace=True)
    assert totals(either, name) == {"a": 70}


@pytest.mark.parametrize("offline", [False, True])
def test_each_reward_id_counts_once(either, link, name, offline):
    either.put_campaign(name, ARMS[:1], rewards="numeric")
    either.decide(name, timeout=LONG)
    if offline:
        link.cut()
    first, second, _, _ = either.decide(name, count=4, timeout=LONG).decisions
    for reward, reward_id in ((50, "order 1"), (20, "order 2"), (50, "order 1"), (-20, "refund")):
        either.click(name, first.id, reward, reward_id)
    either.click(name, second.id, 7)
    link.mend()
    link.refuse = lambda request: httpx.Response(413) if request.content.count(b"order") > 1 else None
    assert either.flush() == ClickTally(sent=5, accepted=4, duplicate=1)
    assert totals(either, name, "reward_sum") == {"a": 57}
    if not offline:
        assert either.send_clicks(name, [first.id, second.id], [-50, 7], ["refund 2", None]).accepted == 1
        assert totals(either, name, "reward_sum") == {"a": 7}


def test_a_visitors_call_has_no_request_id_and_is_never_voided(either, link, name):
    either.put_campaign(name, ARMS)
    first = either.decide(name, visitor="v", slots=2, timeout=LONG)
    link.lose_replies(1)
    assert either.decide(name, visitor="v", slots=2, timeout=LONG).decisions == first.decisions
    link.lose_replies(2)
    again = either.decide(name, visitor="v", slots=2, timeout=LONG)
    assert (again.fallback, again.decisions) == (True, first.decisions)
    either.click(name, again.decisions[0].id)
    assert either.flush().accepted == 1
    assert not any("request_id" in body or path.endswith("/void") for path, body in link.sent)
    assert totals(either, name).total() == 2


@pytest.fixture
def cut_off(link, client, name, monkeypatch):
    """Makes a client that knows the campaign's shares, and then finds the service away."""
    monkeypatch.setattr(fallback, "_FRESH_SECONDS", 3600)
    clients = []

    def make():
        link.mend()
        clients.append(made := Client(transport=link, retries=0))
        made.decide(name, eligible=[], timeout=LONG)
        link.cut()
        return made

    yield make
    link.mend()
    for made in clients:
        made.close()


def test_in_an_outage_a_visitor_keeps_one_page_and_counts_once(cut_off, link, client, name):
    client.put_campaign(name, ARMS)
    away = cut_off()
    with ThreadPoolExecutor(8) as pool:
        pages = list(pool.map(lambda _: away.decide(name, visitor="v", slots=2).decisions, range(40)))
    first, second = pages[0]
    assert pages == [[first, second]] * 40
    assert away.decide(name, visitor="v").decisions == [first]
    other, kept = away.decide(name, visitor="v", slots=2, eligible=set("abcd") - {first.arm}).decisions
    assert (kept, other.position, other.arm in (first.arm, second.arm)) == (second, 1, False)
    assert away.decide(name, visitor="v", eligible=[]).decisions == []
    for page in pages[:2]:
        away.click(name, page[1].id)
    link.mend()
    assert away.flush() == ClickTally(sent=2, accepted=1, duplicate=1)
    assert totals(client, name) == Counter([first.arm, second.arm, other.arm])


@pytest.mark.parametrize("slots", [1, 2])
def test_in_an_outage_clients_agree_on_a_visitors_ads_and_keep_to_the_shares(cut_off, client, name, slots):
    client.put_campaign(name, [{"id": "a", "alpha": 900, "beta": 100, "max_share": 0.2}, *ARMS[1:]])
    shares = client.decide(name, count=5_000, timeout=LONG).shares
    one, another, shown, visitors = cut_off(), cut_off(), Counter(), 3_000
    for visitor in map(str, range(visitors)):
        pages = [{d.arm for d in each.decide(name, visitor=visitor, slots=slots).decisions} for each in (one, another)]
        assert pages[0] == pages[1]
        shown.update(pages[0])
    for arm, share in shares.items():
        assert abs(shown[arm] - share * slots * visitors) <= 4 * math.sqrt(share * slots * visitors)


def test_visitors_are_forgotten_past_the_limit_and_the_click_window(cut_off, client, name, monkeypatch):
    monkeypatch.setattr(visits, "MAX_REMEMBERED", 4)
    client.put_campaign(name, ARMS, click_window_seconds=60)
    away = cut_off()
    pages = [away.decide(name, visitor=visitor, slots=2).decisions for visitor in "uvuwuv"]
    assert pages[0] == pages[2] == pages[4]
    assert pages[1] != pages[5]
    assert [each.arm for each in pages[1]] == [each.arm for each in pages[5]]
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 61)
    assert away.decide(name, visitor="u", slots=2).decisions != pages[0]
