"""A log's impressions as fixed-size records in a temporary file, so that one reading serves several passes."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any

import numpy as np

from gittins._base.arrays import Integers, Records, record_type
from gittins.errors import LimitError
from gittins.evaluation.columns import Columns, decimal_mark
from gittins.evaluation.policies import Chooser, Context, Rule
from gittins.evaluation.sources import LogFile, batches

IMPRESSION = record_type(
    time=float,
    propensity=float,
    value=float,
    reward=float,
    holdout_share=np.float32,  # 0 where the log has no such column,
    eligible=np.int32,  # and likewise
    arm=np.int32,
    case=np.int32,  # stands for the rules that the policies give here
    position=np.int16,
    segment=np.int16,
    holdout=bool,
)
MAX_ARMS = 100_000
MAX_CASES = 100_000
MAX_POSITION = 10_000
MAX_SEGMENTS = 1_000  # later contexts share one more. Policies still see each context as it is
CHUNK = 1 << 16
_ROUNDING = 0.995  # a propensity may be this much of its least value
_DISORDER = 1e-3  # of the log's span: the clocks of two replicas may differ so much


class Impressions:
    """The rows that were shown, in order of time. Arms, segments and cases are numbered as they are first seen."""

    def __init__(self, log: Any, choosers: Sequence[Chooser], position: int | None, file: IO[bytes]) -> None:
        self.count = self.voided = self.rows_read = self.last_position = 0
        self.roles: set[str] = set()
        self.arms: dict[str, int] = {}
        self.segments: dict[tuple[tuple[str, str], ...], int] = {}
        self.cases: dict[tuple[Rule, ...], int] = {}
        self.least_propensity = 1.0
        self._file, self._choosers, self._position = file, choosers, position
        self._known_cases: dict[object, int] = {}
        self._earliest, self._latest, self._setback = np.inf, -np.inf, 0.0

        log = LogFile(log) if isinstance(log, str | os.PathLike) else log
        decimal, date_order = (log.decimal, log.date_order) if isinstance(log, LogFile) else (None, None)
        for batch in batches(log):
            if len(batch.rows):
                decimal, self.roles = decimal or decimal_mark(batch), set(batch.columns)
                self._add(Columns(batch, decimal, date_order))
        if self.count and self._setback > _DISORDER * (self._latest - self._earliest):
            self._sort()

    def read(self, start: int, stop: int) -> Records:
        self._file.seek(start * IMPRESSION.itemsize)
        return np.frombuffer(self._file.read((stop - start) * IMPRESSION.itemsize), IMPRESSION)

    def chunks(self) -> Iterator[tuple[int, Records]]:
        """Each chunk, after the number of impressions before it."""
        for start in range(0, self.count, CHUNK):
            yield start, self.read(start, start + CHUNK)

    def _add(self, columns: Columns) -> None:
        rows = _numbers(columns)
        kept = ~columns.flags("voided")
        self.rows_read += len(rows)
        self.voided += int((~kept).sum())
        if self._position is not None:
            kept &= rows["position"] == self._position
        (arms, arm_codes), (contexts, context_codes) = columns.arms(), columns.contexts()
        if not kept.all():
            rows, arm_codes, context_codes = rows.compress(kept), arm_codes[kept], context_codes[kept]
        if not len(rows):
            return
        rows["arm"] = _renumbered(arm_codes, lambda code: self._arm(arms[code]))
        rows["segment"] = _renumbered(context_codes, lambda code: self._segment(contexts[code]))
        width = int(rows["position"].max()) + 1
        if self._choosers:
            pairs, codes = np.unique(context_codes * width + rows["position"], return_inverse=True)
            cases = [self._case(contexts[pair // width], pair % width) for pair in pairs.tolist()]
            rows["case"] = np.array(cases)[codes]

        latest = np.maximum(np.maximum.accumulate(rows["time"]), self._latest)
        self._setback = max(self._setback, (latest - rows["time"]).max())
        self._earliest, self._latest = min(self._earliest, rows["time"].min()), latest[-1]
        self.least_propensity = min(self.least_propensity, float(rows["propensity"].min()))
        self.last_position = max(self.last_position, width - 1)
        self.count += len(rows)
        self._file.write(rows.tobytes())

    def _arm(self, name: str) -> int:
        if len(self.arms) == MAX_ARMS and name not in self.arms:
            raise LimitError(f"the log may name at most {MAX_ARMS:,} ads")
        return self.arms.setdefault(name, len(self.arms))

    def _segment(self, context: Context) -> int:
        if len(self.segments) < MAX_SEGMENTS:
            return self.segments.setdefault(tuple(context.items()), len(self.segments))
        return self.segments.get(tuple(context.items()), MAX_SEGMENTS)

    def _case(self, context: Context, position: int) -> int:
        if (key := (position, *context.items())) not in self._known_cases:
            if len(self._known_cases) == MAX_CASES:
                self._known_cases.clear()
            rules = tuple(each.choose(context, position) for each in self._choosers)
            self._known_cases[key] = self.cases.setdefault(rules, len(self.cases))
            if len(self.cases) > MAX_CASES:
                raise LimitError(f"may give at most {MAX_CASES:,} different answers; round its shares", "policy")
        return self._known_cases[key]

    def _sort(self) -> None:
        """For a log that someone has sorted by another column. Only this holds every row in memory."""
        rows = self.read(0, self.count)
        order = np.argsort(rows["time"], kind="stable")
        self._file.seek(0)
        for start in range(0, self.count, CHUNK):
            self._file.write(rows.take(order[start : start + CHUNK]).tobytes())


def _numbers(columns: Columns) -> Records:
    """IMPRESSIONs with every field that needs no numbering."""
    propensity, reward = columns.numbers("propensity", 0.0, 1.0 + 1e-9), columns.numbers("reward", -1e30, 1e30)
    rounded = "so it may have been rounded; export the log again with all its digits"
    columns.require("propensity", propensity >= 1e-12, f"gives no chance to the ad that was shown, {rounded}")
    rows = np.zeros(len(reward), IMPRESSION)
    rows["time"], rows["propensity"], rows["reward"] = columns.times(), propensity, reward
    rows["value"] = columns.numbers("value", 0.0, 1e30, absent=1.0)
    rows["position"], rows["holdout"] = columns.counts("position", MAX_POSITION, absent=1), columns.flags("holdout")
    rows["holdout_share"] = columns.numbers("holdout_share", 0.0, 1.0)
    if "eligible" in columns:
        rows["eligible"] = columns.counts("eligible", MAX_ARMS, absent=0)
        least = _ROUNDING * rows["holdout_share"] / rows["eligible"]
        columns.require("propensity", propensity >= least, f"is less than the holdout gives every ad, {rounded}")
    return rows


def _renumbered(codes: Integers, number_of: Callable[[int], int]) -> Integers:
    """The number of each code, asked once, and only for codes that occur."""
    counts = np.bincount(codes)
    return np.array([number_of(code) if count else 0 for code, count in enumerate(counts.tolist())])[codes]
