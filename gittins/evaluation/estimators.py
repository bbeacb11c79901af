"""The estimates, from sums that are gathered a block at a time.

A row earned y, and has the weight w: the policy's chance of the ad that was shown, over its propensity. The model
predicted q for that ad, and Q for the policy's own. Over n rows,

    self-normalised = Σ w·y / Σ w            doubly robust = Σ (Q + w·(y − q)) / n

Each aims at the policy's expected earnings on those very rows, at the rates and values of their time. Given the past,
each page's error has the mean 0, so the errors' squares add up to the variance even though the logged policy adapts.
Errors are summed by page first, because the slots of a page share a visitor and a draw of the holdout.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gittins._base.arrays import Floats, Integers, record_type
from gittins.evaluation.impressions import CHUNK, Impressions
from gittins.evaluation.intervals import estimate
from gittins.evaluation.outcomes import OutcomeModel
from gittins.evaluation.results import Estimate
from gittins.evaluation.support import Support
from gittins.evaluation.targets import Target, View

_BLOCKS = 64
_LEAST_BLOCK = 500
_PAIR = (float, 2)  # a sum of squares and a sum of cubes
_SUMS = record_type(
    rows=float,
    clicks=float,  # on rows of some weight
    logged=float,  # Σ y
    values=float,  # Σ w·value
    robust=float,  # Σ Q + w·(y − q)
    weights=(float, 4),  # Σ w, Σ w², Σ w³ and Σ w⁴
    earnings=(float, 3),  # Σ w·z, Σ w·z² and Σ w·z³, where z is y less the log's mean
    normalised_squares=(float, 3),  # Σ a², Σ a·b and Σ b², where a is a page's Σ w·z and b is its Σ w
    normalised_cubes=(float, 4),  # Σ a³, Σ a²·b, Σ a·b² and Σ b³
    robust_errors=_PAIR,
    logged_errors=_PAIR,
    difference_errors=_PAIR,
)


class Estimates(NamedTuple):
    self_normalised: Estimate
    doubly_robust: Estimate
    logged: Estimate
    difference: Estimate


class Tally(NamedTuple):
    """One policy's sums, with the log's mean earnings and the `excess` of its rewards."""

    sums: Any
    centre: float
    excess: float

    @property
    def rows(self) -> int:
        return int(self.sums["rows"])

    @property
    def clicks(self) -> int:
        return int(self.sums["clicks"])

    @property
    def mean_weight(self) -> float:
        """Near 1 where the policy's ads always had the chance that the log states."""
        return float(self.sums["weights"][0] / self.rows)

    def weight_error(self, least_propensity: float) -> float:
        """The deviation of `mean_weight`, allowing for one row of the greatest weight that did not come."""
        return math.sqrt(self.sums["weights"][1] + least_propensity**-2) / self.rows

    def estimates(self) -> Estimates:
        sums, rows = self.sums, self.sums["rows"]
        weight, _, weight_cubes, weight_fourths = sums["weights"]
        shift, square, cube = sums["earnings"] / weight
        variance = square - shift**2
        # Third moment over second: one click's earnings where clicks are rare, and 0 where earnings are symmetric.
        click = (cube - 3.0 * shift * square + 2.0 * shift**3) / variance if variance > 1e-9 * square else 0.0
        if self.excess > 0.0:  # a policy's own few amounts tend to miss the rare large ones
            click = max(click, self.excess * sums["values"] / weight, key=abs)
        heavy = weight_fourths / weight_cubes
        squares = sums["normalised_squares"] @ [1.0, -2.0 * shift, shift**2]
        cubes = sums["normalised_cubes"] @ [1.0, -3.0 * shift, 3.0 * shift**2, -(shift**3)]
        robust, logged, errors = sums["robust"] / rows, sums["logged"] / rows, sums["logged_errors"]
        return Estimates(
            estimate(self.centre + shift, weight, squares, cubes, heavy * click),
            estimate(robust, rows, sums["robust_errors"][0], sums["robust_errors"][1], heavy * click),
            estimate(logged, rows, errors[0], errors[1], errors[1] / (errors[0] or math.inf)),
            estimate(
                robust - logged, rows, sums["difference_errors"][0], sums["difference_errors"][1], (heavy - 1) * click
            ),
        )


def tally(log: Impressions, support: Support, targets: Sequence[Target]) -> tuple[int, list[list[Tally]]]:
    """The number of rows in which every eligible ad had a chance, and the tallies of each target's policies."""
    model, explored = OutcomeModel(log, len(support.barred)), 0
    sums = [np.zeros(target.policies, _SUMS) for target in targets]
    for rows, playing in support.blocks(min(max(log.count // _BLOCKS, _LEAST_BLOCK), CHUNK)):
        block = model.predict(rows)
        for target, totals in zip(targets, sums, strict=True):
            if len((view := target.view(block, playing, model)).chance):
                _add(totals, view, model.mean_earnings)
        model.learn(block)
        explored += len(rows)
    return explored, [[Tally(each, model.mean_earnings, model.excess) for each in totals] for totals in sums]


def _add(sums: Any, view: View, centre: float) -> None:
    (rows, _, shown, usual), policy, active = view.block, view.policy, view.active
    earnings, weight = rows["value"] * rows["reward"], view.chance / rows["propensity"]
    surprise, centred = earnings - usual, earnings - centre
    weighted, correction = weight * centred, weight * (earnings - shown)

    def by_policy(owners: Integers, *terms: Floats) -> Floats:
        """(policies, terms)"""
        if len(sums) == 1:
            return np.array([[term.sum() for term in terms]])
        return np.stack([np.bincount(owners, term, len(sums)) for term in terms], axis=1)

    clicked = (weight > 0.0) & (rows["reward"] != 0.0)
    clicks, values, corrections = by_policy(policy, clicked, weight * rows["value"], correction).T
    sums["values"] += values
    sums["rows"] += active * len(rows)
    sums["clicks"] += clicks
    sums["logged"] += active * earnings.sum()
    sums["robust"] += view.predicted + corrections
    sums["weights"] += by_policy(policy, weight, *_powers(weight), np.square(np.square(weight)))
    sums["earnings"] += by_policy(policy, weighted, weighted * centred, weighted * centred * centred)

    starts_page = np.append(True, (np.diff(rows["position"]) <= 0) | (np.diff(rows["time"]) != 0.0))
    page_surprise = surprise
    if not starts_page.all():
        page = np.cumsum(starts_page) - 1
        starts = np.flatnonzero(starts_page | (np.diff(policy, prepend=-1) != 0))
        weighted, weight, correction = (np.add.reduceat(term, starts) for term in (weighted, weight, correction))
        page_surprise = np.bincount(page, surprise)
        policy, surprise = policy[starts], page_surprise[page[starts]]
    squares = weighted * weighted, weighted * weight, weight * weight
    sums["normalised_squares"] += by_policy(policy, *squares)
    sums["normalised_cubes"] += by_policy(policy, *(term * weighted for term in squares), squares[2] * weight)
    sums["robust_errors"] += by_policy(policy, *_powers(correction))
    logged_errors = active[:, None] * [power.sum() for power in _powers(page_surprise)]
    sums["logged_errors"] += logged_errors
    # On a page with none of a policy's ads, the difference's error is the logged error with its sign changed.
    both, alone = _powers(correction - surprise), _powers(-surprise)
    sums["difference_errors"] += logged_errors * [1.0, -1.0] + by_policy(policy, both[0] - alone[0], both[1] - alone[1])


def _powers(errors: Floats) -> tuple[Floats, Floats]:
    squares = errors * errors
    return squares, squares * errors
