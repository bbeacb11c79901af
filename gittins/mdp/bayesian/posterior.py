"""One hypothesis, drawn from the posterior of Strens (2000, section 4).

Transitions. A state and action may lead to each successor seen so far, and to one more, picked evenly from
the allowed states not yet seen. The probabilities over those are Dirichlet(count + 1).

Rewards are Gaussian. After n of them, with mean m and summed squared deviations S, the precision 1/σ² is
χ²(n)/(S + σ₀²) and the mean is N(m, σ²/n): that is m + t(n)·√(S + σ₀²)/n, with t Student's. Before the first,
the precision is χ²(2)/σ₀² and the mean is N(μ₀, σ²): that is μ₀ + t(2)·σ₀/√2.

Unless they are given, μ₀ and σ₀ follow the rewards seen so far, whose mean is M and whose standard deviation is s:

    μ₀ = M + s,   σ₀ = J·f + s/10

So an untried action looks better than the average. J is the typical size of a surprise in one pair's rewards, weighted
by its square: where a click is rare, J is still the size of a click. f is the share of the tried pairs that have paid
two different rewards, so a few noisy pairs do not cast doubt on many steady ones. Until two rewards differ, s is |M|,
or else 1. Scaling every reward scales μ₀ and σ₀ with it.
"""

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gittins._base.jit import inlined, kernel
from gittins.mdp.bayesian.observations import Observations
from gittins.mdp.bayesian.sweeping import NONE, Model, link

# A state may lead to `allowed[first : first + size]`. A terminal state has a `size` of 0.
SPAN = np.dtype([("first", "i8"), ("size", "i8")])
STEADY_SHARE = 0.1  # σ₀/s where no pair is noisy


class Prior(NamedTuple):
    """`mean` is μ₀ and `sigma` is σ₀. Either is NaN where it follows the rewards seen."""

    mean: float
    sigma: float
    spans: NDArray[Any]
    allowed: NDArray[np.int64]


def new_prior(
    mean: float | None,
    sigma: float | None,
    states: int,
    successors: Sequence[Collection[int]] | None = None,
    terminal: Collection[int] = (),
) -> Prior:
    """`mean` is μ₀ and `sigma` is σ₀, or None to adapt. Without `successors`, any state may follow any other."""
    spans = np.zeros(states, SPAN)
    if successors is None:
        spans["size"] = states
        allowed = list(range(states))
    else:
        spans["size"] = [len(row) for row in successors]
        spans["first"] = spans["size"].cumsum() - spans["size"]
        allowed = [target for row in successors for target in sorted(row)]
    spans["size"][list(terminal)] = 0
    return Prior(
        math.nan if mean is None else mean, math.nan if sigma is None else sigma, spans, np.array(allowed, np.int64)
    )


@kernel
def mean_and_sigma(prior: Prior, observations: Observations) -> tuple[float, float]:
    """μ₀ and σ₀ as they stand."""
    overall = observations.rewards[0]
    spread = math.sqrt(overall["squares"] / max(overall["visits"], 1)) or abs(overall["mean"]) or 1.0
    noise = 0.0
    if overall["surprise_2"] > 0:
        noise = (
            math.sqrt(overall["surprise_4"] / overall["surprise_2"]) * overall["noisy_pairs"] / overall["tried_pairs"]
        )
    mean = overall["mean"] + spread if math.isnan(prior.mean) else prior.mean
    sigma = noise + STEADY_SHARE * spread if math.isnan(prior.sigma) else prior.sigma
    return mean, sigma


@inlined
def _mean_reward(pair: Any, mean: float, sigma: float, rng: np.random.Generator) -> float:
    n = pair["visits"]
    if n == 0:
        return mean + rng.standard_t(2.0) * sigma / math.sqrt(2)
    drawn: float = pair["mean"] + rng.standard_t(float(n)) * math.sqrt(pair["squares"] + sigma**2) / n
    return drawn


@kernel
def draw(hypothesis: Model, observations: Observations, prior: Prior, gamma: float, rng: np.random.Generator) -> None:
    """Fill `hypothesis` with a new draw, its V the maximum-likelihood one and its heap not yet ranked.

    It needs room for the edges of `observations`, and one more for each state and action.
    """
    q, nodes, edges, _ = hypothesis
    pairs, tallies, likeliest = observations.pairs, observations.tallies, observations.model
    mean, sigma = mean_and_sigma(prior, observations)
    states, actions = q.shape
    for state in range(states):
        nodes[state]["value"] = likeliest.nodes[state]["value"]
        nodes[state]["first_in"] = NONE
    seen_by = np.full(states, NONE)
    end = 0
    for state in range(states):
        span = prior.spans[state]
        if span["size"] == 0:
            continue
        for action in range(actions):
            pair, first = pairs[state, action], end
            slot = pair["first_out"]
            while slot != NONE:
                target = likeliest.edges[slot]["target"]
                seen_by[target] = first
                link(hypothesis, end, state, action, target)
                edges[end]["probability"] = rng.standard_gamma(tallies[slot]["count"] + 1.0)
                end += 1
                slot = tallies[slot]["next_out"]
            if end - first < span["size"]:
                while True:
                    target = prior.allowed[span["first"] + int(rng.random() * span["size"])]
                    if seen_by[target] != first:
                        break
                link(hypothesis, end, state, action, target)
                edges[end]["probability"] = rng.standard_exponential()
                end += 1

            total = future = 0.0
            for slot in range(first, end):
                total += edges[slot]["probability"]
            for slot in range(first, end):
                edge = edges[slot]
                edge["probability"] /= total
                future += edge["probability"] * nodes[edge["target"]]["value"]
            q[state, action] = _mean_reward(pair, mean, sigma, rng) + gamma * future
