"""What the model says that a campaign's traffic earned, beside an even split among the arms that were playing.

Rates come from the beliefs. Values, and which arms played, come from the *terms* that were in force at the time.
"""

import math
from typing import NamedTuple

import numpy as np

from gittins._base.arrays import Floats, Records, record_type
from gittins.policy.beliefs import Belief
from gittins.policy.contest import amounts
from gittins.policy.exposures import Exposures, has_known_sigma
from gittins.policy.records import Evidence

# One arm in one stretch of traffic between edits. Terms have the shape (stretches, arms), oldest first.
TERM = record_type(
    impressions=float,
    value=float,
    even_value=float,  # its value, times its share of an even split
)
_MAX_STRETCHES, _MAX_TERMS = 32, 50_000  # past either, the two neighbours with the least traffic are averaged


class Comparison(NamedTuple):
    """Totals of value, the variance of the logarithm of their ratio, and that of their difference."""

    earned: float
    even: float
    ratio_variance: float
    gain_variance: float


def no_terms() -> Records:
    return np.zeros((0, 0), TERM)


def terms_so_far(earlier: Records, evidence: Evidence) -> Records:
    """The `earlier` terms, and the arms' present ones for the traffic since. No counts may be recent."""
    arms, cells = evidence.arms, evidence.cells
    terms = np.zeros((len(earlier) + 1, len(arms)), TERM)
    terms[:-1, : earlier.shape[1]] = earlier
    traffic = np.bincount(cells["arm"], cells["impressions"] * ~cells["starting"], len(arms))
    shown = np.maximum(traffic - terms["impressions"].sum(axis=0), 0.0)
    if shown.sum() < 0.5:
        return terms[:-1]
    sharing = arms["playing"] if arms["playing"].any() else shown > 0.0
    terms[-1]["impressions"], terms[-1]["value"] = shown, arms["value"]
    terms[-1]["even_value"] = arms["value"] * sharing / sharing.sum()
    if len(terms) > 1 and all(np.array_equal(terms[-1][name], terms[-2][name]) for name in ("value", "even_value")):
        terms[-2]["impressions"] += shown
        return terms[:-1]
    return terms


def bounded(terms: Records) -> Records:
    """Terms that are few enough to store. Averaging keeps each arm's total of value, shown and evenly split."""
    while len(terms) > max(min(_MAX_STRETCHES, _MAX_TERMS // max(terms.shape[1], 1)), 2):
        sizes = terms["impressions"].sum(axis=1)
        first = int(np.argmin(sizes[:-1] + sizes[1:]))
        pair, terms = terms[first : first + 2], np.delete(terms, first + 1, axis=0)
        terms[first]["impressions"] = shown = pair["impressions"].sum(axis=0)
        worth = (pair["impressions"] * pair["value"]).sum(axis=0)
        terms[first]["value"] = np.divide(worth, shown, out=pair["value"][1].copy(), where=shown > 0.0)
        terms[first]["even_value"] = np.average(pair["even_value"], 0, sizes[first : first + 2])
    return terms


def _averages(by_bucket: Floats, by_stretch: Floats, values: Floats) -> Floats:
    """(arms, buckets) means of `values`, which hold for each stretch. Buckets and stretches cut up the same traffic.

    `by_bucket` is (arms or 1, buckets) impressions, `by_stretch` is (stretches, arms or 1), and `values` is
    (stretches, arms).
    """
    ends, reached, sums = np.cumsum(by_bucket, axis=1), np.zeros((len(by_bucket), 1)), np.zeros(1)
    for sizes, value in zip(by_stretch, values, strict=True):
        overlap = np.minimum(ends, reached + sizes[:, None]) - np.maximum(ends - by_bucket, reached)
        sums, reached = sums + value[:, None] * np.maximum(overlap, 0.0), reached + sizes[:, None]
    return np.asarray(sums / np.maximum(by_bucket, 1e-9))


@np.errstate(over="ignore", invalid="ignore")
def compare(exposures: Exposures, beliefs: list[Belief], terms: Records) -> Comparison | None:
    """None unless both totals are well above 0. The exposures must not have faded, and `terms` must be up to date."""
    model, cells = exposures.model, exposures.model.evidence.cells
    live = ~cells["starting"]
    shown, by_stretch = exposures.table(live * cells["impressions"]), terms["impressions"]
    values = _averages(shown, by_stretch, terms["value"])
    even_values = _averages(shown.sum(axis=0)[None], by_stretch.sum(axis=1)[:, None], terms["even_value"])
    amount, doubt = amounts(model)
    if has_known_sigma(model):
        sides = np.array([(values * shown).sum(axis=1), even_values @ shown.sum(axis=0)])
        totals = sides @ amount
        if totals.min() <= 0.0:
            return None
        return _if_finite(totals, [float((signs @ sides) ** 2 @ doubt) for signs in _contrasts(totals)])

    if not beliefs:
        return None

    # Each side is a sum over the arms and buckets of these weights × the chance of a click × its amount.
    audience, offered = exposures.audience(-1), live * cells["exposure"] * exposures.shared_factors
    even_weights = even_values * exposures.table(offered).sum(axis=0) * audience.factors[:, None]
    weights = np.array([values * exposures.table(offered * exposures.own_factors), even_weights])
    slot_mix = np.bincount(cells["slot_group"], offered, len(model.fit.slots)) / max(offered.sum(), 1e-300)
    parts = [weights * belief.past_rates() for belief in beliefs]
    each_totals = np.array([part.sum(axis=2) @ amount for part in parts])
    chances = np.array([belief.weight for belief in beliefs])
    totals = chances @ each_totals
    if not totals.min() > 0.0:
        return None
    by_arm, variances = np.tensordot(chances, parts, 1).sum(axis=2), []
    even = by_arm[1] * amount
    for signs in _contrasts(totals):
        variance = chances @ ((each_totals - totals) @ signs) ** 2 + (signs @ by_arm) ** 2 @ doubt
        for belief, part in zip(beliefs, parts, strict=True):
            variance += belief.weight * belief.variance((signs[0] * part[0] + signs[1] * part[1]) * amount[:, None])
        of_even = even**2 @ audience.variances + exposures.slot_variance(even @ (slot_mix - exposures.slot_mixes))
        variances.append(float(variance + signs[1] ** 2 * of_even))
    return _if_finite(totals, variances)


def _if_finite(totals: Floats, variances: list[float]) -> Comparison | None:
    return Comparison(*totals.tolist(), *variances) if all(map(math.isfinite, variances)) else None


def _contrasts(totals: Floats) -> tuple[Floats, Floats]:
    """How the logarithm of the ratio, and the difference, move with the two totals."""
    return np.array([1.0, -1.0]) / totals, np.array([1.0, -1.0])
