"""Runs every `>>>` example in the package."""

import doctest
import importlib
from pathlib import Path

import numpy as np
import pytest

import gittins

DEFAULT_URL = "http://127.0.0.1:8000"
PACKAGE = Path(gittins.__file__).parent
MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>>" in path.read_text("utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_examples(name, request, tmp_path_factory, monkeypatch):
    found = doctest.DocTestFinder().find(importlib.import_module(name), extraglobs={"gittins": gittins, "np": np})
    runner, report = doctest.DocTestRunner(False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE), []
    for test in found:
        monkeypatch.chdir(tmp_path_factory.mktemp("example"))
        for example in test.examples:
            if DEFAULT_URL in example.source:
                example.source = example.source.replace(DEFAULT_URL, request.getfixturevalue("server").url)
        runner.run(test, out=report.append)
    assert runner.tries
    assert not runner.failures, "".join(report)
