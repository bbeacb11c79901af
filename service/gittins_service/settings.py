"""The service's settings. They reach every worker as GITTINS_* variables."""

import ipaddress
import os
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import HttpUrl, ValidationError

from gittins._base import checks
from gittins.errors import InputError


@dataclass(frozen=True)
class ServiceSettings:
    host: str = "127.0.0.1"
    port: int = 8000
    workers: int = 1
    tables: str | None = None
    state: str | None = None
    api_key: str | None = field(default=None, repr=False)
    serving_key: str | None = field(default=None, repr=False)
    drain_seconds: int = 30
    page_key: str | None = field(default=None, repr=False)
    allowed_origins: tuple[str, ...] = ()
    cache_megabytes: int = 400

    def __post_init__(self) -> None:
        if self.api_key is None and not is_loopback(self.host):
            raise InputError(f"others can reach {self.host}, so set GITTINS_API_KEY first", "host")
        if self.serving_key is not None and self.api_key in (None, self.serving_key):
            raise InputError("needs a different GITTINS_API_KEY beside it", "GITTINS_SERVING_KEY")
        if self.page_key is not None and (self.api_key is None or self.page_key in (self.api_key, self.serving_key)):
            raise InputError("needs GITTINS_API_KEY beside it, and must differ from the other keys", "GITTINS_PAGE_KEY")
        checks.api_key(self.api_key or "", "GITTINS_API_KEY")
        checks.api_key(self.serving_key or "", "GITTINS_SERVING_KEY")
        checks.api_key(self.page_key or "", "GITTINS_PAGE_KEY")
        object.__setattr__(self, "allowed_origins", tuple(map(_origin, self.allowed_origins)))

    @classmethod
    def from_environment(cls, **given: str | None) -> "ServiceSettings":
        """What is `given` comes before the environment."""

        def text(name: str) -> str | None:
            variable = os.environ.get(f"GITTINS_{name.upper()}", "").strip()
            if name == "port" and variable.startswith("tcp://"):
                variable = ""  # Kubernetes and Docker's links set this for a service that is named gittins
            return given.get(name) or variable or None

        def whole(name: str, default: int, least: int, most: int) -> int:
            found = text(name) or str(default)
            if not (found.isdecimal() and least <= int(found) <= most):
                raise InputError(f"must be a whole number from {least} to {most}, not {found!r}", name)
            return int(found)

        return cls(
            text("host") or cls.host,
            whole("port", cls.port, 0, 65_535),
            whole("workers", cls.workers, 1, 1_024),
            text("tables"),
            text("state"),
            text("api_key"),
            text("serving_key"),
            whole("drain_seconds", cls.drain_seconds, 0, 3_600),
            text("page_key"),
            tuple((text("allowed_origins") or "").replace(",", " ").split()),
            whole("cache_megabytes", cls.cache_megabytes, 1, 1_000_000),
        )

    def as_environment(self) -> dict[str, str]:
        values = vars(self) | {"allowed_origins": ",".join(self.allowed_origins)}
        return {f"GITTINS_{name.upper()}": str(value) for name, value in values.items() if value is not None}


def _origin(given: str) -> str:
    """The origin as a browser writes it: in lower case and ASCII, with no default port and no slash."""
    with suppress(ValidationError):
        url = HttpUrl(given)
        if "*" not in given and url.path == "/" and not (url.username or url.password or "?" in given or "#" in given):
            return str(url).removesuffix("/")
    raise InputError(f"must each be like https://example.org, with no path or *, not {given!r}", "allowed_origins")


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
