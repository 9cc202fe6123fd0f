"""Say what a cube holds, and how a query will be answered."""

from cubemine.cubes import spans
from cubemine.cubes.bound import BoundCube
from cubemine.cubes.compiler.scans import Scan
from cubemine.cubes.compiler.statement import Statement
from cubemine.cubes.filters import loaded_span
from cubemine.cubes.levels import Level
from cubemine.cubes.results import FetchedResult, Result, Rows, shown
from cubemine.warehouse.model import Measure
from cubemine.warehouse.periods import day_of
from cubemine.warehouse.star import StoredAggregate


def describe(bound: BoundCube) -> Result:
    fact = bound.fact
    dates = f"{fact.first_day} to {fact.last_day}, by {fact.grain}" if fact.first_day else None
    rows: list[tuple[object, ...]] = [(fact.name, "cube", fact.name, None, fact.rows, dates)]
    rows += [
        (fact.name, "measure", each.name, None, None, _definition(each)) for each in fact.measures.values()
    ]
    for hierarchy in bound.levels.hierarchies:
        title = bound.levels.title_of(hierarchy)
        for level in (level for level in hierarchy if not bound.levels.is_too_fine(level)):
            group = level.role if title in (None, level.role) else f"{level.role}.{title}"
            above = f"within {level.parent.field}" if level.parent else None
            rows.append(
                (
                    fact.name,
                    "level" if title else "attribute",
                    level.field,
                    group,
                    _count(bound, level),
                    above,
                )
            )
    rows += [(fact.name, "aggregate", each.table, None, each.rows, _grain(each)) for each in fact.aggregates]
    return FetchedResult(Rows(("cube", "kind", "name", "dimension", "count", "definition"), rows, len(rows)))


def _definition(measure: Measure) -> str:
    notes = [
        f"{key}: {value}"
        for key, value in (("over_time", measure.over_time), ("format", measure.format))
        if value
    ]
    return "; ".join([measure.sql, *notes])


def _count(bound: BoundCube, level: Level) -> int:
    calendar = bound.star.calendar
    if level.is_period:
        loaded = loaded_span(bound.fact, level.role)
        return len(spans.periods(calendar, level.name, loaded)) if loaded else 0
    if level.is_time:
        return len(calendar.cycle_labels(level.name))
    return int(bound.engine.value(f"SELECT count(*) FROM ({bound.lookup.codes_under(level, [])})"))


def _grain(aggregate: StoredAggregate) -> str:
    names = [aggregate.period, *(f"{role}.{level}" for role, level in aggregate.levels), aggregate.kept_id]
    counted = f"; counts {aggregate.counted_id}" if aggregate.counted_id else ""
    return f"by {', '.join(filter(None, names)) or 'nothing'}{counted}"


def explained(statement: Statement) -> str:
    reads = dict.fromkeys(f"-- {shown(_reading(scan))}" for scan in statement.scans)
    return "\n".join([*reads, statement.readable()])


def _reading(scan: Scan) -> str:
    if scan.aggregate:
        table = f"the aggregate {scan.table} ({scan.aggregate.rows:,} rows, {_grain(scan.aggregate)})"
    else:
        table = f"the facts in {scan.table} ({scan.fact.rows:,} rows)"
    loaded = loaded_span(scan.fact)
    if scan.days == spans.ALWAYS or not loaded:
        return f"Reads {table}."
    days = spans.clipped(scan.days, *loaded)
    between = f" from {day_of(days[0][0])} to {day_of(days[-1][1])}" if days else ""
    return f"Reads {table} for {spans.day_count(days):,} days{between}."
