"""Limits on a Markov chain, apart from its solver so that a file can be checked without loading numba."""

MAX_CHAIN_STATES = 10_000
ROW_SUM_TOLERANCE = 1e-6  # how far from 1 the chances of a state's next states may sum
