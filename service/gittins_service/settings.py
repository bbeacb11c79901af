"""The service's settings. They reach every worker as GITTINS_* variables."""

import ipaddress
import os
from dataclasses import dataclass, field

from gittins.errors import InputError


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8000
    workers: int = 1
    tables: str | None = None
    state: str | None = None
    api_key: str | None = field(default=None, repr=False)
    serving_key: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.api_key is None and not is_loopback(self.host):
            raise InputError(f"others can reach {self.host}, so set GITTINS_API_KEY first", "host")
        if self.serving_key is not None and self.api_key in (None, self.serving_key):
            raise InputError("needs a different GITTINS_API_KEY beside it", "GITTINS_SERVING_KEY")
        for name, key in (("GITTINS_API_KEY", self.api_key), ("GITTINS_SERVING_KEY", self.serving_key)):
            if key is not None and not all("!" <= character <= "~" for character in key):
                raise InputError("must be printable ASCII without spaces, to travel in a header", name)

    @classmethod
    def from_environment(cls) -> "Settings":
        def text(name: str) -> str | None:
            return os.environ.get(f"GITTINS_{name.upper()}", "").strip() or None

        def whole(name: str, default: int, least: int, most: int) -> int:
            given = text(name) or str(default)
            if not (given.isdecimal() and least <= int(given) <= most):
                raise InputError(f"must be a whole number from {least} to {most}, not {given!r}", name)
            return int(given)

        return cls(
            text("host") or cls.host,
            whole("port", cls.port, 0, 65_535),
            whole("workers", cls.workers, 1, 1_024),
            *map(text, ("tables", "state", "api_key", "serving_key")),
        )


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
