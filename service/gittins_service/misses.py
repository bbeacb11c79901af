"""A bounded tally of the queries that no table held, as a grid that would hold them."""

import heapq
import math
from collections.abc import Mapping
from dataclasses import dataclass

from gittins.solvers.posteriors import BERNOULLI
from gittins.solvers.query import Query, Tolerance, look_ahead
from gittins.tables.grid import MAX_LATTICE_LOOK_AHEAD

_KINDS = 2_000
_LISTED = 20
_MAX_ROWS = 1_000


@dataclass(slots=True)
class _Span:
    alpha: float
    beta: float
    size: float = 0.0
    count: int = 0


class Misses:
    """States can share a lattice when their α and β differ by whole numbers."""

    def __init__(self) -> None:
        self._spans: dict[tuple[float, float, Tolerance, float, float], _Span] = {}
        self._beyond = 0

    def note(self, queries: Mapping[Query, list[int]]) -> None:
        for (family, alpha, beta, gamma, horizon, tolerance), places in queries.items():
            if family != BERNOULLI or look_ahead(gamma, horizon) > MAX_LATTICE_LOOK_AHEAD:
                self._beyond += len(places)
                continue
            kind = gamma, horizon, tolerance, round(alpha % 1, 9), round(beta % 1, 9)
            span = self._spans.setdefault(kind, _Span(alpha, beta))
            span.alpha, span.beta = min(span.alpha, alpha), min(span.beta, beta)
            span.size, span.count = max(span.size, alpha + beta), span.count + len(places)
        if len(self._spans) > _KINDS:
            self._spans = dict(self._most_missed(_KINDS // 2))

    def _most_missed(self, count: int) -> list[tuple[tuple[float, float, Tolerance, float, float], _Span]]:
        return heapq.nlargest(count, self._spans.items(), key=lambda item: item[1].count)

    def grid(self) -> str:
        """TOML for `gittins tables build --grid`, most missed first."""
        lines = [f"# Misses that no lattice can hold (Gaussian, or too long a look-ahead): {self._beyond}"]
        for (gamma, horizon, tolerance, _, _), span in self._most_missed(_LISTED):
            size = min(span.size, span.alpha + span.beta + _MAX_ROWS - 1)
            lines += ["", f"[[lattice]]  # {span.count} misses", f"gamma = {gamma!r}"]
            lines += [f"horizon = {horizon:.0f}"] if horizon < math.inf else []
            lines += [f"prior = [{span.alpha!r}, {span.beta!r}]", f"size = {size!r}"]
            lines += [f"tol = {tolerance.absolute!r}"] if tolerance.absolute < math.inf else []
        return "\n".join(lines) + "\n"
