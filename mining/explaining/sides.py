"""The two things that `why` compares: periods, or slices."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache
from itertools import filterfalse

import numpy as np

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.cube import Cube
from cubemine.cubes.filters import DayFilter, days_kept, loaded_span
from cubemine.cubes.spans import clipped
from cubemine.mining.series import facts
from cubemine.mining.series.arrays import Floats, Ints
from cubemine.mining.series.formula import Formula
from cubemine.mining.series.names import slice_name
from cubemine.mining.words import day_name, period_name
from cubemine.sql.errors import QueryError
from cubemine.warehouse.model import TIME
from cubemine.warehouse.periods import Calendar

Choice = str | int | date | Mapping[str, object]
"""A period or a range of them, as in "2024-03"; or members by level, as in "region=West"."""

_NEGLIGIBLE_SHARE = 0.1
_NOTABLE_SHARE = 0.02
_DAILY_SHARE = 0.8


@dataclass(frozen=True)
class Side:
    name: str
    bound: BoundCube
    span: tuple[date, date] | None
    """Its first and last day, if it is a period."""
    closing: int = 1
    """For a balance, the last of its days on which the cube has facts, as an ordinal."""
    is_cut: bool = False
    """Whether it stops early, to match an unfinished period."""

    @property
    def is_loaded(self) -> bool:
        loaded = loaded_span(self.bound.fact)
        return not loaded or bool(clipped(days_kept(self.bound.filters, TIME), *loaded))

    @property
    def phrase(self) -> str:
        if not self.span:
            return f"for {self.name}"
        until = f" up to {day_name(self.span[1]).rsplit(' ', 1)[0]}" if self.is_cut else ""
        return f"{'on' if self.span[0] == self.span[1] else 'in'} {self.name}{until}"


def find_sides(
    cube: Cube, bound: BoundCube, formula: Formula, before: Choice | None, after: Choice | None
) -> tuple[Side, Side, list[str]]:
    """Both sides within the cube's slice, and any notes on how they were made comparable."""
    activity = cache(lambda: facts.by_day(bound))
    if after is None:
        before, after = _default_periods(bound, before, activity)
    second = _side(cube, bound, after)
    first = _side(cube, bound, _period_before(second) if before is None else before)
    if set(first.bound.filters) == set(second.bound.filters):
        raise QueryError(f"Both sides are {first.name}. Give two different periods or slices.")
    notes: list[str] = []
    if not (loaded := loaded_span(bound.fact)):
        return first, second, notes
    if first.span and second.span:
        first = _up_to_same_point(first, second, activity, notes)
        second = _up_to_same_point(second, first, activity, notes)
        notes += filter(None, (_late_start(side, loaded[0]) for side in (first, second)))
    if formula.has_balance:
        days, _ = activity()
        first, second = (
            replace(side, closing=int(days[facts.within_periods(side.bound, days)].max(initial=1)))
            for side in (first, second)
        )
    return first, second, notes


def _default_periods(
    bound: BoundCube, before: Choice | None, activity: Callable[[], tuple[Ints, Floats]]
) -> tuple[Choice, Choice]:
    """The latest period of the kind that `before` is; or the last two of the longest kind that compare."""
    finest, calendar = facts.time_level(bound, bound.fact.grain).name, bound.star.calendar
    ordinals, _ = activity()
    ordinals = ordinals[facts.within_periods(bound, ordinals)]
    days = [date.fromordinal(each) for each in ordinals]
    if not days:
        raise QueryError("The slice has no loaded dates to compare. Widen it, or load some facts.")
    if before is not None:
        if not (level := _level_of(calendar, before)):
            raise QueryError(f"Say what to compare {before} with (--to).")
        return before, calendar.label(level, calendar.number(level, days[-1]))
    for level in filterfalse(bound.levels.is_finer_than_grain, ("year", "month", finest)):
        numbers = sorted({calendar.number(level, day) for day in days})[-2:]
        start, end = calendar.span(level, numbers[0])
        # A period that the facts begin well within would make everything seem to have grown.
        is_whole = ordinals[0] - start <= np.diff(ordinals).max(initial=(end - start) // 12)
        if len(numbers) == 2 and is_whole:
            return calendar.label(level, numbers[0]), calendar.label(level, numbers[1])
    raise QueryError(f"All facts are of one {finest}. Name two slices to compare (--from and --to).")


def _period_before(side: Side) -> str:
    calendar = side.bound.star.calendar
    if side.span:
        for level in calendar.levels:
            number = calendar.number(level, side.span[0])
            if period_name(calendar, level, number) == side.name:
                return calendar.label(level, number - 1)
    raise QueryError(f"Say what to compare {side.name} with (--from).")


def _level_of(calendar: Calendar, label: Choice) -> str:
    """Empty unless the label names one period."""
    return next((each for each in calendar.levels if calendar.recognise(each, str(label)) is not None), "")


def _side(cube: Cube, bound: BoundCube, choice: Choice) -> Side:
    if isinstance(choice, Mapping):
        members = dict(choice)
    elif "=" in str(choice):
        level, _, member = str(choice).partition("=")
        members = {level.strip(): member}
    else:
        members = {TIME: _period(bound, str(choice))}
    narrowed = cube.dice(**members)
    side = facts.rebound(bound, narrowed.filters)
    name = slice_name(narrowed.filters[len(cube.filters) :]) or "everything"
    own = [each for each in side.filters if each not in bound.filters] or side.filters[-1:]
    if not (len(members) == 1 and isinstance(own[0], DayFilter) and facts.is_period(own[0])):
        return Side(name, side, None)
    level, spans, calendar = own[0].level.name, own[0].spans, bound.star.calendar
    if len(spans) != 1 or spans[0][0] == date.min or spans[0][1] == date.max:
        return Side(name, side, None)
    ends = dict.fromkeys(period_name(calendar, level, calendar.number(level, day)) for day in spans[0])
    return Side(" to ".join(ends), side, spans[0])


def _period(bound: BoundCube, text: str) -> str:
    calendar, label = bound.star.calendar, text.strip(".").partition("..")[0]
    facts.time_level(bound, "day")
    if text.lower().startswith("last ") or _level_of(calendar, label):
        return text
    raise QueryError(
        f"{text!r} is neither a period, such as 2024, 2024-Q1, 2024-03, 2024-W09 or 2024-03-01, "
        "nor a slice, such as region=West."
    )


def _up_to_same_point(
    side: Side, other: Side, activity: Callable[[], tuple[Ints, Floats]], notes: list[str]
) -> Side:
    """Half a year against a whole one would show a collapse everywhere, so cut the whole one to match."""
    assert side.span and other.span
    fact, calendar = side.bound.fact, side.bound.star.calendar
    last = fact.last_day or date.max
    if fact.grain in ("month", "quarter", "year"):
        # Such a row is dated the first day of all that it covers.
        last = calendar.last_day(fact.grain, calendar.number(fact.grain, last))
    if not (other.span[0] <= last < other.span[1] and side.span[1] < last):
        return side
    days, (rows,) = activity()
    point = _same_point(last, other.span[0], side.span[0])
    within = (days >= side.span[0].toordinal()) & (days <= side.span[1].toordinal())
    loaded = f"{other.name} is loaded up to {day_name(last)}"
    if not _is_worth_cutting(days[within], rows[within], point):
        if (days[within] > point.toordinal()).any():
            notes.append(f"{loaded}, but all of {side.name} counts.")
        return side
    notes.append(f"{loaded}, so {side.name} counts up to {day_name(point)}.")
    cut = DayFilter(facts.time_level(side.bound, side.bound.fact.grain), ((side.span[0], point),))
    return Side(
        side.name, side.bound.refiltered([*side.bound.filters, cut]), (side.span[0], point), is_cut=True
    )


def _is_worth_cutting(days: Ints, rows: Floats, point: date) -> bool:
    """Whether the other side's silence after `point` is missing data, rather than chance."""
    beyond = days > point.toordinal()
    if beyond.all():
        return False
    share = rows[beyond].sum() / rows.sum()
    trades_daily = len(days) >= _DAILY_SHARE * (days[-1] - days[0] + 1)
    next_month = (point.replace(day=1) + timedelta(days=31)).replace(day=1)
    # A whole month, though only a twelfth of a year, is never chance.
    in_later_months = rows[days >= next_month.toordinal()].sum() / rows.sum()
    least = _NOTABLE_SHARE if trades_daily and beyond.sum() > 1 else _NEGLIGIBLE_SHARE
    return bool(share > least or 2 * in_later_months > _NEGLIGIBLE_SHARE)


def _same_point(day: date, start: date, other_start: date) -> date:
    if not start.day == other_start.day == 1:
        return other_start + (day - start)
    month = np.datetime64(other_start, "M") + (np.datetime64(day, "M") - np.datetime64(start, "M"))
    next_month = month + np.timedelta64(1, "M")
    first, following = (date.fromisoformat(f"{each}-01") for each in (month, next_month))
    ends_month = (day + timedelta(days=1)).day == 1
    return min(first + timedelta(days=31 if ends_month else day.day - 1), following - timedelta(days=1))


def _late_start(side: Side, first_day: int) -> str:
    assert side.span
    start, stop = (day.toordinal() for day in side.span)
    if not start + 30 < first_day <= stop:
        return ""
    missing = "most" if first_day - start > stop - first_day else "part"
    begin = day_name(date.fromordinal(first_day))
    return f"The facts begin on {begin}, so {missing} of {side.name} is missing."


def differing_roles(before: Side, after: Side) -> set[str]:
    """The dimensions whose members are what tells two slices apart, and so explain nothing."""
    differing = set(before.bound.filters) ^ set(after.bound.filters)
    return {
        each.level.field if each.level.is_attribute else each.level.role
        for each in differing
        if not isinstance(each, DayFilter)
    }
