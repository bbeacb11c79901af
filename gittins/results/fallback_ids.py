"""The ids of decisions that a client made by itself, and the batches of counts that report them.

An id is `offline.<fields>.<context>.<signature>`, in URL-safe base64. It holds all that is needed to report a click,
so the service and any client with the same key can report one, and the signature keeps a visitor from making one up.
Without a key, the secret is random, and is shared only by the clients of this process and of those forked from it.

Anyone can read the fields, so a click link finds its arm without the key. The context is padded, and encrypted by XOR
with SHAKE-256 of a secret and the id's random nonce. The signature is an HMAC of the campaign and all that precedes it.
"""

import base64
import hashlib
import hmac
import secrets
import time
from typing import Any, NamedTuple

import orjson
from pydantic import TypeAdapter

PREFIX = "offline."
MAX_AGE_SECONDS = 7 * 86_400  # the service remembers a batch_id for this long, and so counts a click once
MAX_CONTEXT_BYTES = 1_000  # as JSON
MAX_LENGTH = 9_600  # what the longest arm id can need, at six bytes of JSON for each character
_MAX_CLOCK_LEAD_SECONDS = 600  # the service keeps a batch_id this much longer than it promises
_SIGNATURE_BYTES = 12
_PADDING_BYTES = 64  # a context is padded to a multiple of this, so that an id's length tells little about it
_KEYLESS_SECRET = secrets.token_bytes(32)


class FallbackDecision(NamedTuple):
    """What an id holds. `time` is when the decision was made, in Unix seconds."""

    nonce: str
    time: int
    click_window_seconds: int
    arm: str
    position: int
    context: dict[str, str]

    def click_batch(self, reward: float | None = None, reward_id: str | None = None) -> dict[str, Any]:
        """A batch of its own, named for the decision and any reward id, so that it counts once whoever sends it."""
        batch_id = PREFIX + self.nonce + (f".{hashlib.blake2s(reward_id.encode()).hexdigest()}" if reward_id else "")
        sums = {} if reward is None else {"reward_sum": reward, "reward_squares": reward * reward}
        return counts_body(batch_id, [{"id": self.arm, "clicks": 1, **sums}], self.context, self.position)


_Fields = tuple[str, int, int, str, int]  # those of a `FallbackDecision`, but for the context
_FIELDS = TypeAdapter(_Fields)
_CONTEXT = TypeAdapter(dict[str, str])


def counts_body(batch_id: str, arms: list[dict[str, Any]], context: dict[str, str], position: int) -> dict[str, Any]:
    """A `CountsBatch`, as it is sent."""
    return {
        "batch_id": batch_id,
        "arms": arms,
        "context": context or None,
        "position": position if position > 1 else None,
    }


def fitted_context(context: dict[str, str]) -> dict[str, str]:
    """The context in order of name, and without its longest fields where those would make an id too long."""
    fitted, size = {}, 1
    for length, name in sorted((len(orjson.dumps({name: value})) - 1, name) for name, value in context.items()):
        if (size := size + length) <= MAX_CONTEXT_BYTES:
            fitted[name] = context[name]
    return dict(sorted(fitted.items()))


def claimed_arm(decision: str) -> str | None:
    """The arm that a fallback id names, or None for any other text. The signature is not checked."""
    try:
        (_, _, _, arm, _), _ = _parsed(decision)
    except ValueError:
        return None
    return arm


class FallbackIds:
    def __init__(self, api_key: str) -> None:
        # Secrets of their own, so that no id in another format can ever pass for one in this.
        key = api_key.encode() or _KEYLESS_SECRET
        self._signing_secret = hmac.digest(key, b"gittins fallback id 3", "sha256")
        self._masking_secret = hmac.digest(key, b"gittins fallback context 3", "sha256")

    def issue(self, campaign: str, click_window_seconds: int, arm: str, position: int, context: dict[str, str]) -> str:
        nonce, plain = secrets.token_urlsafe(12), orjson.dumps(context) if context else b""
        fields = orjson.dumps((nonce, int(time.time()), click_window_seconds, arm, position))
        hidden = self._masked(nonce, plain + b" " * (-len(plain) % _PADDING_BYTES))
        return self._signed(campaign, f"{PREFIX}{_encoded(fields)}.{_encoded(hidden)}")

    def read(self, campaign: str, decision: str) -> FallbackDecision | None:
        """The decision, or None if the id is not a fallback id, is forged, or has expired."""
        if not _is_plausible(decision):
            return None
        if not hmac.compare_digest(self._signed(campaign, decision.rpartition(".")[0]), decision):
            return None
        try:
            fields, hidden = _parsed(decision)
            context = _CONTEXT.validate_json(self._masked(fields[0], hidden) or b"{}", strict=True)
        except ValueError:
            return None
        made = FallbackDecision(*fields, context)
        now, lifetime = time.time(), min(made.click_window_seconds, MAX_AGE_SECONDS)
        return made if made.time - _MAX_CLOCK_LEAD_SECONDS <= now <= made.time + lifetime else None

    def _masked(self, nonce: str, text: bytes) -> bytes:
        """Encrypts, and decrypts."""
        stream = hashlib.shake_256(self._masking_secret + nonce.encode()).digest(len(text))
        return (int.from_bytes(text) ^ int.from_bytes(stream)).to_bytes(len(text))

    def _signed(self, campaign: str, text: str) -> str:
        signature = hmac.digest(self._signing_secret, f"{campaign}/{text}".encode(), "sha256")[:_SIGNATURE_BYTES]
        return f"{text}.{_encoded(signature)}"


def _is_plausible(decision: str) -> bool:
    return decision.startswith(PREFIX) and len(decision) <= MAX_LENGTH and decision.isascii()


def _parsed(decision: str) -> tuple[_Fields, bytes]:
    """The fields and the encrypted context. Raises `ValueError` for a text of another form."""
    if not _is_plausible(decision):
        raise ValueError("not a fallback id")
    fields, hidden, _ = decision.removeprefix(PREFIX).split(".")
    return _FIELDS.validate_json(_decoded(fields), strict=True), _decoded(hidden)


def _decoded(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")


def _encoded(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")
