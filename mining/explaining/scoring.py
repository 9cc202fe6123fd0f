"""Score every segment of a combination of levels at once."""

from collections.abc import Iterator, Sequence

import numpy as np

from cubemine.cubes.levels import Level
from cubemine.mining.explaining.noise import Noise
from cubemine.mining.explaining.pairs import Pairs, Segment
from cubemine.mining.series.arrays import Flags, Floats, Ints
from cubemine.mining.series.source import numbered

LARGE_SHARE = 0.05
"""A segment of this share of the whole has half the heft of a very large one."""
_CLEAREST, _HEFTIEST = 3, 2


class Scorer:
    """A score is the square of a segment's difference from the `rest` of the cells, in standard errors."""

    def __init__(self, pairs: Pairs, noise: Noise, rest: Flags, chosen: Flags) -> None:
        """Segments are made of the `chosen` cells, which are some of the `rest`."""
        figures = (noise.pull, noise.weight, noise.noise, noise.size)
        self._figures = [each[chosen] for each in figures]
        self._totals = [each[rest].sum() for each in figures[:3]]
        self._large = LARGE_SHARE * noise.size.sum()
        self._pairs, self._cells = pairs, np.flatnonzero(chosen)
        self._numbers: dict[Level, tuple[Ints, int]] = {}

    def best(self, levels: Sequence[Level]) -> Iterator[tuple[Segment, float, float]]:
        """The clearest few segments and the heftiest, each with its size and score."""
        groups = self._groups(levels)
        all_pull, all_weight, all_noise = self._totals
        weight = np.bincount(groups, self._figures[1])
        kept = np.flatnonzero((weight > 0) & (weight < all_weight * (1 - 1e-9)))
        pull, noise, size = (np.bincount(groups, self._figures[at])[kept] for at in (0, 2, 3))
        weight, other_weight = weight[kept], all_weight - weight[kept]
        difference = pull / weight - (all_pull - pull) / other_weight
        scores = difference**2 / (noise / weight**2 + np.maximum(all_noise - noise, 0) / other_weight**2)
        heft = size / (size + self._large)
        for at in {*_highest(scores, _CLEAREST), *_highest(scores * heft, _HEFTIEST)}:
            cell = self._cells[np.argmax(groups == kept[at])]
            segment = tuple((level, int(self._pairs.codes[level][cell])) for level in levels)
            yield segment, float(size[at]), float(scores[at])

    def _groups(self, levels: Sequence[Level]) -> Ints:
        """A number for each cell's segment. They may have gaps, so long as they stay small."""
        groups, count = self._members(levels[0])
        for level in levels[1:]:
            members, width = self._members(level)
            groups, count = groups * width + members, count * width
            if count > 8 * len(groups):
                groups, count = numbered([groups], len(groups))
        return groups

    def _members(self, level: Level) -> tuple[Ints, int]:
        if level not in self._numbers:
            self._numbers[level] = numbered([self._pairs.codes[level][self._cells]], len(self._cells))
        return self._numbers[level]


def _highest(values: Floats, count: int) -> list[int]:
    return (
        np.argpartition(values, -count)[-count:].tolist() if len(values) > count else list(range(len(values)))
    )
