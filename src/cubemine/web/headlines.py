"""One measure at a glance: its value, its change and its recent course."""

from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Any

from typing_extensions import TypedDict

from cubemine.cubes import spans
from cubemine.cubes.bound import BoundCube
from cubemine.cubes.compiler.statement import compile_view
from cubemine.cubes.compiler.view import View
from cubemine.cubes.compiler.windows import NEGLIGIBLE_SHARE
from cubemine.cubes.computed import heading_of
from cubemine.cubes.cube import Cube
from cubemine.cubes.filters import DayFilter, days_kept, loaded_span
from cubemine.cubes.results import Rows, shown_rows
from cubemine.cubes.spans import Spans
from cubemine.warehouse.model import TIME
from cubemine.warehouse.periods import day_of
from cubemine.warehouse.star import StoredFact
from cubemine.web.recent import RecentRows

_TREND_PERIODS = 24
_SHORT_PERIOD_DAYS, _SHORT_HISTORY_DAYS = 7, 120
_DAYS_BACK = {"last_week": 7, "last_month": 31, "last_quarter": 92, "last_year": 365}


class Change(TypedDict):
    """`fraction` is of the earlier value's size."""

    fraction: float
    against: str
    earlier: str
    notes: list[str]


class Point(TypedDict):
    period: str
    value: float | None


class Headline(TypedDict):
    """`trend` has whole periods only, up to the end of the slice's."""

    value: Any
    shown: str
    change: Change | None
    trend: list[Point]


def headline(cube: Cube, measure: str, recent: RecentRows) -> Headline:
    with cube.open() as bound:
        now = _fetch(bound, measure, recent)
        value = now.values[0][0] if now.values else None
        is_number = isinstance(value, int | float | Decimal)
        return Headline(
            value=value,
            shown=shown_rows(now)[0][0] if now.values else "",
            change=_change(bound, measure, float(value or 0), recent) if is_number else None,
            trend=_trend(bound, measure, recent) if is_number else [],
        )


def _fetch(bound: BoundCube, measure: str, recent: RecentRows, *levels: str) -> Rows:
    statement = compile_view(bound.slice, View(list(map(bound.levels.find, levels)), {measure: measure}))
    values = list(recent.rows(bound, statement.sql))
    return replace(heading_of(statement), values=values, count=len(values))


def comparisons(fact: StoredFact, days: Spans) -> list[str]:
    """The suffixes that reach back from these days to others that are loaded, the best first.

    Against a year of which only the end is loaded, any figure would look like a boom.
    """
    loaded = loaded_span(fact)
    if days == spans.ALWAYS or not (loaded and (kept := spans.clipped(days, *loaded))):
        return []
    first, length = kept[0][0], kept[-1][1] - kept[0][0] + 1
    nearest = next((suffix for suffix, back in _DAYS_BACK.items() if length <= back), "last_year")
    return [
        suffix
        for suffix in dict.fromkeys(["last_year", nearest])
        if first - _DAYS_BACK[suffix] >= loaded[0] - NEGLIGIBLE_SHARE * length
    ]


def _change(bound: BoundCube, measure: str, value: float, recent: RecentRows) -> Change | None:
    for suffix in comparisons(bound.fact, days_kept(bound.filters, TIME)):
        if bound.levels.is_finer_than_grain(suffix.removeprefix("last_")):
            break
        then = _fetch(bound, f"{measure}.{suffix}", recent)
        if then.values and (earlier := then.values[0][0]):
            return Change(
                fraction=(value - float(earlier)) / abs(float(earlier)),
                against=suffix.replace("_", " "),
                earlier=shown_rows(then)[0][0],
                notes=list(then.notes),
            )
    return None


def _trend(bound: BoundCube, measure: str, recent: RecentRows) -> list[Point]:
    calendar, loaded = bound.star.calendar, loaded_span(bound.fact)
    days = spans.clipped(days_kept(bound.filters, TIME), *loaded) if loaded else ()
    if not (loaded and days):
        return []
    is_short = spans.day_count(days) <= _SHORT_PERIOD_DAYS or loaded[1] - loaded[0] < _SHORT_HISTORY_DAYS
    unit = bound.fact.grain if is_short or bound.levels.is_finer_than_grain("month") else "month"
    first, last = (calendar.number(unit, day_of(day)) for day in (loaded[0], days[-1][1]))
    if unit != bound.fact.grain:
        # Part of a month would look like a fall.
        first += calendar.span(unit, first)[0] < loaded[0]
        last -= calendar.span(unit, last)[1] > loaded[1]
    numbers = range(first, last + 1)[-_TREND_PERIODS:]
    if not numbers[1:]:
        return []
    level = bound.levels.find(f"{TIME}.{unit}")
    window: tuple[date, date] = calendar.first_day(unit, numbers[0]), calendar.last_day(unit, numbers[-1])
    others = [each for each in bound.filters if not (isinstance(each, DayFilter) and each.level.role == TIME)]
    found = dict(
        _fetch(bound.refiltered([*others, DayFilter(level, (window,))]), measure, recent, level.field).values
    )
    labels = [calendar.label(unit, number) for number in numbers]
    return [Point(period=label, value=found.get(label)) for label in labels]
