"""Bring a fact's aggregate tables in line with a load, inside its transaction and for just what changed."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date

from cubemine.sql import Engine, quote
from cubemine.warehouse.aggregates import ids
from cubemine.warehouse.aggregates.lattice import Lattice
from cubemine.warehouse.aggregates.regrouping import Regrouped
from cubemine.warehouse.aggregates.shape import Shape, around, on_days, runs, with_ranges
from cubemine.warehouse.aggregates.tables import Table, can_feed, with_codes
from cubemine.warehouse.model import Fact, fingerprint
from cubemine.warehouse.periods import GRAINS, unit_of
from cubemine.warehouse.star import Star, StoredAggregate, StoredFact

FEWEST_ROWS = 250_000
"""Below this a query of the facts takes a few milliseconds, so the load chooses no aggregates."""
_GROWTH = 2
"""The choice is made again when the facts have grown, or shrunk, by this factor."""
_ROWS_AT_A_TIME = 5_000_000
_MOST_UNMERGED_SHARE, _MOST_UNMERGED_ROWS = 0.3, 20_000


@dataclass(frozen=True)
class Change:
    """What a load did to one fact."""

    before: StoredFact | None
    """None if its table was built afresh."""
    days: Collection[date]
    any_rows: bool
    """Whether rows came or went."""
    new_rows: str | None
    """If rows only came, a condition for them."""
    regrouped: Sequence[Regrouped]


def drop_aggregates(engine: Engine, fact: StoredFact) -> None:
    for aggregate in fact.aggregates:
        engine.run(f"DROP TABLE {quote(aggregate.table)}")


def keep_up(
    engine: Engine, derived: Star, fact: Fact, change: Change, progress: Callable[[str, int], None]
) -> StoredFact:
    """The stored fact, with its columns described and its aggregates exact."""
    before = change.before
    rows = "true" if not before else around(change.days) if change.any_rows else "false"
    stored = with_ranges(engine, derived.facts[fact.name], before.ranges if before else {}, rows)
    if fact.aggregates is None or not (fact.aggregates or stored.rows >= FEWEST_ROWS):
        if before:
            drop_aggregates(engine, before)
        return stored
    progress(f"Aggregating {fact.name}", 0)
    design = fingerprint(Shape(derived, stored).fingerprint, fact.aggregates)
    if before:
        old_design, old_rows = before.aggregated_for
        outgrown = max(stored.rows, old_rows) > max(_GROWTH * min(stored.rows, old_rows), FEWEST_ROWS)
        if old_design == design and not outgrown:
            kept = replace(stored, aggregates=before.aggregates, determined=before.determined)
            if refreshed := _refreshed(engine, derived, kept, change):
                return replace(refreshed, aggregated_for=before.aggregated_for)
        drop_aggregates(engine, before)
    return replace(_built(engine, derived, stored, fact.aggregates), aggregated_for=(design, stored.rows))


def _built(engine: Engine, derived: Star, fact: StoredFact, pins: Sequence[tuple[str, ...]]) -> StoredFact:
    shape = Shape(derived, fact)
    pinned = [shape.pinned(names) for names in pins]
    periods = _period_counts(shape)
    spreads = {name: ids.survey(engine, shape, name, list(periods)) for name in shape.ids}
    determined: dict[str, tuple[str, ...]] = {}
    for name, spread in spreads.items():
        roles = ids.proven_roles(engine, fact, name, spread.roles)[0] if spread.is_one_day else None
        spreads[name] = replace(
            spread, is_one_day=roles is not None, roles=spread.roles if roles is None else roles
        )
        determined |= {} if roles is None else {name: roles}
    wanted = [
        replace(each, kept_id=None, counted_id=each.kept_id) if each.kept_id in determined else each
        for each in pinned
    ]
    wanted = [replace(each, rows=fact.rows) for each in wanted]
    if fact.rows >= FEWEST_ROWS:
        # NumPy is imported only by a load that chooses.
        from cubemine.warehouse.aggregates.greedy import choose

        wanted += choose(Lattice(shape, periods, spreads))
    counted = {each.counted_id for each in wanted}
    fact = replace(fact, determined={name: roles for name, roles in determined.items() if name in counted})
    filler = _Filler(engine, Shape(derived, fact))
    for number, aggregate in enumerate(wanted, 1):
        filler.create(replace(aggregate, table=f"agg_{fact.name}__{number}"))
    return replace(fact, aggregates=tuple(filler.done))


def _period_counts(shape: Shape) -> dict[str | None, int]:
    fact, calendar = shape.fact, shape.star.calendar
    if not (fact.first_day and fact.last_day):
        return {"day": 1} if fact.has_time else {None: 1}
    levels = ["day", "month", "quarter", "year"]
    if not calendar.nests("year", "fiscal_year"):
        levels += ["fiscal_month", "fiscal_year"] if calendar.fiscal_weeks else ["fiscal_year"]
    finest = "day" if fact.grain == "week" else fact.grain
    return {
        level: calendar.number(level, fact.last_day) - calendar.number(level, fact.first_day) + 1
        for level in levels
        if GRAINS.index(unit_of(level)) >= GRAINS.index(finest)
    }


def _refreshed(engine: Engine, derived: Star, fact: StoredFact, change: Change) -> StoredFact | None:
    """None if an id now spans two days, which calls for other tables."""
    if not (change.any_rows or change.regrouped):
        return fact
    new_rows = change.new_rows and f"{around(change.days)} AND {change.new_rows}"
    moved_days = [day for each in change.regrouped for day in each.days]
    recounted = set()
    for name, roles in fact.determined.items():
        rows = new_rows if new_rows and not change.regrouped else around([*change.days, *moved_days])
        proven, are_new = ids.proven_roles(engine, fact, name, roles, rows)
        if proven is None:
            return None
        fact = replace(fact, determined=fact.determined | {name: proven})
        if change.regrouped or not are_new:
            recounted.add(name)
    filler = _Filler(engine, Shape(derived, fact))
    for aggregate in fact.aggregates:
        moves = [each for each in change.regrouped if each.levels.intersection(aggregate.levels)]
        if moves or (change.any_rows and (not new_rows or aggregate.counted_id in recounted)):
            filler.refill(aggregate, [*change.days, *(day for each in moves for day in each.days)])
        else:
            filler.append(aggregate, new_rows if change.any_rows else None)
    return replace(fact, aggregates=tuple(filler.done))


class _Filler:
    """Fills one table after another, each from the smallest finished one that can feed it."""

    def __init__(self, engine: Engine, shape: Shape) -> None:
        self.done: list[StoredAggregate] = []
        self._engine = engine
        self._shape = shape
        self._fact = shape.fact
        self._has_new_facts = False

    def create(self, aggregate: StoredAggregate) -> None:
        table = Table(self._shape, aggregate)
        self._engine.run(f"CREATE TABLE {table.definition}")
        rows = sum(self._insert(aggregate, condition) for condition in self._portions(aggregate))
        self.done.append(replace(aggregate, parts=table.part_names, rows=rows, merged_rows=rows))

    def refill(self, aggregate: StoredAggregate, days: Collection[date]) -> None:
        """Work out afresh the periods that hold these days."""
        condition = "true"
        if period := aggregate.period:
            numbers = runs(self._shape.star.calendar.number(period, day) for day in days)
            condition = self._in_periods(period, numbers)
        rows = aggregate.rows - self._engine.value(f"DELETE FROM {quote(aggregate.table)} WHERE {condition}")
        self.done.append(replace(aggregate, rows=rows + self._insert(aggregate, condition)))

    def append(self, aggregate: StoredAggregate, new_rows: str | None) -> None:
        """Add the new facts' cells beside the old ones, and merge them once enough have gathered."""
        table, rows = Table(self._shape, aggregate), aggregate.rows
        if new_rows:
            rows += self._engine.value(
                f"INSERT INTO {table.name} BY NAME {table.from_facts(self._coded(new_rows))}"
            )
        if rows > aggregate.merged_rows * (1 + _MOST_UNMERGED_SHARE) + _MOST_UNMERGED_ROWS:
            rows = self._engine.keep("merged_cells", table.from_aggregate(aggregate, "true"))
            self._engine.run(f"CREATE OR REPLACE TABLE {table.definition}")
            self._engine.run(
                f"INSERT INTO {table.name} BY NAME SELECT * FROM merged_cells ORDER BY {table.order}"
            )
            aggregate = replace(aggregate, merged_rows=rows)
        self.done.append(replace(aggregate, rows=rows))

    def _coded(self, new_rows: str) -> str:
        """The new facts are joined to their dimensions once, for all the tables."""
        if not self._has_new_facts:
            self._engine.keep("new_facts", f"SELECT * FROM {quote(self._fact.table)} WHERE {new_rows}")
            levels = {level for each in self._fact.aggregates for level in each.levels}
            self._engine.keep("coded_facts", f"FROM {with_codes(self._shape, sorted(levels), 'new_facts')}")
            self._has_new_facts = True
        return "coded_facts"

    def _feeder(self, aggregate: StoredAggregate) -> StoredAggregate | None:
        feeders = [each for each in self.done if can_feed(self._shape, each, aggregate)]
        return min(feeders, key=lambda each: each.rows, default=None)

    def _insert(self, aggregate: StoredAggregate, condition: str) -> int:
        table = Table(self._shape, aggregate)
        if feeder := self._feeder(aggregate):
            cells = table.from_aggregate(feeder, condition)
        else:
            facts = f"(SELECT * FROM {quote(self._fact.table)} WHERE {condition})"
            cells = table.from_facts(with_codes(self._shape, aggregate.levels, facts))
        return int(self._engine.value(f"INSERT INTO {table.name} BY NAME {cells} ORDER BY {table.order}"))

    def _in_periods(self, period: str, numbers: Collection[tuple[int, int]]) -> str:
        calendar = self._shape.star.calendar
        return on_days(
            (calendar.first_day(period, first), calendar.last_day(period, last)) for first, last in numbers
        )

    def _portions(self, aggregate: StoredAggregate) -> list[str]:
        """Conditions that cut the facts into runs of periods, to build a large table in little memory."""
        fact, period, calendar = self._fact, aggregate.period, self._shape.star.calendar
        is_light = self._feeder(aggregate) or (
            not aggregate.counted_id and aggregate.rows < _ROWS_AT_A_TIME / 10
        )
        if is_light or not (period and fact.first_day and fact.last_day):
            return ["true"]
        first, last = (calendar.number(period, day) for day in (fact.first_day, fact.last_day))
        step = math.ceil((last - first + 1) / math.ceil(fact.rows / _ROWS_AT_A_TIME))
        return [
            self._in_periods(period, [(start, start + step - 1)]) for start in range(first, last + 1, step)
        ]
