"""Batches of totals that no decision id stands for, and their restatements."""

from typing import Any

import orjson

from gittins._base import checks
from gittins._base.arrays import Floats
from gittins.arms import check_id
from gittins.campaigns import idempotency
from gittins.campaigns.contexts import check_context
from gittins.campaigns.idempotency import DIGEST_BYTES, SeenEvents, digest
from gittins.campaigns.state import CampaignState
from gittins.campaigns.totals import Origin, Sums, total_counts
from gittins.errors import ConflictError, LimitError
from gittins.results.campaigns import CountsReceipt
from gittins.results.settings import CountsBatch

BATCH_DAYS = 40  # how long a batch is remembered, at least; platforms restate the last 30 days
MAX_SPENT = 10**18  # so that the sum fits 64 bits
_NOTHING = Sums(0, 0, 0.0, 0.0)


class AddCounts:
    lookups = 1

    def __init__(self, batch: CountsBatch) -> None:
        self._batch, self._context = batch, check_context(batch.context)
        self._key = idempotency.BATCH + digest(check_id(batch.batch_id, "batch_id"))

    def keys(self, campaign: CampaignState, seen: SeenEvents) -> list[bytes]:
        return [self._key]

    def apply(self, campaign: CampaignState, seen: SeenEvents, packed_tables: Floats, now: float) -> CountsReceipt:
        batch, key = self._batch, campaign.key + self._key
        keep = max(campaign.settings.click_window_seconds, BATCH_DAYS * 86_400)
        asked = digest(sorted(batch.arms, key=lambda arm: arm.id))
        placing = digest((batch.time, self._context, batch.position, batch.starting)).hex()
        ignored = [arm.id for arm in batch.arms if arm.id not in campaign.places_by_id]
        record, earlier = seen.get(key), dict[str, Any]()
        if record is not None:
            earlier = orjson.loads(record[DIGEST_BYTES:])
            is_same = record.startswith(asked) and earlier.get("placing", placing) == placing
            if is_same and (not batch.replace or ignored == earlier["ignored"]):
                seen.put(key, record, now + keep)
                return CountsReceipt(True, earlier["ignored"])
            if not batch.replace:
                raise ConflictError("was used before, for different counts; give replace to restate them", "batch_id")
            if "sums" not in earlier:
                raise ConflictError("names a batch from release 0.1.0, which kept too little to restate it", "batch_id")
        elif batch.replace and batch.time is not None and batch.time < now - keep:
            raise ConflictError(
                f"is over {keep // 86_400} days ago, so an earlier batch may have been forgotten and would count "
                "twice; if there was none, leave out replace",
                "time",
            )

        old = {place: Sums(*sums) for place, *sums in earlier.get("sums", ())}
        new = self._checked_sums(campaign, old)
        origin, same_bucket = self._origin(campaign, Origin(*earlier["origin"]) if earlier else None, now)
        if earlier:
            negated = {place: sums.negated() for place, sums in old.items()}
            campaign.add(total_counts(negated, Origin(*earlier["origin"]), restates=True), now)
        campaign.add(total_counts(new, origin, restates=same_bucket), now)
        campaign.note_history(now)
        sums = [(place, *own) for place, own in new.items()]
        seen.remember(key, asked, {"ignored": ignored, "placing": placing, "origin": origin, "sums": sums}, now + keep)
        return CountsReceipt(False, ignored)

    def _origin(self, campaign: CampaignState, earlier: Origin | None, now: float) -> tuple[Origin, bool]:
        """A restatement with no new time stays in the bucket of the batch that it restates, and says so."""
        batch = self._batch
        same_bucket = earlier is not None and batch.time in (None, earlier.time)
        if earlier and same_bucket:
            serial, time, dated = earlier[:3]
        else:
            serial, dated = campaign.take_serial(), batch.time is not None
            time = now if batch.time is None else min(batch.time, now)
        origin = Origin(serial, time, dated, campaign.segment(self._context), batch.position - 1, batch.starting)
        return origin, same_bucket

    def _checked_sums(self, campaign: CampaignState, old: dict[int, Sums]) -> dict[int, Sums]:
        """The batch's totals by the arms' places, which are to take the place of `old`."""
        new, fields = {}, {}
        for number, arm in enumerate(self._batch.arms):
            if (place := campaign.places_by_id.get(arm.id)) is not None:
                arm.check_rewards(campaign.settings.numeric)
                new[place], fields[place] = Sums.of(arm), f"arms[{number}]"
        for place in new | old:
            totals, added, taken = (
                campaign.model.evidence.arms[place],
                new.get(place, _NOTHING),
                old.get(place, _NOTHING),
            )
            impressions = totals["aggregated_impressions"] + added.impressions - taken.impressions
            if totals["aggregated_clicks"] + added.clicks - taken.clicks > impressions:
                if place not in new:
                    raise ConflictError(
                        f"leave out {campaign.document.arms[place].id!r}, whose clicks need its impressions", "arms"
                    )
                raise ConflictError("would pass the arm's aggregated impressions", f"{fields[place]}.clicks")
            if impressions > checks.MAX_COUNT:
                raise LimitError(f"would pass {checks.MAX_COUNT:,} in all", f"{fields[place]}.impressions")
        more = sum(sums.impressions for sums in new.values()) - sum(sums.impressions for sums in old.values())
        if campaign.totals["spent"].item() + more > MAX_SPENT:
            raise LimitError(f"would pass {MAX_SPENT:.0e} impressions in the campaign", "arms")
        return new
