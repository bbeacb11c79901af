"""Who is winning a campaign: the standings of the arms that play, under the beliefs that reports use."""

import math
from typing import NamedTuple

import numpy as np

from gittins._base.arrays import Floats
from gittins.policy.beliefs import Belief
from gittins.policy.exposures import Exposures, has_known_sigma
from gittins.policy.records import Model
from gittins.policy.standings import intervals, standings
from gittins.solvers.posteriors import BETA, NORMAL, States

_LEAST_CLICKS = 20  # before which the loss from stopping is mostly the prior's guess
_LEAST_MISSES = 0.5  # the β of a rate that the model puts at 1 or above


class Contest(NamedTuple):
    """The arrays have an entry for each arm; one that does not play has no chance, and its loss is NaN.

    `leader` is the playing arm with the least expected loss, or −1 before any reward. Showing it alone would lose the
    share `stopping_loss` of the earnings, which is infinite while there are too few clicks to say.
    """

    probability_best: Floats
    expected_loss: Floats
    rate: Floats
    lower: Floats
    upper: Floats
    leader: int
    stopping_loss: float


class _Rates(NamedTuple):
    """Under one belief: each arm's chance of a click, the variance of its logarithm, and its own part of that."""

    weight: float
    mean: Floats
    variance: Floats
    own_variance: Floats


def contest(exposures: Exposures, beliefs: list[Belief], segment: int) -> Contest:
    """In one segment, or with −1 over them all. `beliefs` is empty where the policy's posterior is to be used."""
    model, playing = exposures.model, np.flatnonzero(exposures.model.evidence.arms["playing"])
    values, mixture = model.evidence.arms["value"], _rates(exposures, beliefs, segment)
    chances, losses, worths = np.zeros((3, len(values)))
    for rates in mixture if len(playing) else []:
        states, scales = _posteriors(model, rates.mean, rates.own_variance)
        among = States(states.family, *(None if field is None else field[playing] for field in states[1:]))  # type: ignore[arg-type]
        found = standings(among, (values * scales)[playing])
        chances[playing] += rates.weight * found.probability_best
        losses[playing] += rates.weight * found.expected_loss
        worths += rates.weight * values * scales * states.mean
    losses[~model.evidence.arms["playing"]] = math.nan

    leader, stopping_loss = -1, math.inf
    if len(playing) and exposures.has_clicks:
        leader = int(playing[np.argmax(worths[playing])])
        stopping_loss = losses[leader] / max(abs(worths[leader]), 1e-200)
        if segment < 0 and not has_known_sigma(model):
            stopping_loss += exposures.gain_from_segments(playing, worths[playing])
        if model.evidence.arms["clicks"].sum(dtype=float) < _LEAST_CLICKS:
            stopping_loss = math.inf
    return Contest(
        np.minimum(chances, 1.0), losses, *_rates_with_intervals(exposures, mixture), leader, float(stopping_loss)
    )


def amounts(model: Model) -> tuple[Floats, Floats]:
    """Each arm's mean reward for a click, or with a known sigma for an impression, and the variance of that mean."""
    arms, rules = model.fit.arms, model.rules[0]
    if has_known_sigma(model):
        return arms["amount"], rules["sigma"] ** 2 / np.maximum(arms["amount_weight"], 1.0)
    return arms["amount"], arms["amount_noise"] ** 2 / np.maximum(arms["amount_weight"], 1e-300)


def _rates(exposures: Exposures, beliefs: list[Belief], segment: int) -> list[_Rates]:
    alpha, beta = (exposures.model.fit.arms[name] for name in ("alpha", "beta"))
    plain = [_Rates(belief.weight, *belief.rates_now(exposures.present)) for belief in beliefs]
    audience, mixes = exposures.audience(segment), exposures.slot_mixes
    best_known = mixes[np.argmax(exposures.clicks.sum(axis=1))]
    whole, own = (audience.variances + exposures.slot_variance(weights) for weights in (mixes, mixes - best_known))
    return [
        _Rates(rates.weight, rates.mean * audience.factors, rates.variance + whole, rates.own_variance + own)
        for rates in plain or [_Rates(1.0, alpha / (alpha + beta), 1.0 / alpha, 1.0 / alpha)]
    ]


def _posteriors(model: Model, rates: Floats, variances: Floats) -> tuple[States, Floats]:
    """The posteriors of the rewards for an impression, each of which is to be multiplied by a scale."""
    (amount, doubt), ones = amounts(model), np.ones(len(rates))
    if has_known_sigma(model):
        return NORMAL.states(amount, ones, np.sqrt(doubt)), ones
    alpha = 1.0 / variances
    beta = np.maximum(alpha * (1.0 / rates - 1.0), np.minimum(alpha, _LEAST_MISSES))
    chance = BETA.states(alpha, beta)
    if not model.rules[0]["numeric"]:
        return chance, ones
    relative = beta / alpha / (alpha + beta + 1.0)  # the chance's variance over its squared mean
    mean, variance = amount * chance.mean, chance.mean**2 * (amount**2 * relative + doubt * (1.0 + relative))
    if np.all(amount > np.sqrt(doubt)):  # a Beta with a vast β is a Gamma, which is skewed as a product is
        shape = mean**2 / variance
        return BETA.states(shape, shape * 1e6), mean * (1.0 + 1e6)
    return NORMAL.states(mean, ones, np.sqrt(variance)), ones


def _rates_with_intervals(exposures: Exposures, mixture: list[_Rates]) -> tuple[Floats, Floats, Floats]:
    """Each arm's mean reward for an impression, and the ends of its 95% interval."""
    model = exposures.model
    if not exposures.has_clicks and math.isnan(model.rules[0]["prior_alpha"]) and not has_known_sigma(model):
        shown = exposures.ripe.sum(axis=1)  # nothing is known of the rates' size but that they gave no click
        return np.zeros(len(shown)), np.zeros(len(shown)), intervals(BETA.states(np.ones(len(shown)), 1.0 + shown))[1]
    mean = sum(rates.weight * rates.mean for rates in mixture)
    variance = sum(rates.weight * (rates.variance + np.log(rates.mean / mean) ** 2) for rates in mixture)
    states, scales = _posteriors(model, np.asarray(mean), np.asarray(variance))
    lower, upper = intervals(states)
    return scales * states.mean, scales * lower, scales * upper
