"""Members described once for each whole period, so that one set of segments serves all periods."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.filters import DayFilter
from cubemine.cubes.levels import Level
from cubemine.mining.clustering.points.spaces import Labels
from cubemine.mining.clustering.transitions.chain import UNKNOWN, History
from cubemine.mining.features import Population, open_population
from cubemine.mining.features.population import new_table
from cubemine.mining.features.scaling.features import finite
from cubemine.mining.series.formula import Formula
from cubemine.mining.series.timeline import find_timeline
from cubemine.sql import steps
from cubemine.sql.errors import QueryError
from cubemine.warehouse.model import TIME
from cubemine.warehouse.periods import day_of

if TYPE_CHECKING:
    import pyarrow as pa

MOST_PERIODS = 13
_ENOUGH_QUARTERS = 4
_WHOLE = 0.95
_SQL = steps("movement")


@dataclass(frozen=True)
class Periods:
    bound: BoundCube
    level: Level
    numbers: range
    """In the calendar."""
    has_unfinished: bool

    @property
    def last(self) -> int:
        return len(self.numbers) - 1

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
        self._periods = len(periods.numbers)
        whole = periods.between(None, periods.last)
        cells = whole.cells({"code": whole.levels.by_key(members.level), "period": periods.level}, {})
        self.engine.keep(
            "seen", _SQL["seen"].fill(cells=cells, first=periods.numbers.start, known=members.rows)
        )
        filled = self.engine.column("SELECT DISTINCT period FROM seen WHERE period >= 0 ORDER BY period")
        self.empty = [periods.label(at) for at in range(self._periods) if at not in filled]
        parts = []
        for at in filled:
            with open_population(
                periods.between(at, at), members.level.field, self.variables, carry=[spend]
            ) as one:
                part = _SQL["in_period"].fill(
                    rows=one.rows,
                    period=at,
                    periods=self._periods,
                    values=", ".join(self.values),
                    spend=finite(f"CAST({one.carried[spend]} AS DOUBLE)"),
                )
                parts.append(str(part))
        if not parts:
            raise QueryError(f"No {members.member} has facts from {periods.label(0)} on. Widen the slice.")
        self.rows = new_table("member_periods")
        self.size = self.engine.keep(self.rows, " UNION ALL ".join(parts))

    def history(self) -> tuple[Labels, History]:
        """The members' codes, and in that order their segments, which are the rows' latest labels."""
        codes, firsts = self.engine.numpy(_SQL["first_periods"]).values()
        is_known = np.arange(self._periods)[:, None] >= firsts
        segments = np.where(is_known, np.int16(0), np.int16(UNKNOWN))
        spend = np.zeros(segments.shape)
        rows = self.engine.numpy(_SQL["labelled_periods"].fill(active=self.rows))
        places = rows["period"], codes.searchsorted(rows["member"])
        segments[places], spend[places] = rows["label"], rows["spend"]
        return codes, History(segments, spend)

    def answer(self, query: str, order: Sequence[str] = ()) -> pa.Table:
        return self.engine.arrow(f"SELECT * FROM ({query}) ORDER BY {', '.join([*order, 'code'])}")
