"""One campaign in memory: its document, and the policy's model of its counts.

`gittins.Campaign` holds one of these, and the service stores them. Events change it only through `decide` and `add`,
and both turn into COUNT records, so a store can keep up by writing just those.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gittins._base.arrays import Floats, Integers, Records
from gittins.campaigns import document as documents
from gittins.campaigns.contexts import Context, Segments
from gittins.campaigns.document import Document
from gittins.campaigns.lift import Periods
from gittins.policy import defaults, model, serving
from gittins.policy.fitting import fitted
from gittins.policy.records import AGGREGATED, COUNT, DATED, Evidence, Model
from gittins.results.settings import ArmCounts, CampaignDefinition

EVERY_ARM = np.empty(0, np.int64)


class Count(NamedTuple):
    """The fields of a COUNT record, in its order."""

    serial: int
    time: float
    impressions: float
    clicks: float
    reward: float
    squares: float
    delay: float
    arm: int
    segment: int
    slot: int
    source: int
    first: bool = False
    starting: bool = False


@dataclass
class History:
    """When the arms' impressions were last noted, and the notes that have not been taken away yet."""

    time: float = 0.0
    spent: int = 0
    moments: list[tuple[float, list[tuple[int, int]]]] = field(default_factory=list)  # (arm's number, impressions)


@dataclass
class Extras:
    """What a campaign counts outside the policy's model."""

    segments: Segments = field(default_factory=Segments)
    periods: Periods = field(default_factory=Periods)
    history: History = field(default_factory=History)


class CampaignState:
    """`places` and `places_by_id` give an arm's place in the model, by its number and by its id."""

    def __init__(self, document: Document, evidence: Evidence, extras: Extras, now: float) -> None:
        self.document, self.settings, self.extras = document, document.settings, extras
        self.key, self.secret = bytes.fromhex(document.key), bytes.fromhex(document.secret)
        self.places = {arm.number: place for place, arm in enumerate(document.arms)}
        self.places_by_id = {arm.id: place for place, arm in enumerate(document.arms)}
        evidence.arms["value"] = [arm.value for arm in document.arms]
        evidence.arms["playing"] = [not arm.paused for arm in document.arms]
        evidence = evidence._replace(segments=extras.segments.table)
        self.model = fitted(defaults.rules(document.policy_settings()), evidence, now, 0)
        self.totals = evidence.totals[0]  # a view, which follows the array
        self._spent, self._recent = evidence.totals["spent"], evidence.totals["recent"]  # the same, and quicker to read
        self.fits = 0
        self._unsaved: list[bytes] | None = None
        self._saved = 0

    def segment(self, context: Context) -> int:
        segments = self.extras.segments
        if (number := segments.find(context)) is None:
            number = segments.add(context)
            self.note_segments()
        return number

    def note_segments(self) -> None:
        """Call it after adding to `extras.segments`."""
        self.model = self.model._replace(evidence=self.model.evidence._replace(segments=self.extras.segments.table))

    def decide(
        self, packed_tables: Floats, eligible: Integers, segment: int, pages: int, slots: int, now: float
    ) -> tuple[int, Records]:
        """The first serial and the DECISIONs. There must be `slots` arms in `eligible`, or playing for EVERY_ARM."""
        made = np.empty(pages * slots, serving.DECISION)
        while (serial := model.serve_if_ready(packed_tables, self.model, eligible, segment, slots, now, made)) < 0:
            self._prepare(now, min(pages, len(self.places)) * slots)
        return serial, made

    def add(self, counts: Records, now: float) -> None:
        """Count COUNT records. The fit is renewed only if room has to be made."""
        while not model.add_if_room(self.model, counts):
            self._prepare(now, len(counts))

    def add_totals(
        self,
        arms: dict[int, ArmCounts],
        now: float,
        time: float | None = None,
        segment: int = 0,
        slot: int = 0,
        starting: bool = False,
    ) -> None:
        """Count totals, given by the arms' places, as of `time` or else as of now."""
        source, time = (AGGREGATED, now) if time is None else (DATED, min(time, now))
        serial, counts = int(self.totals["decisions"]), list[Count]()
        for place, arm in sorted(arms.items(), key=lambda item: not item[1].impressions):
            if arm.impressions or arm.clicks:
                sums = arm.impressions, arm.clicks, arm.reward_sum or 0.0, arm.reward_squares or 0.0
                counts.append(Count(serial, time, *sums, 0.0, place, segment, slot, source, not counts, starting))
        self.add(count_records(counts), now)

    def _prepare(self, now: float, room: int) -> None:
        self._set_aside_unsaved()
        before, self.model, self._saved = self.model.fit.shared, model.prepared(self.model, now, room), 0
        self.fits += not np.may_share_memory(before, self.model.fit.shared)

    def _set_aside_unsaved(self) -> None:
        used = self._recent.item()
        if self._unsaved is not None and used > self._saved:
            self._unsaved.append(self.model.evidence.recent[self._saved : used].tobytes())
        self._saved = used

    def take_counts(self) -> list[bytes]:
        """The bytes of the COUNTs since the last call. They are kept only once this has been called."""
        self._set_aside_unsaved()
        taken, self._unsaved = self._unsaved or [], []
        return taken

    def note_history(self, now: float) -> None:
        """Each time that the impressions have grown by 5%, so that a billion of them leave some 300 notes."""
        history, spent = self.extras.history, self._spent.item()
        if spent >= 1.05 * history.spent + 100 and abs(now - history.time) >= 0.5:
            history.time, history.spent = now, spent
            impressions = self.model.evidence.arms["impressions"].tolist()
            history.moments.append((now, list(zip(self.places, impressions, strict=True))))

    def fresh_model(self, now: float) -> Model:
        """A copy, fitted to everything counted so far."""
        return fitted(self.model.rules, Evidence(*(part.copy() for part in self.model.evidence)), now, 0)


def count_records(counts: list[Count]) -> Records:
    records = np.zeros(len(counts), COUNT)  # zeros, so that no stray memory is stored between the fields
    records[:] = counts
    return records


def configured(
    old: CampaignState | None, definition: CampaignDefinition, now: float, seed: int | None
) -> CampaignState:
    """A new campaign, or `old` with a new definition. Arms that stay keep their counts; `old` is left as it is."""
    document = documents.edited(old.document if old else None, definition)
    if old:
        places = [old.places.get(arm.number, -1) for arm in document.arms]
        evidence = model.with_arms(old.fresh_model(now).evidence, np.array(places))
    else:
        places, evidence = [-1] * len(document.arms), model.no_evidence(len(document.arms))
        evidence.totals["stream"] = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    new = CampaignState(document, evidence, old.extras if old else Extras(), now)
    new.extras.periods.start(int(new.totals["decisions"]), document.settings.holdout)
    starting: dict[int, ArmCounts] = {place: arm for place, arm in enumerate(definition.arms) if places[place] < 0}
    new.add_totals(starting, now, starting=True)
    return new
