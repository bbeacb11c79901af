import re
import subprocess
import sys

import gittins
from processes import clean_environment
from reference_script import build_reference


def test_the_page_is_up_to_date():
    stale = build_reference.PAGE.read_text("utf-8") != build_reference.page()
    assert not stale, "docs/reference.md is stale: run scripts/build_reference.py"


def test_the_page_does_not_depend_on_the_machine(tmp_path):
    code = "import runpy, sys; sys.stdout.buffer.write(runpy.run_path(sys.argv[1])['page']().encode())"
    environment = clean_environment(COLUMNS="30", LC_ALL="C", GITTINS_PORT="1", GITTINS_URL="x", GITTINS_STATE="y")
    page = subprocess.check_output(
        [sys.executable, "-c", code, build_reference.__file__], cwd=tmp_path, env=environment
    )
    assert page.decode() == build_reference.page()
    assert not re.search(r"0x[0-9a-f]{6}|<(class|function|module) ", page.decode())


def test_the_page_leaves_nothing_out():
    page = build_reference.page()
    assert [name for name in gittins.__all__ if not re.search(rf"^### gittins\.{name}\b", page, re.MULTILINE)] == [
        "client",
        "priors",
    ]
    for part in ("#### Client.decide", "### gittins tables build", "`POST /v1/choose`", "`GITTINS_API_KEY`"):
        assert part in page
    settings = page[page.index("\n## Settings") : page.index("\n## Commands")]
    assert re.findall(r"^\| (`\w+`).*\|  \|$", settings, re.MULTILINE) == []
