"""What another policy would have earned, estimated from a decision log."""

__all__: list[str] = []
