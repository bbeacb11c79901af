"""What is odd in a campaign's counts: a silence, a burst without clicks, and a change of leader.

Each is read from the buckets, so none needs state of its own, and replicas agree. The exposures must not have faded.
"""

import math
from typing import NamedTuple

import numpy as np

from gittins._base.arrays import Floats
from gittins.policy import delays
from gittins.policy.contest import Contest, amounts
from gittins.policy.exposures import Exposures, has_known_sigma

_DAY = 86_400.0
_MISSED_CLICKS = 15.0  # so many due and none come is no chance
_SURPRISE = 9.0  # −log of the chance that healthy traffic looks as bad
_RATE_BEFORE_ANY_CLICK = 0.001
_FIRST_CLICK_SECONDS = 6 * 3_600.0  # allowed for a first click, or a quarter of the click window if that is longer
_BURST_BUCKETS = 8  # a burst is looked for among so many of the newest
_BURST_RATE, _HEALTHY_RATE = 0.25, 0.5  # a burst has under the first share of the clicks due, and surely the second
_BURST_PACE = 3.0  # times the usual impressions a second
_ONCE_AHEAD = 2.0  # deviations by which a former leader must have led the present one
_NOW_BEHIND = 0.1  # and its chance of being best now is under this
_LEAD_SECONDS = 7 * _DAY


class Shortfall(NamedTuple):
    """A run of impressions, the clicks that they brought, and the clicks that were due."""

    impressions: float
    clicks: float
    due: float


def _by_bucket(exposures: Exposures) -> Floats:
    """Three rows: each bucket's impressions, its clicks, and its clicks up to a factor if the level had never moved.

    The last allows for the mix of arms, slots and segments. Starting counts stand in only until the first real click.
    """
    cells = exposures.model.evidence.cells
    counted = ~cells["starting"] | (cells["clicks"] @ ~cells["starting"] < 0.5)
    rates = np.maximum(exposures.steady_rates, 0.02 * exposures.pooled_rate)
    rows = cells["impressions"], cells["clicks"], rates[cells["arm"]] * exposures.ripe_cells
    return np.maximum([np.bincount(cells["bucket"], row * counted, len(exposures.spans)) for row in rows], 0.0)


def _usual_wait(exposures: Exposures) -> float:
    """The seconds for which healthy clicks may pause, as when they are uploaded once an hour."""
    if not exposures.delay_weights[1:].any():
        return 0.0
    longest, quartile = (
        np.flatnonzero(exposures.delay_weights)[-1],
        np.argmax(np.cumsum(exposures.delay_weights) >= 0.25),
    )
    ends = np.append(delays.EDGES[1:], delays.EDGES[-1])
    return float(min(5.0 * ends[quartile], 1.25 * ends[longest]))


def silence(exposures: Exposures, now: float, click_window: float) -> Shortfall | None:
    """The impressions since the last click, if far too many clicks were due from them."""
    totals, spans, (sizes, clicks, due) = exposures.model.evidence.totals[0], exposures.spans, _by_bucket(exposures)
    # A batch of totals that holds a click is no silence, in whatever order its arms were counted.
    newer = np.cumsum(sizes[::-1])[::-1] - sizes
    silent = np.clip(
        totals["spent"] - totals["spent_at_click"] - newer, 0.0, np.where(clicks > 0.0, spans["decided"], sizes)
    )
    if exposures.delay_weights.any():
        waiting = np.full(len(spans), float(0.0 <= now - totals["last_click_time"] < _usual_wait(exposures)))
    else:  # no delay has been seen, so any is possible
        wait = min(click_window, max(_FIRST_CLICK_SECONDS, 0.25 * click_window))
        waiting = np.clip((spans["end"] - (now - wait)) / np.maximum(spans["end"] - spans["start"], 1e-3), 0.0, 1.0)
    overdue = np.maximum(silent - waiting * spans["decided"], 0.0)
    if clicks.sum() < 0.5:
        missed = overdue.sum() * _RATE_BEFORE_ANY_CLICK
        return Shortfall(silent.sum(), 0.0, missed) if missed > _MISSED_CLICKS else None
    each = due / np.maximum(sizes, 1.0)
    missed = min(clicks.sum() * (each @ overdue) / max(each @ (sizes - silent), 1e-300), overdue.sum())
    known = clicks.sum() + 1.0  # few clicks give only a rough rate, so the chance of none is negative binomial
    surprising = missed > _MISSED_CLICKS and known * math.log1p(missed / known) > _SURPRISE
    return Shortfall(silent.sum(), 0.0, missed) if surprising else None


def burst(exposures: Exposures, now: float, is_silent: bool) -> Shortfall | None:
    """The run of buckets in the last day that fell furthest short of the others' click rate, if that is no chance.

    During a silence, a run counts only if its impressions came much faster than usual.
    """
    spans, (sizes, clicks, due) = exposures.spans, _by_bucket(exposures)
    if len(spans) < 2:
        return None
    starts, ends = np.triu_indices(len(spans) + 1, 1)
    ended = spans["end"][ends - 1]
    recent = (starts >= max(len(spans) - _BURST_BUCKETS, 1)) & (ended > now - _DAY)
    is_ripe = exposures.delay_weights.any() & (ended <= now - _usual_wait(exposures))
    recent &= is_ripe | (spans["decided"][ends - 1] == 0.0)
    sums = np.cumsum(np.insert([clicks, due, sizes], 0, 0.0, axis=1), axis=1)
    came, expected, shown = sums[:, ends] - sums[:, starts]
    if is_silent:
        seconds, earlier_seconds = ended - spans["start"][starts], spans["start"][starts] - spans["start"][0]
        recent &= shown * earlier_seconds > _BURST_PACE * sums[2, starts] * seconds
    others = np.maximum(clicks.sum() - came, 1e-9)
    expected = np.maximum(expected * others / np.maximum(due.sum() - expected, 1e-9), 1e-9)
    # The deviance of the split of the clicks between the run and the rest, against the least healthy rate
    healthy, total = _HEALTHY_RATE * expected, came + others
    surprise = came * np.log(np.maximum(came, 1e-9) / healthy) - total * np.log(total / (healthy + others))
    surprise *= recent & (came < _BURST_RATE * expected)
    worst = int(np.argmax(surprise))
    return Shortfall(shown[worst], came[worst], expected[worst]) if surprise[worst] > _SURPRISE else None


def former_leader(exposures: Exposures, contest: Contest) -> int | None:
    """An arm that plays and was lately well ahead of the leader, at today's values, but is now unlikely to be best.

    "Lately" is the last three quarters of the impressions and the last week of traffic, and always the newest bucket.
    """
    model, spans, leader = exposures.model, exposures.spans, contest.leader
    if leader < 0 or len(spans) < 2:
        return None
    # Column t holds what the buckets up to t say.
    shown, (amount, doubt) = np.cumsum(exposures.ripe * exposures.levels, axis=1)[:, :-1], amounts(model)
    clicks = np.cumsum(exposures.clicks, axis=1)[:, :-1]
    if has_known_sigma(model):
        earned = np.zeros_like(exposures.ripe)
        np.add.at(earned, (model.evidence.cells["arm"], model.evidence.cells["bucket"]), model.evidence.cells["reward"])
        means, variances = (
            np.cumsum(earned, axis=1)[:, :-1] / (shown + 1.0),
            model.rules[0]["sigma"] ** 2 / (shown + 1.0),
        )
    else:
        prior_clicks = 1.0 / model.rules[0]["spread"]
        rates = (clicks + prior_clicks) / (shown + prior_clicks / exposures.pooled_rate)
        means = rates * amount[:, None]
        variances = means**2 / (clicks + prior_clicks) + rates**2 * doubt[:, None]
    values, playing = model.evidence.arms["value"][:, None], model.evidence.arms["playing"][:, None]
    worths, variances, cuts = values * means, values**2 * variances, np.arange(len(spans) - 1)
    first = np.argmax(np.where(playing & (shown > 0.0), worths - np.sqrt(variances), -math.inf), axis=0)
    lead, noise = worths[first, cuts] - worths[leader], np.sqrt(variances[first, cuts] + variances[leader])
    is_newcomer = (shown[leader] == 0.0) & (clicks[first, cuts] >= _MISSED_CLICKS)
    reached = np.cumsum(spans["impressions"])
    lately = (reached[:-1] >= 0.25 * reached[-1]) & (spans["end"][:-1] >= spans["end"][-1] - _LEAD_SECONDS)
    lately[-1] = True
    changed = lately & ((lead > _ONCE_AHEAD * noise) | is_newcomer) & playing[first, 0] & (first != leader)
    changed &= contest.probability_best[first] < _NOW_BEHIND
    return int(first[changed][-1]) if changed.any() else None
