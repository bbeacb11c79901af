"""Slow, obvious references. Nothing here imports the product."""

import math

import numpy as np


def bisect(surplus, low, high, steps=52):
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (middle, high) if surplus(middle) > 0 else (low, middle)
    return (low + high) / 2


def bernoulli_index(alpha, beta, gamma=1.0, horizon=None):
    """Bisection on the pay, with backward induction over the whole triangle."""
    pulls = horizon or math.ceil(30 / -math.log(gamma))

    def surplus(pay):
        value = np.zeros(pulls + 1)
        for t in range(pulls - 1, -1, -1):
            mean = (alpha + np.arange(t + 1)) / (alpha + beta + t)
            stay = mean - pay + gamma * (mean * value[1:] + (1 - mean) * value[:-1])
            value = np.maximum(stay, 0)
        return stay[0]

    return bisect(surplus, alpha / (alpha + beta), 1.0)
