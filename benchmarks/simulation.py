"""The simulator."""

import os
import subprocess
import time

import numpy as np

from gittins import Arm
from gittins.simulation import Scenario, optimal_values, simulate
from processes import GITTINS
from timing import Figures, seconds


def run() -> Figures:
    bed = Scenario(np.random.default_rng(0).beta(4, 4, (10_000, 10)), 1_000, block=1)
    for policy in ("gittins:0.95", "default", "thompson"):
        simulate(Scenario([0.1, 0.2], 10), [policy])
        started = time.process_time()
        simulate(bed, [policy], runs=1)
        yield f"{policy}, 10 arms", 10 / (time.process_time() - started), "million decisions a second a core"

    subprocess.run([*GITTINS, "simulate", "--testbed", "--runs", "2"], capture_output=True, check=True)
    started, quiet = time.perf_counter(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*GITTINS, "simulate", "--testbed"], **quiet) as child:
        usage = os.wait4(child.pid, 0)[2]
    yield "gittins simulate --testbed", time.perf_counter() - started, "s"
    yield "  peak memory", usage.ru_maxrss / 1024, "MB"
    yield "optimal_values, 2 arms and 150 pulls", seconds(lambda: optimal_values([Arm("a"), Arm("b")], 150)), "s"
