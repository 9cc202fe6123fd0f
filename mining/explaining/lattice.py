"""The combinations of levels that `why` searches, and how fine it can afford them to be."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate, combinations, product

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.levels import Level
from cubemine.mining.explaining.pairs import Segment, levels_of
from cubemine.mining.series import facts

MOST_WORK = 12_000_000
"""Cells times combinations, for one search."""
FEW_ROWS = 3_000_000
"""Up to so many, another pass over the facts is cheap."""
_OVERHEAD = 15_000
"""Starting on a combination takes as long as this many cells do."""
_MOST_CELLS = 600_000
_MOST_ROLLED_UP_CELLS = 50_000
"""Where there are more rows than `_MOST_CELLS`."""
_MOST_FIRST_CELLS = 150_000
"""For the sake of small dimensions and suspects, which come first."""
_MOST_SCREENED_MEMBERS = 20_000
_SUSPECT = 1.5
_MOST_LEVELS = 60
_MOST_COMBINATIONS = 40_000
_FEW_MEMBERS = 60


class Lattice:
    def __init__(self, bound: BoundCube, left_out: Collection[str], depth: int) -> None:
        """`left_out` names dimensions or attributes. A segment names at most `depth` members."""
        self.depth = depth
        self.hierarchies: list[tuple[Level, ...]] = []
        self.members: dict[Level, int] = {}
        fixed = facts.fixed_levels(bound)
        self.unsearched: list[str] = []
        """The hierarchies that there was no room for."""
        for hierarchy in bound.levels.hierarchies:
            top = hierarchy[0]
            if top.is_time or top.role in left_out or top.field in left_out or hierarchy[-1] in fixed:
                continue
            if len(self.members) + len(hierarchy) > _MOST_LEVELS:
                self.unsearched.append(top.field)
                continue
            self.hierarchies.append(hierarchy)
            self.members |= {level: max(facts.member_count(bound, level), 1) for level in hierarchy}
        self.levels = list(self.members)
        leaves = [each[-1] for each in self.hierarchies]
        self.counts = [self._count(leaves, size) for size in range(depth + 1)]
        """How many combinations there are of each number of levels."""

    def segments(self, levels: Sequence[Level]) -> int:
        return math.prod(self.members[level] for level in levels)

    def searchable(
        self, finest: Sequence[Level], within: Sequence[Level], cells: int, work: int
    ) -> list[tuple[Level, ...]]:
        """The combinations that subdivide `within`: all the simplest, and others as far as `work` allows."""
        options = [
            levels
            for size in range(1, self.depth + 1)
            if size <= len(within) + 1 or self._count(finest, size) <= _MOST_COMBINATIONS
            for chosen in combinations(finest, size)
            for levels in product(*(level.path for level in chosen))
            if all(any(fixed in level.path for level in levels) for fixed in within)
        ]
        simplest = [levels for levels in options if len(levels) <= max(len(within), 1)]
        others = sorted(options[len(simplest) :], key=self.segments)
        costs = accumulate(_OVERHEAD + cells + 2 * min(self.segments(levels), cells) for levels in others)
        return simplest + [levels for levels, cost in zip(others, costs, strict=True) if cost <= 2 * work]

    def _count(self, finest: Sequence[Level], size: int) -> int:
        ways = [1] + [0] * size
        for level in finest:
            ways = [1, *(ways[n] + ways[n - 1] * len(level.path) for n in range(1, size + 1))]
        return ways[size]

    def worth_screening(self, rows: float) -> list[Level]:
        """A level of each hierarchy that the first cells cannot hold in full, to be looked at alone."""
        reached, levels = self.affordable(rows), []
        is_crowded = any(
            self._is_small(each[0]) and not set(each) & set(reached) for each in self.hierarchies
        )
        for hierarchy in self.hierarchies if is_crowded or rows < FEW_ROWS else []:
            levels += [each for each in hierarchy if self.members[each] <= _MOST_SCREENED_MEMBERS][-1:]
        return [level for level in levels if is_crowded or level not in reached]

    def first_levels(self, rows: float, suspicions: Mapping[Level, float]) -> list[Level]:
        """Those that screening has cast suspicion on, and then as many others as can be afforded."""
        chosen: dict[Level, Level] = {}
        for level in sorted(suspicions, key=suspicions.__getitem__, reverse=True):
            is_finer = len(level.path) > len(chosen[level.path[0]].path) if level.path[0] in chosen else True
            finer = chosen | {level.path[0]: level}
            is_wanted = is_finer and (suspicions[level] > _SUSPECT or self._is_small(level))
            if is_wanted and min(rows, self._possible_cells(list(finer.values()))) <= _MOST_FIRST_CELLS:
                chosen = finer
        return self.affordable(rows, start=list(chosen.values()))

    def affordable(self, rows: float, within: Segment = (), start: Sequence[Level] = ()) -> list[Level]:
        """Go down from `start`, always by the step that multiplies the cells least, while the search can."""
        chosen = {level.path[0]: level for level in start}
        fixed = self.segments(levels_of(within))
        waiting = list(self.hierarchies)
        while steps := [step for each in waiting if (step := _below(each, chosen.get(each[0])))]:
            step = min(steps, key=self._branching)
            finer = chosen | {step.path[0]: step}
            if self._fits(list(finer.values()), rows, fixed, step):
                chosen = finer
            else:
                waiting = [each for each in waiting if step not in each]
        return [chosen[each[0]] for each in self.hierarchies if each[0] in chosen]

    def _is_small(self, level: Level) -> bool:
        """Whether it is the top of a hierarchy, with few members."""
        return level.parent is None and self.members[level] <= _FEW_MEMBERS

    def _branching(self, level: Level) -> tuple[bool, float]:
        """Every small dimension comes first, and then the level with the fewest members for each parent."""
        parents = self.members[level.parent] if level.parent else 1
        return not self._is_small(level), self.members[level] / parents

    def _fits(self, finest: Sequence[Level], rows: float, fixed: int, step: Level) -> bool:
        possible = self._possible_cells(finest) / fixed
        cells = min(rows, possible)
        if self._is_small(step):
            return cells <= _MOST_FIRST_CELLS
        work = cells * sum(self._count(finest, size) for size in range(1, self.depth + 1))
        return work <= MOST_WORK and (rows <= _MOST_CELLS or possible <= _MOST_ROLLED_UP_CELLS)

    def _possible_cells(self, finest: Sequence[Level]) -> float:
        """A dimension's levels and attributes together make no more cells than it has leaves."""
        cells = 1.0
        for role in {level.role for level in finest}:
            leaves = max(count for level, count in self.members.items() if level.role == role)
            cells *= min(math.prod(self.members[level] for level in finest if level.role == role), leaves)
        return cells


def _below(hierarchy: tuple[Level, ...], level: Level | None) -> Level | None:
    return next(iter(hierarchy[len(level.path) if level else 0 :]), None)
