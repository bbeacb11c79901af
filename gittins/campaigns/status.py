"""A campaign as its owner sees it."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gittins._base.arrays import Floats, Records
from gittins._base.checks import MAX_COUNT
from gittins.arms import Arm
from gittins.campaigns.contexts import Context
from gittins.campaigns.document import settings_of
from gittins.campaigns.findings import findings, recent_shares
from gittins.campaigns.state import CampaignState
from gittins.policy import model as models
from gittins.policy.records import Model
from gittins.policy.rounding import whole_parts
from gittins.results.status import ArmStatus, CampaignStatus, Moment

_EVEN_IMPRESSIONS = 100  # shared evenly and added to the recent ones, so that a first decision is not all there is
_PARTS = 10**9  # into which shares are cut, to bring them within their limits

StoredMoment = tuple[float, Iterable[tuple[int, int]]]


def _scores(model: Model, estimates: Records) -> Floats:
    values = model.evidence.arms["value"]
    return np.asarray(values * np.where(values > 0, estimates["mean"] + estimates["bonus"], 0.0))


def ranking_and_shares(campaign: CampaignState, packed_tables: Floats) -> tuple[list[str], dict[str, float]]:
    """The arms that are not paused, best first with ties at random, and their shares of the recent impressions.

    A client serves by those shares during an outage, so they keep to limits that were set only just now.
    """
    model = campaign.model
    rng = np.random.default_rng([campaign.totals["stream"].item(), campaign.totals["decisions"].item()])
    playing = rng.permutation(np.sort(model.fit.playing))
    ranked = playing[np.argsort(-_scores(model, models.estimates(packed_tables, model, -1))[playing], kind="stable")]
    shown = models.recent_impressions(model.evidence)[ranked] + _EVEN_IMPRESSIONS / max(len(ranked), 1)
    ids = [campaign.document.arms[place].id for place in ranked.tolist()]
    shares, limits = shown / shown.sum(), model.evidence.arms[ranked]
    if ((shares < limits["min_share"]) | (shares > limits["max_share"])).any():
        shares = whole_parts(shares, _PARTS, limits["min_share"], limits["max_share"]) / _PARTS
    return ids, dict(zip(ids, shares.tolist(), strict=True))


def describe(
    name: str,
    campaign: CampaignState,
    packed_tables: Floats,
    now: float,
    history: Iterable[StoredMoment] | None = None,
    context: Context = (),
) -> CampaignStatus:
    """With a `context` that the campaign has seen, the arms' estimates, standings and shares are for that segment."""
    model, segments, entries = campaign.fresh_model(now), campaign.extras.segments, campaign.document.arms
    segment, shared = segments.find(context) or -1, model.fit.shared[0]
    estimates, found = models.estimates(packed_tables, model, segment), findings(campaign, model, now, segment)
    is_unseen = bool(context) and segment < 0
    columns = (  # in the order of ArmStatus
        *(model.evidence.arms[field] for field in ("impressions", "clicks")),
        models.reward_sums(model),
        _scores(model, estimates),
        estimates["mean"] + estimates["bonus"],
        *(estimates[field] for field in ("mean", "bonus", "error", "deviation", "weight")),
        *(getattr(found.contest, field) for field in ("probability_best", "expected_loss", "rate", "lower", "upper")),
        np.zeros(len(entries)) if is_unseen else recent_shares(model, segment),
    )
    rows = zip(*map(_finite_or_none, columns), strict=True)
    arms = [
        ArmStatus(entry.id, entry.value, entry.paused, entry.min_share, entry.max_share, entry.url, *row)
        for entry, row in zip(entries, rows, strict=True)
    ]
    return CampaignStatus(
        name=name,
        **settings_of(campaign.settings),  # type: ignore[arg-type]
        etag=campaign.document.etag,
        arms=[arms[place] for place in campaign.document.listed_places()],
        retired=[arm for arm, entry in zip(arms, campaign.document.arms, strict=True) if entry.retired],
        spent=int(campaign.totals["spent"]),
        prior_in_use=None if campaign.settings.sigma else [float(shared["prior_alpha"]), float(shared["prior_beta"])],
        position_factors=models.position_factors(model),
        segments=len(segments.contexts),
        leader=entries[found.contest.leader].id if found.contest.leader >= 0 else None,
        settled=found.contest.stopping_loss < campaign.settings.settled_loss,
        lift=campaign.extras.periods.lift(campaign.settings.numeric),
        modelled_lift=found.modelled_lift,
        delay_seconds=models.mean_delay(model, now),
        last_click_time=min(float(campaign.totals["last_click_time"]), now) or None,
        clicks_stopped=any(warning.code == "clicks_stopped" for warning in found.warnings),
        warnings=found.warnings,
        history=None if history is None else _moments(campaign, history, now),
    )


def _finite_or_none(column: NDArray[Any]) -> list[Any]:
    values = column.astype(object)
    values[~np.isfinite(column)] = None
    return list(values)


def _moments(campaign: CampaignState, history: Iterable[StoredMoment], now: float) -> list[Moment]:
    """A moment that lies ahead was noted under a wrong clock."""
    moments = sorted(((time, dict(counts)) for time, counts in history if time <= now), key=lambda moment: moment[0])
    numbers = [campaign.document.arms[place].number for place in campaign.document.listed_places()]
    return [Moment(time, [counts.get(number, 0) for number in numbers]) for time, counts in moments]


def effective_arms(campaign: CampaignState, packed_tables: Floats, now: float) -> list[Arm]:
    """Each arm as the plain counts, or for numeric rewards the Gaussian posterior, that its rate now comes to."""
    model, entries = campaign.fresh_model(now), campaign.document.arms
    if campaign.settings.numeric:
        found = models.estimates(packed_tables, model, -1)[["mean", "deviation", "weight"]].tolist()
        return [
            Arm(
                entry.id,
                mean=mean,
                n=max(weight, 1.0),
                sigma=deviation * math.sqrt(max(weight, 1.0)),
                value=entry.value,
            )
            for entry, (mean, deviation, weight) in zip(entries, found, strict=True)
        ]
    shared, arms = model.fit.shared[0], []
    for entry, posterior in zip(entries, model.fit.arms, strict=True):
        clicks = max(posterior["alpha"] - shared["prior_alpha"], 0.0)
        shown = clicks + max(posterior["beta"] - shared["prior_beta"], 0.0)
        whole = round(clicks)
        shown *= whole / clicks if whole else 1.0  # so that rounding leaves the rate alone
        fits = min(MAX_COUNT / max(shown, whole, 1.0), 1.0)  # a low present level can make the counts too large
        whole, shown = int(whole * fits), min(round(max(shown, whole) * fits), MAX_COUNT)
        arms.append(Arm(entry.id, whole, shown, value=entry.value, pending=round(posterior["pending"])))
    return arms
