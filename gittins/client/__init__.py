"""Clients for the service. They import neither numba nor numpy."""

from gittins.client.clients import AsyncClient, Client
from gittins.client.outbox import ClickTally

__all__ = ["AsyncClient", "ClickTally", "Client"]
