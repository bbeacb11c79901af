"""Indices as the service returns them and the clients read them."""

from dataclasses import dataclass
from typing import Literal

Source = Literal["table", "interpolated", "solved"]


@dataclass(slots=True)
class Index:
    """index = mean + bonus. The bonus is within `error`, which is proven where `certified` is true."""

    index: float
    mean: float
    bonus: float
    error: float
    certified: bool
    source: Source


@dataclass(slots=True)
class Indices:
    """The fields of `Index`, with an entry for each state."""

    index: list[float]
    mean: list[float]
    bonus: list[float]
    error: list[float]
    certified: list[bool]
    source: list[Source]

    def first(self) -> Index:
        """The first state's entry."""
        return Index(self.index[0], self.mean[0], self.bonus[0], self.error[0], self.certified[0], self.source[0])


@dataclass(slots=True)
class ChainIndices:
    """The index of each state of a Markov chain."""

    index: list[float]
