"""A campaign as bytes. This is the only module that knows them; `version1` reads those of the first release.

The document is JSON. The rest is a *snapshot*, followed by any number of *changes*, each of which holds the counts of
some commits. Both start with how many parts they have and each part's length, in four bytes each. The parts are:

    1. JSON: the layout's version, and the name and the fields of each array that follows
    2. each array's records, little-endian
    3. lines of JSON: what is not an array
    4. in a change only: the decision log's lines of decisions, and then its lines of outcomes

A change leaves parts 1 and 3 empty where they are the same as in the change before it.

Arrays and fields are read by name, and those that are absent are zero, so a new one needs no migration.
"""

import struct
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import accumulate, groupby, islice
from typing import Any, NamedTuple

import numpy as np
import orjson

from gittins._base.arrays import Records, record_type
from gittins.campaigns.document import ArmEntry, Document, Gap
from gittins.campaigns.lift import Period
from gittins.campaigns.log_entries import LogLines
from gittins.campaigns.state import CampaignState, Extras
from gittins.errors import GittinsError
from gittins.policy import model
from gittins.policy.records import COUNT, TOTALS, Evidence
from gittins.results.settings import CampaignSettings

LAYOUT = 2
CHANGE_COST = 500  # bytes: what it costs to read a change, beyond its content
_STORED = "totals", "arms", "buckets", "cells", "recent", "delays"  # of `Evidence`
# The totals that adding the counts again does not restore. They are the first of TOTALS, and a change holds just them.
_NOT_IN_COUNTS = ("stream", "decisions", "restricted", "anchor_debt")
_CHANGED_TOTALS = record_type(**{name: TOTALS[name] for name in _NOT_IN_COUNTS})
_REPLAYED_AT_ONCE = 64  # counts, so that buckets are merged on the way as they were at the time


def encode_document(document: Document) -> bytes:
    return orjson.dumps(document, tuple)


def decode_document(stored: bytes) -> Document:
    fields = orjson.loads(stored)
    fields.update(
        settings=CampaignSettings(**fields["settings"]),
        arms=[ArmEntry(*arm) for arm in fields["arms"]],
        gaps=[Gap(*gap) for gap in fields["gaps"]],
    )
    return Document(**fields)


@cache
def _header(*arrays: tuple[str, np.dtype[Any]]) -> bytes:
    described = {name: kind.newbyteorder("<").descr for name, kind in arrays}
    return orjson.dumps({"layout": LAYOUT, "arrays": described})


@lru_cache(maxsize=16)
def _record_types(header: bytes) -> dict[str, np.dtype[Any]]:
    found = orjson.loads(header)
    if found["layout"] != LAYOUT:
        raise GittinsError(f"a campaign has the layout {found['layout']}, and this release reads {LAYOUT}")
    return {name: np.lib.format.descr_to_dtype(list(map(tuple, fields))) for name, fields in found["arrays"].items()}


@cache
def _lengths(parts: int) -> struct.Struct:
    return struct.Struct(f"<{parts + 1}I")


def _joined(*parts: bytes) -> bytes:
    return b"".join((_lengths(len(parts)).pack(len(parts), *map(len, parts)), *parts))


def _parts(stored: bytes) -> list[bytes]:
    lengths = _lengths(int.from_bytes(stored[:4], "little"))
    parts, end = [], lengths.size
    for length in lengths.unpack_from(stored)[1:]:
        parts.append(stored[end : (end := end + length)])
    return parts


def _arrays(header: bytes, contents: list[bytes], kinds: dict[str, np.dtype[Any]]) -> dict[str, Records]:
    arrays = {}
    for (name, kind), content in zip(_record_types(header).items(), contents, strict=True):
        found = np.frombuffer(content, kind)
        arrays[name] = np.zeros(len(found), kinds[name])
        if kind == kinds[name]:
            arrays[name].view(np.uint8)[:] = found.view(np.uint8)
            continue
        for field in set(kind.names or ()) & set(kinds[name].names or ()):
            arrays[name][field] = found[field]
    return arrays


def _extras(extras: Extras, first_segment: int, periods: Iterable[Period]) -> bytes:
    segments = extras.segments
    return orjson.dumps(
        {
            "contexts": segments.contexts[first_segment:],
            "overflowed": segments.overflowed,
            "periods": [period.as_list() for period in periods],
            "history": (extras.history.time, extras.history.spent),
        },
        option=orjson.OPT_APPEND_NEWLINE,
    )


def _update_extras(extras: Extras, stored: dict[str, Any]) -> None:
    for context in stored["contexts"]:
        extras.segments.add(tuple(map(tuple, context)))
    extras.segments.overflowed = stored["overflowed"]
    for period in stored["periods"]:
        extras.periods.put(Period.from_list(period))
    extras.history.time, extras.history.spent = stored["history"]


def encode_snapshot(evidence: Evidence, extras: Extras) -> bytes:
    evidence = evidence._replace(recent=evidence.recent[: evidence.totals[0]["recent"]])
    arrays = {name: getattr(evidence, name) for name in _STORED} | {"terms": extras.terms}
    header = _header(*((name, array.dtype) for name, array in arrays.items()))
    return _joined(header, *(array.tobytes() for array in arrays.values()), _extras(extras, 0, extras.periods.all))


CHANGE_HEADER = _header(("totals", _CHANGED_TOTALS), ("counts", COUNT))
_CHANGE_LENGTHS = _lengths(6)


def encode_change(campaign: CampaignState, counts: bytes, with_header: bool, first_segment: int | None) -> bytes:
    """It takes the log's new entries. `first_segment` is how many contexts were stored before, or None to leave out
    the extras.
    """
    extras, totals = campaign.extras, campaign.model.evidence.totals.tobytes()[: _CHANGED_TOTALS.itemsize]
    others = b"" if first_segment is None else _extras(extras, first_segment, extras.periods.changed.values())
    header, (decisions, outcomes) = CHANGE_HEADER if with_header else b"", extras.log.take()
    lengths = _CHANGE_LENGTHS.pack(6, len(header), len(totals), len(counts), len(others), len(decisions), len(outcomes))
    return b"".join((lengths, header, totals, counts, others, decisions, outcomes))  # as `_joined`, at half the cost


def merged(changes: list[bytes]) -> bytes:
    """One change that does what these do. One process must have written them, so that they have one layout."""
    headers, totals, *others = zip(*map(_parts, changes), strict=True)
    return _joined(headers[0], totals[-1], *map(b"".join, others))


def reading_cost(changes: list[bytes]) -> int:
    """In bytes of a snapshot."""
    return sum(map(len, changes)) + CHANGE_COST * len(changes)


class Changed(NamedTuple):
    """What a run of changes holds: the last one's header and totals, and all their COUNTs, extras and log lines."""

    header: bytes
    totals: Records
    counts: Records
    extras: bytes
    log: LogLines


def decode_changes(changes: list[bytes], header: bytes = b"") -> Changed:
    """There must be at least one. `header` is that of the change before them, if there was one."""
    headers, totals, contents, extras, decisions, outcomes = zip(*map(_parts, changes), strict=True)
    in_force = accumulate(headers, lambda before, own: own or before, initial=header)
    counts, end = [], 0
    for header, alike in groupby(islice(in_force, 1, None)):  # those of one layout are decoded as one
        start, end = end, end + len(list(alike))
        arrays = _arrays(
            header, [totals[end - 1], b"".join(contents[start:end])], {"totals": _CHANGED_TOTALS, "counts": COUNT}
        )
        counts.append(arrays["counts"])
    lines, all_counts = LogLines(b"".join(decisions), b"".join(outcomes)), np.concatenate(counts, dtype=COUNT)
    return Changed(header, arrays["totals"], all_counts, b"".join(extras), lines)


def decode_snapshot(document: Document, snapshot: bytes, now: float) -> CampaignState:
    evidence, extras = model.no_evidence(len(document.arms)), Extras()
    header, *contents, stored = _parts(snapshot)
    kinds = {name: getattr(evidence, name).dtype for name in _STORED} | {"terms": extras.terms.dtype}
    arrays = _arrays(header, contents, kinds)
    extras.terms = arrays.pop("terms", extras.terms).reshape(-1, len(document.arms))
    _update_extras(extras, orjson.loads(stored))
    return CampaignState(document, evidence._replace(**arrays), extras, now)


def replay(campaign: CampaignState, changed: Changed, now: float) -> None:
    """Bring a campaign up to date with some changes."""
    for extras in changed.extras.splitlines():
        _update_extras(campaign.extras, orjson.loads(extras))
    campaign.note_segments()
    step = max(_REPLAYED_AT_ONCE, len(campaign.model.evidence.recent))
    for start in range(0, len(changed.counts), step):
        campaign.add(changed.counts[start : start + step], now)
    for field in _NOT_IN_COUNTS:
        campaign.totals[field] = changed.totals[0][field]
