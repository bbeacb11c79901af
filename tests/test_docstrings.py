"""Runs every `>>>` example in the package, and checks that the public names have one."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import gittins
from reference_script import build_reference

DEFAULT_URL = "http://127.0.0.1:8000"
PACKAGE = Path(gittins.__file__).parent
MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>>" in path.read_text("utf-8")
]
NAMES = build_reference.public_names()
CALLABLES = {name: value for name, value in NAMES.items() if inspect.isfunction(value) or inspect.isclass(value)}
# Besides the errors and the types in gittins.results, users receive these and do not make them.
RECEIVED = """
    CarStudy ClickTally Comparison ContinuousPlan Estimate Evaluation Outcome Problem Report ReportOptions ReportRow
    Rollout SkippedRow Solution Summary View
"""


def is_received(value):
    is_error = inspect.isclass(value) and issubclass(value, Exception)
    return is_error or value.__module__.startswith("gittins.results.") or value.__name__ in RECEIVED.split()


def example_code(value):
    return "".join(example.source for example in doctest.DocTestParser().get_examples(value.__doc__ or ""))


def test_every_public_name_and_member_has_a_docstring():
    named = dict(CALLABLES)
    for name, value in CALLABLES.items():
        if inspect.isclass(value):
            named |= {f"{name}.{key}": member for key, member in build_reference.members(value).items()}
    assert len(named) > 150
    assert [name for name, value in named.items() if not build_reference.own_docstring(value)] == []


def test_whatever_users_call_or_construct_is_called_in_its_example():
    called = {name: value for name, value in CALLABLES.items() if not is_received(value)}
    assert len(called) > 40
    assert [name for name, value in called.items() if f"{value.__name__}(" not in example_code(value)] == []


@pytest.mark.parametrize("owner", [gittins.Campaign, gittins.Client, gittins.mdp.BayesianDP])
def test_every_method_of_the_main_classes_is_in_an_example(owner):
    members = build_reference.members(owner)
    code = "".join(map(example_code, (owner, *members.values())))
    assert [name for name in members if not re.search(rf"\.{name}\b", code)] == []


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
