"""What the library, the service and the clients return. Import these types from `gittins`."""

__all__: list[str] = []
