"""Clients for the service. They import neither numba nor numpy."""

from gittins.client.outbox import ClickTally
from gittins.client.shells import AsyncClient, Client

__all__ = ["AsyncClient", "ClickTally", "Client"]
