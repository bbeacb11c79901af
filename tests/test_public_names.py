"""The public surface, held both ways: what is listed exists, and nothing else is offered by accident."""

import dataclasses
import importlib
import inspect
import pkgutil
import re
import typing
from pathlib import Path

import pytest

import gittins

PUBLIC = """
    Arm ArmStatus AsyncClient AuthError Campaign CampaignSettings CampaignStatus CampaignWarning Choice ClickTally
    Client ConflictError CountsReceipt Decision Decisions FileInfo ForbiddenError GittinsError Index Indices InputError
    LatticeInfo Lift LimitError Moment NotFoundError Ranked Receipt Rejection Report ReportRow Solution SurfaceInfo
    TableError TablesInfo UnavailableError allocate choose client fit_prior gp index load_report markov mdp normal
    normal_gamma priors read_report reports simulation solve
    Change FieldChange LogPage LogRow StaleError evaluate evaluation ChoiceWithStandings RankedWithStanding
    CampaignSummary Overview Series Timeline
"""


def test_the_names_are_exactly_these():
    assert sorted(gittins.__all__) == sorted(PUBLIC.split()) == sorted(dir(gittins))
    assert all(getattr(gittins, name) is not None for name in gittins.__all__)


@pytest.mark.parametrize("name", [found.name for found in pkgutil.iter_modules(gittins.__path__) if found.ispkg])
def test_each_package_is_public_with_all_its_names_or_marked_private(name):
    package = importlib.import_module(f"gittins.{name}")
    if name not in gittins.__all__:
        assert package.__all__ == []
        return
    offered = {key for key, value in vars(package).items() if key[0] != "_" and not inspect.ismodule(value)}
    ours = {key for key in offered if getattr(getattr(package, key), "__module__", "gittins").startswith("gittins")}
    assert ours - {"TYPE_CHECKING"} <= set(package.__all__)
    assert all(hasattr(package, key) for key in package.__all__)


def result_types(hint):
    yield from (hint,) * dataclasses.is_dataclass(hint)
    parts = typing.get_type_hints(hint).values() if dataclasses.is_dataclass(hint) else typing.get_args(hint)
    for part in parts:
        yield from result_types(part)


@pytest.mark.parametrize("owner", [gittins.Client, gittins.Campaign])
def test_whatever_a_call_returns_can_be_named(owner):
    methods = [method for name, method in inspect.getmembers(owner, inspect.isfunction) if name[0] != "_"]
    returned = {kind for method in methods for kind in result_types(inspect.signature(method).return_annotation)}
    assert len(returned) > 8
    assert all(getattr(gittins, kind.__name__) is kind for kind in returned)


def test_the_manual_names_nothing_private():
    root = Path(__file__).parents[1]
    pages = [root / "README.md", *(page for page in root.glob("docs/*.md") if page.stem != "architecture")]
    named = {name for page in pages for name in re.findall(r"\bgittins\.([a-zA-Z]\w*)", page.read_text())}
    assert len(named) > 10
    assert named <= {*gittins.__all__, "campaigns", "eligible"}  # those two are OpenFeature attributes
