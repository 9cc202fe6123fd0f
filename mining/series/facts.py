"""How this package asks the cube for figures."""

from collections.abc import Sequence

import numpy as np

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.filters import BoundFilter, DayFilter, Filter, MemberFilter, bind_filters, days_kept
from cubemine.cubes.levels import Level
from cubemine.cubes.lookup import remembered
from cubemine.mining.series.arrays import Flags, Floats, Ints
from cubemine.sql import steps
from cubemine.sql.errors import QueryError
from cubemine.warehouse import star
from cubemine.warehouse.model import TIME

DAY = star.key_column(TIME)
"""The fact table's column of dates."""
_STEPS = steps("series")


def rebound(bound: BoundCube, filters: Sequence[Filter]) -> BoundCube:
    """Another slice of the same snapshot."""
    return bound.refiltered(bind_filters(bound.star, bound.fact, filters, bound.lookup))


def fetch(bound: BoundCube, levels: Sequence[Level], formulas: Sequence[str]) -> tuple[list[Ints], Floats]:
    """Each level's codes and each formula's values, with an entry for each cell that has facts."""
    codes = {f"code_{position}": level for position, level in enumerate(levels)}
    values = {f"value_{position}": sql for position, sql in enumerate(formulas)}
    columns = bound.engine.numpy(_STEPS["numbers"].fill(cells=bound.cells(codes, values)))
    return [columns[name] for name in codes], np.stack([columns.pop(name) for name in values])


def by_day(bound: BoundCube, formulas: Sequence[str] = ()) -> tuple[Ints, Floats]:
    """The whole cube's dates as ordinals, in order, with the number of facts and then each formula.

    A cube that is kept by longer periods cannot be asked for days, so there the count stands for all.
    """
    whole = bound.refiltered([])
    if bound.fact.grain == "day":
        (days,), values = fetch(whole, [time_level(bound, "day")], ["COUNT(*)", *formulas])
    else:
        columns = bound.engine.numpy(_STEPS["facts_by_day"].fill(facts=whole.facts({"day": DAY})))
        days, values = columns["day"], np.tile(columns["facts"], (1 + len(formulas), 1))
    order = np.argsort(days)
    return days[order].astype(int), values[:, order]


def time_level(bound: BoundCube, name: str) -> Level:
    if not bound.fact.has_time:
        raise QueryError(f"Cube {bound.fact.name!r} has no dates. Give its fact a `time` in the model.")
    return bound.levels.find(f"{TIME}.{name}")


def is_period(chosen: BoundFilter) -> bool:
    """Whether a filter is on the fact's own date, rather than on a member or on a second date."""
    return isinstance(chosen, DayFilter) and chosen.level.role == TIME


def member_filters(bound: BoundCube, filters: Sequence[Filter]) -> tuple[Filter, ...]:
    """The filters as written, but for those on the fact's own date."""

    def on_period(name: str) -> bool:
        level = bound.levels.get(name)
        return level.role == TIME and level.is_period if level else name == TIME

    return tuple(each for each in filters if not on_period(each.level))


def fixed_levels(bound: BoundCube) -> list[Level]:
    """The levels that the slice holds to one member."""
    return [each.level for each in bound.filters if isinstance(each, MemberFilter) and len(each.codes) == 1]


def within_periods(bound: BoundCube, days: Ints) -> Flags:
    """Which days, given as ordinals, the slice keeps."""
    kept = np.zeros(len(days), bool)
    for first, last in days_kept(bound.filters, TIME):
        kept |= (days >= first) & (days <= last)
    return kept


def member_count(bound: BoundCube, level: Level) -> int:
    """How many members a level has, whatever the slice."""
    step = _STEPS["member_count"].fill(members=bound.members(level))
    return remembered(bound.star, step, lambda: int(bound.engine.value(step)))


def main_hierarchies(bound: BoundCube) -> list[tuple[Level, ...]]:
    """The first of each dimension but time."""
    hierarchies = bound.levels.hierarchies
    return [
        each for each in hierarchies if not each[0].is_time and bound.levels.title_of(each) == each[0].role
    ]
