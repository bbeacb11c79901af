"""Prometheus metrics. With several workers they are summed through PROMETHEUS_MULTIPROC_DIR."""

import os
from functools import cache

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, generate_latest, multiprocess

_REQUESTS = Histogram(
    "gittins_request_seconds",
    "Time to answer a request",
    ["method", "route", "status"],
    buckets=(1e-4, 2.5e-4, 1e-3, 2.5e-3, 0.01, 0.025, 0.1, 1, 10),
)
_STATES = Counter("gittins_states", "States looked up, by what answered", ["answered_by"])
FROM_TABLES, FROM_SOLVER = _STATES.labels("tables"), _STATES.labels("solver")
SOLVES = Counter("gittins_solves", "Solves run, after the cache and the sharing of identical queries")
TABLE_SWAPS = Counter("gittins_table_swaps", "Changes to the table files", ["outcome"])


@cache
def request_timer(method: str, route: str, status: int) -> Histogram:
    return _REQUESTS.labels(method, route, status)


def exposition() -> bytes:
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(REGISTRY)
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)
