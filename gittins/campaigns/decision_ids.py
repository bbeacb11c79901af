"""Decision ids. Each describes its own impression and is signed, so the store needs no row for it.

An id is 30 bytes in URL-safe base64: 18 of fields, then 12 of keyed BLAKE2s under the campaign's secret.
"""

import base64
import hashlib
import hmac
import re
from typing import NamedTuple

_FIELDS, _SIGNATURE = 18, 12
_FORM = re.compile(r"[\w-]{40}", re.ASCII)
_SERIAL_SHIFT, _TIME_SHIFT, _WINDOW_SHIFT = 96, 52, 27
MAX_ARM_NUMBER = 2 ** (_WINDOW_SHIFT - 1) - 1


class DecisionId(NamedTuple):
    """`pick` is twice the arm's number, plus 1 in the holdout. The window is the one in force at the decision."""

    serial: int
    milliseconds: int
    window_seconds: int
    pick: int

    @property
    def expires(self) -> float:
        return self.milliseconds / 1000 + self.window_seconds


def issue(secret: bytes, first_serial: int, milliseconds: int, window_seconds: int, picks: list[int]) -> list[str]:
    shared = milliseconds << _TIME_SHIFT | window_seconds << _WINDOW_SHIFT
    signer, signed = hashlib.blake2s(key=secret, digest_size=_SIGNATURE), []
    for serial, pick in enumerate(picks, first_serial):
        fields, signature = (serial << _SERIAL_SHIFT | shared | pick).to_bytes(_FIELDS), signer.copy()
        signature.update(fields)
        signed.append(fields + signature.digest())
    text = base64.urlsafe_b64encode(b"".join(signed)).decode()
    return [text[start : start + 40] for start in range(0, len(text), 40)]


def decode(decision: str) -> bytes:
    """The id's bytes; none if it is not an id at all."""
    return base64.urlsafe_b64decode(decision) if _FORM.fullmatch(decision) else b""


def fields(raw: bytes) -> bytes:
    """The part of an id's bytes that tells it from all others."""
    return raw[:_FIELDS]


def verify(secret: bytes, raw: bytes) -> DecisionId | None:
    expected = hashlib.blake2s(raw[:_FIELDS], key=secret, digest_size=_SIGNATURE).digest()
    if not hmac.compare_digest(expected, raw[_FIELDS:]):
        return None
    serial, rest = divmod(int.from_bytes(raw[:_FIELDS]), 1 << _SERIAL_SHIFT)
    milliseconds, rest = divmod(rest, 1 << _TIME_SHIFT)
    return DecisionId(serial, milliseconds, *divmod(rest, 1 << _WINDOW_SHIFT))
