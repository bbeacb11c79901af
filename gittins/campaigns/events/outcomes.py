"""What has become of a decision, and the record that keeps it until the click window closes."""

import struct
from typing import NamedTuple

from gittins.campaigns import decision_ids, idempotency
from gittins.campaigns.decision_ids import DecisionId
from gittins.campaigns.idempotency import SeenEvents
from gittins.campaigns.state import CampaignState
from gittins.results.campaigns import Reason

CLICKED, CLICK_VOID, VOID = 1, 2, 4
NO_REWARD_ID = bytes(idempotency.DIGEST_BYTES)
_HEAD, _AMOUNT = struct.Struct("<Bdd"), struct.Struct(f"<{idempotency.DIGEST_BYTES}sd")


class Outcome(NamedTuple):
    """Those flags, and a counted click's reward and delay. Once a reward has come with an id, `amounts` holds the
    digest of each id with its amount, and `reward` is their sum.
    """

    flags: int = 0
    reward: float = 0.0
    delay: float = 0.0
    amounts: tuple[tuple[bytes, float], ...] = ()

    def encoded(self) -> bytes:
        return _HEAD.pack(*self[:3]) + b"".join([_AMOUNT.pack(*amount) for amount in self.amounts])


_NOTHING_YET = Outcome()


def outcome_key(raw: bytes) -> bytes:
    """For the decision whose id has these bytes."""
    return idempotency.DECISION + decision_ids.identity(raw)


def outcome_at(campaign: CampaignState, seen: SeenEvents, key: bytes) -> Outcome:
    if not (record := seen.get(campaign.key + key)):
        return _NOTHING_YET
    flags, reward, delay = _HEAD.unpack_from(record)
    return Outcome(flags, reward, delay, tuple(_AMOUNT.iter_unpack(record[_HEAD.size :])))


def verified(campaign: CampaignState, raw: bytes, issued: int, now: float) -> DecisionId | Reason:
    """The decision, if it is this campaign's and can still be clicked. `issued` is the next serial."""
    decision = decision_ids.verify(campaign.secret, raw)
    if decision is None:
        return "forged" if raw else "unknown"
    known_segment = decision.segment < len(campaign.model.evidence.segments)
    if decision.serial >= issued or not known_segment or (campaign.document.gaps and campaign.document.lacks(decision)):
        return "unknown"
    if now > decision.expires:
        return "expired"
    return decision if decision.arm_number in campaign.places else "removed"
