"""Bayesian dynamic programming: learning a problem by acting in it."""

__all__: list[str] = []
