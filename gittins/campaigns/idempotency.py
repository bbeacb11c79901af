"""Marks: small records that make an event count once, each kept until it expires."""

from gittins.campaigns.campaign import Campaign


class SeenEvents:
    """The marks of one commit: those `found` in the store, and those `written` since, with their expiry."""

    def __init__(self, found: dict[bytes, bytes]) -> None:
        self.found = found
        self.written: dict[bytes, tuple[bytes, float]] = {}

    def get(self, campaign: Campaign, key: bytes) -> bytes | None:
        key = campaign.key + key
        return self.written[key][0] if key in self.written else self.found.get(key)

    def put(self, campaign: Campaign, key: bytes, value: bytes, expires: float) -> None:
        self.written[campaign.key + key] = value, expires
