"""What a fact's aggregates are made of: its levels, its parts and the types that hold them."""

import math
from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from decimal import Decimal

import sqlglot
from sqlglot import exp

from cubemine.sql import Engine, literal, quote
from cubemine.sql.errors import suggest
from cubemine.warehouse import star
from cubemine.warehouse.aggregates import parts
from cubemine.warehouse.aggregates.parts import Part
from cubemine.warehouse.etl.rows.exact import FAST_WIDTH, Size
from cubemine.warehouse.model import TIME, fingerprint, model_error
from cubemine.warehouse.periods import GRAINS, unit_of
from cubemine.warehouse.star import Star, StoredAggregate, StoredFact

Coded = tuple[str, str]
"""A role and one of its levels."""
DAY = quote(star.key_column(TIME))
LARGE_LEVEL = 1_000
"""Members: more than anyone reads through."""
_MOST_RANGES = 50


def on_days(spans: Iterable[tuple[date, date]]) -> str:
    """A condition for the facts of these spans. Ranges let DuckDB skip the other row groups."""
    return (
        "("
        + " OR ".join(f"{DAY} BETWEEN {literal(first)} AND {literal(last)}" for first, last in spans)
        + ")"
    )


def runs(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """Ranges that cover the numbers. Where there would be too many, the shortest gaps are covered too."""
    ordered = sorted(set(numbers))
    gaps = [place for place in range(1, len(ordered)) if ordered[place] > ordered[place - 1] + 1]
    cuts = sorted(sorted(gaps, key=lambda place: ordered[place - 1] - ordered[place])[:_MOST_RANGES])
    return [
        (ordered[start], ordered[stop - 1])
        for start, stop in zip([0, *cuts], [*cuts, len(ordered)], strict=True)
    ]


def around(days: Iterable[date]) -> str:
    """A condition for the facts of these days, and perhaps of some between them. With no days, for all."""
    ordinals = [day.toordinal() for day in days]
    if not ordinals:
        return "true"
    return on_days((date.fromordinal(first), date.fromordinal(last)) for first, last in runs(ordinals))


def with_ranges(engine: Engine, fact: StoredFact, known: dict[str, tuple[int, int]], rows: str) -> StoredFact:
    """The fact with its columns' types, and with the known ranges widened to hold some rows."""
    types = engine.types(quote(fact.table))
    columns = {name: kind for name, kind in types.items() if "__" not in name}
    dates = [star.key_column(role) for role, dimension in fact.roles.items() if dimension == TIME != role]
    bounded = [*(name for name, kind in columns.items() if Size.of_type(kind)), *dates]
    ranges = {name: known[name] for name in bounded if name in known}
    if bounded:
        ends = ", ".join(f"min({quote(name)}), max({quote(name)})" for name in bounded)
        found = engine.row(f"SELECT {ends} FROM {quote(fact.table)} WHERE {rows}")
        for name, lowest, highest in zip(bounded, found[::2], found[1::2], strict=True):
            if lowest is not None:
                values = [_number(lowest), _number(highest), *ranges.get(name, ())]
                ranges[name] = math.floor(min(values)), math.ceil(max(values))
    return replace(fact, columns=columns, ranges=ranges)


def _number(value: date | int | Decimal) -> int | Decimal:
    return value.toordinal() if isinstance(value, date) else value


class Shape:
    def __init__(self, derived: Star, fact: StoredFact) -> None:
        self.star = derived
        self.fact = fact
        self.chains = [
            tuple((role, level) for level in chain)
            for role, dimension in fact.roles.items()
            if dimension != TIME
            for chain in derived.chains_of(fact, role)
        ]
        self.paths = {
            chain[depth]: chain[: depth + 1] for chain in self.chains for depth in range(len(chain))
        }
        self.roles = list(dict.fromkeys(role for role, _ in self.paths))
        by_measure = {name: _parts_of(measure.sql) for name, measure in fact.measures.items()}
        used = [part for each in by_measure.values() for part in each]
        additive = [Part(parts.ROWS), *(part for part in used if part.kind in parts.ADDITIVE)]
        self.parts = {part.stored_as: part for part in additive if part.stored_as}
        self._id_counted_by = {
            name: part.column
            for name, each in by_measure.items()
            for part in each
            if part.kind == parts.DISTINCT and part.column
        }
        self.ids = list(
            dict.fromkeys(part.column for part in used if part.kind == parts.DISTINCT and part.column)
        )

    def size(self, level: Coded) -> int:
        return self.star.dimensions[self.fact.roles[level[0]]].sizes[level[1]]

    def closure(self, levels: Iterable[Coded]) -> tuple[Coded, ...]:
        """The levels with their ancestors, in the model's order."""
        wanted = {each for level in levels for each in self.paths[level]}
        return tuple(level for level in self.paths if level in wanted)

    def finest(self, levels: Iterable[Coded]) -> list[Coded]:
        held = list(levels)
        above = {ancestor for level in held for ancestor in self.paths[level][:-1]}
        return [level for level in held if level not in above]

    def type_of(self, part: Part) -> str:
        """Sums are kept in 64 bits, which is far quicker to add, wherever no total could outgrow them."""
        if part.kind in (parts.ROWS, parts.COUNT, parts.DISTINCT):
            return "BIGINT"
        assert part.column
        kind = self.fact.columns[part.column]
        size = Size.of_type(kind)
        if part.kind != parts.SUM or size is None:
            return kind
        largest = max(map(abs, self.fact.ranges.get(part.column, (0,)))) * self.fact.rows
        if size.scale <= FAST_WIDTH and largest * 10**size.scale < 10**FAST_WIDTH:
            return f"DECIMAL({FAST_WIDTH},{size.scale})" if size.scale else "BIGINT"
        return f"DECIMAL(38,{size.scale})" if kind != "BIGINT" else "HUGEINT"

    @property
    def fingerprint(self) -> str:
        dimensions = [self.star.dimensions[self.fact.roles[role]].fingerprint for role in self.roles]
        types = [(name, self.type_of(part)) for name, part in self.parts.items()]
        ids = [(name, self.fact.columns[name]) for name in self.ids]
        return fingerprint(self.star.calendar, self.chains, dimensions, types, ids, self.fact.grain)

    def pinned(self, names: tuple[str, ...]) -> StoredAggregate:
        """The aggregate that the model asks for, by its levels and perhaps a measure that counts an id."""
        calendar = self.star.calendar
        of_time = [name for name in names if self._is_period(name)]
        periods = [name.removeprefix(f"{TIME}.") for name in of_time]
        counts = [name for name in names if name in self._id_counted_by]
        if counts[1:]:
            raise model_error(
                counts[1], "An aggregate can hold one distinct count. List another for this one."
            )
        levels = [self._level(name) for name in names if name not in of_time + counts]
        period = None
        if self.fact.has_time:
            fitting = [
                each for each in calendar.levels if all(calendar.nests(each, name) for name in periods)
            ]
            period = max(fitting, key=lambda each: GRAINS.index(unit_of(each)))
        kept = self._id_counted_by[counts[0]] if counts else None
        return StoredAggregate("", period, self.closure(levels), (), kept_id=kept)

    def _is_period(self, name: str) -> bool:
        if not self.fact.has_time or name.removeprefix(f"{TIME}.") not in self.star.calendar.levels:
            return False
        for role, level in self.paths:
            if level == name:
                raise model_error(name, f"Level {name!r} is ambiguous. Write {TIME}.{name} or {role}.{name}.")
        return True

    def _level(self, name: str) -> Coded:
        found = [level for level in self.paths if name in (level[1], ".".join(level))]
        if len(found) == 1:
            return found[0]
        if found:
            raise model_error(
                name, f"Level {name!r} is ambiguous. Write {' or '.join(map('.'.join, found))}."
            )
        known = [*(level for _, level in self.paths), *self.star.calendar.levels, *self._id_counted_by]
        raise model_error(name, f"An aggregate cannot hold {name!r}. {suggest(name, known)}")


def _parts_of(sql: str) -> list[Part]:
    tree = sqlglot.parse_one(sql, dialect="duckdb")
    return [part for aggregate in tree.find_all(exp.AggFunc) for part in parts.split(aggregate)]
