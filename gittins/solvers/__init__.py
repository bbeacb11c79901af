"""Numba kernels and the one calibrator. Nothing here reads or writes files."""
