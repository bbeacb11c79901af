"""Every rule that turns evidence into a choice. It knows neither storage nor HTTP."""

__all__: list[str] = []
