"""Which periods are whole, which is unfinished, and how much trade each one's days allow."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.filters import DayFilter
from cubemine.mining.series import facts, rhythm
from cubemine.mining.series.arrays import Flags, Floats, Ints, zeroed
from cubemine.mining.series.formula import Formula, Kind
from cubemine.mining.series.rhythm import Activity
from cubemine.mining.words import period_name
from cubemine.sql import steps
from cubemine.sql.errors import QueryError, suggest
from cubemine.warehouse import star
from cubemine.warehouse.model import TIME
from cubemine.warehouse.periods import GRAINS, Calendar, unit_of

LONGEST_HORIZON = 400
CYCLES = {"day": 7, "week": 52, "month": 12, "quarter": 4, "year": 1}
CYCLES |= {f"fiscal_{unit}": cycle for unit, cycle in CYCLES.items() if unit != "day"}
PERIODS_A_YEAR = CYCLES | {"day": 364}
_MOST_PERIODS = {"day": 1500, "week": 520, "month": 480, "quarter": 240, "year": 120}
_LONGEST_PAUSE = 800
"""Days without any fact in the whole cube. Facts before such a pause are strays."""
_ENOUGH_OF_FIRST = 0.6
_LAST_YEAR = 9500


@dataclass(frozen=True)
class Timeline:
    calendar: Calendar
    every: str
    first: int
    stop: int
    """The first period that is not whole."""
    last_day: date
    coverage: Floats
    """The share of each period's trade that is loaded, the unfinished period's included."""
    weekdays: Floats | None
    """Each weekday's trade against an average day's, Monday first; None where rows stand for periods."""
    empty: Flags
    """The whole periods in which the cube has no fact at all."""

    @property
    def cycle(self) -> int:
        return CYCLES[self.every]

    @property
    def noun(self) -> str:
        return self.every.replace("_", " ")

    @property
    def length(self) -> int:
        return self.stop - self.first

    @property
    def skipped(self) -> int:
        """1 if an unfinished period lies between the whole ones and those to forecast, or else 0."""
        return len(self.coverage) - self.length

    @property
    def elapsed(self) -> float:
        return float(self.coverage[-1])

    @property
    def next_row(self) -> int:
        """The first period to forecast. Rows count from `first`."""
        return self.length + self.skipped

    def year_before(self, row: int) -> int | None:
        earlier = row - PERIODS_A_YEAR[self.every]
        first_known = int(self.coverage[0] < 1)
        return earlier if first_known <= earlier < self.next_row else None

    def name(self, row: int) -> str:
        return period_name(self.calendar, self.every, self.first + row)

    def during(self, row: int) -> str:
        return f"{'on' if self.every == 'day' else 'in'} {self.name(row)}"

    def label(self, row: int) -> str:
        return self.calendar.label(self.every, self.first + row)

    def starts(self, rows: int) -> Ints:
        """The first day of each period, as an ordinal, and then the day after the last."""
        return _starts(self.calendar, self.every, self.first, self.first + rows)

    def exposure(self, rows: int) -> Floats:
        """Each period's trading days, against those of an average period."""
        if self.weekdays is None or unit_of(self.every) in ("day", "week"):
            return np.ones(rows)
        starts = self.starts(rows)
        trade = np.add.reduceat(
            self.weekdays[rhythm.weekday(np.arange(starts[0], starts[-1]))], starts[:-1] - starts[0]
        )
        exposure: Floats = trade / (365.25 / self.cycle)
        return exposure


def find_timeline(bound: BoundCube, formula: Formula, every: str | None) -> Timeline:
    """Read the rhythm of the whole cube, since a slice's silence is no sign that the data has ended."""
    calendar = bound.star.calendar
    days = _loaded_days(bound, formula)
    native = rhythm.native_grain(calendar, bound.fact.grain, days.ticks)
    every = _checked(every or max("month", native, key=GRAINS.index), native)
    facts.time_level(bound, every)
    earliest, latest = _window(bound, days.ticks)
    first, last = (calendar.number(every, date.fromordinal(day)) for day in (earliest, latest))
    first = max(first, last - _MOST_PERIODS[unit_of(every)])
    starts = _starts(calendar, every, first, last + 1)
    days = days.up_to(latest)
    weekdays = rhythm.weekday_weights(days) if native in ("day", "week") and native != every else None
    coverage = np.ones(last + 1 - first)
    begun, ended = _ends_loaded(calendar, every, native, days, starts, (earliest, latest), weekdays)
    if every == "day":
        ended = _share_of_day(bound, latest)
    coverage[0] = begun
    coverage[-1] = max(coverage[-1] + ended - 1, 0.001)
    # A little that is missing can be made up in proportion. More would be a guess, and is not learnt from.
    whole = ended >= _enough(every, formula, len(coverage))
    late = int(begun < _ENOUGH_OF_FIRST and len(coverage) > 2 - whole)
    stop = last + whole
    return Timeline(
        calendar,
        every,
        first + late,
        stop,
        date.fromordinal(latest),
        coverage[late:],
        weekdays,
        np.diff(np.searchsorted(days.ticks, starts))[late : stop - first] == 0,
    )


def _checked(every: str, native: str) -> str:
    if every not in CYCLES:
        raise QueryError(f"Periods cannot be {every!r}. {suggest(str(every), CYCLES)}")
    if GRAINS.index(unit_of(every)) < GRAINS.index(native):
        raise QueryError(
            f"The facts come once a {native}, so they say nothing of a {every}. Use --every {native}."
        )
    return every


def _enough(every: str, formula: Formula, periods: int) -> float:
    if any(part.kind is Kind.DISTINCT for part in formula.parts):
        return 0.95
    # Earlier years show how much of a year's trade its first half holds.
    return 0.5 if CYCLES[every] == 1 and periods > 2 else 0.9


def _starts(calendar: Calendar, every: str, first: int, last: int) -> Ints:
    return np.array([calendar.start(every, number) for number in range(first, last + 1)])


def _ends_loaded(
    calendar: Calendar,
    every: str,
    native: str,
    days: Activity,
    starts: Ints,
    window: tuple[int, int],
    weekdays: Floats | None,
) -> tuple[float, float]:
    """How much of the first period, and of the last, falls within the window."""
    if weekdays is not None:
        activity, (earliest, latest) = days, window
        weights = weekdays[rhythm.weekday(np.arange(starts[0], starts[-1]))]
    else:
        ticks, starts, (earliest, latest) = (
            np.array([calendar.number(native, date.fromordinal(day)) for day in each], int)
            for each in (days.ticks, starts, window)
        )
        activity, weights = Activity(ticks, days.trade), np.ones(starts[-1] - starts[0])
    stride = 4 if CYCLES[every] == 4 else 1
    return (
        rhythm.share_loaded(
            activity.mirrored(), 1 - starts[::-1], -max(earliest, starts[0]), weights[::-1], stride
        ),
        rhythm.share_loaded(activity, starts, latest, weights, stride),
    )


def _share_of_day(bound: BoundCube, day: int) -> float:
    """How much of a usual day's facts come by the time of day at which the last day's end."""
    level = facts.time_level(bound, "day")
    recent = DayFilter(level, ((date.fromordinal(max(day - 28, 1)), date.fromordinal(day)),))
    rows = bound.refiltered([recent]).facts({"day": level, "second": star.second_column(TIME)})
    share, days_ended = bound.engine.row(steps("series")["share_of_day"].fill(facts=rows), day=day)
    return 1.0 if share is None or days_ended > 0.1 or share > 0.9 else max(float(share), 0.001)


def _loaded_days(bound: BoundCube, formula: Formula) -> Activity:
    facts.time_level(bound, "day")
    days, (rows, *flows) = facts.by_day(
        bound, [part.sql for part in formula.parts if part.kind is Kind.FLOW][:1]
    )
    if not len(days):
        raise QueryError(f"Cube {bound.fact.name!r} has no facts. Load some first.")
    # Where days often make a loss, the number of facts says more of how busy they are.
    trade = zeroed(flows[0]) if flows and (flows[0] < 0).mean() < 0.02 and flows[0].any() else rows
    return Activity(days, trade.clip(0))


def _window(bound: BoundCube, days: Ints) -> tuple[int, int]:
    """The first and last day to learn from. A slice of time asks for the view from its end."""
    span = np.arange(days[0], days[-1] + 1)
    span = span[facts.within_periods(bound, span)]
    if not len(span):
        loaded = " to ".join(str(date.fromordinal(day)) for day in (days[0], days[-1]))
        raise QueryError(f"The slice leaves no history to learn from. The facts run from {loaded}.")
    if span[-1] - span[0] >= len(span):
        raise QueryError("The slice skips some periods. Give one unbroken range, as in year=2022..2024.")
    if (end := date.fromordinal(span[-1])).year > _LAST_YEAR:
        raise QueryError(f"The facts run to {end}. Correct that date, or slice it off, as in year=..2024.")
    gaps = np.diff(days, prepend=days[0])
    resumed = days[(gaps > max(_LONGEST_PAUSE, 4 * np.median(gaps))) & (days <= span[-1])]
    return int(resumed.max(initial=span[0])), int(span[-1])
