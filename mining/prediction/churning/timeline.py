"""A slice's stretch of time, and the window in which a customer must buy again."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.filters import DayFilter, days_kept
from cubemine.mining.features.cube import slices
from cubemine.mining.words import counted
from cubemine.sql.errors import QueryError
from cubemine.warehouse.model import TIME
from cubemine.warehouse.periods import day_of

_USUAL_DAYS = 90
_MOST_OF_PERIOD = 2 / 3
"""With less of a week or a month, regular customers would seem to have missed it."""
_DAYS_IN = {"day": 1, "week": 7, "month": 30.4, "quarter": 91.3, "year": 365.25}


@dataclass(frozen=True)
class Timeline:
    """All is counted in the periods that the facts are kept by."""

    bound: BoundCube
    first: int
    last: int
    """The period at whose end customers are scored."""
    last_whole: int
    """The last that gives labels. It is one earlier where the facts stop just short of a period's end."""
    window: int

    @classmethod
    def of(cls, bound: BoundCube, days: int | None) -> Timeline:
        grain, fact = slices.finest_period(bound).name, bound.fact
        loaded = (fact.first_day or date.max).toordinal(), (fact.last_day or date.min).toordinal()
        kept = [
            (max(first, loaded[0]), min(last, loaded[1])) for first, last in days_kept(bound.filters, TIME)
        ]
        spans = [(first, last) for first, last in kept if first <= last]
        if not spans:
            raise QueryError("This slice has no facts. Widen it.")
        if spans[1:] or any(each.level.is_time and not isinstance(each, DayFilter) for each in bound.filters):
            raise QueryError(
                "This slice leaves gaps in time, which would pass for churn. Slice by one range of dates."
            )
        calendar = bound.star.calendar
        first, last = (calendar.number(grain, day_of(day)) for day in spans[0])
        stop, (start, end) = spans[0][1], calendar.span(grain, last)
        # Exports that are kept by month date each month by its first day or by its last.
        last_whole = last if stop in (start, end) else last - 1
        if stop - start + 1 < _MOST_OF_PERIOD * (end - start + 1):
            last = last_whole
        window = round((days or _USUAL_DAYS) / _DAYS_IN[grain])
        window = max(1, window if days else min(window, (last - first + 1) // 4))
        return cls(bound, first, last, last_whole, window)

    @property
    def grain(self) -> str:
        return self.bound.fact.grain

    @property
    def year(self) -> int:
        """In whole weeks, so that weekdays match."""
        return round(364 / _DAYS_IN[self.grain])

    @property
    def window_text(self) -> str:
        return counted(self.window, self.grain)

    def cutoff(self, day: date | str) -> int:
        """The period that a day ends."""
        calendar = self.bound.star.calendar
        text = f"{day:%Y-%m-%d}" if isinstance(day, date) else str(day)
        given = calendar.first_day("day", calendar.parse("day", text))
        period = calendar.number(self.grain, given)
        if given != self.day(period):
            raise QueryError(
                f"The facts are kept by {self.grain}, so those after {given} cannot be told from those "
                f"before. Take a {self.grain}'s last day as the cutoff, such as {self.day(period - 1)}."
            )
        return period

    def day(self, period: int) -> date:
        return self.bound.star.calendar.last_day(self.grain, period)
