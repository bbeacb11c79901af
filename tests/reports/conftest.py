import pytest

from gittins.reports import load_report


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a new file, and returns its path."""

    def save(content):
        path = tmp_path / "report.csv"
        path.unlink(missing_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    return lambda content, **options: load_report(saved(content), breakdown=False, **options).arms


@pytest.fixture
def load(saved):
    return lambda content, **options: load_report(saved(content), **options)
