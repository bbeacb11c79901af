"""A campaign as an edit left it, apart from the writer's own copy.

The status that answers an edit takes several times as long as the edit, so it is worked out off the writer's thread.
"""

from typing import NamedTuple

from gittins._base.arrays import Floats
from gittins.campaigns import status
from gittins.campaigns.document import Document
from gittins.campaigns.store import codec, summaries
from gittins.campaigns.store.loading import StoredCampaign
from gittins.results.status import CampaignStatus


class EditedCampaign(NamedTuple):
    name: str
    document: Document
    snapshot: bytes
    sequence: int
    time: float

    def described(self, packed_tables: Floats) -> tuple[CampaignStatus, summaries.Row]:
        state = codec.decode_snapshot(self.document, self.snapshot, self.time)
        found = status.describe(self.name, state, packed_tables, self.time)
        return found, summaries.row_of(found, StoredCampaign(state, self.sequence), self.time)
