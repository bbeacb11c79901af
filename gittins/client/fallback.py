"""Picking from the last ranking seen, while the service is away.

Such a decision's id names its arm and is signed with the client's key, so any client with that key can report
a click on it, and a visitor cannot make one up.
"""

import base64
import hmac
import secrets
import time

from gittins.results.campaigns import Decision

PREFIX = "offline."
_FRESH_SECONDS = 1.0  # how long a ranking is not asked for again, and a service that failed is left alone


class Fallback:
    def __init__(self, key: str) -> None:
        self._key = key.encode()
        self._rankings: dict[str, tuple[float, list[str]]] = {}
        self._away_until = 0.0

    def wants_ranking(self, campaign: str) -> bool:
        return campaign not in self._rankings or time.monotonic() > self._rankings[campaign][0]

    def remember(self, campaign: str, ranking: list[str]) -> None:
        self._rankings[campaign] = time.monotonic() + _FRESH_SECONDS, ranking

    def note_failure(self) -> None:
        self._away_until = time.monotonic() + _FRESH_SECONDS

    @property
    def away(self) -> bool:
        return time.monotonic() < self._away_until

    def pick(self, campaign: str, count: int, slots: int, eligible: list[str] | None) -> list[Decision] | None:
        """The best arms that may be shown, or None if too few are known."""
        allowed = None if eligible is None else set(eligible)
        page = [arm for arm in self._rankings.get(campaign, (0, []))[1] if allowed is None or arm in allowed][:slots]
        if len(page) < slots:
            return None
        unsigned = ((f"{PREFIX}{secrets.token_urlsafe(12)}.{_encoded(arm.encode())}", arm) for arm in page * count)
        return [Decision(self._signed(campaign, text), arm) for text, arm in unsigned]

    def read(self, campaign: str, decision: str) -> tuple[str, str] | None:
        """A name for the decision, and its arm; None if the id is forged."""
        unsigned = decision.rpartition(".")[0]
        if not (decision.isascii() and hmac.compare_digest(self._signed(campaign, unsigned), decision)):
            return None
        name, _, arm = unsigned.rpartition(".")
        return name, base64.urlsafe_b64decode(arm + "==").decode()

    def _signed(self, campaign: str, text: str) -> str:
        return f"{text}.{_encoded(hmac.digest(self._key, f'{campaign}/{text}'.encode(), 'sha256')[:12])}"


def _encoded(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")
