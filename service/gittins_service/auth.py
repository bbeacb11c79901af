"""Who may call what. Every route needs a key unless it is marked `public`; `ADMIN_ONLY` shuts out the serving key."""

import hmac
import re
from enum import IntEnum
from functools import lru_cache
from typing import TypeVar

from fastapi import Depends, Request

from gittins.errors import AuthError, ForbiddenError
from gittins_service.settings import ServiceSettings, is_loopback

ROLE = "gittins.role"  # the key of the caller's role in an ASGI scope
Target = TypeVar("Target")


class Role(IntEnum):
    ANYONE = 0
    SERVING = 1
    ADMIN = 2


def public(target: Target) -> Target:
    """Mark a handler, or an app to be mounted, as needing no key."""
    vars(target)["needs_no_key"] = True
    return target


def is_public(target: object) -> bool:
    return hasattr(target, "needs_no_key")


async def _require_admin(request: Request) -> None:
    if request.scope[ROLE] < Role.ADMIN:
        raise ForbiddenError("the serving key may not do this; use the API key", "Authorization")


ADMIN_ONLY = Depends(_require_admin)


class Guard:
    """With keys, a caller needs one. Without, the Host must be a loopback name, which stops DNS rebinding."""

    def __init__(self, settings: ServiceSettings) -> None:
        keys = ((settings.api_key, Role.ADMIN), (settings.serving_key, Role.SERVING))
        self._keys = [(key.encode(), role) for key, role in keys if key]
        self.keyless = not self._keys

    def admit(self, headers: dict[bytes, bytes], to_public: bool) -> Role:
        """The caller's role, or an error if the caller may not reach the route."""
        if self.keyless:
            if not _is_loopback_header(headers.get(b"host", b"")[:300]):
                raise ForbiddenError("without GITTINS_API_KEY, only loopback host names are served", "Host")
            return Role.ADMIN
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        for key, role in self._keys:
            if hmac.compare_digest(given.strip(), key) and scheme.lower() == b"bearer":
                return role
        if to_public:
            return Role.ANYONE
        raise AuthError("send a valid key as 'Authorization: Bearer KEY'", "Authorization")


@lru_cache(maxsize=64)
def _is_loopback_header(host: bytes) -> bool:
    match = re.fullmatch(r"(?:\[(.+)\]|([^:]+))(?::\d*)?", host.decode("latin-1"))
    return match is not None and is_loopback(match[1] or match[2])
