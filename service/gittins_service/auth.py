"""Who may call what."""

import hmac
import re
from enum import IntEnum
from functools import lru_cache

from gittins.errors import AuthError, ForbiddenError
from gittins_service.settings import Settings, is_loopback


class Role(IntEnum):
    ANYONE = 0
    SERVING = 1
    ADMIN = 2


class Guard:
    """With keys, a caller needs one. Without, the Host must be a loopback name, which stops DNS rebinding."""

    def __init__(self, settings: Settings) -> None:
        keys = ((settings.api_key, Role.ADMIN), (settings.serving_key, Role.SERVING))
        self._keys = [(key.encode(), role) for key, role in keys if key]
        self.keyless = not self._keys

    def admit(self, headers: dict[bytes, bytes], needed: Role) -> None:
        if self.keyless:
            if not _is_loopback_header(headers.get(b"host", b"")[:300]):
                raise ForbiddenError("without GITTINS_API_KEY, only loopback host names are served", "Host")
        elif needed and self._role(headers) < needed:
            raise ForbiddenError("the serving key may not do this; use the API key", "Authorization")

    def _role(self, headers: dict[bytes, bytes]) -> Role:
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        for key, role in self._keys:
            if hmac.compare_digest(given.strip(), key) and scheme.lower() == b"bearer":
                return role
        raise AuthError("send a valid key as 'Authorization: Bearer KEY'", "Authorization")


@lru_cache(maxsize=64)
def _is_loopback_header(host: bytes) -> bool:
    match = re.fullmatch(r"(?:\[(.+)\]|([^:]+))(?::\d*)?", host.decode("latin-1"))
    return match is not None and is_loopback(match[1] or match[2])
