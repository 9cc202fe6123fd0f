"""A block: one pass over one fact's rows that gives several terms for each group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp

from cubemine.cubes import spans, trees
from cubemine.cubes.compiler import scans
from cubemine.cubes.compiler.navigator import Navigator, Need, reaching_past, segments_of
from cubemine.cubes.compiler.scans import Scan
from cubemine.cubes.compiler.windows import Cell, Timeline
from cubemine.cubes.filters import BoundFilter, DayFilter, days_kept, loaded_span
from cubemine.cubes.formulas.expansion import Steps, Term
from cubemine.cubes.levels import Level, Levels
from cubemine.cubes.spans import Spans
from cubemine.warehouse.aggregates import parts
from cubemine.warehouse.aggregates.parts import Part
from cubemine.warehouse.model import TIME
from cubemine.warehouse.star import Star, StoredFact, dimension_table, key_column

_SEGMENT, _WINDOW = "segment", "window"
_MOST_CASES = 40


@dataclass(frozen=True)
class Rest:
    """Leave out the cells of an earlier step, to make the row "Other"."""

    step: str
    levels: Mapping[str, Level]
    """The step's code columns."""


@dataclass
class Block:
    star: Star
    fact: StoredFact
    levels: Mapping[str, Level]
    """The code columns to give."""
    filters: Sequence[BoundFilter]
    navigator: Navigator
    rest: Rest | None = None
    terms: dict[Term, str] = field(default_factory=dict)
    timeline: Timeline | None = None
    windows: Mapping[Steps, Mapping[Cell, Spans]] = field(default_factory=dict)

    @cached_property
    def _keys(self) -> dict[str, Level]:
        return {**self.levels, **(self.rest.levels if self.rest else {})}

    @cached_property
    def _row_keys(self) -> dict[str, Level]:
        """The codes that come from the rows themselves, rather than from the cell that a window serves."""
        placed = self.timeline.levels if self.timeline else []
        return {name: level for name, level in self._keys.items() if level not in placed}

    @cached_property
    def _row_filters(self) -> list[BoundFilter]:
        placed = self.timeline.filters if self.timeline else []
        return [
            each
            for each in self.filters
            if each not in placed and not (isinstance(each, DayFilter) and each.level.role == TIME)
        ]

    @cached_property
    def _runs(self) -> list[tuple[int, Cell, Spans]]:
        """The loaded days of each window of each cell."""
        loaded = self.timeline and loaded_span(self.fact, self.timeline.role)
        return [
            (number, cell, reaching_past(days, loaded))
            for number, window in enumerate(self.windows.values())
            for cell, days in window.items()
            if loaded
        ]

    @cached_property
    def _segments(self) -> Spans:
        return segments_of(days for _, _, days in self._runs)

    @cached_property
    def scans(self) -> list[Scan]:
        levels = list(self._row_keys.values())
        if self.timeline and self.timeline.role == TIME:
            segments = self._segments
        else:
            segments, loaded = days_kept(self.filters, TIME), loaded_span(self.fact)
            if loaded and segments != spans.ALWAYS:
                segments = reaching_past(segments, loaded)
            if self.timeline:
                levels.append(Levels.of(self.star, self.fact).find(f"{self.timeline.role}.day"))
        wanted = [term.part for term in self.terms]
        return self.navigator.scans(
            Need(wanted, list(self.levels.values()), levels, self._row_filters, segments)
        )

    def select(self, steps: trees.Steps) -> exp.Select:
        if self.timeline or self.rest or self.scans[1:]:
            return self._in_two_steps(steps)
        (scan,) = self.scans
        columns = {name: scan.code(level) for name, level in self.levels.items()}
        for term, name in self.terms.items():
            part = term.part
            total = scan.total(part) if self._adds_up(part) else self._over(part, self._value(scan, part))
            columns[name] = self._zero_without_rows(term, total) if scan.aggregate else total
        return scan.select(columns, self._levels_read, self._row_filters, groups=len(self.levels))

    @property
    def _levels_read(self) -> list[Level]:
        counted = [self._counted_level(term.part) for term in self.terms]
        return [*self._row_keys.values(), *filter(None, counted)]

    def _counted_level(self, part: Part) -> Level | None:
        levels = Levels.of(self.star, self.fact)
        return levels.by_key(levels.find(part.level)) if part.level else None

    def _value(self, scan: Scan, part: Part) -> exp.Expr:
        return scan.value(part, self._counted_level(part))

    def _adds_up(self, part: Part) -> bool:
        aggregate = self.scans[0].aggregate
        return part.kind in parts.ADDITIVE or bool(aggregate and part.stored_as in aggregate.parts)

    def _over(self, part: Part, value: exp.Expr) -> exp.Expr:
        """The part, from the values of rows or of smaller groups."""
        if self._adds_up(part):
            return scans.merged(part.kind, value)
        if part.kind == parts.WHOLE:
            return scans.whole(part, value)
        grouped, windows = list(self.levels.values()), max(len(self.windows), 1)
        return scans.distinct_count(value, self.navigator.bitmap_bounds(part, self.scans, grouped, windows))

    def _zero_without_rows(self, term: Term, total: exp.Expr) -> exp.Expr:
        """A grand total has a row even for an empty slice, and counts nothing there."""
        is_count = term.part.kind in (parts.ROWS, parts.COUNT, parts.DISTINCT)
        is_grand_total = not (self.levels or self.rest or term.steps)
        return trees.coalesce(total, trees.number(0)) if is_count and is_grand_total else total

    def _in_two_steps(self, steps: trees.Steps) -> exp.Select:
        """Read each table by segment and member, then gather those pieces into the cells that they serve."""
        wanted = dict.fromkeys(term.part for term in self.terms)
        names = {part: f"{part.kind}_{number}" for number, part in enumerate(wanted, 1)}
        pieces = steps.add(
            f"{self.fact.name} pieces", trees.union([self._pieces(scan, names) for scan in self.scans])
        )
        source: exp.Expr = trees.table(pieces, "pieces")
        joins = []
        if self.timeline:
            windows = trees.table(steps.add("windows", self._window_rows()), "windows")
            same = exp.EQ(this=trees.column("pieces", _SEGMENT), expression=trees.column("windows", _SEGMENT))
            joins.append(trees.join(windows, same))
        if self.rest:
            kept = [
                exp.NullSafeEQ(this=self._key(name), expression=trees.column("kept", name))
                for name in self.rest.levels
            ]
            joins.append(trees.join(trees.table(self.rest.step, "kept"), trees.all_of(kept), "ANTI"))
        columns = {name: self._key(name) for name in self.levels}
        for term, name in self.terms.items():
            columns[name] = self._zero_without_rows(
                term, self._gathered(term, trees.column("pieces", names[term.part]))
            )
        query = trees.select(columns, source, joins=joins, groups=len(self.levels))
        if self.rest and not self.levels:
            trees.only_with_rows(query)
        return query

    def _key(self, name: str) -> exp.Expr:
        return trees.column("pieces" if name in self._row_keys else "windows", name)

    def _pieces(self, scan: Scan, names: Mapping[Part, str]) -> exp.Select:
        keys = {name: scan.code(level) for name, level in self._row_keys.items()}
        joins = []
        if self.timeline:
            keys[_SEGMENT] = trees.column("__days", _SEGMENT)
            days = trees.subquery(_segment_of_each_day(self._segments), "__days")
            same = exp.EQ(this=scans.date_key(self.timeline.role), expression=trees.column("__days", "day"))
            joins.append(trees.join(days, same))
        if all(map(self._adds_up, names)):
            values, groups = {name: scan.total(part) for part, name in names.items()}, len(keys)
        else:
            values, groups = {name: self._value(scan, part) for part, name in names.items()}, 0
        return scan.select(keys | values, self._levels_read, self._row_filters, joins=joins, groups=groups)

    def _window_rows(self) -> exp.Select:
        """A row for each segment of each window of each cell."""
        assert self.timeline
        starts = {first: number for number, (first, _) in enumerate(self._segments)}
        ends = {last: number for number, (_, last) in enumerate(self._segments)}
        runs = [
            (number, cell, starts[first], ends[last])
            for number, cell, days in self._runs
            for first, last in days
        ]
        labels = {_WINDOW: trees.integers(run[0] for run in runs)}
        for name, level in self._keys.items():
            if name not in self._row_keys:
                place = self.timeline.levels.index(level)
                labels[name] = trees.integers(run[1][place] for run in runs)
        bounds = {
            "first": trees.integers(run[2] for run in runs),
            "last": trees.integers(run[3] for run in runs),
        }
        each_segment = {_SEGMENT: trees.counting(trees.ref("first"), trees.ref("last"))}
        return trees.select(
            trees.refs(labels) | each_segment, trees.subquery(trees.select(labels | bounds), "runs")
        )

    def _gathered(self, term: Term, value: exp.Expr) -> exp.Expr:
        if not self.windows:
            return self._over(term.part, value)

        def inside() -> exp.Expr:
            number = trees.number(list(self.windows).index(term.steps))
            return exp.EQ(this=trees.column("windows", _WINDOW), expression=number)

        total = self._over(term.part, trees.case(inside(), value) if len(self.windows) > 1 else value)
        # A window without facts is empty, not zero.
        return total if self._adds_up(term.part) else trees.case(exp.LogicalOr(this=inside()), total)


def _segment_of_each_day(segments: Spans) -> exp.Select:
    """Worked out from the calendar, whose size DuckDB knows, so that it still orders the joins well."""
    day = key_column(TIME)
    if 0 < len(segments) <= _MOST_CASES:
        cases = [
            exp.If(this=trees.within(trees.ref(day), (span,)), true=trees.number(number))
            for number, span in enumerate(segments)
        ]
        segment: exp.Expr = exp.Case(ifs=cases)
    else:
        origin, numbers = segments[0][0] if segments else 1, [-1]
        for number, (first, last) in enumerate(segments):
            numbers += [-1] * (first - origin + 1 - len(numbers)) + [number] * (last - first + 1)
        # A list counts from 1, and its first entry stands for all the days before the segments.
        place = exp.Add(
            this=exp.Sub(this=trees.ref(day), expression=trees.day(origin)), expression=trees.number(2)
        )
        segment = trees.call(
            "list_extract", trees.integer_list(numbers), trees.call("greatest", place, trees.number(1))
        )
    return trees.select({"day": trees.ref(day), _SEGMENT: segment}, trees.table(dimension_table(TIME)))
