"""Choose the tables to read: the cheapest exact aggregate, and the facts for any days it cannot give."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from cubemine.cubes import spans
from cubemine.cubes.compiler.scans import Scan
from cubemine.cubes.filters import BoundFilter, DayFilter, MemberFilter, loaded_span
from cubemine.cubes.levels import Level, Levels
from cubemine.cubes.spans import Span, Spans
from cubemine.warehouse.aggregates import parts
from cubemine.warehouse.aggregates.parts import Part
from cubemine.warehouse.periods import LAST_ORDINAL
from cubemine.warehouse.star import Star, StoredAggregate, StoredFact

_DAYS_IN_LONGEST_YEAR = 371
_FACT_ROW_COST = 3
"""A fact must be joined to its dimensions, where an aggregate's row holds its codes."""
_FEWEST_ROWS_FOR_BITMAPS = 100_000
_MOST_BITMAP_BYTES = 100 * 2**20
_BITMAP_BYTES_PER_ROW = 8


@dataclass(frozen=True)
class Need:
    """What a table must be able to give."""

    parts: Sequence[Part]
    grouped: Sequence[Level]
    """The levels whose members stay apart in the answer."""
    levels: Sequence[Level]
    """The levels whose codes are read."""
    filters: Sequence[BoundFilter]
    segments: Spans
    """Runs of the fact's own days that must stay apart."""


class Navigator:
    def __init__(self, star: Star, fact: StoredFact, *, use_aggregates: bool) -> None:
        self._star = star
        self._fact = fact
        self._levels = Levels.of(star, fact)
        self._aggregates = fact.aggregates if use_aggregates else ()
        self._loaded = loaded_span(fact) or (1, LAST_ORDINAL)

    def scans(self, need: Need) -> list[Scan]:
        """One scan; or an aggregate's whole periods, then the days left over from the facts."""
        options = [[Scan(self._fact, days=self._days(need.segments))]]
        by_period: dict[str | None, tuple[Spans, Spans]] = {}
        for aggregate in self._aggregates:
            if not self._is_exact(aggregate, need):
                continue
            if aggregate.period not in by_period:
                by_period[aggregate.period] = self._divided(need.segments, aggregate.period)
            whole, rest = by_period[aggregate.period]
            if whole:
                extra = [Scan(self._fact, days=rest)] if rest else []
                options.append([Scan(self._fact, aggregate, whole, self._levels), *extra])
        return min(options, key=lambda scans: sum(map(self._cost, scans)))

    def bitmap_bounds(
        self, part: Part, scans: Sequence[Scan], grouped: Sequence[Level], windows: int
    ) -> tuple[int, int] | None:
        """The range of an id, if a bitmap of it for each group is cheaper than hashing its values."""
        bounds = self._fact.ranges.get(part.column or "")
        rows = sum(map(self._rows, scans))
        if not bounds or self._fact.columns[part.column or ""] != "BIGINT" or rows < _FEWEST_ROWS_FOR_BITMAPS:
            return None
        groups = windows * math.prod(map(self._most_members, grouped))
        size = groups * (bounds[1] - bounds[0]) / 8
        return bounds if size <= min(_MOST_BITMAP_BYTES, _BITMAP_BYTES_PER_ROW * rows) else None

    def _most_members(self, level: Level) -> int:
        if level.is_period:
            loaded = loaded_span(self._fact, level.role) or (1, LAST_ORDINAL)
            return len(spans.periods(self._star.calendar, level.name, loaded)) + level.may_be_missing
        if level.is_time:
            return len(self._star.calendar.cycle_labels(level.name)) + level.may_be_missing
        return self._star.dimensions[level.dimension].sizes.get(level.name, self._fact.rows)

    def _rows(self, scan: Scan) -> float:
        share = spans.day_count(spans.clipped(scan.days, *self._loaded)) / spans.day_count((self._loaded,))
        return share * (scan.aggregate.rows if scan.aggregate else self._fact.rows)

    def _cost(self, scan: Scan) -> float:
        return self._rows(scan) * (1 if scan.aggregate else _FACT_ROW_COST)

    def _days(self, segments: Iterable[Span]) -> Spans:
        days = spans.merged(segments)
        return spans.ALWAYS if spans.clipped(days, *self._loaded) == (self._loaded,) else days

    def _divided(self, segments: Spans, period: str | None) -> tuple[Spans, Spans]:
        """The days of the periods that lie within one segment each, and the other days."""
        if period is None or segments == spans.ALWAYS:
            return segments, ()
        whole = [spans.whole_periods(self._star.calendar, period, each) for each in segments]
        rest = spans.intersection(spans.merged(segments), spans.complement(spans.merged(whole)))
        rest = spans.clipped(rest, *self._loaded)
        return spans.merged(whole) if rest else self._days(whole), rest

    def _is_exact(self, aggregate: StoredAggregate, need: Need) -> bool:
        if any(isinstance(each, DayFilter) for each in need.filters):
            return False
        levels = [*need.levels, *(each.level for each in need.filters)]
        levels += [self._levels.by_key(self._levels.find(part.level)) for part in need.parts if part.level]
        return all(self._holds(aggregate, level) for level in levels) and all(
            self._gives(aggregate, part, need) for part in need.parts
        )

    def _holds(self, aggregate: StoredAggregate, level: Level) -> bool:
        if grouped := self._levels.grouped_by(level):
            return not grouped.is_time and self._holds(aggregate, grouped)
        if not level.is_time:
            return (level.role, level.name) in aggregate.levels
        period = aggregate.period
        return (
            not level.may_be_missing and period is not None and self._star.calendar.nests(period, level.name)
        )

    def _gives(self, aggregate: StoredAggregate, part: Part, need: Need) -> bool:
        if part.kind != parts.DISTINCT:
            return part.stored_as in aggregate.parts
        if part.level or not part.column:
            return bool(part.level)
        if part.column != aggregate.counted_id:
            return part.column == aggregate.kept_id
        # Counts add up over cells only if no id can lie in two of them.
        single = [
            each.level for each in need.filters if isinstance(each, MemberFilter) and len(each.codes) == 1
        ]
        fixed = {(each.role, each.name) for level in (*need.grouped, *single) for each in level.path}
        shared = self._fact.determined[part.column]
        return all(role in shared or (role, name) in fixed for role, name in aggregate.levels)


def reaching_past(days: Spans, loaded: Span) -> Spans:
    """The loaded days among these. A run that meets an end of the data goes on, so as to fill any period."""
    first, last = loaded
    before, after = max(first - _DAYS_IN_LONGEST_YEAR, 1), min(last + _DAYS_IN_LONGEST_YEAR, LAST_ORDINAL)
    return tuple(
        (before if start == first else start, after if end == last else end)
        for start, end in spans.clipped(days, first, last)
    )


def segments_of(windows: Iterable[Spans]) -> Spans:
    """Cut the windows' days wherever one of them starts or ends."""
    runs = {span for window in windows for span in window}
    covered = spans.merged(runs)
    cuts = sorted({edge for first, last in runs for edge in (first, last + 1)})
    starts = [first for first, _ in covered]
    return tuple(
        (first, stop - 1)
        for first, stop in pairwise(cuts)
        if first <= covered[bisect_right(starts, first) - 1][1]
    )
