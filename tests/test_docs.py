"""Runs the manual's examples in order, page by page. A comment that is a Python literal is the line's value."""

import ast
import contextlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from processes import clean_environment

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REPORT = "Ad,Impressions,Clicks,Avg. CPC\nDark,1204,19,0.42\nWhite,412034,5105,0.38\nCrème,870,7,0.51\nMilk,0,0,--\n"


def check(value, shown):
    expected = ast.literal_eval(shown)
    assert (round(value, len(shown.partition(".")[2])) if isinstance(expected, float) else value) == expected


def with_checks(line):
    if match := re.fullmatch(r"(\s*)(.+?)  # (.+)", line):
        with contextlib.suppress(ValueError, SyntaxError):
            ast.literal_eval(match[3])
            return f"{match[1]}check(({match[2]}), {match[3]!r})"
    return line


@pytest.mark.parametrize("page", [page for page in PAGES if "```" in page.read_text()], ids=lambda page: page.name)
def test_examples(page, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("report.csv").write_text(REPORT, "utf-8")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment, names = clean_environment(PATH=path, GITTINS_STATE=str(server.arguments[1])), {"check": check}
    text = page.read_text().replace("http://127.0.0.1:8000", server.url)
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec("\n".join(map(with_checks, code.splitlines())), names)
        elif not code.startswith(("python3 -m venv", "scripts/")):  # those install
            done = subprocess.run(["sh", "-ec", code], env=environment, capture_output=True, text=True)
            assert done.returncode == 0, code + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
