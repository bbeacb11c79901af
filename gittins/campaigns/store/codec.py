"""A campaign as bytes. This is the only module that knows them; `version1` reads those of the first release.

The document is JSON. The rest is a *snapshot*, followed by any number of *changes*, each of which holds the counts of
one commit. Both are a list of parts, each with its length in four bytes before it:

    1. JSON: the layout's version, and the name and the fields of each array that follows
    2. each array's records, little-endian
    3. JSON: what is not an array

Arrays and fields are read by name, and those that are absent are zero, so a new one needs no migration.
"""

import struct
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

import numpy as np
import orjson

from gittins._base.arrays import Records
from gittins.campaigns.document import ArmEntry, Document, Gap
from gittins.campaigns.lift import Period
from gittins.campaigns.state import CampaignState, Extras
from gittins.errors import GittinsError
from gittins.policy import model
from gittins.policy.records import COUNT, TOTALS, Evidence
from gittins.results.settings import CampaignSettings

LAYOUT = 2
_LENGTH = struct.Struct("<I")
_STORED = "totals", "arms", "buckets", "cells", "recent", "delays"  # of `Evidence`
_NOT_IN_COUNTS = ["stream", "decisions", "anchor_debt"]  # the totals that adding the counts again does not restore
_REPLAYED_AT_ONCE = 64  # counts, so that buckets are merged on the way as they were at the time


def encode_document(document: Document) -> bytes:
    return orjson.dumps(document, tuple)


def decode_document(stored: bytes) -> Document:
    fields = orjson.loads(stored)
    fields.update(
        settings=CampaignSettings(**fields["settings"]),
        arms=list(map(ArmEntry._make, fields["arms"])),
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


def _joined(*parts: bytes) -> bytes:
    return b"".join([piece for part in parts for piece in (_LENGTH.pack(len(part)), part)])


def _parts(stored: bytes) -> Iterator[memoryview]:
    rest = memoryview(stored)
    while rest:
        end = _LENGTH.size + _LENGTH.unpack_from(rest)[0]
        yield rest[_LENGTH.size : end]
        rest = rest[end:]


def _decoded(stored: bytes, kinds: dict[str, np.dtype[Any]]) -> tuple[dict[str, Records], dict[str, Any]]:
    header, *contents, extras = _parts(stored)
    arrays = {}
    for (name, kind), content in zip(_record_types(bytes(header)).items(), contents, strict=True):
        found = np.frombuffer(content, kind)
        arrays[name] = np.zeros(len(found), kinds[name])
        for field in set(kind.names or ()) & set(kinds[name].names or ()):
            arrays[name][field] = found[field]
    return arrays, orjson.loads(extras)


def _extras(extras: Extras, first_segment: int, periods: Iterable[Period]) -> bytes:
    segments = extras.segments
    return orjson.dumps(
        {
            "contexts": segments.contexts[first_segment:],
            "overflowed": segments.overflowed,
            "periods": [period.as_list() for period in periods],
            "history": (extras.history.time, extras.history.spent),
        }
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
    arrays = {name: getattr(evidence, name) for name in _STORED}
    header = _header(*((name, array.dtype) for name, array in arrays.items()))
    return _joined(header, *(array.tobytes() for array in arrays.values()), _extras(extras, 0, extras.periods.all))


_CHANGE_HEADER = _header(("totals", TOTALS), ("counts", COUNT))


def encode_change(campaign: CampaignState, counts: list[bytes], first_segment: int) -> bytes:
    """`first_segment` is how many contexts were stored before."""
    extras = _extras(campaign.extras, first_segment, campaign.extras.periods.changed.values())
    return _joined(_CHANGE_HEADER, campaign.model.evidence.totals.tobytes(), b"".join(counts), extras)


def decode_snapshot(document: Document, snapshot: bytes, now: float) -> CampaignState:
    evidence, extras = model.no_evidence(len(document.arms)), Extras()
    arrays, stored = _decoded(snapshot, {name: getattr(evidence, name).dtype for name in _STORED})
    _update_extras(extras, stored)
    return CampaignState(document, evidence._replace(**arrays), extras, now)


def replay(campaign: CampaignState, changes: list[bytes], now: float) -> None:
    """Bring a campaign up to date with these changes."""
    if not changes:
        return
    headers, totals, contents, stored = zip(*map(tuple, map(_parts, changes)), strict=True)
    for extras in stored:
        _update_extras(campaign.extras, orjson.loads(extras))
    campaign.note_segments()
    kinds = {"totals": TOTALS, "counts": COUNT}
    if set(map(bytes, headers)) == {bytes(headers[0])}:  # one layout, so all can be decoded as one
        changes = [_joined(bytes(headers[0]), bytes(totals[-1]), b"".join(contents), b"{}")]
    for change in changes:
        arrays, _ = _decoded(change, kinds)
        step = max(_REPLAYED_AT_ONCE, len(campaign.model.evidence.recent))
        for start in range(0, len(arrays["counts"]), step):
            campaign.add(arrays["counts"][start : start + step], now)
        for field in _NOT_IN_COUNTS:
            campaign.totals[field] = arrays["totals"][0][field]
