import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gittins
from processes import clean_environment

KERNEL = """
from gittins._base.jit import kernel
from gittins.trial.constants import ANSWER

@kernel
def answer():
    return ANSWER
"""


@pytest.fixture
def trial(tmp_path):
    """A folder with one kernel, in a copy of the package."""
    folder = shutil.copytree(Path(gittins.__file__).parent, tmp_path / "gittins", ignore=lambda *_: ["__pycache__"])
    (folder / "trial").mkdir()
    (folder / "trial/compiled.py").write_text(KERNEL)
    return folder / "trial"


def answer_and_cache_hits(trial, constant=1, **options):
    (trial / "constants.py").write_text(f"ANSWER = {constant}\n")
    code = "from gittins.trial.compiled import answer; print(answer(), sum(answer.stats.cache_hits.values()))"
    command = [sys.executable, "-B", "-c", code]
    printed = subprocess.check_output(command, cwd=trial.parents[1], env=clean_environment(), **options)
    return tuple(map(int, printed.split()))


def test_a_kernel_is_compiled_again_when_a_constant_in_a_plain_module_changes(trial):
    assert [answer_and_cache_hits(trial, constant) for constant in (1, 1, 2)] == [(1, 0), (1, 1), (2, 0)]


def test_a_kernel_is_kept_when_a_module_that_it_does_not_import_changes(trial):
    answer_and_cache_hits(trial)
    (trial.parent / "markov.py").write_text("")
    assert answer_and_cache_hits(trial) == (1, 1)


def test_a_damaged_or_full_cache_costs_only_a_compile(trial):
    assert answer_and_cache_hits(trial, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))) == (1, 0)
    assert answer_and_cache_hits(trial) == (1, 0)
    (cached,) = trial.glob("__pycache__/*.kernel")
    whole = cached.read_bytes()
    for damaged in (whole[:100], whole[:900] + bytes([whole[900] ^ 1]) + whole[901:]):
        cached.write_bytes(damaged)
        assert answer_and_cache_hits(trial) == (1, 0)
    assert answer_and_cache_hits(trial) == (1, 1)
