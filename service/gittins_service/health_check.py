"""A container's health check: exits with 0 if the service on this host is ready. It uses no proxy."""

import sys
from http.client import HTTPConnection

from gittins_service.settings import ServiceSettings

_LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}

if __name__ == "__main__":
    settings = ServiceSettings.from_environment()
    connection = HTTPConnection(_LOOPBACK_OF.get(settings.host, settings.host), settings.port, timeout=2)
    try:
        connection.request("GET", "/readyz")
        sys.exit(connection.getresponse().status != 200)
    except OSError as error:
        sys.exit(f"the service does not answer: {error}")
