"""Time calculations as sets of days.

Each cell of a result covers some days. A suffix turns those into other days, its window, and the measure
is computed afresh over the facts of the window. So a suffix is right for any measure, and sees past filters.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from cubemine.cubes import spans
from cubemine.cubes.filters import BoundFilter, DayFilter, days_kept, loaded_span
from cubemine.cubes.formulas.expansion import Steps
from cubemine.cubes.levels import Level
from cubemine.cubes.spans import Span, Spans
from cubemine.sql.errors import QueryError
from cubemine.warehouse.model import TIME
from cubemine.warehouse.model.suffixes import BACK, CLOSING, TO_DATE, Step
from cubemine.warehouse.periods import GRAINS, LAST_ORDINAL, Calendar, day_of, is_fiscal, months_in, unit_of
from cubemine.warehouse.star import StoredFact

_MOST_PERIODS = 100_000
NEGLIGIBLE_SHARE = 0.1
_CUT_BY = {"month_of_year": "month", "weekday": "day"}


Cell = tuple[int, ...]


class Timeline:
    """How one date role of a query cuts time into cells."""

    def __init__(
        self,
        calendar: Calendar,
        role: str,
        levels: Iterable[Level],
        filters: Sequence[BoundFilter],
        loaded: Span,
    ) -> None:
        own = [level for level in levels if level.role == role]
        # Unless days are shown, a weekday sorts the facts of a window as a product does, and does not move.
        cycles = (
            ("month_of_year", "weekday") if any(each.name == "day" for each in own) else ("month_of_year",)
        )
        self.calendar = calendar
        self.role = role
        self.levels = [level for level in own if level.is_period or level.name in cycles]
        self.filters = [
            each
            for each in filters
            if each.level.role == role and (each.level.is_period or each.level.name in cycles)
        ]
        """The filters that choose cells, and so do not bind a window."""
        self._loaded = loaded
        self._by_weekday = any(level.name == "weekday" for level in own)
        self._weekday_filters = [
            each
            for each in filters
            if not isinstance(each, DayFilter) and (each.level.role, each.level.name) == (role, "weekday")
        ]
        self._named = [*self.levels, *(each.level for each in self.filters)]
        self._fiscal = any(is_fiscal(level.name) for level in self._named)

    @cached_property
    def unit(self) -> str | None:
        """The period that `previous` and `rolling` count in: the finest that is shown, or else filtered."""
        if not any(level.is_period for level in self._named):
            return None
        names = [_CUT_BY.get(level.name, level.name) for level in self.levels or self._named]
        return min(names, key=lambda name: GRAINS.index(unit_of(name)))

    def can_place(self, steps: Steps) -> bool:
        """With no period in the query, only what counts from the end of the data has a meaning."""
        if self.unit:
            return True
        from_the_end = any(step.kind in (TO_DATE, CLOSING) for step in steps)
        return not steps or (from_the_end and all(step.unit or step.kind == CLOSING for step in steps))

    @cached_property
    def cells(self) -> dict[Cell, Spans]:
        """The days of each combination of the levels' codes, leaving out those beyond the data."""
        days = self._chosen_days()
        cuts = [_CUT_BY.get(level.name, level.name) for level in self.levels]
        cycles = [each for each in self.filters if not isinstance(each, DayFilter)]
        for level in dict.fromkeys([*cuts, *(_CUT_BY[each.level.name] for each in cycles)]):
            self._refuse_too_many(level, days)
            days = tuple(piece for _, piece in spans.pieces(self.calendar, level, days))
        cells: dict[Cell, list[Span]] = {} if self.levels else {(): []}
        for piece in days:
            day = day_of(piece[0])
            if all(each.admits(self.calendar.code(each.level.name, day)) for each in cycles):
                codes = tuple(self.calendar.code(level.name, day) for level in self.levels)
                cells.setdefault(codes, []).append(piece)
        return {
            codes: spans.merged(pieces)
            for codes, pieces in cells.items()
            if not self.levels or spans.clipped(tuple(pieces), *self._loaded)
        }

    def _chosen_days(self) -> Spans:
        days = days_kept(self.filters, self.role)
        cuts = [_CUT_BY.get(level.name, level.name) for level in self._named]
        reaches = [self._loaded, *(spans.widened(self.calendar, level, self._loaded) for level in cuts)]
        first, last = min(start for start, _ in reaches), max(end for _, end in reaches)
        if not self.levels and days and any(isinstance(each, DayFilter) for each in self.filters):
            # A period that is asked for by name stands even where it has no facts.
            first = first if days[0][0] == 1 else days[0][0]
            last = last if days[-1][1] == LAST_ORDINAL else days[-1][1]
        return spans.clipped(days, first, last)

    def _refuse_too_many(self, level: str, days: Spans) -> None:
        if days and len(spans.periods(self.calendar, level, (days[0][0], days[-1][1]))) > _MOST_PERIODS:
            raise QueryError(
                f"The dates run from {day_of(days[0][0])} to {day_of(days[-1][1])}: too many periods for a "
                f"time calculation by {level}. Filter on the years that matter."
            )

    def closing_days(self, days: Spans, loaded_days: Sequence[int]) -> Spans:
        """The last loaded day; or the last of each weekday, where weekdays are shown."""
        found: dict[int, int] = {}
        for first, last in reversed(days):
            for place in range(
                bisect_right(loaded_days, last) - 1, bisect_right(loaded_days, first - 1) - 1, -1
            ):
                weekday = self.calendar.code("weekday", day_of(loaded_days[place]))
                if all(each.admits(weekday) or each in self.filters for each in self._weekday_filters):
                    found.setdefault(weekday, loaded_days[place])
                if found and (not self._by_weekday or any(each.name == "day" for each in self.levels)):
                    return spans.merged((day, day) for day in found.values())
        return spans.merged((day, day) for day in found.values())

    def level_for(self, unit: str) -> str:
        """Years, quarters and months are fiscal where the query's are."""
        return f"fiscal_{unit}" if self._fiscal and unit in ("year", "quarter", "month") else unit

    def start_of(self, unit: str, day: int) -> int:
        """The first day of the year, quarter or month that holds a day."""
        calendar, level = self.calendar, self.level_for(unit)
        if level == "year" and {each.name for each in self._named if each.is_period} == {"week"}:
            year, _ = calendar.year_and_week("week", calendar.number("week", day_of(day)))
            return calendar.start("week", calendar.week_of("week", year, 1) or 0)
        return calendar.start(level, calendar.number(level, day_of(day)))

    def moved_back(self, days: Spans, level: str, count: int) -> Spans:
        """The same days of an earlier period. A whole month becomes a whole month, whatever its length."""
        if unit_of(level) in ("day", "week"):
            distance = count * (1 if level == "day" else 7)
            return tuple((first - distance, last - distance) for first, last in days)
        if unit_of(level) == "year" and self.unit and unit_of(self.unit) == "week":
            return self._matched(days, self.unit, lambda week: self._same_week(week, count))
        months = "fiscal_month" if is_fiscal(level) else "month"
        return self._matched(days, months, lambda month: month - count * months_in(level))

    def _same_week(self, number: int, years_back: int) -> int | None:
        assert self.unit
        year, week = self.calendar.year_and_week(self.unit, number)
        return self.calendar.week_of(self.unit, year - years_back, week)

    def _matched(self, days: Spans, level: str, earlier: Callable[[int], int | None]) -> Spans:
        moved = []
        for number, (first, last) in spans.pieces(self.calendar, level, days):
            if (target := earlier(number)) is not None:
                start, end = self.calendar.span(level, number)
                new_start, new_end = self.calendar.span(level, target)
                if (first, last) != (start, end):
                    new_start, new_end = new_start + first - start, min(new_end, new_start + last - start)
                moved.append((new_start, new_end))
        return spans.merged(moved)


class Windows:
    """The windows of one fact on a timeline, and what a reader should know about them."""

    def __init__(
        self, timeline: Timeline, fact: StoredFact, loaded_days: Callable[[StoredFact], Sequence[int]]
    ) -> None:
        self.notes: dict[str, None] = {}
        self.timeline = timeline
        self._fact = fact
        self._loaded_days = loaded_days
        loaded = loaded_span(fact, timeline.role) or (1, 1)
        grain = fact.grain if timeline.role == TIME else "day"
        self._first, self._last = spans.widened(timeline.calendar, grain, loaded)

    def refuse_too_fine(self, steps: Steps) -> None:
        grain = self._fact.grain
        for unit in (step.unit for step in steps if step.unit and self.timeline.role == TIME):
            if GRAINS.index(unit_of(unit)) < GRAINS.index(grain):
                raise QueryError(
                    f"Cube {self._fact.name!r} is kept by {grain}, so it has no figures by {unit}."
                )

    def of(self, steps: Steps) -> dict[Cell, Spans]:
        windows = {}
        for cell, days in self.timeline.cells.items():
            for step in steps:
                days = days and self._stepped(days, step)
            windows[cell] = days
        return windows

    def _stepped(self, days: Spans, step: Step) -> Spans:
        timeline = self.timeline
        if step.kind == CLOSING:
            return timeline.closing_days(days, self._loaded_days(self._fact))
        if step.kind == BACK:
            return self._back(days, step)
        end = self._last if self._is_unfinished(days) else days[-1][1]
        if step.kind == TO_DATE:
            assert step.unit
            # Running to the cell's own end keeps whole periods whole, for the step that follows.
            return ((timeline.start_of(step.unit, end), days[-1][1]),)
        assert timeline.unit
        newest = timeline.calendar.number(timeline.unit, day_of(end))
        window = ((max(timeline.calendar.start(timeline.unit, newest - step.count + 1), 1), days[-1][1]),)
        self._note_if_early(window, "the earliest rolling windows are incomplete")
        return window

    def _note_if_early(self, days: Spans, consequence: str) -> None:
        """A few days missing from the start of the data are taken for days without facts."""
        missing = spans.day_count(spans.clipped(days, 1, self._first - 1))
        if NEGLIGIBLE_SHARE * spans.day_count(days) < missing < spans.day_count(days):
            self.notes[f"{self._fact.name} is loaded from {day_of(self._first)}, so {consequence}."] = None

    def _is_unfinished(self, days: Spans) -> bool:
        return days[0][0] <= self._last < days[-1][1]

    def _back(self, days: Spans, step: Step) -> Spans:
        timeline, count = self.timeline, step.count
        level = timeline.level_for(step.unit) if step.unit else timeline.unit
        assert level
        if not step.unit and not timeline.levels:
            count *= len(spans.periods(timeline.calendar, level, (days[0][0], days[-1][1])))
        unfinished = self._is_unfinished(days)
        moved = timeline.moved_back(
            spans.clipped(days, 1, self._last) if unfinished and step.unit else days, level, count
        )
        if moved and unfinished and moved[-1][1] >= self._first:
            ends = f"{self._fact.name} is loaded up to {day_of(self._last)}, so its last period is"
            if step.unit:
                self.notes[f"{ends} compared with last {step.unit} up to {day_of(moved[-1][1])}."] = None
            else:
                self.notes[f"{ends} unfinished. The period before it is counted in full."] = None
        self._note_if_early(moved, "the earliest period that it is compared with is incomplete")
        return moved
