"""The policies that the index is compared with (McInerney 2014, section 7.4). Each returns scores.

Greedy, softmax and UCB1 rate an arm by its sample mean, and try each arm once first. The Bayesian ones give
clicks a uniform prior, and Gaussian rewards a flat one and their true sigma.
"""

import math

import numpy as np

from gittins._base.arrays import Floats
from gittins.simulation.view import View

_UNTRIED = 1e-300  # stands for a count of 0, so that an untried arm's doubt is vast


def _mean(view: View) -> Floats:
    return np.where(view.impressions > 0, view.rewards / (view.impressions + _UNTRIED), 1e150)


def _deviation(view: View) -> Floats:
    return np.asarray((1.0 if view.sigma is None else view.sigma) / np.sqrt(view.impressions + _UNTRIED))


def uniform(view: View) -> Floats:
    return np.zeros(view.impressions.shape)


def greedy(view: View) -> Floats:
    return view.values * _mean(view)


def epsilon_greedy(epsilon: float, view: View) -> Floats:
    """With chance ε, an arm other than the greedy one."""
    scores = greedy(view)
    exploring = np.flatnonzero(view.rng.random(len(scores)) < epsilon)
    leaders = scores[exploring].argmax(axis=1)
    scores[exploring] = 0.0
    scores[exploring, leaders] = -1.0
    return scores


def epsilon_t_greedy(scale: float, view: View) -> Floats:
    """ε = min(1, scale·K/t) at the t-th impression, where `scale` is Auer's c/d²."""
    return epsilon_greedy(scale * len(view.values) / (view.served + 1), view)


def softmax(temperature: float, view: View) -> Floats:
    """The highest of score + temperature × Gumbel noise is a draw from the Boltzmann distribution."""
    if temperature in (0.0, math.inf):
        return uniform(view) if temperature else greedy(view)
    return greedy(view) - temperature * np.log(view.rng.standard_exponential(view.impressions.shape))


def cooling_softmax(view: View) -> Floats:
    return softmax(1.0 / (view.served + 1), view)


def ucb1(view: View) -> Floats:
    average = view.rewards / (view.impressions + _UNTRIED)
    return view.values * (average + math.sqrt(2.0 * math.log(max(view.served, 2))) * _deviation(view))


def bayes_ucb(view: View) -> Floats:
    """The posterior's quantile at 1 − 1/t."""
    from scipy.special import betaincinv, ndtri

    level = 1.0 - 1.0 / (view.served + 2)
    if view.sigma is None:
        return np.asarray(view.values * betaincinv(view.clicks + 1.0, view.impressions - view.clicks + 1.0, level))
    return np.asarray(view.values * (_mean(view) + ndtri(level) * _deviation(view)))


def thompson(view: View) -> Floats:
    """An impression with no click yet counts as a miss."""
    return _sample(view, view.impressions)


def thompson_corrected(view: View) -> Floats:
    """With a correction for late clicks, from their true delays."""
    return _sample(view, view.exposure)


def _sample(view: View, exposure: Floats) -> Floats:
    if view.sigma is None:
        growth = (view.impressions + 2.0) / (exposure + 2.0)
        chance = view.rng.beta((view.clicks + 1.0) * growth, (np.maximum(exposure - view.clicks, 0.0) + 1.0) * growth)
        return view.values * (chance * _sample_basket(view) if view.basket_sigma else chance)
    mean = np.where(view.impressions > 0, view.rewards / np.maximum(exposure, 1.0), 1e160)
    return view.values * view.rng.normal(mean, _deviation(view))


def _sample_basket(view: View) -> Floats:
    """The typical amount, from lognormal baskets of their true shape. Its logarithm has the prior N(0, 1)."""
    precision = 1.0 + view.clicks / view.basket_sigma**2
    return np.exp(view.rng.normal(view.log_rewards / view.basket_sigma**2 / precision, precision**-0.5))
