"""The service as containers and process managers run it."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from gittins import InputError
from gittins_service.settings import ServiceSettings
from processes import Server, clean_environment, free_port, wait_for

DOCKERFILE = (Path(__file__).parents[2] / "Dockerfile").read_text()


def test_workers_give_up_the_port_when_their_parent_is_killed():
    def port_is_free():
        with suppress(OSError), socket.create_server(("127.0.0.1", server.port)):
            return True
        return False

    with Server("--state", "none", "--workers", 2) as server:
        server.process.kill()
        try:
            wait_for(port_is_free, 40)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.process.pid, signal.SIGKILL)


def test_the_port_that_kubernetes_sets_is_ignored(monkeypatch):
    monkeypatch.setenv("GITTINS_PORT", "tcp://127.0.0.1:80")
    assert ServiceSettings.from_environment().port == 8000
    assert ServiceSettings.from_environment(port="81").port == 81
    with pytest.raises(InputError, match="port"):
        ServiceSettings.from_environment(port="tcp://127.0.0.1:80")


def test_the_images_health_check_uses_no_proxy(server):
    _, *arguments = json.loads(re.search(r"HEALTHCHECK.*\n\s*CMD (.*)", DOCKERFILE)[1])

    def check(port):
        proxy = f"http://127.0.0.1:{free_port()}"
        environment = clean_environment(GITTINS_PORT=str(port), http_proxy=proxy, no_proxy="", NO_PROXY="")
        return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True).returncode

    assert [check(server.port), check(free_port())] == [0, 1]


def test_the_image_drains_before_docker_stop_kills_it():
    assert int(re.search(r"GITTINS_DRAIN_SECONDS=(\d+)", DOCKERFILE)[1]) < 10
    slow = {"alpha": [1_000.5 + number for number in range(2_000)], "beta": [1_000], "gamma": 0.9999, "tol": 1e-9}
    with Server("--state", "none", GITTINS_DRAIN_SECONDS="1") as server, ThreadPoolExecutor(1) as pool:
        asked = pool.submit(server.http.post, "/v1/index", json=slow)
        wait_for(lambda: server.metric('gittins_states_total{answered_by="solver"}'))
        server.process.terminate()
        assert (asked.result().status_code, asked.result().headers["retry-after"]) == (503, "1")
        assert "stopping" in asked.result().json()["error"]["message"]
        server.process.wait(30)
