"""What events write to the decision log. A commit's entries of each kind are one line of JSON."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from gittins.campaigns.contexts import Context
from gittins.campaigns.decision_ids import DecisionBatch

# One call's decisions; how many arms were eligible; the holdout's share; and the context, if it has no segment of
# its own. It is a plain tuple, because every decision pays for making it.
DecisionEntry = tuple[DecisionBatch, int, float, Context]


class OutcomeEntry(NamedTuple):
    """What has become of a decision. A later entry replaces an earlier one."""

    serial: int
    reward: float
    clicked: bool
    voided: bool


class LogLines(NamedTuple):
    """Each is empty, or lines that each hold a JSON list of entries. So two of them can be joined."""

    decisions: bytes
    outcomes: bytes


@dataclass(slots=True)
class NewEntries:
    """The entries that have not been taken away to be kept yet."""

    decisions: list[DecisionEntry] = field(default_factory=list)
    outcomes: list[OutcomeEntry] = field(default_factory=list)

    def take(self) -> tuple[bytes, bytes]:
        """The fields of `LogLines`."""
        taken = line_of(self.decisions), line_of(self.outcomes)
        self.decisions.clear()
        self.outcomes.clear()
        return taken


def line_of(entries: list[Any]) -> bytes:
    return orjson.dumps(entries, tuple, orjson.OPT_APPEND_NEWLINE) if entries else b""


def entries_in(lines: bytes) -> list[list[Any]]:
    """The fields of each entry."""
    return [entry for line in lines.splitlines() for entry in orjson.loads(line)]
