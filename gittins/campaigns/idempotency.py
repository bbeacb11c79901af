"""Small records that make an event count once. Each is kept until it expires."""

import hashlib
from typing import Any

import orjson

from gittins.errors import ConflictError

GRACE_SECONDS = 600  # records outlast their events by this much, so replicas' clocks may differ by as much
DIGEST_BYTES = 16
# A key is the campaign's own key, one of these, and the event's identity.
REQUEST, DECISION, BATCH, VISITOR = b"r", b"d", b"b", b"v"


def digest(content: Any, secret: bytes = b"") -> bytes:
    return hashlib.blake2s(orjson.dumps(content), key=secret, digest_size=DIGEST_BYTES).digest()


class SeenEvents:
    """The records `found` in a store, and those `written` since, each with its expiry."""

    def __init__(self) -> None:
        self.found: dict[bytes, bytes] = {}
        self.written: dict[bytes, tuple[bytes, float]] = {}

    def get(self, key: bytes) -> bytes | None:
        return self.written[key][0] if key in self.written else self.found.get(key)

    def put(self, key: bytes, value: bytes, expires: float) -> None:
        self.written[key] = value, expires

    def remember(self, key: bytes, asked: bytes, answer: Any, expires: float) -> None:
        """Keep the answer to a request that a caller named. `asked` is the digest of its content."""
        self.put(key, asked + orjson.dumps(answer, tuple), expires)

    def recall(self, key: bytes, asked: bytes, field: str) -> Any:
        """What `remember` kept, or None if the name is new."""
        if (record := self.get(key)) is None:
            return None
        if not record.startswith(asked):
            raise reused(field)
        return orjson.loads(record[DIGEST_BYTES:])


def reused(field: str) -> ConflictError:
    return ConflictError("was used before, for a different request", field)


class SeenInMemory(SeenEvents):
    """Records with no store behind them."""

    def __init__(self) -> None:
        super().__init__()
        self._size, self._swept_at = 1_000, 0.0

    def sweep(self, now: float) -> None:
        """Once the records have doubled, drop those that had expired by the sweep before, in case `now` is wrong."""
        if len(self.written) > 2 * self._size:
            oldest, self._swept_at = min(now, self._swept_at) - GRACE_SECONDS, now
            self.written = {key: record for key, record in self.written.items() if record[1] >= oldest}
            self._size = max(len(self.written), 1_000)
