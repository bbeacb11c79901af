"""What a status reads from a campaign's counts, beyond the policy's own view. None of it affects a decision."""

import math
from typing import NamedTuple

import numpy as np

from gittins._base.arrays import Floats
from gittins.campaigns.lift import modelled_lift
from gittins.campaigns.state import CampaignState
from gittins.campaigns.warnings import warnings
from gittins.policy.beliefs import beliefs
from gittins.policy.contest import Contest, contest
from gittins.policy.exposures import Exposures
from gittins.policy.fitting import fitted
from gittins.policy.records import Evidence, Model
from gittins.results.status import CampaignWarning, Lift

_RECENT_CLICKS, _RECENT_IMPRESSIONS = 100.0, 1_000.0  # "recent" impressions bring so many clicks, and are so many


class Findings(NamedTuple):
    contest: Contest
    modelled_lift: Lift | None
    warnings: list[CampaignWarning]


def findings(campaign: CampaignState, model: Model, now: float, segment: int) -> Findings:
    """The contest is for the `segment`, or with −1 for them all. The rest is always for the whole campaign."""
    settings = campaign.settings
    whole = faded = Exposures(model, now)
    of_whole = of_faded = beliefs(whole)
    if settings.half_life_seconds:
        whole = Exposures(_without_half_life(model, now), now)
        of_whole = beliefs(whole)
    believed = [] if settings.prior else of_faded  # an owner's prior is in the policy's posterior
    overall = contest(faded, believed, -1)
    return Findings(
        overall if segment < 0 else contest(faded, believed, segment),
        modelled_lift(whole, of_whole, campaign.extras.terms),
        warnings(campaign, whole, overall, now),
    )


def _without_half_life(model: Model, now: float) -> Model:
    rules = model.rules.copy()
    rules["half_life"] = math.inf
    return fitted(rules, Evidence(*(part.copy() for part in model.evidence)), now, 0)


def recent_shares(model: Model, segment: int) -> Floats:
    """Each playing arm's share of their recent impressions, in one segment or with −1 in all; 0 if there were none."""
    arms, cells = model.evidence.arms, model.evidence.cells
    cells = cells[~cells["starting"] & ((cells["segment"] == segment) | (segment < 0))]
    sizes = np.maximum(np.bincount(cells["bucket"], cells["impressions"]), 0.0)
    wanted = max(_RECENT_CLICKS / model.fit.shared[0]["rate"], _RECENT_IMPRESSIONS)
    parts = np.clip((wanted - (np.cumsum(sizes[::-1])[::-1] - sizes)) / np.maximum(sizes, 1.0), 0.0, 1.0)
    shown = np.maximum(np.bincount(cells["arm"], cells["impressions"] * parts[cells["bucket"]], len(arms)), 0.0)
    return np.asarray(shown * arms["playing"] / max(shown @ arms["playing"], 1e-300))
