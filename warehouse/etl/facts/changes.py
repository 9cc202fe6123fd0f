"""What a load did to a fact table, in counts and exact totals."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Context, Decimal, localcontext
from typing import Any

from cubemine.sql import Engine, quote
from cubemine.warehouse import star
from cubemine.warehouse.etl.facts.incoming import Outcome
from cubemine.warehouse.model import TIME
from cubemine.warehouse.star import StoredFact

_EXACT = Context(prec=100)
"""Python rounds decimals to 28 digits by default, and DuckDB's have 38."""


@dataclass
class Tally:
    """A count of rows, with the total of each summed column."""

    rows: int = 0
    totals: dict[str, Decimal] = field(default_factory=lambda: defaultdict(Decimal))

    def add(self, other: "Tally") -> None:
        self.rows += other.rows
        with localcontext(_EXACT):
            for name, total in other.totals.items():
                self.totals[name] += total


def tallies(engine: Engine, rows: str, summed: Iterable[str], *groups: str) -> Iterator[tuple[Any, ...]]:
    """For each group of some rows, the values of `groups` and then its Tally."""
    selected = [*groups, "count(*)", *(f"sum({quote(name)})" for name in summed)]
    for found in engine.rows(f"SELECT {', '.join(selected)} FROM {rows} GROUP BY ALL"):
        count, *sums = found[len(groups) :]
        totals = {name: Decimal(str(total or 0)) for name, total in zip(summed, sums, strict=True)}
        yield *found[: len(groups)], Tally(count, totals)


@dataclass
class FactChange:
    rebuilt: bool = False
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    """What became of the rows read in this load."""
    read: Tally = field(default_factory=Tally)
    loaded: Tally = field(default_factory=Tally)
    inserted: Tally = field(default_factory=Tally)
    """Rows loaded, and older rows brought back."""
    removed: Tally = field(default_factory=Tally)
    days: set[date] = field(default_factory=set)
    """The days on which rows came or went."""

    def count(self, outcome: Outcome, rows: Tally, *, are_new: bool) -> None:
        """Rows that are not new were read by an earlier load."""
        if outcome is Outcome.LOADED:
            self.inserted.add(rows)
        if are_new:
            self.outcomes[outcome] += rows.rows
            self.read.add(rows)
            if outcome is Outcome.LOADED:
                self.loaded.add(rows)


def with_contents(
    engine: Engine, fact: StoredFact, summed: Iterable[str], before: StoredFact | None, change: FactChange
) -> StoredFact:
    """Carry the row count, totals and dates forward, so that a small load need not read the whole table."""
    table, totals = quote(fact.table), {}
    for name in summed:
        if before and name not in before.totals:
            ((everything,),) = tallies(engine, table, [name])
            total = everything.totals[name]
        else:
            with localcontext(_EXACT):
                earlier = Decimal(before.totals[name] if before else 0)
                total = earlier + change.inserted.totals[name] - change.removed.totals[name]
        totals[name] = f"{total:f}"
    days = [*change.days, *((before.first_day, before.last_day) if before else ())]
    if fact.has_time and change.removed.rows:
        day = quote(star.key_column(TIME))
        days = list(engine.row(f"SELECT min({day}), max({day}) FROM {table}"))
    return replace(
        fact,
        rows=(before.rows if before else 0) + change.inserted.rows - change.removed.rows,
        totals=totals,
        first_day=min(filter(None, days), default=None),
        last_day=max(filter(None, days), default=None),
    )
