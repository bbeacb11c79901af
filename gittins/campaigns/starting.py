"""A new campaign with its starting counts, made apart from the store so that one short commit can keep it whole."""

from collections.abc import Iterable

from gittins._base.arrays import Floats
from gittins.campaigns import edits
from gittins.campaigns.events import AddCounts
from gittins.campaigns.idempotency import SeenEvents
from gittins.results.settings import CampaignDefinition, CountsBatch


def started(
    definition: CampaignDefinition, batches: Iterable[CountsBatch], packed_tables: Floats, now: float
) -> edits.Edited:
    """The batches' ids are not remembered, so these batches cannot be restated."""
    new = edits.edited(None, definition, now)
    for batch in batches:
        AddCounts(batch).apply(new.state, SeenEvents(), packed_tables, now)
    return new
