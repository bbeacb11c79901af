"""Policies by name."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from gittins._base.arrays import Floats
from gittins.errors import InputError
from gittins.policy.scores import Rule
from gittins.simulation import heuristics, indexed
from gittins.simulation.optimum import Optimum
from gittins.simulation.scenario import Scenario
from gittins.simulation.view import View

# Scores with a row for each run and a column for each arm. The highest is played, and ties break at random.
Policy = Callable[[View], Floats]

_DEFAULTS = {"default": True, "default-no-budget": False}  # whether the budget is known
_PLAIN: dict[str, Policy] = {
    "gittins-finite": indexed.finite,
    "gittins-variable": indexed.variable,
    "thompson": heuristics.thompson,
    "thompson-corrected": heuristics.thompson_corrected,
    "bayes-ucb": heuristics.bayes_ucb,
    "ucb1": heuristics.ucb1,
    "softmax:1/t": heuristics.cooling_softmax,
    "greedy": heuristics.greedy,
    "uniform": heuristics.uniform,
}
# Each with the most that its parameter may be.
_WITH_PARAMETER: dict[str, tuple[Callable[[float, View], Floats], float]] = {
    "gittins": (indexed.fixed, 1.0 - 1e-8),
    "epsilon-greedy": (heuristics.epsilon_greedy, 1.0),
    "epsilon-t-greedy": (heuristics.epsilon_t_greedy, 1e12),
    "softmax": (heuristics.softmax, math.inf),
}


def named(name: str, scenario: Scenario) -> Policy:
    if name in _DEFAULTS:
        rule = Rule(numeric=float(scenario.sigma is not None), forgets=float(scenario.half_life < math.inf))
        return partial(indexed.default, rule, _DEFAULTS[name])
    if name in _PLAIN:
        return _PLAIN[name]
    if name == "optimal":
        if scenario.block > 1 or scenario.late or scenario.half_life < math.inf or scenario.sigma is not None:
            raise InputError("'optimal' needs clicks that come at once, blocks of 1 and no half-life", "policies")
        prior = np.ones(scenario.arms)
        return Optimum(prior, prior, scenario.values, scenario.impressions, 1.0)
    kind, _, text = str(name).partition(":")
    if kind not in _WITH_PARAMETER:
        known = [*_DEFAULTS, *_PLAIN, "optimal", *(f"{each}:X" for each in _WITH_PARAMETER)]
        raise InputError(f"{name!r} is not one of {', '.join(known)}", "policies")
    policy, most = _WITH_PARAMETER[kind]
    try:
        parameter = float(text)
    except ValueError:
        parameter = math.nan
    if not 0 <= parameter <= most:
        raise InputError(f"{name!r} needs a number from 0 to {most:.9g} after the colon", "policies")
    return partial(policy, parameter)
