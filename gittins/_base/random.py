"""Random draws for kernels. A stream is the field `stream` of any record, so its owner can store and replay it."""

import math
from typing import Any

from numba import uint64

from gittins._base.arrays import Floats, Integers
from gittins._base.jit import inlined


@inlined
def uniform(owner: Any) -> float:
    """The next number of the owner's SplitMix64 stream, strictly between 0 and 1."""
    owner.stream += uint64(0x9E3779B97F4A7C15)
    z = owner.stream
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return float((((z ^ (z >> uint64(31))) >> uint64(12)) + 0.5) * 2.0**-52)


@inlined
def highest(scores: Floats, candidates: Integers, first: int, owner: Any) -> tuple[int, int, float]:
    """Move the best of `candidates[first:]` to `candidates[first]`, breaking ties at random.

    Returns that candidate, how many tied for the top score, and the best score among the others.
    """
    top, runner_up, place, ties = scores[uint64(candidates[first])], -math.inf, first, 1
    for i in range(first + 1, len(candidates)):
        score = scores[uint64(candidates[uint64(i)])]
        if score > top:
            top, runner_up, place, ties = score, top, i, 1
        else:
            runner_up = max(runner_up, score)
            ties += score == top
    if ties > 1:
        skip = int(uniform(owner) * ties)
        while skip:
            place += 1
            skip -= scores[candidates[place]] == top
    candidates[first], candidates[place] = candidates[place], candidates[first]
    return candidates[first], ties, runner_up
