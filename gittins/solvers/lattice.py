"""Certified bonuses for many Bernoulli states at once.

A sweep at one pay serves every state that shares a prior and a last pull. So the pay is bisected once for
them all: each sweep parts its states into those whose index lies below and those above, and gives each a
tangent (a lower bound) and one end of a chord (an upper bound), as `calibrate` does for a single state.
"""

import math

import numpy as np

from gittins._base.arrays import Floats, Integers
from gittins._base.jit import kernel
from gittins.solvers import banded, bernoulli
from gittins.solvers.query import Tolerance

_LOWER, _UPPER, _PAY_BELOW, _MOST_BELOW, _PAY_ABOVE, _MOST_ABOVE = range(6)


def solve(
    prior: tuple[float, float],
    gamma: float,
    end: float,
    rows: Integers,
    tolerance: Tolerance,
    part: int = 0,
    parts: int = 1,
) -> Floats:
    """Rows (pulls, successes, bonus, error) for the states that `rows` pulls from the prior reach.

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
            out = np.empty((3, len(pulls)))
            banded.sweep(*problem, edges[edge], pulls, successes, out)
            keep &= (out[0] > 0) == above
    pulls, successes, offsets = pulls[keep], successes[keep], offsets[keep]

    found = np.empty((4, len(pulls)))
    found[0], found[1] = pulls, successes
    _bisect(*problem, pulls, successes, offsets, edges[part], edges[part + 1], *tolerance, found[2], found[3])
    for i in np.flatnonzero(np.isnan(found[2])):
        t, s = int(pulls[i]), int(successes[i])
        one = bernoulli.solve(alpha + s, beta + (t - s), gamma, end - t, tolerance, certify=True)
        found[2:, i] = one.bonus, one.error
    return found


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
    states = np.full((len(pulls), 6), np.nan)
    states[:, _LOWER], states[:, _UPPER] = offsets, beta / n
    spill, below_depth = banded.spill(gamma, end, depth, c), depth - pulls[-1] if len(pulls) else 0
    rounding = banded.ROUNDING * (8.0 + min(depth, 1.0 / (1.0 - gamma)))
    stack = [(np.arange(len(pulls)), low, high)]
    while stack:
        members, low, high = stack.pop()
        if len(members) == 0:
            continue
        pay = 0.0
        for i in members:
            pay += 0.5 * (max(states[i, _LOWER], low) + min(states[i, _UPPER], high))
        pay /= len(members)
        if not low < pay < high:
            continue
        out = np.empty((3, len(members)))
        deep = depth if end == depth + 1.0 else pulls[members[-1]] + below_depth
        banded.sweep(alpha, beta, gamma, end, deep, c, pay, pulls[members], successes[members], out)

        left, right = np.empty_like(members), np.empty_like(members)
        lefts = rights = 0
        for j, i in enumerate(members):
            state, surplus = states[i], out[0, j]
            most = out[2, j] + spill * (abs(pay - offsets[i]) + 0.5 / math.sqrt(n + pulls[i] + 1.0))
            lower, upper = max(state[_LOWER], pay + surplus / out[1, j]), state[_UPPER]
            if most > 0.0:
                state[_PAY_BELOW], state[_MOST_BELOW] = pay, most
                upper = min(upper, pay + most)
            else:
                state[_PAY_ABOVE], state[_MOST_ABOVE] = pay, most
                upper = min(upper, pay)
            fall = state[_MOST_BELOW] / (state[_MOST_BELOW] - state[_MOST_ABOVE])
            if fall > 0.0:
                upper = min(upper, state[_PAY_BELOW] + (state[_PAY_ABOVE] - state[_PAY_BELOW]) * fall)
            state[_LOWER], state[_UPPER] = lower, upper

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
