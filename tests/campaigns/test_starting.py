"""A campaign is created with all its starting counts, or not at all."""

import asyncio

import pytest

from gittins._base.validation import checked
from gittins.campaigns.service import Campaigns
from gittins.campaigns.store.database import Database
from gittins.errors import ConflictError
from gittins.results.settings import CampaignDefinition, CountsBatch
from gittins.tables.loading import default_tables

DEFINITION = checked(CampaignDefinition, {"arms": [{"id": "a"}, {"id": "b"}]})


def _batch(device, clicks):
    arms = [{"id": "a", "impressions": 100, "clicks": clicks}]
    return checked(CountsBatch, {"batch_id": device, "arms": arms, "context": {"device": device}, "starting": True})


def test_a_campaign_is_created_whole_or_not_at_all(state):
    def run(work):
        async def with_store():
            campaigns = Campaigns(Database(state), lambda: default_tables().packed)
            try:
                return await work(campaigns)
            finally:
                await campaigns.close()

        return asyncio.run(with_store())

    async def create(campaigns):
        with pytest.raises(ConflictError, match="aggregated impressions"):
            await campaigns.create("c", DEFINITION, [_batch("phone", 3), _batch("desk", 500)])
        await campaigns.create("c", DEFINITION, [_batch("phone", 3), _batch("desk", 4)])
        with pytest.raises(ConflictError, match="exists already"):
            await campaigns.create("c", DEFINITION, [])

    run(create)
    reopened = run(lambda campaigns: campaigns.status("c", False))
    assert (reopened.arms[0].impressions, reopened.arms[0].clicks, reopened.segments, reopened.spent) == (200, 7, 2, 0)
