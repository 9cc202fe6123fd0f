"""What the compiler is asked: a view of a slice."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from cubemine.cubes.filters import BoundFilter
from cubemine.cubes.levels import Level
from cubemine.warehouse.star import Star, StoredFact


@dataclass(frozen=True)
class Slice:
    """All that the compiler knows."""

    star: Star
    fact: StoredFact
    filters: Sequence[BoundFilter]
    loaded_days: Callable[[StoredFact], Sequence[int]]
    use_aggregates: bool = True


@dataclass(frozen=True)
class Top:
    count: int
    by: str | None = None
    """A measure. None stands for the first."""
    within: tuple[str, ...] = ()
    other: bool = True
    largest: bool = True


@dataclass(frozen=True)
class View:
    levels: Sequence[Level]
    measures: Mapping[str, str]
    """The formula of each column."""
    conditions: Sequence[str] = ()
    order: Sequence[tuple[str, bool]] = ()
    """Measures or levels, each with whether it descends."""
    top: Top | None = None
    is_total: bool = False
    """Whether it leaves out levels that were asked for, so that a time calculation may lack its period."""
    stands_alone: bool = False
    """Whether it is a pivot's last row, which has no others to be compared with."""
