"""The SQL that fills an aggregate table, from the facts or from a finer aggregate."""

from collections.abc import Sequence

from sqlglot import exp

from cubemine.sql import quote, steps
from cubemine.warehouse import star
from cubemine.warehouse.aggregates import parts
from cubemine.warehouse.aggregates.parts import Part
from cubemine.warehouse.aggregates.shape import DAY, LARGE_LEVEL, Coded, Shape
from cubemine.warehouse.model import TIME
from cubemine.warehouse.star import StoredAggregate

_SQL = steps("aggregates")


def _code(level: Coded) -> str:
    return quote(star.aggregate_code_column(*level))


def can_feed(shape: Shape, finer: StoredAggregate, aggregate: StoredAggregate) -> bool:
    """Whether an aggregate can be summed from another."""
    if not set(aggregate.levels) <= set(finer.levels):
        return False
    if aggregate.period and not shape.star.calendar.nests(finer.period or "", aggregate.period):
        return False
    if aggregate.counted_id:
        shared = shape.fact.determined[aggregate.counted_id]
        dropped = set(finer.levels) - set(aggregate.levels)
        return finer.counted_id == aggregate.counted_id and all(role in shared for role, _ in dropped)
    return aggregate.kept_id in (None, finer.kept_id)


class Table:
    def __init__(self, shape: Shape, aggregate: StoredAggregate) -> None:
        self.name = quote(aggregate.table)
        self._shape = shape
        self._aggregate = aggregate
        self._parts = dict(shape.parts)
        if aggregate.counted_id:
            counted = Part(parts.DISTINCT, exp.column(aggregate.counted_id, quoted=True))
            self._parts[str(counted.stored_as)] = counted
        self._kept = [quote(aggregate.kept_id)] if aggregate.kept_id else []

    @property
    def part_names(self) -> tuple[str, ...]:
        return tuple(self._parts)

    @property
    def definition(self) -> str:
        aggregate, shape = self._aggregate, self._shape
        columns = [f"{DAY} DATE"] if aggregate.period else []
        columns += [f"{_code(level)} INTEGER" for level in aggregate.levels]
        columns += [f"{quote(name)} {shape.fact.columns[name]}" for name in filter(None, [aggregate.kept_id])]
        columns += [f"{quote(name)} {shape.type_of(part)}" for name, part in self._parts.items()]
        return f"{self.name} ({', '.join(columns)})"

    @property
    def order(self) -> str:
        """Sorted by coarse members within a period, a table lets a filter on one skip most of its rows."""
        shape, levels = self._shape, sorted(self._aggregate.levels, key=self._shape.size)
        is_large = levels and shape.size(levels[-1]) > LARGE_LEVEL
        coarsest = list(dict.fromkeys([*(shape.paths[levels[-1]] if is_large else ()), *levels]))[:4]
        return ", ".join([*([DAY] if self._aggregate.period else []), *map(_code, coarsest)]) or "ALL"

    def from_facts(self, coded_rows: str) -> str:
        """`coded_rows` is a query or a table, as `with_codes` gives."""
        return self._summed(coded_rows, {name: _of_facts(part) for name, part in self._parts.items()})

    def from_aggregate(self, finer: StoredAggregate, condition: str) -> str:
        totals = {
            name: f"{part.kind if part.kind in (parts.MIN, parts.MAX) else 'sum'}({quote(name)})"
            for name, part in self._parts.items()
        }
        return self._summed(f"(SELECT * FROM {quote(finer.table)} WHERE {condition})", totals)

    def _summed(self, rows: str, totals: dict[str, str]) -> str:
        aggregate, shape = self._aggregate, self._shape
        finest = shape.finest(aggregate.levels)
        groups = [*map(_code, finest), *self._kept]
        values = [
            f"any_value({_code(level)}) AS {_code(level)}"
            for level in aggregate.levels
            if level not in finest
        ]
        values += [f"{total} AS {quote(name)}" for name, total in totals.items()]
        if aggregate.period in (None, "day"):
            day = [DAY] if aggregate.period else []
            return f"SELECT {', '.join([*day, *groups, *values])} FROM {rows} GROUP BY ALL"
        code = quote(star.code_column(str(aggregate.period)))
        periods = f"(SELECT {DAY}, {code} AS __period FROM {quote(star.dimension_table(TIME))})"
        columns = ", ".join(["__period", *groups, *values])
        cells = f"SELECT {columns} FROM {rows} JOIN {periods} USING ({DAY}) GROUP BY ALL"
        starts = _SQL["period_starts"].fill(code=code)
        return f"SELECT * EXCLUDE (__period) FROM ({cells}) JOIN ({starts}) USING (__period)"


def with_codes(shape: Shape, aggregates: Sequence[StoredAggregate], rows: str) -> str:
    """A query for what these tables need of some facts, with the codes named as in the tables."""
    wanted = sorted({level for each in aggregates for level in each.levels})
    ids = [name for each in aggregates for name in (each.kept_id, each.counted_id)]
    own = [
        star.key_column(TIME) if shape.fact.has_time else star.LINE,
        *(part.column for part in shape.parts.values()),
        *ids,
    ]
    columns = [quote("__fact", name) for name in dict.fromkeys(own) if name]
    for level in wanted:
        code = quote(level[0], star.code_column(level[1]))
        columns.append(
            f"CAST({code} AS {'UTINYINT' if shape.size(level) < 256 else 'INTEGER'}) AS {_code(level)}"
        )
    joins = [
        f"JOIN {quote(star.dimension_table(shape.fact.roles[role]))} AS {quote(role)} "
        f"ON __fact.{quote(star.key_column(role))} = {quote(role, star.key_column(shape.fact.roles[role]))}"
        for role in dict.fromkeys(role for role, _ in wanted)
    ]
    return f"SELECT {', '.join(columns)} FROM {rows} AS __fact {' '.join(joins)}"


def _of_facts(part: Part) -> str:
    if part.column is None:
        return "count(*)"
    column = quote(part.column)
    return f"count(DISTINCT {column})" if part.kind == parts.DISTINCT else f"{part.kind}({column})"
