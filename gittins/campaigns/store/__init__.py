"""Campaigns on disk, in SQLite or PostgreSQL."""

__all__: list[str] = []
