"""Decision ids. Each describes its own impression and is signed, so the store needs no row for it.

An id is URL-safe base64 of its fields, followed by 12 bytes of keyed BLAKE2s under the campaign's secret. The
fields start with 18 bytes: the serial (48 bits), the time in milliseconds (44), the click window (25), the arm's
number (26) and the holdout (1). Version 1 ends there. Version 2 adds its version, the slot, the segment and the
arm's value, and so has 52 characters instead of 40.
"""

import base64
import hashlib
import hmac
import re
import struct
from typing import Any, NamedTuple

VERSION = 2
_SERIAL, _HEAD, _SIGNATURE = 6, 18, 12  # bytes
_TAIL = struct.Struct(">BHHf")
_FORM = re.compile(r"[\w-]{40}(?:[\w-]{12})?", re.ASCII)
_SERIAL_SHIFT, _TIME_SHIFT, _WINDOW_SHIFT = 96, 52, 27


class DecisionId(NamedTuple):
    """The window and the value are those in force at the decision. Version 1 holds no value."""

    serial: int
    milliseconds: int
    window_seconds: int
    arm_number: int
    held_out: bool
    slot: int = 0
    segment: int = 0
    value: float | None = None

    @property
    def time(self) -> float:
        return self.milliseconds / 1000

    @property
    def expires(self) -> float:
        return self.time + self.window_seconds


class Placement(NamedTuple):
    """What several decisions of one call can have in common."""

    arm: str
    arm_number: int
    held_out: bool
    slot: int
    value: float
    propensity: float = 0.0


class DecisionBatch(NamedTuple):
    """The decisions of one call, at a few bytes for each. `picks` holds each one's place in `placements`."""

    version: int
    first_serial: int
    milliseconds: int
    window_seconds: int
    segment: int
    placements: list[Placement]
    picks: list[int]

    @classmethod
    def from_list(cls, stored: list[Any]) -> "DecisionBatch":
        """As read from JSON."""
        *head, placements, picks = stored
        return cls._make((*head, [Placement(*each) for each in placements], picks))


def issue(secret: bytes, batch: DecisionBatch) -> list[str]:
    version, first_serial, milliseconds, window_seconds, segment, placements, picks = batch
    shared = milliseconds << _TIME_SHIFT | window_seconds << _WINDOW_SHIFT
    after_serial, signed = [], []
    for _, arm_number, held_out, slot, value, _ in placements:
        tail = _TAIL.pack(version, slot, segment, value) if version > 1 else b""
        after_serial.append((shared | arm_number << 1 | held_out).to_bytes(_HEAD - _SERIAL) + tail)
    signer = hashlib.blake2s(key=secret, digest_size=_SIGNATURE)
    for serial, pick in enumerate(picks, first_serial):
        fields, signature = serial.to_bytes(_SERIAL) + after_serial[pick], signer.copy()
        signature.update(fields)
        signed.append(fields + signature.digest())
    text = base64.urlsafe_b64encode(b"".join(signed)).decode()
    if len(signed) < 2:
        return [text] * len(signed)
    length = len(text) // len(signed)
    return [text[start : start + length] for start in range(0, len(text), length)]


def decode(decision: str) -> bytes:
    """The id's bytes; none if it is not an id at all."""
    return base64.urlsafe_b64decode(decision) if _FORM.fullmatch(decision) else b""


def identity(raw: bytes) -> bytes:
    """The part of an id's bytes that tells it from all others."""
    return raw[:_HEAD]


def verify(secret: bytes, raw: bytes) -> DecisionId | None:
    fields = raw[:-_SIGNATURE]
    if not hmac.compare_digest(hashlib.blake2s(fields, key=secret, digest_size=_SIGNATURE).digest(), raw[-_SIGNATURE:]):
        return None
    serial, rest = divmod(int.from_bytes(fields[:_HEAD]), 1 << _SERIAL_SHIFT)
    milliseconds, rest = divmod(rest, 1 << _TIME_SHIFT)
    window_seconds, rest = divmod(rest, 1 << _WINDOW_SHIFT)
    tail = _TAIL.unpack(fields[_HEAD:])[1:] if len(fields) > _HEAD else ()
    return DecisionId(serial, milliseconds, window_seconds, rest >> 1, bool(rest & 1), *tail)
