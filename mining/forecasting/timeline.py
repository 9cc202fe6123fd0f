"""Which periods are whole, which is unfinished, and how much trade each one's days allow."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.filters import DayFilter
from cubemine.mining.forecasting import facts
from cubemine.mining.forecasting.arrays import Flags, Floats, Ints, quotient, zeroed
from cubemine.mining.forecasting.formula import Formula, Kind
from cubemine.mining.forecasting.words import period_name
from cubemine.sql.errors import QueryError, suggest
from cubemine.warehouse.periods import GRAINS, Calendar

CYCLES = {"day": 7, "week": 52, "month": 12, "quarter": 4, "year": 1, "fiscal_quarter": 4, "fiscal_year": 1}
PERIODS_A_YEAR = CYCLES | {"day": 364}
_MOST_PERIODS = {"day": 1500, "week": 520, "month": 480, "quarter": 240, "year": 120}
_LONGEST_PAUSE = 800
"""Days without any fact in the whole cube. Facts before such a pause are strays."""
_DAYS_FOR_WEEKDAYS = 728


@dataclass(frozen=True)
class Timeline:
    calendar: Calendar
    every: str
    first: int
    stop: int
    """The first period that is not whole."""
    last_day: date
    elapsed: float
    """The share of period `stop` that is loaded; zero where the data ends with a whole period."""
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
        """The steps from the last whole period to the next that has not begun, less one."""
        return int(self.elapsed > 0)

    @property
    def next_row(self) -> int:
        """The first period to forecast. Rows count from `first`."""
        return self.length + self.skipped

    def year_before(self, row: int) -> int | None:
        earlier = row - PERIODS_A_YEAR[self.every]
        return earlier if 0 <= earlier < self.next_row else None

    def name(self, row: int) -> str:
        return period_name(self.calendar, self.every, self.first + row)

    def label(self, row: int) -> str:
        return self.calendar.label(self.every, self.first + row)

    def starts(self, rows: int) -> Ints:
        """The first day of each period, as an ordinal, and then the day after the last."""
        return _starts(self.calendar, self.every, self.first, self.first + rows)

    def exposure(self, rows: int) -> Floats:
        """Each period's trading days, against those of an average period."""
        if self.weekdays is None or self.every in ("day", "week"):
            return np.ones(rows)
        starts = self.starts(rows)
        trade = np.add.reduceat(
            self.weekdays[_weekday(np.arange(starts[0], starts[-1]))], starts[:-1] - starts[0]
        )
        exposure: Floats = trade / (365.25 / self.cycle)
        return exposure


def find_timeline(bound: BoundCube, formula: Formula, every: str | None) -> Timeline:
    """Read the rhythm of the whole cube, since a slice's silence is no sign that the data has ended."""
    calendar = bound.star.calendar
    if every is not None and every not in CYCLES:
        raise QueryError(f"Periods cannot be {every!r}. {suggest(str(every), CYCLES)}")
    days, trade = _loaded_days(bound, formula)
    rhythm = _rhythm(calendar, bound.fact.grain, days)
    every = every or max("month", rhythm, key=GRAINS.index)
    grain = every.removeprefix("fiscal_")
    if GRAINS.index(grain) < GRAINS.index(rhythm):
        raise QueryError(
            f"The facts come once a {rhythm}, so they say nothing of a {grain}. Use --every {rhythm}."
        )
    earliest, latest = _window(bound, days)
    first, last = (calendar.number(every, date.fromordinal(day)) for day in (earliest, latest))
    first = max(first, last - _MOST_PERIODS[grain])
    if latest > date(9800, 1, 1).toordinal():
        raise QueryError(f"The facts run to {date.fromordinal(latest)}. Correct that date, or slice it off.")
    starts = _starts(calendar, every, first, last + 1)
    weekdays = None
    if rhythm in ("day", "week"):
        weekdays = _weekday_weights(days[days <= latest], trade[days <= latest])
        begun = _share_loaded(-days[::-1], 1 - starts[::-1], -earliest, weekdays, backwards=True)
        elapsed = _share_loaded(days, starts, latest, weekdays, backwards=False)
    else:
        native = _starts(
            calendar,
            rhythm,
            *(calendar.number(rhythm, date.fromordinal(int(day))) for day in (starts[0], starts[-1])),
        )
        opened, closed = (np.searchsorted(native, day, "right") for day in (earliest, latest))
        each = np.searchsorted(native, starts[1])
        begun, elapsed = 1 - (opened - 1) / each, 1 - (len(native) - 1 - closed) / each
    stop = last + (elapsed >= 1)
    # A period that began before the data did would look like a slump, unless it is all there is.
    late = int(begun < 1 and stop - first > 1)
    empty = np.diff(np.searchsorted(days, starts))[late : stop - first] == 0
    last_day = date.fromordinal(latest)
    if first == last and elapsed < 1:
        elapsed = max(elapsed + begun - 1, 1e-3)
    return Timeline(calendar, every, first + late, stop, last_day, float(elapsed % 1), weekdays, empty)


def _starts(calendar: Calendar, every: str, first: int, last: int) -> Ints:
    return np.array([calendar.first_day(every, number).toordinal() for number in range(first, last + 1)])


def _weekday(ordinals: Ints) -> Ints:
    return (ordinals - 1) % 7


def _loaded_days(bound: BoundCube, formula: Formula) -> tuple[Ints, Floats]:
    day = facts.time_level(bound, "day")
    flow = next((part.sql for part in formula.parts if part.kind is Kind.FLOW), "COUNT(*)")
    (days,), (rows, values) = facts.fetch(facts.refiltered(bound, []), [day], ["COUNT(*)", flow])
    if not len(days):
        raise QueryError(f"Cube {bound.fact.name!r} has no facts. Load some first.")
    order = np.argsort(days)
    values = zeroed(values)
    return days[order].astype(int), (values if (values < 0).mean() < 0.02 else rows)[order].clip(0)


def _rhythm(calendar: Calendar, grain: str, days: Ints) -> str:
    """The longest period that has its facts on one date, as in monthly rows dated the 1st."""
    for level in ("year", "quarter", "month", "week"):
        if GRAINS.index(level) <= GRAINS.index(grain):
            break
        if len(days) > 1 and np.median(np.diff(days)) >= 0.8 * 365 / CYCLES[level]:
            steps = np.diff([calendar.number(level, date.fromordinal(day)) for day in days.tolist()])
            if steps.min() == 1:
                return level
    lone = len(days) == 1 and date.fromordinal(days[0]).day == 1 and grain == "day"
    return "month" if lone else grain


def _window(bound: BoundCube, days: Ints) -> tuple[int, int]:
    """The first and last day to learn from. A slice of time asks for the view from its end."""
    pauses = np.flatnonzero(
        np.diff(days) > max(_LONGEST_PAUSE, 4 * np.median(np.diff(days, prepend=days[0])))
    )
    span = np.arange(days[0], days[-1] + 1)
    kept = np.ones(len(span), bool)
    for chosen in bound.filters:
        if facts.is_period(chosen) and isinstance(chosen, DayFilter):
            within = [
                (span >= first.toordinal()) & (span <= last.toordinal()) for first, last in chosen.spans
            ]
            kept &= np.any(within, axis=0)
    span = span[kept]
    if not len(span):
        loaded = " to ".join(str(date.fromordinal(day)) for day in (days[0], days[-1]))
        raise QueryError(f"The slice leaves no history to learn from. The facts run from {loaded}.")
    if span[-1] - span[0] >= len(span):
        raise QueryError("The slice skips some periods. Give one unbroken range, as in year=2022..2024.")
    resumed = [day for day in days[pauses + 1] if day <= span[-1]]
    return int(max([span[0], *resumed])), int(span[-1])


def _weekday_weights(days: Ints, trade: Floats) -> Floats:
    """Shrunk towards equal weights among the open days, as far as chance could explain the differences."""
    span = np.arange(max(days[0], days[-1] - _DAYS_FOR_WEEKDAYS + 1), days[-1] + 1) if len(days) else days
    if len(span) < 14:
        return np.ones(7)
    daily = np.zeros(len(span))
    daily[days[days >= span[0]] - span[0]] = trade[days >= span[0]]
    weekday = _weekday(span)
    counts = np.bincount(weekday)
    means = np.bincount(weekday, daily) / counts
    # A weekday is closed if it never trades, where the others usually do.
    busy = np.bincount(weekday, daily > 0)
    is_open = (busy > 0) | (busy.max() < 0.6 * counts.min() and busy.sum() < 30)
    usual = means[is_open].mean()
    chance = ((daily - means[weekday])[is_open[weekday]] ** 2).mean() / counts.min()
    trust = np.clip(1 - quotient(chance, means[is_open].var(), 1.0), 0, 1)
    weights = is_open * (usual + trust * (means - usual))
    return quotient(weights, weights.mean(), 1.0)


def _share_loaded(days: Ints, starts: Ints, latest: int, weekdays: Floats, *, backwards: bool) -> float:
    """How much of the last period's trade falls on or before `latest`.

    With every day negated, it tells how much of the first period falls on or after the earliest day.
    """
    period = np.arange(starts[-2], starts[-1])
    weights = weekdays[_weekday(-period if backwards else period)]
    to_come = period[(period > latest) & (weights > 0)]
    if not len(to_come):
        return 1.0
    # Whole too if most earlier periods were silent from the same day on, as in a shop closed on the 31st.
    same_point = starts[:-2] + to_come[0] - starts[-2]
    before, by_point, by_end = (
        np.searchsorted(days, each) for each in (starts[:-2], same_point, starts[1:-1])
    )
    comparable = (same_point < starts[1:-1]) & (by_end > before)
    if comparable.any() and (by_point == by_end)[comparable].mean() > 0.5:
        return 1.0
    return max(float(quotient(weights[period <= latest].sum(), weights.sum())), 1e-3)
