"""Other languages' HTTP clients. Java's and `curl --http2` offer an upgrade to HTTP/2 with each request."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from gittins import Arm

PROGRAMS = Path(__file__).with_name("clients")
CURL = ["--silent", "--http2", "--noproxy", "*", "--write-out", "\\n", "--header", "Content-Type: application/json"]


@pytest.fixture(params=["java", "node", "curl"])
def post_twice(request, require):
    """Posts a body with a Content-Length and again in chunks, and returns both replies."""
    require(shutil.which("javac" if request.param == "java" else request.param), request.param)

    def post(url, body):
        text = json.dumps(body)
        curl = [*CURL, "--data", text, url]
        arguments = {
            "java": [PROGRAMS / "Post.java", url, text],
            "node": [PROGRAMS / "post.mjs", url, text],
            "curl": [*curl, "--next", "--header", "Transfer-Encoding: chunked", *curl],
        }[request.param]
        done = subprocess.run([request.param, *arguments], capture_output=True, check=True, timeout=120)
        return list(map(json.loads, done.stdout.splitlines()))

    return post


def test_the_body_is_read(server, client, post_twice, tmp_path):
    name = tmp_path.name
    client.put_campaign(name, map(Arm, "abc"))
    url = f"{server.url}/v1/campaigns/{name}"
    first, again = post_twice(f"{url}/choose", {"count": 3, "eligible": ["b"], "request_id": "once"})
    assert [decision["arm"] for decision in first["decisions"]] == ["b"] * 3
    assert again == first
    receipts = post_twice(f"{url}/void", {"decisions": [first["decisions"][0]["id"]]})
    assert [receipt["accepted"] for receipt in receipts] == [1, 0]
    assert client.get_campaign(name).spent == 2
    client.delete_campaign(name)
