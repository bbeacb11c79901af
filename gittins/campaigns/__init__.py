"""Live campaigns: their counts, their late clicks and their store. Nothing here knows HTTP."""

__all__: list[str] = []
