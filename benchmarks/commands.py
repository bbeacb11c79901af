"""Commands, each from the start of its process, once the kernels are in the cache."""

import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from processes import GITTINS, Server
from timing import Figures, ads, seconds


def run() -> Figures:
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
