"""The series of a slice, one for each combination of some levels' members."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

import numpy as np

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.cube import Cube
from cubemine.cubes.filters import DayFilter
from cubemine.cubes.levels import Level, finest, with_paths
from cubemine.mining.series import facts
from cubemine.mining.series.arrays import Floats, Ints, carried_forward, group_sums
from cubemine.mining.series.formula import Formula, Kind
from cubemine.mining.series.timeline import Timeline
from cubemine.sql.errors import QueryError

MOST_VALUES = 40_000_000
Grouping = tuple[Level, ...]
"""The finest level wanted of each hierarchy."""


@dataclass(frozen=True)
class Series:
    codes: dict[Level, Ints]
    """For each level and its ancestors, the member of each series."""
    values: Floats
    """By part, period and series. Nearly whole periods are scaled up; an unfinished one is as loaded."""

    def __len__(self) -> int:
        return int(self.values.shape[2])

    def positions_in(self, coarser: "Series") -> Ints:
        """The coarser series that each of these belongs to."""
        both = [np.concatenate([self.codes[level], codes]) for level, codes in coarser.codes.items()]
        return numbered(both, len(self) + len(coarser))[0][: len(self)]


def levels_asked(cube: Cube, by: str | Sequence[str]) -> list[str]:
    return [*cube.levels, *([by] if isinstance(by, str) else by)]


def grouping_of(bound: BoundCube, names: Sequence[str]) -> tuple[list[Level], Grouping]:
    """The levels as asked for, and as a grouping in the cube's own order."""
    levels = list(dict.fromkeys(map(bound.levels.find, names)))
    for level in levels:
        if level.is_time and (level.name != "hour" or level.may_be_missing):
            unit = level.name if level.is_period else "day" if level.name == "weekday" else "month"
            raise QueryError(f"Each row is a period already, so drop --by {level.field}. Use --every {unit}.")
    return levels, tuple(level for level in bound.levels.all if level in finest(levels))


def rolled_up(grouping: Grouping, position: int) -> Grouping:
    return (*grouping[:position], *grouping[position].path[-2:-1], *grouping[position + 1 :])


def numbered(columns: Sequence[Ints], rows: int) -> tuple[Ints, int]:
    """Number the distinct rows of some columns of codes, in their order; also say how many there are."""
    numbers: Ints = np.zeros(rows, np.int64)
    count = min(rows, 1)
    for codes in columns if rows else ():
        width = int(codes.max()) + 1
        keys = numbers * width + codes
        if count * width <= 4 * rows + 10_000:
            ranks = np.cumsum(np.bincount(keys) > 0) - 1
            numbers = ranks[keys]
        else:
            numbers = np.unique(keys, return_inverse=True)[1]
        count = int(numbers.max()) + 1
    return numbers, count


class SeriesSource:
    """Fetches each grouping's series once, and adds up finer ones where that is right."""

    def __init__(self, bound: BoundCube, formula: Formula, timeline: Timeline) -> None:
        self._period = facts.time_level(bound, timeline.every)
        last_day = timeline.last_day
        span = DayFilter(self._period, ((date.fromordinal(timeline.starts(0)[0]), last_day),))
        self._bound = bound.refiltered([*(f for f in bound.filters if not facts.is_period(f)), span])
        self._formula, self._timeline = formula, timeline
        self._known: dict[Grouping, Series] = {}

    def __getitem__(self, grouping: Grouping) -> Series:
        if grouping not in self._known:
            finer = [each for each in self._known.values() if all(level in each.codes for level in grouping)]
            if finer and self._formula.parts_add_up:
                self._known[grouping] = _added_up(min(finer, key=len), grouping)
            else:
                self._known[grouping] = self._fetched(grouping)
        return self._known[grouping]

    def _fetched(self, grouping: Grouping) -> Series:
        levels, timeline = with_paths(grouping), self._timeline
        formulas = [part.sql for part in self._formula.parts]
        (periods, *codes), cells = facts.fetch(self._bound, [self._period, *levels], formulas)
        by_level = dict(zip(levels, codes, strict=True))
        columns, count = numbered([by_level[level] for level in levels], len(periods))
        length = timeline.length + timeline.skipped
        if count * length > MOST_VALUES:
            raise QueryError(
                f"{count:,} series of {length:,} periods are more than {MOST_VALUES:,} values. "
                "Take a slice, a coarser level or longer periods."
            )
        rows = periods - timeline.first
        begun = np.zeros((length, count), bool)
        begun[rows, columns] = True
        for earlier, later in pairwise(begun):
            later |= earlier
        values = np.full((len(formulas), length, count), np.nan)
        for part, matrix, column in zip(self._formula.parts, values, cells, strict=True):
            matrix[rows, columns] = column
            if part.kind is not Kind.STATISTIC:
                matrix[begun & np.isnan(matrix)] = 0
            if part.kind in (Kind.FLOW, Kind.DISTINCT):
                matrix[: timeline.length] /= timeline.coverage[: timeline.length, None]
            if part.kind is Kind.BALANCE and timeline.empty.any():
                # A period in which no stock was counted is a gap in the records, not an empty shelf.
                matrix[: timeline.length][timeline.empty] = np.nan
                matrix[:] = carried_forward(matrix)
        return Series(_one_each(by_level, columns, count), values)


def _one_each(codes: dict[Level, Ints], groups: Ints, count: int) -> dict[Level, Ints]:
    example = np.zeros(count, np.int64)
    example[groups] = np.arange(len(groups))
    return {level: column[example] for level, column in codes.items()}


def _added_up(finer: Series, grouping: Grouping) -> Series:
    codes = {level: finer.codes[level] for level in with_paths(grouping)}
    groups, count = numbered(list(codes.values()), len(finer))
    sums = np.stack([group_sums(matrix, groups, count) for matrix in finer.values])
    return Series(_one_each(codes, groups, count), sums)
