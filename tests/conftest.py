import csv
import os
from pathlib import Path

import pytest

from gittins import Client
from gittins.cli import main
from processes import Postgres, Server
from stores import Store


@pytest.fixture(scope="session")
def require():
    """Skips a test whose program is not installed, except in CI."""

    def check(program, name):
        if not program:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return program

    return check


@pytest.fixture(scope="session")
def reference():
    """The rows of numbers in a file of tests/reference."""

    def read(name):
        rows = csv.reader((Path(__file__).with_name("reference") / name).read_text().split())
        return [list(map(float, row)) for row in list(rows)[1:]]

    return read


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server("--state", tmp_path_factory.mktemp("state") / "campaigns.db") as running:
        yield running
        assert '"level":"error"' not in running.log


@pytest.fixture
def client(server):
    with Client(server.url) as connected:
        yield connected


@pytest.fixture(scope="session")
def postgres(require):
    require(Postgres.PROGRAM, "PostgreSQL")
    with Postgres() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgres"])
def state(request, tmp_path):
    """A new, empty database of each kind."""
    if request.param == "sqlite":
        return str(tmp_path / "campaigns.db")
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def store(state):
    opened = Store(state)
    yield opened
    opened.close()


@pytest.fixture
def cli(capsys):
    """Runs a command, checks its exit status, and returns its output, or on failure its error."""

    def run(*arguments, status=0):
        code = main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed.err if status else printed.out

    return run
