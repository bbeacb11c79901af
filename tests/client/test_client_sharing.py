"""Calls of `decide` that share a request, against a real server behind a link that a test controls."""

import asyncio
import json
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from link import Link

import gittins
from gittins import Arm, AsyncClient, Client
from gittins.client import call_queue, delivery, fallback
from processes import wait_for

ARMS = [Arm(arm) for arm in "abcd"]
LONG = 60


@pytest.fixture
def link(server, monkeypatch):
    """Clients flush only when told, and calls wait for each other for as long as their deadlines allow."""
    monkeypatch.setattr(delivery, "FLUSH_SECONDS", 3600)
    monkeypatch.setattr(call_queue, "GATHER_SECONDS", 3600)
    return Link(server)


@pytest.fixture
def names(client, request):
    made = [f"{request.node.name} {number}" for number in range(3)]
    for name in made:
        client.put_campaign(name, ARMS)
    return made


@pytest.fixture
def shown(client, names):
    return lambda: [sum(arm.impressions for arm in client.get_campaign(name).arms) for name in names]


def hold_first_call(link, queue, others):
    """Keeps a request of its own under way until so many `others` wait, so that those leave together."""
    refuse = link.refuse

    def hold(request):
        if "first" not in request.url.path:
            return refuse(request)
        wait_for(lambda: queue.under_way > others)
        link.sent.clear()
        return httpx.Response(200, json={"decisions": []})

    link.refuse = hold


async def started_together(client, link, calls):
    hold_first_call(link, client._runners.get().loop_session().queue, len(calls))
    first = asyncio.create_task(client.decide("first", timeout=LONG))
    tasks = [asyncio.create_task(client.decide(**{"timeout": LONG} | call)) for call in calls]
    await first
    return tasks


def in_tasks(link, calls, **options):
    async def use():
        async with AsyncClient(transport=link, **options) as client:
            return await asyncio.gather(*await started_together(client, link, calls), return_exceptions=True)

    return asyncio.run(use())


def in_threads(link, calls, **options):
    with Client(transport=link, **options) as client, ThreadPoolExecutor(len(calls) + 1) as pool:
        queue = client._runners.get().session.queue
        hold_first_call(link, queue, len(calls))
        pool.submit(client.decide, "first", timeout=LONG)
        wait_for(lambda: link.sent)
        futures = [pool.submit(client.decide, **{"timeout": LONG} | call) for call in calls]
        return [future.exception() or future.result() for future in futures]


@pytest.fixture(params=[in_tasks, in_threads])
def together(request, link):
    """Makes these calls at once, closes the client, and gives each call's result or error."""
    return lambda calls, **options: request.param(link, calls, **options)


def ids(results):
    return [decision.id for made in results for decision in made.decisions]


def test_identical_calls_become_one_and_each_gets_its_own_pages(together, link, names, shown, client):
    counts = [1, 3, 1, 2] * 5
    results = together([{"name": names[0], "count": count, "slots": 2} for count in counts])
    ((path, body),) = link.sent
    assert (path.endswith("/choose"), body["count"]) == (True, 35)
    assert [[each.position for each in made.decisions] for made in results] == [[1, 2] * count for count in counts]
    assert client.send_clicks(names[0], ids(results)).accepted == 70 == shown()[0]


def test_calls_that_differ_share_one_request_and_get_their_own_answers(together, link, names, shown, client):
    rng = random.Random(0)
    calls = [
        {
            "name": rng.choice(names),
            "slots": rng.randint(1, 3),
            "eligible": rng.sample("abcd", rng.randint(0, 3)),
            "context": {"device": rng.choice(["phone", "desktop"])},
        }
        for _ in range(60)
    ]
    results, expected = together(calls), Counter()
    ((path, body),) = link.sent
    assert path == "/v1/decisions"
    assert sorted(call["campaign"] for call in body["calls"] if call["ranking"]) == names
    for call, made in zip(calls, results, strict=True):
        arms = {decision.arm for decision in made.decisions}
        assert arms <= set(call["eligible"])
        assert len(arms) == min(call["slots"], len(call["eligible"]))
        assert client.send_clicks(call["name"], ids([made])).accepted == len(arms)
        expected[call["name"]] += len(arms)
    assert shown() == [expected[name] for name in names]


def test_a_wrong_call_fails_alone(together, link, names, shown, client):
    client.decide(names[1], request_id="used", timeout=LONG)
    wrong = [
        ({"name": "absent"}, gittins.NotFoundError),
        ({"name": "absent"}, gittins.NotFoundError),
        ({"name": names[0], "eligible": [1]}, gittins.InputError),
        ({"name": names[0], "context": dict.fromkeys("123456789", "x")}, gittins.LimitError),
        ({"name": names[1], "request_id": "used", "slots": 2}, gittins.ConflictError),
    ]
    *errors, good = together([call for call, _ in wrong] + [{"name": names[0]}])
    assert [type(error) for error in errors] == [kind for _, kind in wrong]
    assert errors[0] is not errors[1]
    assert (errors[2].field, len(good.decisions), len(link.sent), shown()) == ("eligible[0]", 1, 1, [1, 1, 0])


def test_calls_with_one_request_id_count_once(together, names, shown):
    first, second, other = together([{"name": names[0], "request_id": id} for id in ("same", "same", "other")])
    assert first.decisions == second.decisions != other.decisions
    assert shown() == [2, 0, 0]


def test_visitors_share_a_request_but_not_their_pages(together, link, names, shown):
    first, again, other = together([{"name": names[0], "visitor": visitor} for visitor in "vvw"])
    assert first.decisions == again.decisions != other.decisions
    assert (shown(), len(link.sent)) == ([2, 0, 0], 1)


def test_requests_keep_within_the_services_limits(together, link, names, shown):
    long = [f"{number:0200}" for number in range(250)]
    calls = [{"name": names[0], "count": 4_000}] * 3 + [{"name": names[1], "eligible": [*long, arm]} for arm in "abcd"]
    assert len(set(ids(together(calls)))) == 12_004
    assert shown() == [12_000, 4, 0]
    for _, body in link.sent:
        assert sum(call["count"] for call in body.get("calls", [body])) <= 10_000
        assert len(json.dumps(body)) < call_queue.MAX_GROUP_BYTES


def test_more_calls_than_one_request_takes(link, names, shown, monkeypatch):
    monkeypatch.setattr(call_queue, "MAX_GROUP_BYTES", 2**20)
    monkeypatch.setattr(call_queue, "ENOUGH_CALLS", 2_000)
    results = in_tasks(link, [{"name": names[0], "request_id": str(number)} for number in range(1_200)])
    assert sorted(len(body["calls"]) for _, body in link.sent) == [200, 1_000]
    assert len(set(ids(results))) == 1_200 == shown()[0]


@pytest.mark.parametrize("status", [404, 413])
def test_where_a_proxy_refuses_the_shared_route_calls_go_by_themselves(together, link, names, shown, status):
    link.refuse = lambda request: httpx.Response(status) if request.url.path == "/v1/decisions" else None
    results = together([{"name": name} for name in names * 4], retries=0)
    assert (len(set(ids(results))), shown()) == (12, [4, 4, 4])


def test_after_a_lost_reply_each_call_tries_again_and_counts_once(together, link, names, shown):
    link.lose_replies(2)
    results = together([{"name": name} for name in names * 5])
    assert (len(set(ids(results))), shown()) == (15, [5, 5, 5])


def test_calls_that_give_up_are_voided_with_one_request_for_those_that_were_merged(together, link, names, shown):
    link.lose_replies(1)
    errors = together([{"name": name} for name in names * 5], retries=0)
    assert {type(error) for error in errors} == {gittins.UnavailableError}
    assert Counter(path.rpartition("/")[2] for path, _ in link.sent) == {"decisions": 1, "choose": 3, "void": 3}
    assert shown() == [0, 0, 0]


def test_calls_that_never_connected_leave_nothing_to_void(together, link, names):
    link.cut()
    assert {type(error) for error in together([{"name": names[0]}] * 5, retries=0)} == {gittins.UnavailableError}
    assert len(link.sent) == 1


def test_the_page_of_a_call_that_gave_up_is_voided_once_another_call_gets_through(link, names, shown):
    link.cut()

    async def use():
        async with AsyncClient(transport=link, retries=9) as shared:
            hasty, patient = await started_together(shared, link, [{"name": names[0]}] * 2)
            while len(link.sent) < 2:
                await asyncio.sleep(0.001)
            hasty.cancel()
            link.mend()
            return await patient

    assert len(asyncio.run(use()).decisions) == 1 == shown()[0]


def test_two_event_loops_at_once_share_no_request(server, names, shown):
    shared = AsyncClient(server.url)

    async def use(name):
        return await asyncio.gather(*(shared.decide(name, fallback=False, timeout=LONG) for _ in range(300)))

    with ThreadPoolExecutor(2) as pool:
        results = [made for each in pool.map(lambda name: asyncio.run(use(name)), [names[0]] * 4) for made in each]
    assert len(set(ids(results))) == 1_200 == shown()[0]


def test_each_call_keeps_its_own_deadline(link, names, shown, monkeypatch, client):
    monkeypatch.setattr(call_queue, "_GATHER_SHARE", 1.0)
    answered = threading.Event()
    link.alter = lambda request, reply: answered.wait(LONG) and reply
    with Client(transport=link) as shared, ThreadPoolExecutor(3) as pool:
        hold_first_call(link, shared._runners.get().session.queue, 2)
        pool.submit(shared.decide, "first", timeout=LONG)
        wait_for(lambda: link.sent)
        patient, hasty = (pool.submit(shared.decide, names[0], timeout=timeout) for timeout in (LONG, 1))
        assert isinstance(hasty.exception(LONG), gittins.UnavailableError)
        assert ([body["count"] for _, body in link.sent], patient.done()) == ([2], False)
        answered.set()
    assert client.send_clicks(names[0], ids([patient.result()])).accepted == 1 == shown()[0]


@pytest.mark.parametrize("cancelled", [[0], [5], [1, 2, 3, 4, 5], [0, 1, 2, 3, 4, 5]])
def test_a_cancelled_call_counts_for_nothing_and_harms_no_other(link, names, shown, client, cancelled):
    applied, answered = threading.Event(), threading.Event()
    link.alter = lambda request, reply: applied.set() or (answered.wait(LONG) and reply)

    async def use():
        async with AsyncClient(transport=link, retries=0) as shared:
            tasks = await started_together(shared, link, [{"name": names[0]}] * 6)
            await asyncio.to_thread(applied.wait, LONG)
            for place in cancelled:
                tasks[place].cancel()
            await asyncio.wait([tasks[place] for place in cancelled])
            answered.set()
            results = [await task for task in tasks if not task.cancelled()]
            assert len(link.sent) == 1
        assert asyncio.all_tasks() == {asyncio.current_task()}
        return results

    kept = ids(asyncio.run(use()))
    assert client.send_clicks(names[0], kept).accepted == 6 - len(cancelled) == shown()[0]


def test_calls_that_the_end_of_their_loop_cancels_are_voided(link, names, shown):
    applied, shared, tasks = threading.Event(), AsyncClient(transport=link), []
    carry = link.handle_async_request

    async def never_answer_the_first(request):
        reply = await carry(request)
        if "first" not in request.url.path and not applied.is_set():
            applied.set()
            await asyncio.Event().wait()
        return reply

    async def use():
        tasks.extend(await started_together(shared, link, [{"name": names[0]}] * 3))
        await asyncio.to_thread(applied.wait, LONG)
        assert shown()[0] == 3

    link.handle_async_request = never_answer_the_first
    asyncio.run(use())
    assert shown()[0] == 0


def test_a_call_cancelled_before_its_request_leaves_sends_nothing(link, names, shown):
    async def use():
        async with AsyncClient(transport=link) as shared:
            tasks = [asyncio.create_task(shared.decide(name, timeout=LONG)) for name in names]
            await asyncio.sleep(0)
            tasks[1].cancel()
            await asyncio.wait(tasks)

    asyncio.run(use())
    assert (shown(), len(link.sent)) == ([1, 0, 1], 2)


def test_a_stalled_request_holds_up_no_later_call(server, names):
    link, answered = Link(server), threading.Event()
    link.alter = lambda request, reply: reply if names[1] in request.url.path else answered.wait(LONG) and reply
    with Client(transport=link) as shared, ThreadPoolExecutor(1) as pool:
        stalled = pool.submit(shared.decide, names[0], timeout=LONG)
        wait_for(lambda: link.sent)
        assert shared.decide(names[1], timeout=LONG).decisions
        assert not stalled.done()
        answered.set()


def test_a_transports_own_exception_reaches_one_caller(together, link, names, shown):
    link.refuse = lambda request: 1 / 0 if request.url.path == "/v1/decisions" else None
    results = together([{"name": name} for name in names])
    assert Counter(type(result).__name__ for result in results) == {"ZeroDivisionError": 1, "Decisions": 2}
    assert sorted(shown()) == [0, 1, 1]


def test_a_busy_or_slow_campaign_is_asked_again(together, link, names, shown):
    def alter(request, reply):
        link.alter = lambda request, reply: reply
        answers = reply.json()["answers"]
        answers[:2] = {}, {"error": {"status": 429, "code": "unavailable", "field": None, "message": "busy"}}
        return httpx.Response(200, json={"answers": answers})

    link.alter = alter
    assert len(set(ids(together([{"name": name} for name in names])))) == 3
    assert (shown(), len(link.sent)) == ([1, 1, 1], 3)


def test_a_stand_in_that_ignores_count_still_answers_every_call(together, link):
    link.refuse = lambda request: httpx.Response(200, json={"decisions": [{"id": "d", "arm": "a"}]})
    assert ids(together([{"name": name} for name in "aaabbc"])) == ["d"] * 6


def test_under_random_faults_the_count_is_that_of_the_decisions_given(server, names, shown, monkeypatch):
    monkeypatch.setattr(fallback, "_FRESH_SECONDS", 0.005)
    link, faults = Link(server), random.Random(0)

    def lose_some(request, reply):
        if faults.random() < 0.2:
            raise httpx.ReadError("lost")
        return reply

    def refuse_some(request):
        if faults.random() < 0.2:
            raise httpx.ConnectError("refused")

    def work(seed):
        rng, given = random.Random(seed), Counter()
        for _ in range(25):
            name, timeout = rng.choice(names), rng.choice([0.001, 0.01, 0.1, LONG])
            given[name] += len(shared.decide(name, slots=rng.randint(1, 2), timeout=timeout).decisions)
        return given

    with Client(transport=link, retries=1) as shared, ThreadPoolExecutor(16) as pool:
        first = Counter({name: len(shared.decide(name, timeout=LONG).decisions) for name in names})
        link.alter, link.refuse = lose_some, refuse_some
        given = sum(pool.map(work, range(16)), first)
        link.mend()
    assert shown() == [given[name] for name in names]
