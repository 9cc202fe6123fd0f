"""Fill aggregate tables. Facts are joined to their dimensions once for all of them, a portion at a time."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date

from cubemine.sql import Engine, quote
from cubemine.warehouse.aggregates.shape import DAY, Shape, on_days, runs
from cubemine.warehouse.aggregates.tables import Table, can_feed, with_codes
from cubemine.warehouse.publish import drop_large_table
from cubemine.warehouse.star import LINE, StoredAggregate

_ROWS_AT_A_TIME = 6_000_000
_MOST_UNMERGED_SHARE, _MOST_UNMERGED_ROWS = 0.3, 20_000


class Filler:
    def __init__(self, engine: Engine, shape: Shape, aggregates: Sequence[StoredAggregate]) -> None:
        """A table comes after any that it is to be summed from."""
        self.tables = {each.table: each for each in aggregates}
        self._engine = engine
        self._shape = shape
        self._fact = shape.fact
        self._calendar = shape.star.calendar

    def create(self) -> None:
        for name, aggregate in self.tables.items():
            table = Table(self._shape, aggregate)
            self._engine.run(f"CREATE TABLE {table.definition}")
            self.tables[name] = replace(aggregate, parts=table.part_names, rows=0)
        conditions = dict.fromkeys(self.tables, "true")
        cut, portions = self._portions("true")
        for name in self._from_facts(conditions, portions):
            period = self.tables[name].period
            if portions[1:] and not (period and cut and self._calendar.nests(period, cut)):
                self._merge(name)
        self._from_feeders(conditions)
        self.tables = {name: replace(each, merged_rows=each.rows) for name, each in self.tables.items()}

    def refill(self, days: dict[str, list[date]]) -> None:
        """Work out afresh, in each of these tables, the periods that hold its days."""
        conditions = {name: self._periods_of(self.tables[name].period, each) for name, each in days.items()}
        for name, condition in conditions.items():
            self._count(name, -self._engine.value(f"DELETE FROM {quote(name)} WHERE {condition}"))
        _, portions = self._portions(" OR ".join(dict.fromkeys(conditions.values())))
        self._from_facts(conditions, portions)
        self._from_feeders(conditions)

    def append(self, names: Collection[str], new_rows: str) -> None:
        """Add the new facts' cells beside the old ones, and merge them once enough have gathered."""
        # Held apart, the new facts are known to be few, so the joins do not index whole dimensions.
        self._engine.keep("new_facts", f"SELECT * FROM {quote(self._fact.table)} WHERE {new_rows}")
        self._add(dict.fromkeys(names, "true"), "new_facts")
        for name in names:
            table = self.tables[name]
            if table.rows > table.merged_rows * (1 + _MOST_UNMERGED_SHARE) + _MOST_UNMERGED_ROWS:
                self._merge(name)

    def _count(self, name: str, more: int) -> None:
        self.tables[name] = replace(self.tables[name], rows=self.tables[name].rows + more)

    def _insert(self, name: str, cells: str) -> None:
        order = Table(self._shape, self.tables[name]).order
        self._count(name, self._engine.value(f"INSERT INTO {quote(name)} BY NAME {cells} ORDER BY {order}"))

    def _feeder(self, name: str) -> StoredAggregate | None:
        earlier = list(self.tables.values())[: list(self.tables).index(name)]
        feeders = [each for each in earlier if can_feed(self._shape, each, self.tables[name])]
        return min(feeders, key=lambda each: each.rows, default=None)

    def _from_facts(self, conditions: dict[str, str], portions: list[str]) -> list[str]:
        """Fill the tables that no other can feed, and return their names."""
        own = {name: condition for name, condition in conditions.items() if not self._feeder(name)}
        wanted = " OR ".join(dict.fromkeys(own.values()))
        for portion in portions if own else ():
            self._add(own, f"(SELECT * FROM {quote(self._fact.table)} WHERE {portion} AND ({wanted}))")
        return list(own)

    def _add(self, conditions: dict[str, str], facts: str) -> None:
        tables = [self.tables[name] for name in conditions]
        if self._engine.keep("coded_facts", with_codes(self._shape, tables, facts)):
            for each in tables:
                rows = f"(SELECT * FROM coded_facts WHERE {conditions[each.table]})"
                self._insert(each.table, Table(self._shape, each).from_facts(rows))
        drop_large_table(self._engine, "coded_facts")

    def _from_feeders(self, conditions: dict[str, str]) -> None:
        for name, condition in conditions.items():
            if feeder := self._feeder(name):
                self._insert(name, Table(self._shape, self.tables[name]).from_aggregate(feeder, condition))

    def _merge(self, name: str) -> None:
        """Give each cell one row again."""
        table = Table(self._shape, self.tables[name])
        rows = self._engine.keep("merged_cells", table.from_aggregate(self.tables[name], "true"))
        self._engine.run(f"CREATE OR REPLACE TABLE {table.definition}")
        self.tables[name] = replace(self.tables[name], rows=0, merged_rows=rows)
        self._insert(name, "SELECT * FROM merged_cells")
        drop_large_table(self._engine, "merged_cells")

    def _periods_of(self, period: str | None, days: Collection[date]) -> str:
        if period is None:
            return "true"
        return self._in_periods(period, runs(self._calendar.number(period, day) for day in days))

    def _in_periods(self, period: str, numbers: Collection[tuple[int, int]]) -> str:
        calendar = self._calendar
        return on_days(
            (calendar.first_day(period, first), calendar.last_day(period, last)) for first, last in numbers
        )

    def _portions(self, wanted: str) -> tuple[str | None, list[str]]:
        """The level of time at whose periods the wanted facts are cut, and each portion's condition."""
        fact = self._fact
        count = math.ceil(fact.rows / _ROWS_AT_A_TIME)
        if count < 2:
            return None, ["true"]
        if not (fact.first_day and fact.last_day):
            return None, [f"{LINE} % {count} = {number}" for number in range(count)]
        rows_in = self._engine.rows(
            f"SELECT {DAY}, count(*) FROM {quote(fact.table)} WHERE {wanted} GROUP BY 1"
        )
        for level in ("year", "quarter", "month", "day"):
            sizes: Counter[int] = Counter()
            for day, rows in rows_in:
                sizes[self._calendar.number(level, day)] += rows
            if max(sizes.values(), default=0) <= _ROWS_AT_A_TIME:
                break
        return level, [self._in_periods(level, [span]) for span in _gathered(sizes)]


def _gathered(sizes: Counter[int]) -> list[tuple[int, int]]:
    """Runs of periods that together are small enough."""
    spans: list[tuple[int, int]] = []
    rows = 0
    for number in sorted(sizes):
        rows += sizes[number]
        if spans and rows <= _ROWS_AT_A_TIME:
            spans[-1] = spans[-1][0], number
        else:
            spans.append((number, number))
            rows = sizes[number]
    return spans
