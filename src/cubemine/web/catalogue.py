"""What a visitor's cubes hold: all that the page needs to offer choices."""

from datetime import date

from typing_extensions import TypedDict

from cubemine.cubes import spans
from cubemine.cubes.bound import BoundCube
from cubemine.cubes.cube import Cube
from cubemine.cubes.drilling import child_of
from cubemine.cubes.filters import loaded_span
from cubemine.cubes.formulas.parsing import plain_measures
from cubemine.cubes.levels import Level
from cubemine.mining.baskets.lines.opening import open_lines
from cubemine.sql.errors import QueryError
from cubemine.warehouse.model import TIME
from cubemine.warehouse.periods import day_of, is_fiscal
from cubemine.web.headlines import comparisons

_PERIODS_LISTED = 400
_PERIODS_FOR_A_VIEW = {"year": 400, "month": 45}
"""The page opens on the first of these levels for which the data spans more than so many days."""


class LevelEntry(TypedDict):
    """`path` is the levels that it takes to name a member. `group` is its hierarchy, or its dimension."""

    name: str
    dimension: str
    group: str
    path: list[str]
    child: str | None
    is_time: bool
    is_period: bool
    size: int | None


class CubeEntry(TypedDict):
    """`periods` lists the latest few of each level of time, in order. `latest` is the one to open on."""

    name: str
    rows: int
    first_day: date | None
    last_day: date | None
    measures: list[str]
    plain_measures: list[str]
    levels: list[LevelEntry]
    periods: dict[str, list[str]]
    latest: str | None
    has_last_year: bool
    has_baskets: bool
    item_level: str | None


class Catalogue(TypedDict):
    """`holder` is whose token was given."""

    holder: str | None
    role: str | None
    is_limited: bool
    cubes: list[CubeEntry]


def describe_cube(cube: Cube) -> CubeEntry:
    with cube.open() as bound:
        return _describe(bound, _item_level(cube) if bound.fact.basket else None)


def _item_level(cube: Cube) -> str | None:
    try:
        with open_lines(cube, None) as lines:
            return lines.default_level()
    except QueryError:
        return None


def _describe(bound: BoundCube, item_level: str | None) -> CubeEntry:
    fact = bound.fact
    levels = [
        _describe_level(bound, level, bound.levels.title_of(hierarchy))
        for hierarchy in bound.levels.hierarchies
        for level in hierarchy
        if _is_offered(bound, level)
    ]
    # The calendar's many levels would push the model's own out of sight in a menu.
    levels.sort(key=lambda entry: entry["is_time"])
    periods = _periods(bound)
    loaded = loaded_span(fact)
    days = loaded[1] - loaded[0] if loaded else 0
    unit = next(
        (name for name, least in _PERIODS_FOR_A_VIEW.items() if name in periods and days > least), None
    )
    calendar = bound.star.calendar
    latest_days = (calendar.span(unit, calendar.parse(unit, periods[unit][-1])),) if unit else ()
    return CubeEntry(
        name=fact.name,
        rows=fact.rows,
        first_day=fact.first_day,
        last_day=day_of(spans.widened(calendar, fact.grain, loaded)[1]) if loaded else None,
        measures=list(fact.measures),
        plain_measures=plain_measures(fact),
        levels=levels,
        periods=periods,
        latest=periods[unit][-1] if unit else None,
        has_last_year="last_year" in comparisons(fact, latest_days),
        has_baskets=bool(fact.basket),
        item_level=item_level,
    )


def _is_offered(bound: BoundCube, level: Level) -> bool:
    """Fiscal periods are not, while they only repeat the calendar's."""
    calendar = bound.star.calendar
    is_repeat = level.is_time and is_fiscal(level.name) and calendar.fiscal_year_start == 1
    return not (bound.levels.is_too_fine(level) or (is_repeat and not calendar.fiscal_weeks))


def _describe_level(bound: BoundCube, level: Level, title: str | None) -> LevelEntry:
    child = child_of(bound.levels, level) if title else None
    return LevelEntry(
        name=level.field,
        dimension=level.role,
        group=title if title and not level.is_time else level.role,
        path=[each.field for each in level.path],
        child=child.field if child else None,
        is_time=level.is_time,
        is_period=level.is_period,
        size=None if level.is_time else bound.star.dimensions[level.dimension].sizes.get(level.name),
    )


def _periods(bound: BoundCube) -> dict[str, list[str]]:
    calendar, first, last = bound.star.calendar, bound.fact.first_day, bound.fact.last_day
    if not (first and last):
        return {}
    numbers = {
        level.name: range(calendar.number(level.name, first), calendar.number(level.name, last) + 1)
        for level in bound.levels.all
        if level.role == TIME and level.is_period and _is_offered(bound, level)
    }
    return {
        name: [calendar.label(name, number) for number in loaded[-_PERIODS_LISTED:]]
        for name, loaded in numbers.items()
    }
