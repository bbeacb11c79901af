"""Who may call what. A route needs the serving key or the API key, unless it is marked `for_pages` or `public`.

`ADMIN_ONLY` shuts out the serving key.
"""

import hmac
import re
from contextvars import ContextVar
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
    PAGE = 1
    SERVING = 2
    ADMIN = 3


CALLER = ContextVar("caller", default=Role.ANYONE)  # the same role, for hot handlers, which get no request


def public(target: Target) -> Target:
    """Mark a handler, or an app to be mounted, as needing no key."""
    vars(target)["needs_no_key"] = True
    return target


def is_public(target: object) -> bool:
    return hasattr(target, "needs_no_key")


def for_pages(target: Target) -> Target:
    """Mark a handler as open to the page key and the listed origins. It must itself limit what they may ask."""
    vars(target)["takes_page_key"] = True
    return target


def is_for_pages(target: object) -> bool:
    return hasattr(target, "takes_page_key")


async def _require_admin(request: Request) -> None:
    if request.scope[ROLE] < Role.ADMIN:
        raise ForbiddenError("the serving key may not do this; use the API key", "Authorization")


ADMIN_ONLY = Depends(_require_admin)


class Guard:
    """With keys, a caller needs one. Without, the Host must be a loopback name, which stops DNS rebinding, and a
    listed origin counts as holding the page key.
    """

    def __init__(self, settings: ServiceSettings) -> None:
        keys = (settings.api_key, Role.ADMIN), (settings.serving_key, Role.SERVING), (settings.page_key, Role.PAGE)
        self._keys = [(key.encode(), role) for key, role in keys if key]
        self._origins = {origin.encode() for origin in settings.allowed_origins}
        self.keyless = not self._keys

    def admit(self, headers: dict[bytes, bytes], to_public: bool, to_pages: bool) -> Role:
        """The caller's role, or an error if the caller may not reach the route."""
        if self.keyless:
            if not _is_loopback_header(headers.get(b"host", b"")[:300]):
                raise ForbiddenError("without GITTINS_API_KEY, only loopback host names are served", "Host")
            if headers.get(b"origin") not in self._origins:
                return Role.ADMIN
            is_page = True
        else:
            role = self._role_of_key(headers)
            if role > Role.PAGE:
                return role
            is_page = role is Role.PAGE
        if is_page and to_pages:
            return Role.PAGE
        if to_public:
            return Role.ANYONE
        if is_page:
            raise ForbiddenError("a page may only decide and click", "Origin" if self.keyless else "Authorization")
        raise AuthError("send a valid key as 'Authorization: Bearer KEY'", "Authorization")

    def _role_of_key(self, headers: dict[bytes, bytes]) -> Role:
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        given = (given if scheme.lower() == b"bearer" else headers.get(b"x-api-key", b"")).strip()
        for key, role in self._keys:
            if hmac.compare_digest(given, key):
                return role
        return Role.ANYONE


@lru_cache(maxsize=64)
def _is_loopback_header(host: bytes) -> bool:
    match = re.fullmatch(r"(?:\[(.+)\]|([^:]+))(?::\d*)?", host.decode("latin-1"))
    return match is not None and is_loopback(match[1] or match[2])
