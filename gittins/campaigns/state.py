"""One campaign in memory: its document, and the policy's model of its counts.

`gittins.Campaign` holds one of these, and the service stores them. Events change it only through `decide` and `add`,
and both turn into COUNT records, so a store can keep up by writing just those.
"""

from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np

from gittins._base.arrays import Floats, Integers, Records
from gittins.campaigns.contexts import NO_SEGMENT, Context, Segments
from gittins.campaigns.document import Document
from gittins.campaigns.lift import Periods
from gittins.campaigns.log_entries import NewEntries
from gittins.policy import defaults, model, serving
from gittins.policy.even_split import no_terms
from gittins.policy.fitting import fitted
from gittins.policy.handles import handle_of
from gittins.policy.records import Evidence, Model

EVERY_ARM = np.empty(0, np.int64)


@dataclass(slots=True)
class History:
    """When the arms' impressions were last noted, and the notes that have not been taken away yet."""

    time: float = 0.0
    spent: int = 0
    moments: list[tuple[float, list[tuple[int, int]]]] = field(default_factory=list)  # (arm's number, impressions)


@dataclass(slots=True)
class Extras:
    """What a campaign counts outside the policy's model."""

    segments: Segments = field(default_factory=Segments)
    periods: Periods = field(default_factory=Periods)
    history: History = field(default_factory=History)
    log: NewEntries = field(default_factory=NewEntries)
    terms: Records = field(default_factory=no_terms)  # the arms' values, and which played, up to the last edit
    changed: bool = False  # whether the segments, the periods or the history have changed since it was last cleared

    def count_for_lift(
        self, serial: int, held_out: bool, impressions: int, clicks: int = 0, earned: float = 0.0
    ) -> None:
        self.periods.add(serial, held_out, impressions, clicks, earned)
        self.changed = self.changed or bool(self.periods.changed)


class CampaignState:
    """`places` and `places_by_id` give an arm's place in the model, by its number and by its id.

    `read_by_decisions` lists objects that a store may prefetch. It affects only the speed.
    """

    __slots__ = (
        *("document", "settings", "extras", "key", "secret", "places", "places_by_id", "keeps_log", "model", "totals"),
        *("fits", "read_by_decisions", "_serve", "_handle", "_spent", "_recent", "_unsaved", "_saved"),
    )

    def __init__(self, document: Document, evidence: Evidence, extras: Extras, now: float) -> None:
        self.document, self.settings, self.extras = document, document.settings, extras
        self.key, self.secret = bytes.fromhex(document.key), bytes.fromhex(document.secret)
        self.places = {arm.number: place for place, arm in enumerate(document.arms)}
        self.places_by_id = {arm.id: place for place, arm in enumerate(document.arms)}
        for name in ("value", "min_share", "max_share", "playing"):
            evidence.arms[name] = list(map(attrgetter(name), document.arms))
        limited = any(arm.playing and (arm.min_share > 0.0 or arm.max_share < 1.0) for arm in document.arms)
        self._serve = model.serve_within_shares_if_ready if limited else model.serve_if_ready
        self.keeps_log = bool(self.settings.log_retention_seconds and self.settings.log_max_decisions)
        evidence = evidence._replace(segments=extras.segments.table)
        self.totals = evidence.totals[0]  # a view, which follows the array
        self._spent, self._recent = evidence.totals["spent"], evidence.totals["recent"]  # the same, and quicker to read
        self.fits = 0
        self._unsaved: bytes | None = None  # counts that have left `Evidence.recent`
        self._saved = 0
        self._use(fitted(defaults.rules(document.policy_settings()), evidence, now, 0))

    def _use(self, new: Model) -> None:
        self.model, self._handle, extras = new, handle_of(new), self.extras
        self.read_by_decisions = (
            *(new, new.fit, new.fit.playing, new.evidence, new.evidence.totals, new.evidence.recent, self._handle),
            *(extras, extras.log, extras.log.decisions, extras.log.outcomes, extras.history, self._spent, self._recent),
            *(self.document, self.document.arms, self.secret, self.settings, self.settings.click_window_seconds),
        )

    def segment(self, context: Context) -> int:
        if not context:
            return NO_SEGMENT
        segments = self.extras.segments
        if (number := segments.find(context)) is None:
            number, self.extras.changed = segments.add(context), True
            self.note_segments()
        return number

    def note_segments(self) -> None:
        """Call it after adding to `extras.segments`."""
        self._use(self.model._replace(evidence=self.model.evidence._replace(segments=self.extras.segments.table)))

    def decide(
        self,
        packed_tables: Floats,
        eligible: Integers,
        segment: int,
        pages: int,
        first_slot: int,
        slots: int,
        now: float,
    ) -> tuple[int, Records]:
        """The first serial and the DECISIONs. There must be `slots` arms in `eligible`, or playing for EVERY_ARM."""
        made = np.empty(pages * slots, serving.DECISION)
        while (serial := self._serve(packed_tables, self._handle, eligible, segment, first_slot, slots, now, made)) < 0:
            self._prepare(now, min(pages, len(self.places)) * slots)
        return serial, made

    def add(self, counts: Records, now: float) -> None:
        """Count COUNT records. The fit is renewed only if room has to be made."""
        while not model.add_if_room(self.model, counts):
            self._prepare(now, len(counts))

    def take_serial(self) -> int:
        """A serial for a batch of totals, by which a restatement finds the batch's bucket again."""
        self.totals["decisions"] += 1
        return int(self.totals["decisions"]) - 1

    def _prepare(self, now: float, room: int) -> None:
        if self._unsaved is not None:
            self._unsaved = self.take_counts()
        before, self._saved = self.model.fit.shared, 0
        self._use(model.prepared(self.model, now, room))
        self.fits += not np.may_share_memory(before, self.model.fit.shared)

    def take_counts(self) -> bytes:
        """The bytes of the COUNTs since the last call. They are kept only once this has been called."""
        earlier, first, self._unsaved, self._saved = self._unsaved, self._saved, b"", self._recent.item()
        return b"" if earlier is None else earlier + self.model.evidence.recent[first : self._saved].tobytes()

    def note_history(self, now: float) -> None:
        """Each time that the impressions have grown by 5%, so that a billion of them leave some 300 notes."""
        history, spent = self.extras.history, self._spent.item()
        if spent < history.spent:
            history.spent, self.extras.changed = spent, True
        elif spent >= 1.05 * history.spent + 100 and abs(now - history.time) >= 0.5:
            history.time, history.spent, self.extras.changed = now, spent, True
            impressions = self.model.evidence.arms["impressions"].tolist()
            history.moments.append((now, list(zip(self.places, impressions, strict=True))))

    def fresh_model(self, now: float) -> Model:
        """A copy, fitted to everything counted so far."""
        return fitted(self.model.rules, Evidence(*(part.copy() for part in self.model.evidence)), now, 0)

    def memory_bytes(self) -> int:
        """An estimate, whose constants were measured on CPython 3.11."""
        arrays = sum([part.nbytes for part in (*self.model.evidence, *self.model.fit)])
        return 10_000 + int(1.1 * arrays) + 200 * len(self.places) + 250 * len(self.extras.segments.contexts)
