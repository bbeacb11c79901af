"""Numba kernels and the one calibrator. Nothing here reads or writes files."""

__all__: list[str] = []
