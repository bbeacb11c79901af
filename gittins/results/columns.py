"""A choice among many arms, in the lean form that the service sends to the clients."""

from dataclasses import dataclass


@dataclass
class ChoiceInColumns:
    """`best` is the place of the arm to show, from 0, or null if several tie. `prior` is [alpha, beta].

    `evidence` is base64 of little-endian 64-bit floats: every arm's mean, then every bonus, then every error.
    """

    best: int | None
    prior: list[float] | None
    evidence: str
