"""One client in several processes and event loops, and how it ends."""

import asyncio
import gc
import os
import subprocess
import sys
import threading
from collections import Counter

import pytest
from mock_service import MockService

from gittins import AsyncClient, Client
from gittins.client import ClickTally
from processes import wait_for

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")

PRELUDE = """
import asyncio, multiprocessing, os, sys, threading, time
import httpx
from gittins import AsyncClient, Client

url, forking = sys.argv[1], multiprocessing.get_context("fork")

def in_children(work, count=3):
    children = [forking.Process(target=work, args=(f"child{i}",)) for i in range(count)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0] * count
"""


@pytest.fixture
def service():
    with MockService() as running:
        yield running


def run_program(service, program):
    """In a process of its own, so that the test run is never forked."""
    done = subprocess.run([sys.executable, "-c", PRELUDE + program, service.url], capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    assert b"Traceback" not in done.stderr, done.stderr.decode()


def once(*decisions):
    return Counter(decisions)


@needs_fork
@pytest.mark.parametrize("options", ["", "transport=httpx.HTTPTransport()"])
def test_no_two_processes_share_a_connection(service, options):
    program = f"""
client = Client(url, {options})
def work(name):
    for _ in range(20):
        assert client.decide(name, fallback=False, timeout=30).decisions[0].arm == name
work("parent")
in_children(work)
work("parent")
"""
    run_program(service, program)
    connections = {(request.campaign, request.client_port) for request in service.received}
    assert len(connections) == len({port for _, port in connections}) == 4


@needs_fork
@pytest.mark.parametrize(
    "children",
    [
        "in_children(work)",
        # A pool forks its later workers from a daemon thread.
        "pool = forking.Pool(1, maxtasksperchild=1)\npool.map(work, names, 1)\npool.close()\npool.join()",
        # As under gunicorn --preload, whose workers end with sys.exit.
        "for name in names:\n if not os.fork():\n  work(name)\n  sys.exit()\n assert os.wait()[1] == 0",
    ],
    ids=["process", "pool", "preload"],
)
def test_each_process_sends_its_own_clicks_as_it_exits(service, children):
    program = f"""
from gittins.client import delivery
delivery.FLUSH_SECONDS = 3600
client, names = Client(url), ["child0", "child1", "child2"]
def work(name):
    client.click("c", name)
    assert client.clicks.sent == 1
work("parent")
{children}
"""
    run_program(service, program)
    assert service.clicks == once("parent", "child0", "child1", "child2")


@needs_fork
def test_a_pool_that_is_left_loses_no_click(server):
    program = """
import signal
from gittins.client import blocking, delivery
delivery.FLUSH_SECONDS, blocking._CLICK_WAIT_SECONDS = 3600, 30
client = Client(url)
client.put_campaign("pooled", [{"id": "a"}])
def work(decision):
    client.click("pooled", decision)
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
with forking.Pool(2) as pool:
    pool.map(work, [each.id for each in client.decide("pooled", count=20, timeout=30).decisions])
assert client.get_campaign("pooled").arms[0].clicks == 20
client.delete_campaign("pooled")
"""
    run_program(server, program)


@needs_fork
def test_in_a_pool_only_one_click_waits_for_a_service_that_is_away(service):
    program = """
from gittins.client import blocking, delivery
delivery.FLUSH_SECONDS, blocking._CLICK_WAIT_SECONDS = 3600, 30
client = Client(url, retries=0)
def work():
    for number in range(5):
        client.click("c", str(number))
    assert client.clicks.pending == 5
    assert client.flush().pending == 0
    client.click("c", "after")
with forking.Pool(1) as pool:
    pool.apply(work)
"""
    refusals = [(503, b"")]
    service.intercept = lambda request: refusals.pop() if refusals else None
    run_program(service, program)
    assert service.clicks == once(*"01234", "after")


@needs_fork
def test_a_child_flushes_in_the_background_though_the_fork_came_during_a_flush(service):
    forked = threading.Event()

    def hold_the_parents_flush(request):
        if request.campaign == "child0":
            forked.set()
        elif request.action == "clicks":
            forked.wait(60)
        else:
            wait_for(lambda: service.bodies("clicks"))

    service.intercept = hold_the_parents_flush
    program = """
client = Client(url)
client.click("parent", "parent")
client.decide("returns once the flush is under way", timeout=60)
def work(name):
    client.click(name, name)
    while client.clicks.pending:
        time.sleep(0.01)
    os._exit(0)
in_children(work, 1)
"""
    run_program(service, program)
    assert service.clicks == once("parent", "child0")


@needs_fork
def test_a_child_forked_while_threads_share_requests_waits_for_none_of_them(service):
    program = """
client, stop = Client(url), threading.Event()
def work(name):
    assert client.decide(name, fallback=False, timeout=30).decisions[0].arm == name
def keep_deciding():
    while not stop.is_set():
        work("parent")
work("parent")
threads = [threading.Thread(target=keep_deciding) for _ in range(8)]
for thread in threads:
    thread.start()
try:
    in_children(work, 10)
finally:
    stop.set()
"""
    run_program(service, program)
    assert sum("child" in request.campaign for request in service.received) == 10


@needs_fork
def test_a_childs_threads_may_click_after_its_main_thread_has_ended(service):
    program = """
first, second = Client(url), Client(url)
def late():
    time.sleep(0.3)
    first.click("c", "late")
def work(name):
    first.click("c", "first")
    second.click("c", "second")
    threading.Thread(target=late).start()
in_children(work, 1)
"""
    run_program(service, program)
    assert service.clicks == once("first", "second", "late")


@needs_fork
def test_an_async_client_forked_inside_a_loop(service):
    program = """
client = AsyncClient(url)
async def use(name):
    assert (await client.decide(name, timeout=30)).decisions[0].arm == name
    client.click(name, name)
async def main():
    await use("parent")
    in_children(lambda name: asyncio.run(use(name)))
    await client.decide("parent", fallback=False, timeout=30)
    await client.aclose()
asyncio.run(main())
"""
    run_program(service, program)
    assert service.clicks == once("parent", "child0", "child1", "child2")
    assert len({request.client_port for request in service.received}) == 4


@needs_fork
def test_a_child_inherits_the_ranking_and_the_secret_but_no_impressions(service):
    program = """
client = Client(url, retries=0)
client.decide("c", timeout=30)
made = client.decide("c", count=2, eligible=["a"], timeout=30)
def work(name):
    client.click("c", made.decisions[0].id)
    assert client.decide("c", count=2, eligible=["b"], timeout=30).fallback
in_children(work, 1)
"""
    service.intercept = lambda request: (503, b"") if "eligible" in request.body and "ranking" in request.body else None
    run_program(service, program)
    assert service.totals("impressions") == {("a", 1): 2, ("b", 1): 2}
    assert service.totals("clicks") == {("a", 1): 1}


def test_an_async_client_serves_one_event_loop_after_another(service):
    client = AsyncClient(service.url, retries=0)

    async def use(name):
        made = await asyncio.gather(*(client.decide(name, fallback=False, timeout=30) for _ in range(120)))
        assert {each.decisions[0].arm for each in made} == {name}
        client.click(name, f"{name} in the background")
        async with asyncio.timeout(30):
            while client.clicks.pending:
                await asyncio.sleep(0.01)
        client.click(name, f"{name} at the end")

    for name in ("first", "second"):
        asyncio.run(use(name))
        assert service.clicks[f"{name} in the background"] == service.clicks[f"{name} at the end"] == 1
    assert client.clicks == ClickTally(sent=4, accepted=4)
    gc.collect()  # a connection left open would warn, and so fail the test


def test_what_one_event_loop_could_not_send_the_next_does(service):
    client = AsyncClient(service.url, retries=0)

    async def click():
        client.click("c", "in a loop")

    service.go_away()
    asyncio.run(click())
    client.click("c", "between loops")
    assert client.clicks.pending == 2
    service.come_back()
    asyncio.run(client.aclose())
    assert service.clicks == once("in a loop", "between loops")


def test_another_thread_may_click_on_an_async_client(service):
    async def use():
        async with AsyncClient(service.url) as client, asyncio.timeout(30):
            await client.decide("c", timeout=30)
            await asyncio.to_thread(client.click, "c", "from a thread")
            while not service.clicks:
                await asyncio.sleep(0.01)

    asyncio.run(use())
    assert service.clicks == once("from a thread")


def trickle_headers(handler):
    """Each byte comes within any read's timeout, and the reply never does."""
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
    while not handler.server.service.stopping.wait(0.02):
        handler.wfile.write(b"x")


def stay_silent(handler):
    handler.server.service.stopping.wait()


def returns(function):
    """Whether it returns at all, while the service holds its reply for ever."""
    thread = threading.Thread(target=function, daemon=True)
    thread.start()
    thread.join(15)
    return not thread.is_alive()


@pytest.mark.parametrize("flush_under_way", [False, True])
def test_close_gives_up_at_the_clients_timeout(service, flush_under_way):
    service.intercept = lambda request: trickle_headers
    client = Client(service.url, timeout=0.3)
    client.click("c", "d")
    if flush_under_way:
        wait_for(lambda: service.received)
    assert returns(client.close)
    assert client.clicks == ClickTally(sent=1, dropped=1)


def test_flush_and_close_do_not_wait_out_a_flush_in_the_background(service):
    service.intercept = lambda request: stay_silent
    client = Client(service.url, timeout=3600)
    client.click("c", "d")
    wait_for(lambda: service.received)
    assert returns(lambda: client.flush(timeout=0.1))
    assert returns(lambda: client.close(timeout=0.1))
    assert client.clicks == ClickTally(sent=1, dropped=1)


def test_async_flush_and_close_do_not_wait_out_a_flush_in_the_background(service):
    service.intercept = lambda request: stay_silent
    client = AsyncClient(service.url, timeout=3600)

    async def use():
        client.click("c", "d")
        await asyncio.to_thread(wait_for, lambda: service.received)
        assert (await client.flush(timeout=0.1)).pending == 1
        await client.aclose(timeout=0.1)
        assert asyncio.all_tasks() == {asyncio.current_task()}

    assert returns(lambda: asyncio.run(use()))
    assert client.clicks == ClickTally(sent=1, dropped=1)


def test_a_reply_that_comes_after_close_leaves_the_tally_alone(service):
    closed = threading.Event()
    service.intercept = lambda request: closed.wait(60) and None
    client, threads = Client(service.url), set(threading.enumerate())
    client.click("c", "d")
    (flusher,) = (thread for thread in set(threading.enumerate()) - threads if thread.name == "gittins-clicks")
    wait_for(lambda: service.received)
    client.close(timeout=0.05)
    closed.set()
    flusher.join(30)
    assert not flusher.is_alive()
    assert client.clicks == ClickTally(sent=1, dropped=1)
