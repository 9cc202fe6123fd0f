"""Members described once for each whole period, so that one set of segments serves all periods."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.filters import DayFilter
from cubemine.cubes.levels import Level
from cubemine.mining.features import Population, open_population
from cubemine.mining.features.population import new_table
from cubemine.mining.features.scaling.features import finite
from cubemine.mining.series.formula import Formula
from cubemine.mining.series.timeline import find_timeline
from cubemine.sql.errors import QueryError
from cubemine.warehouse.model import TIME
from cubemine.warehouse.periods import day_of

if TYPE_CHECKING:
    import pyarrow as pa

MOST_PERIODS = 13
_ENOUGH_QUARTERS = 4
_WHOLE = 0.95


@dataclass(frozen=True)
class Periods:
    bound: BoundCube
    level: Level
    numbers: range
    """In the calendar."""
    has_unfinished: bool

    def label(self, at: int) -> str:
        return self.bound.star.calendar.label(self.level.name, self.numbers.start + at)

    def between(self, first: int | None, last: int) -> BoundCube:
        """The slice in these periods, counted from 0. Without a first, from the start of the data."""
        calendar, name = self.bound.star.calendar, self.level.name
        start = 1 if first is None else calendar.start(name, self.numbers[first])
        days = day_of(start), day_of(calendar.span(name, self.numbers[last])[1])
        return self.bound.refiltered([*self.bound.filters, DayFilter(self.level, (days,))])


def whole_periods(bound: BoundCube, spend: str, every: str | None) -> Periods:
    """The latest ones. Unless `every` says otherwise they are quarters, or months where those are few."""
    formula = Formula(bound, spend)
    timeline = find_timeline(bound, formula, every)
    if every is None and timeline.every == "month":
        quarters = find_timeline(bound, formula, "quarter")
        timeline = quarters if (quarters.coverage >= _WHOLE).sum() >= _ENOUGH_QUARTERS else timeline
    whole = [timeline.first + at for at, share in enumerate(timeline.coverage) if share >= _WHOLE]
    if len(whole) < 2:
        raise QueryError(
            f"Movement takes two whole {timeline.noun}s, and the slice has {len(whole)}. "
            "Widen the slice, or choose shorter periods (--every)."
        )
    numbers = range(whole[0], whole[-1] + 1)[-MOST_PERIODS:]
    level = bound.levels.find(f"{TIME}.{timeline.every}")
    return Periods(bound, level, numbers, timeline.coverage[-1] < _WHOLE)


class MemberPeriods(Population):
    """A row for each `member` and `period` in which it has facts, with its `spend`."""

    def __init__(self, periods: Periods, members: Population, spend: str) -> None:
        self.engine, self.variables, self.notes = members.engine, members.variables, members.notes
        self.member, self.carried_names = None, ()
        assert members.level
        self.empty: list[str] = []
        parts = []
        for at in range(len(periods.numbers)):
            bound = periods.between(at, at)
            cells = bound.cells({"code": bound.levels.by_key(members.level)}, {})
            if not self.engine.rows(f"SELECT 1 FROM ({cells}) SEMI JOIN {members.rows} USING (code) LIMIT 1"):
                self.empty.append(periods.label(at))
                continue
            with open_population(bound, members.level.field, self.variables, carry=[spend]) as one:
                parts.append(
                    f"SELECT CAST(code AS BIGINT) * {MOST_PERIODS} + {at} AS code, code AS member, "
                    f"{at} AS period, hash(identity, {at}) AS identity, {', '.join(self.values)}, "
                    f"{finite(f'CAST({one.carried[spend]} AS DOUBLE)')} AS spend FROM {one.rows}"
                )
        if not parts:
            raise QueryError(f"No {members.member} has facts from {periods.label(0)} on. Widen the slice.")
        self.rows = new_table("member_periods")
        self.size = self.engine.keep(self.rows, " UNION ALL ".join(parts))

    def answer(self, query: str, order: Sequence[str] = ()) -> pa.Table:
        return self.engine.arrow(f"SELECT * FROM ({query}) ORDER BY {', '.join([*order, 'code'])}")
