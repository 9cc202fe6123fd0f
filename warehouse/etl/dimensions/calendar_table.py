"""The generated calendar, `dim_time`: one row a day, with each period's label and number."""

from collections.abc import Collection
from datetime import MAXYEAR, MINYEAR, date
from functools import cache
from itertools import pairwise

from cubemine.sql import Engine, quote
from cubemine.warehouse import star
from cubemine.warehouse.model import TIME
from cubemine.warehouse.periods import Calendar

TABLE = quote(star.dimension_table(TIME))
_KEY = star.key_column(TIME)
_LONGEST_GAP_FILLED = 50
_CYCLES = ("weekday", "month_of_year")


def _column_types(calendar: Calendar) -> dict[str, str]:
    types = {_KEY: "DATE"}
    for level in calendar.levels + _CYCLES:
        types |= {level: "VARCHAR", star.code_column(level): "INTEGER"}
    return types


def _stored_years(engine: Engine) -> set[int]:
    return set(engine.column(f"SELECT DISTINCT year({_KEY}) FROM {TABLE}"))


def create_calendar(engine: Engine, calendar: Calendar, *, exists: bool) -> None:
    years = _stored_years(engine) if exists else set()
    columns = ", ".join(f"{quote(name)} {kind}" for name, kind in _column_types(calendar).items())
    engine.run(f"CREATE OR REPLACE TABLE {TABLE} ({columns})")
    _insert(engine, calendar, years)


def cover_years(engine: Engine, calendar: Calendar, years: Collection[int]) -> None:
    """Cover these years, their neighbours and the gaps between, but not the way to a stray 9999."""
    stored = _stored_years(engine)
    wanted = stored | {
        year + step for year in years for step in (-1, 0, 1) if MINYEAR <= year + step <= MAXYEAR
    }
    ordered = sorted(wanted)
    for earlier, later in pairwise(ordered):
        if later - earlier <= _LONGEST_GAP_FILLED:
            wanted.update(range(earlier, later))
    _insert(engine, calendar, wanted - stored)


def _insert(engine: Engine, calendar: Calendar, years: set[int]) -> None:
    days = [
        date.fromordinal(ordinal)
        for year in sorted(years)
        for ordinal in range(date(year, 1, 1).toordinal(), date(year, 12, 31).toordinal() + 1)
    ]
    if not days:
        return
    label = cache(calendar.label)
    columns: dict[str, list[str] | list[int]] = {_KEY: [day.isoformat() for day in days]}
    for level in calendar.levels:
        numbers = [calendar.number(level, day) for day in days]
        columns |= {level: [label(level, number) for number in numbers], star.code_column(level): numbers}
    for cycle in _CYCLES:
        names, codes = calendar.cycle_labels(cycle), [calendar.code(cycle, day) for day in days]
        columns |= {cycle: [names[code] for code in codes], star.code_column(cycle): codes}
    # One text for each column binds far faster than thousands of values.
    texts = {f"column_{place}": ",".join(map(str, values)) for place, values in enumerate(columns.values())}
    split = ", ".join(f"unnest(string_split(${name}, ','))" for name in texts)
    engine.run(f"INSERT INTO {TABLE} SELECT {split}", **texts)
