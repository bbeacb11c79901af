"""The decisions that one visitor has been given, so that a returning visitor sees the same ads and counts once.

The record is found by a hash of the visitor under the campaign's secret. The visitor's own text is never stored.
"""

import orjson

from gittins._base.arrays import Integers
from gittins.campaigns import decision_ids, idempotency
from gittins.campaigns.events.outcomes import VOID, outcome_at, outcome_key, verified
from gittins.campaigns.idempotency import SeenEvents, digest
from gittins.campaigns.state import CampaignState
from gittins.results.campaigns import Decision


class Visit:
    def __init__(self, campaign: CampaignState, seen: SeenEvents, visitor: str) -> None:
        self._campaign, self._seen = campaign, seen
        self._key = idempotency.VISITOR + digest(visitor, campaign.secret)
        self._ids: list[str] = orjson.loads(seen.get(campaign.key + self._key) or b"[]")  # by slot

    def keys(self) -> list[bytes]:
        """The visitor's record, and once that is fetched, what has become of each of its decisions."""
        return [self._key, *(outcome_key(decision_ids.decode(text)) for text in self._ids)]

    def standing(self, eligible: Integers, slots: int, now: float) -> dict[int, Decision]:
        """By slot, the earlier decisions that can still be clicked, were not voided, and whose arms are eligible."""
        campaign, page, shown = self._campaign, dict[int, Decision](), set[int]()
        for slot, text in enumerate(self._ids[:slots]):
            raw = decision_ids.decode(text)
            decision = verified(campaign, raw, campaign.totals["decisions"].item(), now)
            if isinstance(decision, str) or outcome_at(campaign, self._seen, outcome_key(raw)).flags & VOID:
                continue
            if (place := campaign.places[decision.arm_number]) in eligible and place not in shown:
                page[slot] = Decision(text, campaign.document.arms[place].id, slot + 1)
                shown.add(place)
        return page

    def keep(self, page: dict[int, Decision], now: float) -> None:
        """Remember a whole page. Later slots of an earlier, longer page stay as they were."""
        ids = [page[slot].id for slot in range(len(page))] + self._ids[len(page) :]
        expires = now + self._campaign.settings.click_window_seconds
        self._seen.put(self._campaign.key + self._key, orjson.dumps(ids), expires)
