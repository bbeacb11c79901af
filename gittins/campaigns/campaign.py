"""One campaign in memory: a JSON document that changes only by PUT, and one array of all that events change.

The array, stored as little-endian doubles, holds in order: the header below; the `timing` and the `arms` of
`gittins.evidence`; and the exact tallies, by source, measure and arm. It is part of the stored format, so a
change to any of those needs a migration in `schema`.
"""

import secrets
from dataclasses import asdict
from typing import Any

import numpy as np
import orjson

from gittins._base.arrays import Floats
from gittins.campaigns.decision_ids import MAX_ARM_NUMBER
from gittins.campaigns.settings import ArmSettings, Settings
from gittins.errors import ConflictError, LimitError
from gittins.policy import evidence
from gittins.policy.scores import Rule

SERIAL, SPENT, LAST_CLICK, SPENT_AT_CLICK, LAST_MOMENT, SPENT_AT_MOMENT, _HEADER = range(7)
POLICY, HOLDOUT, AGGREGATED = range(3)  # a tally's sources; its measures are evidence's first four fields
_MEASURES = 4
_PER_ARM = evidence.FIELDS + 3 * _MEASURES


class Campaign:
    """Arms have numbers that are never reused, which decision ids hold; `places` maps them to columns."""

    def __init__(self, name: str, document: bytes, state: Floats) -> None:
        self.name, self.document = name, document
        self.fields: dict[str, Any] = orjson.loads(document)
        self.settings = Settings(**self.fields["settings"])
        self.key, self.secret = bytes.fromhex(self.fields["key"]), bytes.fromhex(self.fields["secret"])
        self.ids, self.numbers, values, paused = zip(*self.fields["arms"], strict=True)
        self.places = {number: place for place, number in enumerate(self.numbers)}
        self.places_by_id = {arm: place for place, arm in enumerate(self.ids)}
        self.values, self.playing = np.array(values, float), np.flatnonzero(~np.array(paused))
        prior_alpha, prior_beta = self.settings.prior or (0.0, 0.0)
        sigma, forgets = self.settings.sigma or 0.0, float(self.settings.half_life_seconds is not None)
        self.rule = Rule(float(self.settings.numeric), prior_alpha, prior_beta, sigma, forgets)

        self.state, arms_start = state, _HEADER + evidence.TIMING
        self.timing, columns = state[_HEADER:arms_start], state[arms_start:].reshape(_PER_ARM, len(self.ids))
        self.arms, self.tallies = (columns[: evidence.FIELDS], columns[evidence.FIELDS :].reshape(3, _MEASURES, -1))

    @property
    def left(self) -> float:
        """Impressions left in the budget; 0 or less without one, or once it is spent."""
        return float((self.settings.budget or 0) - self.state[SPENT])

    def advance(self, now: float) -> float:
        """Bring the evidence up to the time, and return it. A clock that is behind the campaign's gives way."""
        evidence.advance(self.arms, self.timing, now, self.settings.half_life)
        return float(self.timing[evidence.NOW])

    def add(self, place: int, totals: tuple[float, float, float, float], age: float = 0.0) -> None:
        """Count aggregated totals, whose clicks have all come."""
        self.tallies[AGGREGATED, :, place] += totals
        self.arms[:_MEASURES, place] += np.multiply(totals, 0.5 ** (age / self.settings.half_life))

    def with_fields(self, **changes: Any) -> "Campaign":
        return Campaign(self.name, orjson.dumps(self.fields | changes), self.state)


def configured(old: Campaign | None, name: str, settings: Settings, arms: list[ArmSettings], now: float) -> Campaign:
    """A new campaign, or `old` with new settings. Arms that stay keep their counts; `old` is left as it is."""
    fields: dict[str, Any] = (
        old.fields if old else {"key": secrets.token_hex(8), "secret": secrets.token_hex(32), "numbered": 0, "gaps": []}
    )
    if old and old.settings.rewards != settings.rewards:
        raise ConflictError("cannot change; make another campaign", "rewards")
    kept, numbered, numbers = old.places_by_id if old else {}, fields["numbered"], []
    for arm in arms:
        numbers.append(old.numbers[kept[arm.id]] if old and arm.id in kept else numbered)
        numbered += arm.id not in kept
    if numbered > MAX_ARM_NUMBER:
        raise LimitError(f"a campaign can add at most {MAX_ARM_NUMBER:,} arms in its life", "arms")
    listed = [(arm.id, number, arm.value, arm.paused) for arm, number in zip(arms, numbers, strict=True)]
    document = orjson.dumps(fields | {"settings": asdict(settings), "arms": listed, "numbered": numbered})

    new = Campaign(name, document, np.zeros(_HEADER + evidence.TIMING + _PER_ARM * len(arms)))
    if old:
        old.advance(now)
        new.state[:_HEADER], new.timing[:] = old.state[:_HEADER], old.timing
    else:
        new.timing[evidence.NOW] = now
    for place, arm in enumerate(arms):
        if old and arm.id in kept:
            new.arms[:, place], new.tallies[..., place] = (old.arms[:, kept[arm.id]], old.tallies[..., kept[arm.id]])
        else:
            new.add(place, arm.totals(settings.numeric))
    return new
