"""The default policy: which prior and look-ahead to use, and the score that they give each arm.

Campaigns and the simulator both run these kernels. An arm's mean comes from its clicks over its exposure, and
its weight of evidence from all its impressions. Bonuses come from the tables even where those are a little
outside the promise, because a decision cannot wait for a solve. docs/simulation.md has the evidence for the
constants in `Rule`.
"""

import math
from typing import NamedTuple

import numpy as np

from gittins._base.arrays import Floats
from gittins._base.jit import inlined, kernel
from gittins.policy.evidence import CLICKS, EXPOSURE, REWARD, SERVED, SQUARES
from gittins.solvers.posteriors import BERNOULLI, GAUSSIAN
from gittins.tables import packed

_MAX_LOOK_AHEAD = 1e8  # where the surfaces end
_OPEN_SHARE = 1 / 3

SCORE, MEAN, BONUS, ERROR, DEVIATION, WEIGHT, ROWS = range(7)  # what `score` fills; WEIGHT is α+β, or κ


class Rule(NamedTuple):
    """A campaign's settings, then the policy's constants."""

    numeric: float = 0.0  # 1 for numeric rewards, 0 for clicks
    prior_alpha: float = 0.0  # 0 to learn the prior from the arms
    prior_beta: float = 0.0
    sigma: float = 0.0  # of numeric rewards; 0 to learn it
    forgets: float = 0.0  # 1 where a half-life fades the evidence
    budget_share: float = 1.0  # the look-ahead is this share of the impressions left, over √arms
    open_share: float = _OPEN_SHARE  # without a budget, it is this share of the impressions so far,
    open_clicks: float = 80.0  # plus the impressions that bring so many clicks
    spread: float = 0.3  # the least, and first, belief about the rates' squared coefficient of variation
    lead: float = 0.75  # how far the prior's mean moves from the arms' mean to the traffic's, which the leaders set
    optimism: float = 2.0  # and by how much it is raised, over the number of arms known


# What all the arms share at one moment: a page of the tables, and a prior as two numbers.
Outlook = tuple[packed.Selection, float, float]


@kernel(release_gil=False)
def open_look_ahead(seen: float, share: float = _OPEN_SHARE) -> float:
    """Without a budget the look-ahead grows with the evidence, so that learning never stops."""
    return min(100.0 + share * seen, _MAX_LOOK_AHEAD)


@kernel(release_gil=False)
def weak_prior(clicks: float, misses: float) -> tuple[float, float]:
    """A prior at the pooled rate, worth one of the rarer outcome."""
    rarer = min(clicks, misses) + 1.0
    return (clicks + 1.0) / rarer, (misses + 1.0) / rarer


@kernel(release_gil=False)
def learnt_prior(arms: Floats, rule: Rule) -> tuple[float, float]:
    """A Beta prior fitted to the arms by weighted moments, and made optimistic while few arms are known."""
    alpha, beta = weak_prior(arms[CLICKS].sum(), max(arms[EXPOSURE].sum() - arms[CLICKS].sum(), 0.0))
    strength = (alpha + beta) / rule.spread

    # Each arm counts by how well its rate is known. The pooled rate counts as one more.
    pooled = alpha / (alpha + beta)
    rates, known = pooled, 1.0
    for arm in range(arms.shape[1]):
        rates += arms[CLICKS, arm] / (arms[EXPOSURE, arm] + strength)
        known += arms[EXPOSURE, arm] / (arms[EXPOSURE, arm] + strength)
    rate = min(rates / known, 1.0 - 1e-15)
    rarer = min(rate, 1.0 - rate)
    excess, weights = 2.0 * rule.spread, 2.0
    for arm in range(arms.shape[1]):
        exposure = arms[EXPOSURE, arm]
        surprise = (arms[CLICKS, arm] - rate * exposure) ** 2 - exposure * rate * (1.0 - rate)
        excess += surprise / (rarer * (exposure + strength)) ** 2
        weights += (exposure / (exposure + strength)) ** 2
    spread = min(max(excess / weights, rule.spread), 1.0)

    # A prior that is too low does far more harm than one too high: it drops arms that it never tried.
    rate = min(rate + rule.lead * (pooled - rate), 1.0 - 1e-15)
    odds = rate / (1.0 - rate) * (1.0 + rule.optimism / known)
    return max(odds, 1.0) / spread, max(1.0 / odds, 1.0) / spread


@kernel(release_gil=False)
def outlook(tables: Floats, arms: Floats, rule: Rule, left: float, playing: int) -> Outlook:
    """For `playing` arms with `left` impressions to go, which is 0 or less where there is no budget."""
    per_click = (arms[EXPOSURE].sum() + 2.0) / (arms[CLICKS].sum() + 1.0)
    look_ahead = open_look_ahead(arms[SERVED].sum(), rule.open_share) + rule.open_clicks * per_click
    if left > 0.0:  # what is learnt serves the rest of the budget, unless it is forgotten first
        budgeted = 1.0 + rule.budget_share * left / math.sqrt(playing)
        look_ahead = min(look_ahead, budgeted) if rule.forgets else budgeted
    look_ahead = min(look_ahead, _MAX_LOOK_AHEAD)
    page = packed.select(tables, GAUSSIAN if rule.numeric else BERNOULLI, 1.0 - 1.0 / look_ahead, math.inf)
    if rule.numeric:
        # One made-up reward at the pooled mean and spread, or an arm that has earned nothing yet would look sure.
        mean = arms[REWARD].sum() / max(arms[EXPOSURE].sum(), 1.0)
        spread = (arms[SQUARES].sum() - mean * arms[REWARD].sum()) / max(arms[CLICKS].sum(), 1.0)
        return page, mean, spread if spread > 1e-12 * mean * mean else mean * mean + (mean == 0.0)
    alpha, beta = (rule.prior_alpha, rule.prior_beta) if rule.prior_alpha else learnt_prior(arms, rule)
    return page, alpha, beta


@inlined
def posterior(arms: Floats, arm: int, alpha: float, beta: float) -> tuple[float, float]:
    """Beta(α, β) with its mean from the exposure and α+β from all impressions."""
    clicks, exposure = arms[CLICKS, arm], arms[EXPOSURE, arm]
    growth = (alpha + beta + max(arms[SERVED, arm], exposure)) / (alpha + beta + exposure)
    return (alpha + clicks) * growth, (beta + (exposure - clicks)) * growth


@kernel(release_gil=False)
def score(tables: Floats, arms: Floats, values: Floats, rule: Rule, shared: Outlook, arm: int, out: Floats) -> None:
    """Fill one arm's column of `out`. Its bonus is infinite while no finite index exists."""
    page, first, second = shared
    if rule.numeric:
        weight, exposure, reward = arms[SERVED, arm], arms[EXPOSURE, arm], arms[REWARD, arm]
        mean = (reward + first) / (exposure + 1.0)
        squares = max(arms[SQUARES, arm] + first * first - mean * (reward + first), 0.0) + second
        scale = rule.sigma or math.sqrt(squares / max(exposure, 1.0))
        deviation, bonus, error = scale / math.sqrt(max(weight, 1.0)), math.inf, math.inf
        if weight > (0.0 if rule.sigma else 2.0):
            shape = math.inf if rule.sigma else 0.5 * (weight - 1.0)
            bonus, error, _ = packed.read(tables, GAUSSIAN, page, weight, shape, math.inf, math.inf)
            bonus, error = scale * bonus, scale * error
    else:
        alpha, beta = posterior(arms, arm, first, second)
        weight, mean = alpha + beta, alpha / (alpha + beta)
        deviation = math.sqrt(mean * (1.0 - mean) / (weight + 1.0))
        bonus, error, _ = packed.read(tables, BERNOULLI, page, alpha, beta, math.inf, math.inf)
    out[MEAN, arm], out[BONUS, arm], out[ERROR, arm] = mean, bonus, error
    out[DEVIATION, arm], out[WEIGHT, arm] = deviation, weight
    out[SCORE, arm] = values[arm] * (mean + bonus) if values[arm] else 0.0


@kernel(release_gil=False)
def scores(tables: Floats, arms: Floats, values: Floats, rule: Rule, left: float, playing: int, out: Floats) -> None:
    shared = outlook(tables, arms, rule, left, playing)
    for arm in range(arms.shape[1]):
        score(tables, arms, values, rule, shared, arm, out)


@inlined
def best(scores: Floats) -> int:
    """The place of the highest score. Ties break at random."""
    top, place, ties = scores[0], 0, 1
    for arm in range(1, len(scores)):
        if scores[arm] > top:
            top, place, ties = scores[arm], arm, 1
        elif scores[arm] == top:
            ties += 1
    if ties > 1:
        skip = int(np.random.random() * ties)
        while skip:
            place += 1
            skip -= scores[place] == top
    return place
