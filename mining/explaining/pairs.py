"""Cells with their figures on both sides, as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cubemine.cubes.levels import Level
from cubemine.mining.series.arrays import Flags, Floats, Ints
from cubemine.mining.series.source import numbered

Segment = tuple[tuple[Level, int], ...]
"""A member of each of some levels, by code."""
UNKNOWN = -1
"""The code of a level that is finer than its cell."""


@dataclass(frozen=True)
class Pairs:
    """One entry for each cell. The other arrays start with the side, then the part."""

    codes: dict[Level, Ints]
    rows: Floats
    values: Floats
    squares: Floats
    """The sum of the squares of the rows' values, which tells many small sales from one large one."""

    def __len__(self) -> int:
        return int(self.rows.shape[1])

    def within(self, segment: Segment) -> Flags:
        return within(self.codes, segment, len(self))

    def peers(self, levels: tuple[Level, ...]) -> Ints:
        """Number the cells by their members of these levels."""
        return numbered([self.codes[level] - UNKNOWN for level in levels], len(self))[0]


def within(codes: Mapping[Level, Ints], segment: Segment, count: int) -> Flags:
    inside = np.ones(count, bool)
    for level, code in segment:
        inside &= codes[level] == code
    return inside


def levels_of(segment: Segment) -> tuple[Level, ...]:
    return tuple(level for level, _ in segment)
