"""Value iteration over continuous states and actions (McInerney 2014, section 5.5)."""

__all__: list[str] = []
