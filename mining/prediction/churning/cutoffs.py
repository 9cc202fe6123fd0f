"""Customers as they stood at a cutoff, and whether they bought in the window after it."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.filters import DayFilter, days_kept
from cubemine.mining.features import Population, Variable, open_population
from cubemine.mining.features.cube import slices
from cubemine.mining.features.population import new_table, typed_columns
from cubemine.mining.features.variables import VISITS
from cubemine.sql import steps
from cubemine.sql.errors import QueryError
from cubemine.warehouse.model import TIME
from cubemine.warehouse.periods import day_of

CHURNED = "churned"
ACTIVE_WINDOWS = 4
"""One who has bought nothing for this many windows is long gone, and would only flatter the scores."""
_USUAL_DAYS = 90
_DAYS_IN = {"day": 1, "week": 7, "month": 30.4, "quarter": 91.3, "year": 365.25}
_SQL = steps("churn")
_NOBODY = f"({_SQL['nobody']})"


@dataclass(frozen=True)
class Timeline:
    """A slice's stretch of time, counted in the periods that its facts are kept by."""

    bound: BoundCube
    first: int
    last: int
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
        first, last = (bound.star.calendar.number(grain, day_of(day)) for day in spans[0])
        window = round((days or _USUAL_DAYS) / _DAYS_IN[grain])
        return cls(bound, first, last, max(1, window if days else min(window, (last - first + 1) // 4)))

    @property
    def grain(self) -> str:
        return self.bound.fact.grain

    @property
    def year(self) -> int:
        """In whole weeks, so that weekdays match."""
        return round(364 / _DAYS_IN[self.grain])

    @property
    def window_text(self) -> str:
        return f"{self.window} {self.grain}{'s' * (self.window > 1)}"

    def day(self, period: int) -> date:
        return self.bound.star.calendar.last_day(self.grain, period)

    def window_to(self, period: int) -> BoundCube:
        days = self.bound.star.calendar.first_day(self.grain, period - self.window + 1), self.day(period)
        return self.bound.refiltered(
            [*self.bound.filters, DayFilter(slices.finest_period(self.bound), (days,))]
        )


class Cutoffs:
    def __init__(self, timeline: Timeline, level: str, on: Sequence[str], worth: Sequence[str]) -> None:
        self._timeline, self._level, self._worth = timeline, level, worth
        bound = timeline.bound
        if not bound.levels.get(level) and level == "customer":
            raise QueryError(
                f"Cube {bound.fact.name!r} has no customers. Name their column with `customer:` in the model."
            )
        if bound.levels.find(level).is_time:
            raise QueryError(f"A {level} cannot stop buying. Name a level such as customer.")
        if clash := [name for name in VISITS if name in bound.fact.measures]:
            raise QueryError(
                f"Churn works out {clash[0]} itself. Give the model's measure of that name another."
            )
        has_totals = any(slices.is_total(bound, name) for name in bound.fact.measures)
        self._spend = [slices.money_measure(bound)] if has_totals else []
        self._on: Sequence[str] | Sequence[Variable] = [*VISITS, *self._spend, *on]
        self._derived = {"pace": "pace", "overdue": "overdue", "recent frequency": "recent_visits"}
        self._derived |= {f"recent {name}": "recent_spend" for name in self._spend}
        self.usual_names = [*VISITS, *self._spend, *self._derived]
        self._windows: dict[int, str] = {}
        self._customers: dict[int, Population] = {}

    def at(self, cutoff: int) -> Population:
        """The active customers. They carry `churned`, NULL while the window is open, then any worth."""
        if cutoff not in self._customers:
            self._customers[cutoff] = self._described(cutoff)
        return self._customers[cutoff]

    def _described(self, cutoff: int) -> Population:
        timeline = self._timeline
        with open_population(
            timeline.bound, self._level, self._on, carry=self._worth, as_of=timeline.day(cutoff)
        ) as history:
            self._on = history.variables
        customers, derived = copy.copy(history), self._derived
        customers.variables = (*history.variables, *(Variable(name, "number", name) for name in derived))
        customers.carried_names = (CHURNED, *self._worth)
        is_closed = cutoff + timeline.window <= timeline.last
        carried = ["stopped" if is_closed else "CAST(NULL AS BOOLEAN)", *history.carried.values()]
        step = _SQL["customers"].fill(
            columns=typed_columns(customers.variables, [*history.values, *derived.values()], carried),
            history=history.rows,
            before=self._window(cutoff),
            after=self._window(cutoff + timeline.window) if is_closed else _NOBODY,
            window=timeline.window,
            active=ACTIVE_WINDOWS * timeline.window,
        )
        customers.rows = new_table("customers")
        customers.size = history.engine.keep(customers.rows, step)
        return customers

    def shows_churn(self, cutoff: int) -> bool:
        """Where nobody buys, as when a shop is shut, that says nothing of any one customer."""
        return _NOBODY not in (self._window(cutoff), self._window(cutoff + self._timeline.window))

    def churn_count(self, cutoff: int) -> tuple[int, int]:
        """How many churned, and of how many."""
        customers = self.at(cutoff)
        return customers.where(customers.carried[CHURNED]).size, customers.size

    def _window(self, end: int) -> str:
        """Each customer's visits and spend. The window after one cutoff is the window before another."""
        if end not in self._windows:
            bound, self._windows[end] = self._timeline.window_to(end), _NOBODY
            level = bound.levels.find(self._level)
            facts, leaf = bound.facts({"code": level}), len(level.path) - 1
            if bound.engine.value(
                _SQL["has_customers"].fill(facts=facts, members=bound.members(level), leaf=leaf)
            ):
                with open_population(bound, self._level, ["frequency", *self._spend]) as buyers:
                    spend = buyers.values[-1]
                    self._windows[end] = f"(SELECT code, x0 AS visits, {spend} AS spend FROM {buyers.rows})"
        return self._windows[end]
