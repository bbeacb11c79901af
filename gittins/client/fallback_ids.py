"""The ids of decisions that a client made by itself: `offline.<fields>.<signature>`, in URL-safe base64.

The fields hold all that is needed to report a click, so any client with the same API key can report one, and the
signature keeps a visitor from making one up. Without a key, the secret is random, and is shared only by the clients
of this process and of those forked from it.
"""

import base64
import hmac
import secrets
import time
from typing import NamedTuple

import orjson
from pydantic import TypeAdapter

PREFIX = "offline."
MAX_AGE_SECONDS = 7 * 86_400  # the service remembers a batch_id for this long, and so counts a click once
MAX_CONTEXT_BYTES = 1_000  # as JSON
MAX_LENGTH = 9_500  # what the longest arm id can need, at six bytes of JSON for each character
_MAX_CLOCK_LEAD_SECONDS = 600  # the service keeps a batch_id this much longer than it promises
_SIGNATURE_BYTES = 12
_KEYLESS_SECRET = secrets.token_bytes(32)


class FallbackDecision(NamedTuple):
    """What an id holds. `time` is when the decision was made, in Unix seconds."""

    nonce: str
    time: int
    click_window_seconds: int
    arm: str
    position: int
    context: dict[str, str]


_FIELDS = TypeAdapter(FallbackDecision)


def fitted_context(context: dict[str, str]) -> dict[str, str]:
    """The context in order of name, and without its longest fields where those would make an id too long."""
    fitted, size = {}, 1
    for length, name in sorted((len(orjson.dumps({name: value})) - 1, name) for name, value in context.items()):
        if (size := size + length) <= MAX_CONTEXT_BYTES:
            fitted[name] = context[name]
    return dict(sorted(fitted.items()))


class FallbackIds:
    def __init__(self, api_key: str) -> None:
        # A secret of its own, so that no id in another format can ever pass for one in this.
        self._secret = hmac.digest(api_key.encode() or _KEYLESS_SECRET, b"gittins fallback id 2", "sha256")

    def issue(self, campaign: str, click_window_seconds: int, arm: str, position: int, context: dict[str, str]) -> str:
        made = FallbackDecision(
            secrets.token_urlsafe(12), int(time.time()), click_window_seconds, arm, position, context
        )
        return self._signed(campaign, PREFIX + _encoded(orjson.dumps(tuple(made))))

    def read(self, campaign: str, decision: str) -> FallbackDecision | None:
        """The decision, or None if the id is not a fallback id, is forged, or has expired."""
        if not (decision.startswith(PREFIX) and len(decision) <= MAX_LENGTH and decision.isascii()):
            return None
        unsigned = decision.rpartition(".")[0]
        if not hmac.compare_digest(self._signed(campaign, unsigned), decision):
            return None
        try:
            made = _FIELDS.validate_json(base64.urlsafe_b64decode(unsigned.removeprefix(PREFIX) + "=="), strict=True)
        except ValueError:
            return None
        now, lifetime = time.time(), min(made.click_window_seconds, MAX_AGE_SECONDS)
        return made if made.time - _MAX_CLOCK_LEAD_SECONDS <= now <= made.time + lifetime else None

    def _signed(self, campaign: str, text: str) -> str:
        signature = hmac.digest(self._secret, f"{campaign}/{text}".encode(), "sha256")[:_SIGNATURE_BYTES]
        return f"{text}.{_encoded(signature)}"


def _encoded(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")
