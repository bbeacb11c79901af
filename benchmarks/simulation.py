"""The simulator."""

import time

import numpy as np

from gittins import Arm
from gittins.simulation import Scenario, optimal_values, simulate
from timing import Figures, command_cost, seconds


def run() -> Figures:
    bed = Scenario(np.random.default_rng(0).beta(4, 4, (10_000, 10)), 1_000, block=1)
    for policy in ("gittins:0.95", "default", "thompson"):
        simulate(Scenario([0.1, 0.2], 10), [policy])
        started = time.process_time()
        simulate(bed, [policy], runs=1)
        yield f"{policy}, 10 arms", 10 / (time.process_time() - started), "million decisions a second a core"

    command_cost("simulate", "--testbed", "--runs", "2")
    took, peak = command_cost("simulate", "--testbed")
    yield "gittins simulate --testbed", took, "s"
    yield "  peak memory", peak, "MB"
    yield "optimal_values, 2 arms and 150 pulls", seconds(lambda: optimal_values([Arm("a"), Arm("b")], 150)), "s"
