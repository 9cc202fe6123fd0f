"""How well one column's value tells another's.

Hundreds of pairs of a sample's columns are tried, so this works on their codes: a statement for each pair
would take longer to start than to run.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import numpy.typing as npt
import pyarrow as pa

_ENOUGH_SURPRISES = 4


@dataclass(frozen=True)
class Codes:
    """A number for each row's value, from 0 up. An empty cell has one too."""

    numbers: npt.NDArray[np.int32]
    filled: npt.NDArray[np.bool_]

    @classmethod
    def of(cls, texts: pa.Array) -> Self:
        numbers = texts.dictionary_encode(null_encoding="encode").indices
        return cls(
            np.from_dlpack(numbers).view(np.int32),
            np.from_dlpack(texts.is_valid().cast(pa.uint8())).view(np.bool_),
        )


@dataclass(frozen=True)
class Dependence:
    repeats: int
    """Rows that repeat a value of the child column."""
    agreeing: int
    """Of those, the ones that have its usual parent."""
    by_chance: float
    """The share that would agree if the columns were unrelated."""

    @classmethod
    def between(cls, child: Codes, parent: Codes, *, count_empty: bool) -> Self:
        """With `count_empty`, an empty parent is a value like any other."""
        rows = child.filled if count_empty else child.filled & parent.filled
        children, parents = child.numbers[rows], parent.numbers[rows]
        if not len(children):
            return cls(0, 0, 1)
        pairs, counts = np.unique(children.astype(np.int64) << 32 | parents, return_counts=True)
        starts = np.flatnonzero(np.diff(pairs >> 32, prepend=-1))
        with_usual_parent = int(np.maximum.reduceat(counts, starts).sum())
        by_chance = int(np.bincount(parents).max()) / len(parents)
        return cls(len(children) - len(starts), with_usual_parent - len(starts), by_chance)

    @property
    def strength(self) -> float:
        return self.agreeing / self.repeats if self.repeats else 1.0

    def is_evident(self, strength: float = 0.97) -> bool:
        """Whether the data alone shows it, with no help from names."""
        room = 1 - self.by_chance
        return self.repeats * room >= _ENOUGH_SURPRISES and self.strength - self.by_chance >= strength * room
