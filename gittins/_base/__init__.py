"""Plumbing with no knowledge of the domain. This file imports nothing, so that the clients need no numpy."""

__all__: list[str] = []
