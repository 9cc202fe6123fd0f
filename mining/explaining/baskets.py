"""An order's lines come and go together, so stores and customers swing more than their cells suggest."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from cubemine.cubes.levels import Level
from cubemine.mining.explaining.cells import Cells
from cubemine.mining.explaining.noise import FEW_CELLS, Noise
from cubemine.mining.explaining.pairs import Pairs, Segment
from cubemine.mining.explaining.signals import Reader
from cubemine.mining.series.arrays import Ints, quotient
from cubemine.mining.series.chance import rare_score
from cubemine.mining.series.source import numbered

_SAMPLE_ROWS = 40_000
_ORDINARY_SHARE = 0.99
_STEADY_VARIANCE = 0.3
_FEWEST_BASKETS = 10


class Baskets:
    def __init__(self, cells: Cells) -> None:
        self._cells = cells

    @property
    def is_complete(self) -> bool:
        """Whether the facts are so few that the sample holds them all."""
        return bool(self._cells.row_count < _SAMPLE_ROWS)

    @property
    def _sample(self) -> tuple[Pairs, Ints]:
        """Where the model names no basket, each cell stands for one."""
        pairs = self._cells.pairs
        return self._by_basket if self._cells.bound.fact.basket else (pairs, np.arange(len(pairs)))

    @cached_property
    def _by_basket(self) -> tuple[Pairs, Ints]:
        pairs, baskets = self._cells.by_basket(_SAMPLE_ROWS)
        return pairs, np.unique(baskets, return_inverse=True)[1]

    def design_effect(self, levels: tuple[Level, ...], read: Reader, noise: Noise, margin: float) -> float:
        """How many times more a member of these levels varies than its cells' `noise` implies.

        It is Kish's design effect of cluster sampling (1965), pooled over the members. `margin` is a
        factor that the caller has allowed already, for noise that was learnt from few cells.
        """
        formula = self._cells.formula
        # Sums that are steadier than chance arrivals would make them do not come as chance baskets either.
        is_steady = noise.relative_variance < _STEADY_VARIANCE and not formula.ratio
        if is_steady or not self._cells.bound.fact.basket:
            return 1.0
        pairs, baskets = self._sample
        if not len(pairs):
            return 1.0
        # Each side gets the facts of both, since a basket is on one side only.
        both = (np.stack([each.sum(axis=0)] * 2) for each in (pairs.rows, pairs.values, pairs.squares))
        signal = read(formula, Pairs(pairs.codes, *both))
        values, within_cells = signal.value[0], 1.0
        if noise.is_at_ceiling or noise.freedom < FEW_CELLS:
            # Lines of one basket that share a cell are part of its noise, but that may have come out too low.
            implied = float(quotient(values @ values, signal.squares[0].sum()))
            within_cells = max(implied / noise.relative_variance / margin, 1)
        # One huge line would hide how all the other baskets behave.
        limit = np.quantile(np.abs(values), _ORDINARY_SHARE)
        values, members = values.clip(-limit, limit), pairs.peers(levels)
        shares = quotient(np.bincount(members, np.abs(values)), np.abs(values).sum())

        def variance(lots: Ints) -> float:
            """Over lots and members: the square of what the member has of the lot, less its usual share."""
            totals = np.bincount(lots, values)
            own = np.bincount(numbered([lots, members], len(lots))[0], values)
            cross = (values * shares[members] * totals[lots]).sum()
            return float(own @ own - 2 * cross + (shares @ shares) * (totals @ totals))

        return within_cells * max(float(quotient(variance(baskets), variance(np.arange(len(pairs))))), 1.0)

    def lines_moved(self, segment: Segment, found: Sequence[Segment], sign: float, chance: float) -> bool:
        """Whether the value of a segment's average line moved that way against the rest's, beyond chance.

        It shows a change of price that the swings in the number of orders would hide.
        """
        pairs, baskets = self._sample
        if not self._cells.formula.adds_up:
            return False
        kept = ~np.any([np.zeros(len(pairs), bool), *map(pairs.within, found)], axis=0)
        inside = pairs.within(segment)
        difference, counts = 0.0, []
        influences = np.zeros(len(pairs))
        for side, direction in ((0, -1), (1, 1)):
            for cells, weight in ((kept & inside, direction), (kept & ~inside, -direction)):
                values, rows = pairs.values[side, 0] * cells, pairs.rows[side] * cells
                if values.sum() <= 0:
                    return False
                difference += weight * np.log(values.sum() / rows.sum())
                influences += weight * (values / values.sum() - rows / rows.sum())
                counts.append(len(np.unique(baskets[rows > 0])))
        error = np.linalg.norm(np.bincount(baskets, influences))
        freedom = np.array(min(counts) - 1)
        return bool(
            freedom >= _FEWEST_BASKETS and difference * sign > rare_score(chance, freedom) * error + 1e-9
        )
