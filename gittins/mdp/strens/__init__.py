"""The experiment of Strens (2000), run again."""

__all__: list[str] = []
