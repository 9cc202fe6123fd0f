"""Test one segment against chance, with allowance for how many were tried."""

import math
from collections.abc import Sequence

import numpy as np

from cubemine.mining.explaining.baskets import Baskets
from cubemine.mining.explaining.cells import Cells
from cubemine.mining.explaining.days import Days
from cubemine.mining.explaining.noise import FEW_CELLS, Noise, fits_exactly
from cubemine.mining.explaining.pairs import Segment, levels_of
from cubemine.mining.explaining.signals import Reader
from cubemine.mining.series.arrays import Flags, Floats, Ints
from cubemine.mining.series.chance import rare_normal_score

_FALSE_ALARMS = 0.02
_LEAST_DIFFERENCE = 0.01
_NOTABLE_DIFFERENCE = 0.1
_PLAIN_DIFFERENCE = 0.25
_HINTED_SHARE = 0.1
"""Of the squared score that is needed. From there on, a segment's average line may decide."""
_MOST_ROWS_IN_TOTAL = 2
_MEDIAN_SCORE = 0.455
_FEWEST_PEERS, _MANY_PEERS = 5, 30
_MANY_CELLS = 5000


class Test:
    """Of segments among the cells that are outside those `found` so far."""

    def __init__(
        self, cells: Cells, baskets: Baskets, days: Days, read: Reader, found: Sequence[Segment]
    ) -> None:
        self._pairs, self._lattice, self._read, self._found = cells.pairs, cells.lattice, read, found
        self._baskets, self._days = baskets, days
        self._groups: Ints = np.zeros(len(cells.pairs), np.int64)
        for number, segment in enumerate(found, 1):
            self._groups[cells.pairs.within(segment) & (self._groups == 0)] = number
        self.rest: Flags = self._groups == 0
        self.signal = read(cells.formula, cells.pairs)
        self.noise = Noise(self.signal, self._groups)

    def tried(self, segment: Segment) -> float:
        """How many segments this one is picked from, counted so as to favour simple ones."""
        alike = min(self._lattice.segments(levels_of(segment)), len(self._pairs) * 10)
        return float(max(alike, 2) * self._lattice.counts[len(segment)] * 2 ** len(segment))

    def excess(self, segment: Segment) -> float:
        """How far it took the measure from where the rest would have; zero if chance could explain that."""
        inside = self._pairs.within(segment) & self.rest
        rest = self.rest & ~inside
        chance = _FALSE_ALARMS / self.tried(segment)
        needed = rare_normal_score(chance)
        noise = self._noise_without(inside, needed)
        difference, error = noise.contrast(inside, rest)
        excess = abs(difference * float((noise.size * self.signal.leverage)[inside].sum()))
        # With two or three cells there is no noise to learn from, so only a plain difference counts.
        least = _LEAST_DIFFERENCE * max(10 / (1 + noise.freedom), 1)
        if not excess or excess < least * noise.size[inside].sum():
            return 0
        peers = self._pairs.peers(levels_of(segment))
        inflation = self._inflation(segment, noise, inside, noise.peer_scores(peers, rest))
        if abs(difference) < _PLAIN_DIFFERENCE:
            inflation *= noise.understatement
        # As with Student's t, noise that was learnt from few cells calls for a clearer difference.
        doubt = 1 + min(needed**2 / 2 / max(noise.freedom, 1), 2.5)
        room = (difference / (needed * error * doubt)) ** 2
        # The sample of baskets takes a pass over the facts, so it is asked last.
        if stands := room >= inflation:
            design_effect = self._baskets.design_effect(levels_of(segment), self._read, noise, doubt**2)
            if room < min(inflation, 1) * design_effect:
                stands = self._baskets.lines_moved(segment, self._found, np.sign(difference), chance)
        elif room >= inflation * _HINTED_SHARE and self._baskets.is_complete and not noise.is_steady:
            stands = self._baskets.lines_moved(segment, self._found, np.sign(difference), chance)
        if noise.freedom < FEW_CELLS and abs(difference) > max(needed * error, _NOTABLE_DIFFERENCE):
            # A few totals have no days to ask. The larger their difference, the less proof it needs.
            is_plain = abs(difference) > needed * error * (_PLAIN_DIFFERENCE / difference) ** 2
            are_totals = self._pairs.rows.max() <= _MOST_ROWS_IN_TOTAL and not self._found
            stands = stands or (are_totals and is_plain) or self._days.confirm(segment, self._found, chance)
        return excess if stands or self._few_and_exact(peers) else 0

    def _noise_without(self, inside: Flags, needed: float) -> Noise:
        """Refitted with these cells on their own. Among many cells that cannot save a hopeless case."""
        difference, error = self.noise.contrast(inside, self.rest & ~inside)
        if len(self._pairs) > _MANY_CELLS and abs(difference) < 0.9 * needed * error:
            return self.noise
        return Noise(self.signal, np.where(inside, len(self._found) + 1, self._groups))

    def _inflation(self, segment: Segment, noise: Noise, inside: Flags, peer_scores: Floats) -> float:
        """How many times more variance the segment's kin and its peers show than its cells imply."""
        codes, example = self._pairs.codes, inside.argmax()
        kin = (codes[above] == codes[above][example] for level in levels_of(segment) for above in level.path)
        unrest = max(noise.unrest(inside, each) for each in kin)
        dispersion = _dispersion(peer_scores, noise.is_steady)
        return max(unrest, dispersion) if dispersion >= 1 else unrest * dispersion

    def _few_and_exact(self, peers: Ints) -> bool:
        """Whether each of a few peers moved exactly as one, so that what differs between them is no noise."""
        if np.count_nonzero(np.bincount(peers[self.rest])) >= _FEWEST_PEERS:
            return False
        _, groups = np.unique(np.where(self.rest, peers, -self._groups), return_inverse=True)
        return fits_exactly(self.signal, groups)


def _dispersion(peer_scores: Floats, is_steady: bool) -> float:
    """How much more than their cells imply a segment's peers vary. If all swing widely, none is special."""
    if len(peer_scores) < _FEWEST_PEERS:
        return 1.0
    found = float(np.median(peer_scores)) / _MEDIAN_SCORE
    doubt = 1 + 3 / math.sqrt(len(peer_scores))
    if len(peer_scores) >= _MANY_PEERS and found < 0.1:
        return max(float(peer_scores.mean()), found, 0.01) * doubt**2
    if found <= doubt:
        return 1.0
    # Lumpy cells make a cautious test already, and among a few peers several may truly differ.
    return found if is_steady or len(peer_scores) >= _MANY_PEERS else math.sqrt(found)
