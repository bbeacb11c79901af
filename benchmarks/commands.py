"""Commands, each from the start of its process, once the kernels are in the cache."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from processes import GITTINS, Server
from timing import Figures, ads, seconds


def index_against_imports() -> Figures:
    """`gittins index` from a table, beside the imports that it cannot do without."""
    imports = seconds(partial(subprocess.run, [sys.executable, "-c", "import numpy, h5py"], check=True), 2)
    yield 'python -c "import numpy, h5py"', imports, "s"

    def index(arguments: str, **environment: str) -> None:
        command = [*GITTINS, "index", *arguments.split()]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | environment)

    def first_index() -> None:
        with tempfile.TemporaryDirectory() as empty:
            index("47 12198 --horizon 1e6", NUMBA_CACHE_DIR=empty)

    for state in ("47 12198 --horizon 1e6", "12 90 --gamma 0.99", "2 3 --horizon 50", "--normal 0 1 1 --gamma 0.99"):
        yield f"  gittins index {state}", seconds(partial(index, state), 2) / imports, "x the time"
    yield "  the first of those with no kernel in the cache", seconds(first_index, 2) / imports, "x the time"


def run() -> Figures:
    yield from index_against_imports()
    with tempfile.TemporaryDirectory() as folder:
        for count in (4, 10_000):
            rows = (f"{arm.id},{arm.impressions},{arm.clicks}\n" for arm in ads(count))
            Path(folder, f"{count}-ads.csv").write_text("ad,impressions,clicks\n" + "".join(rows))
        chain = np.random.default_rng(0).dirichlet(np.ones(1_000), 1_000)
        np.savetxt(Path(folder, "1000-states.csv"), np.column_stack([chain, chain[0]]), delimiter=",")
        for command in (
            "--help",
            "index 47 12198 --horizon 1e6",
            "index 2.5 7.25 --gamma 0.99",
            "choose 4-ads.csv",
            "choose 10000-ads.csv",
            "choose 10000-ads.csv --count 1e6",
            "prior 10000-ads.csv",
            "markov 1000-states.csv --gamma 0.9",
            "simulate 4-ads.csv --impressions 1e6 --delay 5000",
            "plot",
            "tables verify",
            "tables export",
        ):
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            call = partial(subprocess.run, [*GITTINS, *command.split()], cwd=folder, check=True, **quiet)
            yield f"gittins {command}", seconds(call), "s"
        for _ in range(2):
            started = time.perf_counter()
            with Server("--state", Path(folder, "campaigns.db")):
                ready = time.perf_counter() - started
        yield "gittins serve, until it is ready", ready, "s"
