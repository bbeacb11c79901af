"""A campaign's next batch of impressions, for callers who cannot ask for each decision."""

from gittins._base import checks
from gittins._base.arrays import Floats
from gittins.campaigns.contexts import Context
from gittins.campaigns.state import CampaignState
from gittins.errors import InputError
from gittins.policy.allocate import MAX_BATCH
from gittins.policy.batches import split_batch
from gittins.results.choices import Allocation


def allocation_of(
    campaign: CampaignState, packed_tables: Floats, now: float, count: int, context: Context = ()
) -> Allocation:
    """Split `count` impressions among the arms that are playing. The campaign is left as it is.

    With a `context` that the campaign has seen, the split is for that segment. Raises `InputError` for a count
    outside 0 to 1e12, and where there are impressions but no arm is playing.
    """
    count, model = checks.whole(count, "count", 0, MAX_BATCH), campaign.fresh_model(now)
    shared, ids = model.fit.shared[0], [campaign.document.arms[place].id for place in model.fit.playing.tolist()]
    if count and not ids:
        raise InputError("are all paused or retired, so none can take the impressions", "arms")
    segment = campaign.extras.segments.find(context) or -1
    counts = split_batch(packed_tables, model, segment, count, now).tolist() if count else [0] * len(ids)
    prior = None if campaign.settings.sigma else [float(shared["prior_alpha"]), float(shared["prior_beta"])]
    return Allocation(dict(zip(ids, counts, strict=True)), prior)
