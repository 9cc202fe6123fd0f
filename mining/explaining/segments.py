"""Find the few segments that moved unlike the rest.

SQL scores every combination of members. The best is tested against noise that is refitted without it, with
allowance for how many were tried. If it stands, its cells are set aside and the search runs again.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import NormalDist

import numpy as np

from cubemine.cubes.levels import Level
from cubemine.mining.explaining.cells import Cells, Segment
from cubemine.mining.explaining.lattice import MOST_WORK
from cubemine.mining.explaining.noise import Noise
from cubemine.mining.explaining.signals import Reader, readers
from cubemine.mining.series.arrays import Flags, Floats, Ints
from cubemine.mining.series.names import arrow_array, segment_names
from cubemine.mining.series.source import numbered
from cubemine.sql import literal, steps

_FALSE_ALARMS = 0.02
_LEAST_DIFFERENCE = 0.01
_PLAIN_DIFFERENCE = 0.25
_LARGE_SHARE = 0.05
_LEAST_EXCESS = 0.05
"""Of the largest excess found so far."""
_FEW_ROWS = 3_000_000
"""Below this, even a weak suspect is worth another pass over the facts."""
_SHORTLIST = 300
_MOST_TRIES = 8
_MEDIAN_SCORE = 0.455
_FEWEST_PEERS = 5


@dataclass(frozen=True, eq=False)
class Candidate:
    segment: Segment
    size: float
    merit: float
    """Its squared standard score, less what the best of so many segments would reach by chance."""


def find_segments(cells: Cells, most: int) -> list[Segment]:
    found: list[Segment] = []
    largest = 0.0
    looks = readers(cells.formula, cells.pairs)
    while len(found) < most:
        options = [_Search(cells, look, found).best(_LEAST_EXCESS * largest) for look in looks]
        if not any(options):
            break
        excess, segment = max(filter(None, options), key=lambda option: option[0])
        found.append(segment)
        largest = max(largest, excess)
    return found


class _Search:
    """One round, among the cells that are outside the segments found so far."""

    def __init__(self, cells: Cells, reader: Reader, found: Sequence[Segment]) -> None:
        self._cells, self._lattice, self._reader, self._found = cells, cells.lattice, reader, found
        self._refit()

    def _refit(self) -> None:
        pairs = self._cells.pairs
        self._groups: Ints = np.zeros(pairs.rows.shape[1], np.int64)
        for number, segment in enumerate(self._found, 1):
            self._groups[pairs.within(segment) & (self._groups == 0)] = number
        self._rest: Flags = self._groups == 0
        self._signal = self._reader(self._cells.formula, pairs)
        self._noise = Noise(self._signal, self._groups)

    def best(self, least_excess: float) -> tuple[float, Segment] | None:
        """A segment that stands out, with how far it took the measure from where the rest would have."""
        if self._moved_by_one_amount():
            return None
        leaders = self._leaders(self._candidates((), self._cells.finest))
        for tries, candidate in enumerate(islice(leaders, _MOST_TRIES)):
            excess, segment = self._excess(candidate.segment), candidate.segment
            closer = candidate if tries else self._closer(candidate)
            if closer.merit > candidate.merit and (inner := self._excess(closer.segment)):
                excess, segment = inner, closer.segment
            if excess > max(least_excess, self._signal.least_effect):
                return excess, segment
        return None

    def _moved_by_one_amount(self) -> bool:
        """Cells that all gained 10 moved alike, though that is a larger share of the small ones."""
        if not (self._cells.formula.adds_up and self._rest.sum() > 2):
            return False
        pairs = self._cells.pairs
        before, after = pairs.values[:, 0, self._rest]
        moves = after - before
        return bool(moves[0] and pairs.rows[:, self._rest].all() and np.allclose(moves, moves[0], 1e-9, 0))

    def _candidates(self, within: Segment, finest: Sequence[Level]) -> list[Candidate]:
        """The best few segments of each combination of levels, inside `within`."""
        import pyarrow as pa

        cells, noise = self._cells, self._noise
        chosen = self._rest & cells.pairs.within(within)
        # The first look is the thorough one. Later ones go by the simpler combinations, if they must choose.
        work = MOST_WORK // 6 if within or self._found else MOST_WORK
        combinations = self._lattice.searchable(
            finest, [level for level, _ in within], int(chosen.sum()), work
        )
        levels = [level for level in self._lattice.levels if any(level in each for each in combinations)]
        if not levels:
            return []
        sums = {"pull": noise.pull, "weight": noise.weight, "noise": noise.noise, "size": noise.size}
        columns = {cells.names[level]: cells.pairs.codes[level] for level in levels} | sums
        step = steps("why")["best_segments"].fill(
            codes=", ".join(cells.names[level] for level in levels),
            combinations=", ".join(
                f"({', '.join(map(cells.names.__getitem__, each))})" for each in combinations
            ),
            large=literal(_LARGE_SHARE * float(noise.size.sum())),
            **{name: literal(float(values[self._rest].sum())) for name, values in sums.items()},
        )
        table = pa.table({name: arrow_array(values[chosen]) for name, values in columns.items()})
        with cells.engine.viewing("why_scores", table):
            rows = cells.engine.rows(step)
        candidates = []
        for codes, size, score in rows:
            segment = tuple(
                (level, code) for level, code in zip(levels, codes, strict=True) if code is not None
            )
            chance = 2 * math.log(self._tried(segment))
            candidates.append(Candidate(segment, size, score - chance))
        return candidates

    def _tried(self, segment: Segment) -> float:
        """How many segments this one is picked from, counted so as to favour simple ones."""
        alike = min(self._lattice.segments([level for level, _ in segment]), len(self._rest) * 10)
        return float(max(alike, 2) * self._lattice.counts[len(segment)] * 2 ** len(segment))

    def _leaders(self, candidates: list[Candidate]) -> Iterator[Candidate]:
        """Large, clear segments first, each as the segment near it that best describes what moved."""
        large = _LARGE_SHARE * float(self._noise.size.sum())
        waiting = sorted(
            candidates, key=lambda each: -min(each.merit, each.merit * each.size / (each.size + large))
        )
        del waiting[_SHORTLIST:]
        while waiting:
            near = self._overlapping(waiting[0], waiting)
            best = self._best(near, waiting)
            yield best
            passed = set(near)
            waiting = [
                each
                for each in waiting[1:]
                if each is not best and (each not in passed or len(each.segment) < len(best.segment))
            ]

    def _overlapping(self, leader: Candidate, candidates: Sequence[Candidate]) -> list[Candidate]:
        pairs = self._cells.pairs
        inside = np.flatnonzero(pairs.within(leader.segment) & self._rest)
        # An even sample of a large segment's cells tells the overlap well enough.
        inside = inside[:: len(inside) // 2000 + 1]
        codes, size = (
            {level: column[inside] for level, column in pairs.codes.items()},
            self._noise.size[inside],
        )
        size = size * leader.size / max(size.sum(), 1e-300)

        def shared(other: Candidate) -> float:
            return float(size @ np.all([codes[level] == code for level, code in other.segment], axis=0))

        return [
            each for each in candidates if each is leader or shared(each) > min(leader.size, each.size) / 2
        ]

    def _best(self, near: Sequence[Candidate], others: Sequence[Candidate]) -> Candidate:
        """Of two halves that differ, as their scores are equal, the one that moved more; then by name."""
        best = max(near, key=lambda each: each.merit)
        tied = [each for each in others if math.isclose(each.merit, best.merit, rel_tol=1e-9, abs_tol=1e-9)]

        def order(candidate: Candidate) -> tuple[float, list[tuple[str, str]]]:
            cells = self._cells.pairs.within(candidate.segment) & self._rest
            before, after = self._signal.value[:, cells].sum(axis=1)
            moved = abs(after - before) / max(self._signal.size[:, cells].sum(), 1e-300)
            return -round(moved, 9), list(
                segment_names(self._cells.sides[0].bound, candidate.segment).items()
            )

        return min(tied[:20], key=order) if len(tied) > 1 else best

    def _closer(self, candidate: Candidate) -> Candidate:
        """Look inside a segment, at levels or combinations that were too many to search everywhere."""
        finest = self._cells.finest
        is_cheap = not self._found and self._cells.pairs.rows.sum() < _FEW_ROWS
        if candidate.merit > 0 or is_cheap:
            finest = list(self._cells.refine(candidate.segment))
        if finest != self._cells.finest:
            self._refit()
        inner = self._candidates(candidate.segment, finest)
        return self._best(inner, inner) if inner else candidate

    def _excess(self, segment: Segment) -> float:
        """Zero if chance could explain it."""
        pairs = self._cells.pairs
        inside = pairs.within(segment) & self._rest
        rest = self._rest & ~inside
        noise = Noise(self._signal, np.where(inside, len(self._found) + 1, self._groups))
        difference, error = noise.contrast(inside, rest)
        excess = abs(difference * float((noise.size * self._signal.leverage)[inside].sum()))
        # With two or three cells there is no noise to learn from, so only a plain difference counts.
        least = _LEAST_DIFFERENCE * max(10 / (1 + noise.freedom), 1)
        if excess < least * noise.size[inside].sum() or not excess:
            return 0
        peers, _ = numbered([pairs.codes[level] + 1 for level, _ in segment], len(rest))
        kin = [
            pairs.codes[above] == pairs.codes[above][inside.argmax()]
            for level, _ in segment
            for above in level.path
        ]
        unrest, dispersion = (
            max(noise.unrest(inside, each) for each in kin),
            _dispersion(noise.peer_scores(peers, rest), noise.is_steady),
        )
        error *= math.sqrt(max(unrest, dispersion) if dispersion >= 1 else unrest * dispersion)
        if abs(difference) < _PLAIN_DIFFERENCE:
            error *= math.sqrt(noise.understatement)
        needed = -NormalDist().inv_cdf(_FALSE_ALARMS / 2 / self._tried(segment))
        # As with Student's t, noise that was learnt from few cells calls for a clearer difference.
        if abs(difference) < needed * error * (1 + min(needed**2 / 2 / max(noise.freedom, 1), 2.5)):
            return excess if self._few_and_exact(peers) else 0
        return excess

    def _few_and_exact(self, peers: Ints) -> bool:
        """Whether each of a few peers moved exactly as one, so that what differs between them is no noise."""
        if len(np.unique(peers[self._rest])) >= _FEWEST_PEERS:
            return False
        _, groups = np.unique(np.where(self._rest, peers, -self._groups), return_inverse=True)
        return Noise(self._signal, groups).is_exact


def _dispersion(peer_scores: Floats, is_steady: bool) -> float:
    """How much more than their cells imply a segment's peers vary. If all swing widely, none is special."""
    if len(peer_scores) < _FEWEST_PEERS:
        return 1.0
    found = float(np.median(peer_scores)) / _MEDIAN_SCORE
    doubt = 1 + 3 / math.sqrt(len(peer_scores))
    if len(peer_scores) >= 30 and found < 0.1:
        return max(float(peer_scores.mean()), found, 0.01) * doubt**2
    if found <= doubt:
        return 1.0
    # Lumpy cells make a cautious test already, and among a few peers several may truly differ.
    return found if is_steady or len(peer_scores) >= 30 else math.sqrt(found)
