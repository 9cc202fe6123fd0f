"""A second opinion for a cube of a few cells, which cannot show their noise: did it hold day after day?"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from cubemine.mining.explaining.cells import Cells
from cubemine.mining.explaining.pairs import Pairs, Segment
from cubemine.mining.series.arrays import Floats, Ints, quotient
from cubemine.mining.series.chance import rare_score
from cubemine.mining.series.formula import Kind

_FEWEST_STRETCHES, _MOST_STRETCHES = 3, 12


class Days:
    def __init__(self, cells: Cells) -> None:
        self._cells = cells

    @cached_property
    def _by_day(self) -> tuple[Pairs, Ints]:
        return self._cells.by_day()

    def confirm(self, segment: Segment, found: Sequence[Segment], chance: float) -> bool:
        """Whether a segment compares with the rest more differently between the sides than within them."""
        formula = self._cells.formula
        if not (self._cells.bound.fact.has_time and all(part.kind is Kind.FLOW for part in formula.parts)):
            return False
        sides = [self._without_each_stretch(side, segment, found) for side in (0, 1)]
        counts = np.array([each.shape[1] for each in sides])
        if counts.min() < _FEWEST_STRETCHES:
            return False
        standings = [[quotient(inside, rest, np.nan) for inside, rest in sides]]
        if formula.ratio:
            # Ratios that all moved by the same points moved alike too.
            standings.append([inside - rest for inside, rest in sides])
        for before, after in standings:
            # The jackknife's variance, and Welch's degrees of freedom.
            variances = (counts - 1) * np.array([before.var(), after.var()])
            freedom = quotient(variances.sum() ** 2, (variances**2 / (counts - 1)).sum(), counts.min())
            needed = rare_score(chance, np.nan_to_num(freedom, nan=1)) * np.sqrt(variances.sum())
            if not abs(after.mean() - before.mean()) > needed:
                return False
        return True

    def _without_each_stretch(self, side: int, segment: Segment, found: Sequence[Segment]) -> Floats:
        """The measure inside the segment and in the rest, with each stretch of days left out in turn."""
        pairs, days = self._by_day
        kept = pairs.rows[side] > 0
        for earlier in found:
            kept &= ~pairs.within(earlier)
        distinct, ranks = np.unique(days[kept], return_inverse=True)
        count = min(len(distinct), _MOST_STRETCHES)
        stretches, inside = ranks * count // max(len(distinct), 1), pairs.within(segment)[kept]
        measured = []
        for cells in (inside, ~inside):
            parts = np.array(
                [np.bincount(stretches, each[kept] * cells, count) for each in pairs.values[side]]
            )
            measured.append(self._cells.formula(parts.sum(axis=1, keepdims=True) - parts))
        return np.array(measured)
