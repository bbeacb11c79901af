"""What the benchmarks share."""

import contextlib
import json
import re
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gittins import Arm
from processes import GITTINS

Figures = Iterator[tuple[str, float, str]]


def seconds(call: Callable[[], object], budget: float = 0.5) -> float:
    """The best of up to five timings, after one call to warm up."""
    once = timeit.timeit(call, number=1)
    number = max(int(budget / 5 / min(once, timeit.timeit(call, number=1))), 1)
    return min(timeit.repeat(call, number=number, repeat=5 if once < 1 else 1)) / number


def ads(count: int, seed: int = 0) -> list[Arm]:
    """Rates from 0.1% to 5%, and from a thousand to ten million impressions."""
    rng = np.random.default_rng(seed)
    shown = (10 ** rng.uniform(3, 7, count)).astype(int)
    clicks = rng.binomial(shown, 10 ** rng.uniform(-3, -1.3, count))
    return [Arm(f"ad {i}", int(c), int(n)) for i, (c, n) in enumerate(zip(clicks, shown, strict=True))]


def megabytes(pid: int, field: str = "VmHWM") -> float:
    """A process's peak memory, or with VmRSS its present memory."""
    return int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def command_cost(*arguments: str) -> tuple[float, float]:
    """The seconds and peak megabytes of a gittins command."""
    started, peak = time.perf_counter(), 0.0
    with subprocess.Popen([*GITTINS, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        while child.poll() is None:
            with contextlib.suppress(IndexError):  # it has just ended
                peak = megabytes(child.pid)
            time.sleep(0.02)
    if child.returncode:
        raise RuntimeError(f"gittins {' '.join(arguments)} failed")
    return time.perf_counter() - started, peak


class Load(NamedTuple):
    rate: float
    p99_ms: float


def load(url: str, paths: list[str], body: Any, connections: int = 64, duration: int = 4) -> Load:
    """POSTs to the paths in turn with wrk. Any @ID@ in the body becomes a fresh id, and @SEGMENT@ one of 1,000."""
    script = f"""
        local paths, body, n = {{{",".join(map(json.dumps, paths))}}}, [==[{json.dumps(body)}]==], 0
        local fresh, run = body:find("@%u+@"), os.time()
        local function make()
          n = n + 1
          local sent = fresh and body:gsub("@ID@", run .. "-" .. n):gsub("@SEGMENT@", n % 1000) or body
          return wrk.format("POST", paths[n * 7919 % #paths + 1], {{["Content-Type"] = "application/json"}}, sent)
        end
        local ready = {{}}
        function init() for i = 1, fresh and 0 or #paths do ready[i] = make() end end
        function request()
          if fresh then return make() end
          n = n + 1
          return ready[n % #ready + 1]
        end
        function done(summary, latency)
          local e = summary.errors
          local failed = e.connect + e.read + e.write + e.status + e.timeout
          print("RESULT", summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000, failed)
        end
    """
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as file:
        file.write(script)
        file.flush()
        command = ["wrk", "-t1", f"-c{connections}", f"-d{duration}", "--timeout", "30", "-s", file.name, url]
        rate, p99, failed = map(float, subprocess.check_output(command, text=True).split("RESULT")[1].split())
    if failed:
        raise RuntimeError(f"{failed:.0f} requests to {paths[0]} failed")
    return Load(rate, p99)
