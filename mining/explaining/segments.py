"""Find the few segments that moved unlike the rest.

Every combination of members is scored, and the best are tested. If one stands, its cells are set aside and
the search runs again.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from cubemine.cubes.levels import Level
from cubemine.mining.explaining.baskets import Baskets
from cubemine.mining.explaining.cells import Cells
from cubemine.mining.explaining.days import Days
from cubemine.mining.explaining.lattice import FEW_ROWS, MOST_WORK
from cubemine.mining.explaining.pairs import Segment, levels_of, within
from cubemine.mining.explaining.scoring import LARGE_SHARE, Scorer
from cubemine.mining.explaining.signals import Reader, readers
from cubemine.mining.explaining.significance import Test
from cubemine.mining.series.arrays import quotient
from cubemine.mining.series.names import segment_names

_LEAST_EXCESS = 0.05
"""Of the largest excess found so far."""
_SHORTLIST = 300
_MOST_TRIES = 8


@dataclass(frozen=True, eq=False)
class Candidate:
    segment: Segment
    size: float
    merit: float
    """Its squared standard score, less what the best of so many segments would reach by chance."""


def find_segments(cells: Cells, most: int) -> list[Segment]:
    new_test = partial(Test, cells, Baskets(cells), Days(cells))
    found: dict[Segment, Reader] = {}
    largest = 0.0
    looks = readers(cells.formula, cells.pairs)
    while len(found) < most:
        options = []
        for read in looks:
            search = _Round(cells, partial(new_test, read, list(found)), is_first=not found)
            if best := search.best(_LEAST_EXCESS * largest):
                options.append((*best, read))
        if not options:
            break
        excess, segment, read = max(options, key=lambda option: option[0])
        found[segment] = read
        largest = max(largest, excess)
    # A segment may have seemed odd only because a later one was among those that it was compared with.
    segments = list(found)
    for segment, read in found.items():
        inside, at = cells.pairs.within(segment), segments.index(segment)
        later = [each for each in segments[at + 1 :] if not cells.pairs.within(each)[inside].any()]
        if later and not new_test(read, segments[:at] + later).excess(segment):
            segments.remove(segment)
    return segments


class _Round:
    """One search, among the cells that are outside the segments found so far."""

    def __init__(self, cells: Cells, new_test: Callable[[], Test], *, is_first: bool) -> None:
        self._cells, self._new_test, self._is_first = cells, new_test, is_first
        self._test = new_test()

    def best(self, least_excess: float) -> tuple[float, Segment] | None:
        """A segment that stands out, with how far it took the measure from where the rest would have."""
        if self._moved_by_one_amount():
            return None
        leaders = self._leaders(self._candidates((), self._cells.finest))
        for tries, candidate in enumerate(islice(leaders, _MOST_TRIES)):
            excess, segment = self._test.excess(candidate.segment), candidate.segment
            closer = candidate if tries else self._closer(candidate)
            if closer.merit > candidate.merit and (inner := self._test.excess(closer.segment)):
                excess, segment = inner, closer.segment
            if excess > max(least_excess, self._test.signal.least_effect):
                return excess, segment
        return None

    def _moved_by_one_amount(self) -> bool:
        """Cells that all gained 10 moved alike, though that is a larger share of the small ones."""
        pairs, rest = self._cells.pairs, self._test.rest
        if not (self._cells.formula.adds_up and rest.sum() > 2):
            return False
        before, after = pairs.values[:, 0, rest]
        moves = after - before
        return bool(moves[0] and pairs.rows[:, rest].all() and np.allclose(moves, moves[0], 1e-9, 0))

    def _candidates(self, inside: Segment, finest: Sequence[Level]) -> list[Candidate]:
        """The best few segments of each combination of levels, within the segment `inside`."""
        pairs, test = self._cells.pairs, self._test
        chosen = test.rest & pairs.within(inside)
        # The first look is the thorough one. Later ones go by the simpler combinations, if they must choose.
        work = MOST_WORK if self._is_first and not inside else MOST_WORK // 6
        combinations = self._cells.lattice.searchable(finest, levels_of(inside), int(chosen.sum()), work)
        scorer = Scorer(pairs, test.noise, test.rest, chosen)
        return [
            Candidate(segment, size, score - 2 * math.log(test.tried(segment)))
            for levels in combinations
            for segment, size, score in scorer.best(levels)
        ]

    def _leaders(self, candidates: list[Candidate]) -> Iterator[Candidate]:
        """Large, clear segments first, each as the segment near it that best describes what moved."""
        large = LARGE_SHARE * float(self._test.noise.size.sum())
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
        inside = np.flatnonzero(pairs.within(leader.segment) & self._test.rest)
        # An even sample of a large segment's cells tells the overlap well enough.
        inside = inside[:: len(inside) // 2000 + 1]
        codes = {level: column[inside] for level, column in pairs.codes.items()}
        size = self._test.noise.size[inside]
        size = size * leader.size / max(size.sum(), 1e-300)
        return [
            each
            for each in candidates
            if each is leader
            or size @ within(codes, each.segment, len(size)) > min(leader.size, each.size) / 2
        ]

    def _best(self, near: Sequence[Candidate], others: Sequence[Candidate]) -> Candidate:
        """Of two halves that differ, as their scores are equal, the one that moved more; then by name."""
        best, signal = max(near, key=lambda each: each.merit), self._test.signal
        tied = [each for each in others if math.isclose(each.merit, best.merit, rel_tol=1e-9, abs_tol=1e-9)]

        def order(candidate: Candidate) -> tuple[float, list[tuple[str, str]]]:
            cells = self._cells.pairs.within(candidate.segment) & self._test.rest
            before, after = signal.value[:, cells].sum(axis=1)
            moved = float(quotient(abs(after - before), signal.size[:, cells].sum()))
            return -round(moved, 9), list(segment_names(self._cells.bound, candidate.segment).items())

        return min(tied[:20], key=order) if len(tied) > 1 else best

    def _closer(self, candidate: Candidate) -> Candidate:
        """Look inside a segment, at levels or combinations that were too many to search everywhere."""
        finest = self._cells.finest
        # Among few rows, even a weak suspect is worth another pass over the facts.
        if candidate.merit > 0 or (self._is_first and self._cells.row_count < FEW_ROWS):
            finest = self._cells.refine(candidate.segment)
        if finest != self._cells.finest:
            self._test = self._new_test()
        inner = self._candidates(candidate.segment, finest)
        return self._best(inner, inner) if inner else candidate
