"""Certified bonuses for many Bernoulli states at once.

A sweep at one pay serves every state that shares a prior and a last pull. So the pay is bisected once for
them all: each sweep parts its states into those whose index lies below and those above, and gives each a
tangent (a lower bound) and one end of a chord (an upper bound), as `calibrate` does for a single state.
"""

import math
from dataclasses import fields
from typing import NamedTuple

import numpy as np

from gittins._base.arrays import Floats, Integers, record_type
from gittins._base.jit import inlined, kernel
from gittins.solvers import banded, bernoulli
from gittins.solvers.calibrate import Search, narrow
from gittins.solvers.query import Tolerance

_SEARCH = record_type(**{field.name: np.float64 for field in fields(Search)})
_narrow = inlined(narrow)


class Entries(NamedTuple):
    """Arrays of one length, with an item for each state."""

    pulls: Integers
    successes: Integers
    bonus: Floats
    error: Floats


def solve(
    prior: tuple[float, float],
    gamma: float,
    end: float,
    rows: Integers,
    tolerance: Tolerance,
    part: int = 0,
    parts: int = 1,
) -> Entries:
    """The entries for the states that `rows` pulls from the prior reach.

    A state's horizon is `end` less its pulls. The states are shared among `parts` calls by their index.
    """
    alpha, beta = prior
    pulls = np.repeat(rows, rows + 1)
    successes = np.arange(len(pulls)) - np.repeat(np.cumsum(rows + 1) - rows - 1, rows + 1)
    n, last = alpha + beta, int(rows[-1])
    offsets = (successes * (beta / n) - (pulls - successes) * (alpha / n)) / (n + pulls)  # of each mean

    # The deepest row has the smallest bonuses, and the shallowest the widest posteriors.
    least = min(bernoulli.rough_bonus(alpha + s, beta + last - s, gamma, end - last) for s in (0, last))
    spread = 1.0 / math.sqrt(n + rows[0] + 1.0)
    depth, c = banded.plan(n + last, gamma, end - last, spread, 0.2 * tolerance(least))
    depth += last
    c += math.log(depth / (depth - last))

    sample = np.sort(offsets[:: max(len(offsets) // 9973, 1)])
    edges = [-alpha / n, *(float(sample[len(sample) * i // parts]) for i in range(1, parts)), beta / n]
    problem = (alpha, beta, gamma, end, depth, c)
    keep = np.ones(len(pulls), bool)
    for edge, above in ((part, True), (part + 1, False)):
        if 0 < edge < parts:
            out = np.empty(len(pulls), banded.SURPLUS)
            banded.sweep(*problem, edges[edge], pulls, successes, out)
            keep &= (out["least"] > 0) == above
    pulls, successes, offsets = pulls[keep], successes[keep], offsets[keep]

    bonus, error = np.empty((2, len(pulls)))
    _bisect(*problem, pulls, successes, offsets, edges[part], edges[part + 1], *tolerance, bonus, error)
    for i in np.flatnonzero(np.isnan(bonus)):
        t, s = int(pulls[i]), int(successes[i])
        one = bernoulli.solve(alpha + s, beta + (t - s), gamma, end - t, tolerance, certify=True)
        bonus[i], error[i] = one.bonus, one.error
    return Entries(pulls, successes, bonus, error)


@kernel
def _bisect(
    alpha: float,
    beta: float,
    gamma: float,
    end: float,
    depth: int,
    c: float,
    pulls: Integers,
    successes: Integers,
    offsets: Floats,
    low: float,
    high: float,
    absolute: float,
    relative: float,
    bonus: Floats,
    error: Floats,
) -> None:
    """Fill `bonus` and `error`. A state whose bracket will not close is left NaN."""
    n = alpha + beta
    bonus[:] = np.nan
    searches = np.empty(len(pulls), _SEARCH)
    for place in range(len(pulls)):
        search = searches[place]
        search.lower, search.upper = offsets[place], beta / n
        search.pay_below = search.most_below = search.pay_above = search.most_above = math.nan
    spill, below_depth = banded.spill(gamma, end, depth, c), depth - pulls[-1] if len(pulls) else 0
    rounding = banded.ROUNDING * (8.0 + min(depth, 1.0 / (1.0 - gamma)))
    stack = [(np.arange(len(pulls)), low, high)]
    while stack:
        members, low, high = stack.pop()
        if len(members) == 0:
            continue
        pay = 0.0
        for i in members:
            pay += 0.5 * (max(searches[i].lower, low) + min(searches[i].upper, high))
        pay /= len(members)
        if not low < pay < high:
            continue
        out = np.empty(len(members), banded.SURPLUS)
        deep = depth if end == depth + 1.0 else pulls[members[-1]] + below_depth
        banded.sweep(alpha, beta, gamma, end, deep, c, pay, pulls[members], successes[members], out)

        left, right = np.empty_like(members), np.empty_like(members)
        lefts = rights = 0
        for j, i in enumerate(members):
            search, surplus = searches[i], out[j].least
            most = out[j].most + spill * (abs(pay - offsets[i]) + 0.5 / math.sqrt(n + pulls[i] + 1.0))
            _narrow(search, pay, surplus, out[j].time, most)
            lower, upper = search.lower, search.upper

            least = lower - offsets[i]
            allowed = absolute if relative == math.inf else min(absolute, relative * least)
            half = 0.5 * (upper - lower) + rounding * least + banded.ROUNDING * abs(pay)
            if half <= allowed:
                bonus[i], error[i] = 0.5 * (lower + upper) - offsets[i], half
            elif surplus > 0.0:
                right[rights] = i
                rights += 1
            elif pay - lower > 0.1 * allowed:
                left[lefts] = i
                lefts += 1
        stack.append((left[:lefts], low, pay))
        stack.append((right[:rights], pay, high))
