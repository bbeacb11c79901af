"""Slow, obvious references. Nothing here imports the product."""

import functools
import math

import numpy as np


def bisect(surplus, low, high, steps=52):
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (middle, high) if surplus(middle) > 0 else (low, middle)
    return (low + high) / 2


def bernoulli_surplus(alpha, beta, gamma, horizon, pay):
    """What trying the arm gains over retiring on the pay, by backward induction over the whole triangle."""
    pulls = horizon or math.ceil(30 / -math.log(gamma))
    value = np.zeros(pulls + 1)
    for t in range(pulls - 1, -1, -1):
        mean = (alpha + np.arange(t + 1)) / (alpha + beta + t)
        stay = mean - pay + gamma * (mean * value[1:] + (1 - mean) * value[:-1])
        value = np.maximum(stay, 0)
    return stay[0]


def bernoulli_index(alpha, beta, gamma=1.0, horizon=None):
    """Bisection on the pay."""
    return bisect(functools.partial(bernoulli_surplus, alpha, beta, gamma, horizon), alpha / (alpha + beta), 1.0)


def normal_index(n, gamma, horizon):
    """Unit noise and the posterior N(0, 1/n): backward induction over a fine grid of means, by convolution."""
    step = 1 / math.sqrt((n + horizon) * (n + horizon - 1)) / 40
    half = math.ceil(7 * math.sqrt(horizon / (n * (n + horizon))) / step)
    means = np.arange(-half, half + 1) * step  # less the pay
    value = np.zeros_like(means)
    for t in range(horizon - 1, -1, -1):
        deviation = 1 / math.sqrt((n + t) * (n + t + 1))
        reach = math.ceil(7 * deviation / step)
        weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) * step / deviation) ** 2)
        padded = np.pad(value, reach, mode="reflect", reflect_type="odd")
        stay = means + gamma * np.convolve(padded, weights / weights.sum(), "valid")
        value = np.maximum(stay, 0)
    return -np.interp(0, stay[: half + 1], means[: half + 1])


def normal_gamma_index(kappa, a, b, gamma, horizon):
    """At mean 0, by quadrature over the whole tree of rewards, so for a horizon of 2 or 3 only."""
    from scipy import stats

    angles = (np.arange(1_500) + 0.5) / 1_500 * math.pi - math.pi / 2

    def stay(gain, kappa, a, b, left):
        if left == 1:
            return gain
        weights = stats.t.pdf(np.tan(angles), 2 * a) / np.cos(angles) ** 2 * math.pi / len(angles)
        surprise = np.sqrt(b / a * (1 + 1 / kappa))[..., None] * np.tan(angles)
        later_b = b[..., None] + kappa * surprise**2 / (2 * (kappa + 1))
        later = stay(gain[..., None] + surprise / (kappa + 1), kappa + 1, a + 0.5, later_b, left - 1)
        return gain + gamma * np.maximum(later, 0) @ weights

    return bisect(lambda pay: stay(np.array(-pay), kappa, a, np.array(float(b)), horizon), 0, 16, steps=22)


def markov_indices(transitions, rewards, gamma):
    """Katehakis and Veinott: a state's index is 1 − γ times its value when one may always restart from it."""
    found = []
    for state in range(len(rewards)):
        value = np.zeros(len(rewards))
        for _ in range(math.ceil(35 / -math.log(gamma))):
            going_on = rewards + gamma * transitions @ value
            value = np.maximum(going_on, going_on[state])
        found.append((1 - gamma) * value[state])
    return np.array(found)


def optimal_values(arms, horizon, gamma):
    """Q* for arms given as (alpha, beta, value), by recursion."""

    @functools.cache
    def pull(arms, i, left):
        alpha, beta, value = arms[i]
        won, lost = ((*arms[:i], arm, *arms[i + 1 :]) for arm in ((alpha + 1, beta, value), (alpha, beta + 1, value)))
        mean = alpha / (alpha + beta)
        return mean * (value + gamma * best(won, left - 1)) + (1 - mean) * gamma * best(lost, left - 1)

    def best(arms, left):
        return max(pull(arms, i, left) for i in range(len(arms))) if left else 0

    return [pull(tuple(arms), i, horizon) for i in range(len(arms))]
