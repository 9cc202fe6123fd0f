"""How this package asks the cube for figures."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.filters import BoundFilter, DayFilter, Filter
from cubemine.cubes.levels import Level
from cubemine.mining.forecasting.arrays import Flags, Floats, Ints
from cubemine.sql import steps
from cubemine.sql.errors import QueryError
from cubemine.warehouse.access import Snapshot
from cubemine.warehouse.model import TIME, Measure

DIALECT = "duckdb"
_STEPS = steps("forecasting")


def refiltered(bound: BoundCube, filters: Iterable[BoundFilter]) -> BoundCube:
    other = copy.copy(bound)
    other.filters = list(filters)
    return other


def rebound(bound: BoundCube, filters: tuple[Filter, ...]) -> BoundCube:
    """Another slice of the same snapshot."""
    return BoundCube(Snapshot(bound.engine, bound.star), bound.fact.name, filters)


def cells(bound: BoundCube, levels: Mapping[str, Level], formulas: Mapping[str, str]) -> str:
    """As `bound.cells`, for formulas written as the fact's stored measures are."""
    extra = {f"part {name}": Measure(f"part {name}", sql) for name, sql in formulas.items()}
    wider = copy.copy(bound)
    wider.fact = replace(bound.fact, measures=bound.fact.measures | extra)
    return wider.cells(levels, dict(zip(formulas, extra, strict=True)))


def fetch(bound: BoundCube, levels: Sequence[Level], formulas: Sequence[str]) -> tuple[list[Ints], Floats]:
    """Each level's codes and each formula's values, with an entry for each cell that has facts."""
    codes = {f"code_{position}": level for position, level in enumerate(levels)}
    values = {f"value_{position}": sql for position, sql in enumerate(formulas)}
    query = cells(bound, codes, values)
    for (_, kind), sql in zip(list(bound.engine.types(query).items())[len(codes) :], formulas, strict=True):
        if not any(number in kind for number in ("INT", "DECIMAL", "DOUBLE", "FLOAT")):
            raise QueryError(f"{sql} is a {kind.lower()}, not a number. Choose a measure that is a number.")
    step = _STEPS["numbers" if codes else "totals"].fill(cells=query)
    columns = bound.engine.numpy(step)
    return [columns[name] for name in codes], np.stack([columns.pop(name) for name in values])


def time_level(bound: BoundCube, name: str) -> Level:
    if not bound.fact.has_time:
        raise QueryError(f"Cube {bound.fact.name!r} has no dates. Give its fact a `time` in the model.")
    return bound.levels.find(f"{TIME}.{name}")


def is_period(chosen: BoundFilter) -> bool:
    """Whether a filter is on the fact's own date, rather than on a member or on a second date."""
    return isinstance(chosen, DayFilter) and chosen.level.role == TIME


def within_periods(bound: BoundCube, days: Ints) -> Flags:
    """Which days, given as ordinals, the slice keeps."""
    kept = np.ones(len(days), bool)
    for chosen in bound.filters:
        if is_period(chosen) and isinstance(chosen, DayFilter):
            spans = [(days >= first.toordinal()) & (days <= last.toordinal()) for first, last in chosen.spans]
            kept &= np.any(spans, axis=0)
    return kept


def member_count(bound: BoundCube, level: Level) -> int:
    """How many members a level has, whatever the slice."""
    return int(bound.engine.value(_STEPS["member_count"].fill(members=bound.members(level))))


def main_hierarchies(bound: BoundCube) -> list[tuple[Level, ...]]:
    return [each for each in bound.levels.hierarchies if not each[0].is_time and not each[0].is_attribute]
