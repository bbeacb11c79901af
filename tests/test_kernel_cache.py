import shutil
import subprocess
import sys
from pathlib import Path

import gittins
from processes import clean_environment

KERNEL = """
from gittins.jit import kernel
from gittins.trial.constants import ANSWER

@kernel
def answer():
    return ANSWER
"""


def test_a_kernel_is_compiled_again_when_a_constant_in_a_plain_module_changes(tmp_path):
    trial = shutil.copytree(Path(gittins.__file__).parent, tmp_path / "gittins", ignore=lambda *_: ["__pycache__"])
    trial /= "trial"
    trial.mkdir()
    (trial / "compiled.py").write_text(KERNEL)
    code = "from gittins.trial.compiled import answer; print(answer(), sum(answer.stats.cache_hits.values()))"

    def answer_and_cache_hits(constant):
        (trial / "constants.py").write_text(f"ANSWER = {constant}\n")
        command = [sys.executable, "-B", "-c", code]
        return subprocess.check_output(command, cwd=tmp_path, env=clean_environment(), text=True).split()

    assert [answer_and_cache_hits(constant) for constant in (1, 1, 2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
