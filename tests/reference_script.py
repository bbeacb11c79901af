"""scripts/build_reference.py as a module, for the tests that use its lists of names and commands."""

import runpy
from pathlib import Path
from types import SimpleNamespace

build_reference = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "build_reference.py")))
