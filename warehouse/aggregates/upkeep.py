"""Bring a fact's aggregate tables in line with a load, before it is published and for just what changed."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date

from cubemine.sql import Engine, quote
from cubemine.warehouse.aggregates import ids
from cubemine.warehouse.aggregates.filling import Filler
from cubemine.warehouse.aggregates.lattice import Lattice
from cubemine.warehouse.aggregates.regrouping import Regrouped
from cubemine.warehouse.aggregates.shape import Shape, around, with_ranges
from cubemine.warehouse.model import Fact, fingerprint
from cubemine.warehouse.periods import GRAINS, unit_of
from cubemine.warehouse.star import Star, StoredFact

FEWEST_ROWS = 250_000
"""Below this a query of the facts takes a few milliseconds, so the load chooses no aggregates."""
_GROWTH = 2
"""The choice is made again when the facts have grown, or shrunk, by this factor."""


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
    if fact.rows >= FEWEST_ROWS:
        # NumPy is imported only by a load that chooses.
        from cubemine.warehouse.aggregates.greedy import choose

        wanted += choose(Lattice(shape, periods, spreads))
    counted = {each.counted_id for each in wanted}
    fact = replace(fact, determined={name: roles for name, roles in determined.items() if name in counted})
    named = [replace(each, table=f"agg_{fact.name}__{number}") for number, each in enumerate(wanted, 1)]
    filler = Filler(engine, Shape(derived, fact), named)
    filler.create()
    return replace(fact, aggregates=tuple(filler.tables.values()))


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
    filler = Filler(engine, Shape(derived, fact), fact.aggregates)
    stale = {}
    for aggregate in fact.aggregates:
        moves = [each for each in change.regrouped if each.levels.intersection(aggregate.levels)]
        if moves or (change.any_rows and (not new_rows or aggregate.counted_id in recounted)):
            stale[aggregate.table] = [*change.days, *(day for each in moves for day in each.days)]
    # Appending comes first, since a stale table may be summed from one that is only added to.
    if new_rows and change.any_rows and (others := [name for name in filler.tables if name not in stale]):
        filler.append(others, new_rows)
    if stale:
        filler.refill(stale)
    return replace(fact, aggregates=tuple(filler.tables.values()))
