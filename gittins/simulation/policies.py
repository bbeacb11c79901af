"""Policies by name."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from gittins._base.arrays import Floats
from gittins.errors import InputError
from gittins.simulation import heuristics, indexed
from gittins.simulation.campaign_player import CampaignPlayer
from gittins.simulation.optimum import Optimum
from gittins.simulation.scenario import Scenario
from gittins.simulation.traffic import Traffic
from gittins.simulation.view import Policy, View, ViewPlayer
from gittins.simulation.world import World

# Plays every run of a world to its end, and reports the decisions that it makes as it goes.
Player = Callable[[Scenario, World, np.random.Generator, Callable[[int], None]], None]

_PLAYERS: dict[str, Player] = {
    "default": CampaignPlayer(),
    "default-no-budget": CampaignPlayer(budget_known=False),
    "thompson-by-segment": ViewPlayer(heuristics.thompson, by_segment=True),
}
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


def player(policy: str | Policy | CampaignPlayer | ViewPlayer, scenario: Scenario) -> Player:
    if isinstance(policy, CampaignPlayer | ViewPlayer):
        return policy
    return ViewPlayer(policy) if callable(policy) else _PLAYERS.get(policy) or ViewPlayer(_named(policy, scenario))


def _named(name: str, scenario: Scenario) -> Policy:
    if name in _PLAIN:
        return _PLAIN[name]
    if name == "optimal":
        if (
            scenario.block > 1
            or scenario.late
            or scenario.half_life < math.inf
            or scenario.sigma is not None
            or scenario.traffic != Traffic()
        ):
            raise InputError(
                "'optimal' needs steady clicks that come at once, blocks of 1 and no half-life", "policies"
            )
        prior = np.ones(scenario.arm_count)
        return Optimum(prior, prior, scenario.values, scenario.impressions, 1.0)
    kind, _, text = str(name).partition(":")
    if kind not in _WITH_PARAMETER:
        known = [*_PLAYERS, *_PLAIN, "optimal", *(f"{each}:X" for each in _WITH_PARAMETER)]
        raise InputError(f"{name!r} is not one of {', '.join(known)}", "policies")
    policy, most = _WITH_PARAMETER[kind]
    try:
        parameter = float(text)
    except ValueError:
        parameter = math.nan
    if not 0 <= parameter <= most:
        raise InputError(f"{name!r} needs a number from 0 to {most:.9g} after the colon", "policies")
    return partial(policy, parameter)
