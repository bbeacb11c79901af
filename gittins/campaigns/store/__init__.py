"""Campaigns on disk, in SQLite or PostgreSQL."""
