"""The cube as a value: each step returns a new one and runs nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.filters import Filter
from cubemine.cubes.levels import Levels
from cubemine.cubes.result import Result, Rows
from cubemine.sql.errors import QueryError
from cubemine.warehouse.access import Warehouse
from cubemine.warehouse.star import Star

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, repr=False)
class Cube(Result):
    warehouse: Warehouse
    fact: str
    star: Star = field(compare=False)
    """The star as it was on opening, to find the next level by. Queries use the newest one."""
    measures: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()
    filters: tuple[Filter, ...] = ()

    def select(self, *measures: str) -> Cube:
        return replace(self, measures=tuple(dict.fromkeys(measures)))

    def by(self, *levels: str) -> Cube:
        return replace(self, levels=tuple(dict.fromkeys(self.levels + levels)))

    def slice(self, /, **members: object) -> Cube:
        """Keep the facts of one member of each level."""
        return self.dice(**members)

    def dice(self, /, **members: object) -> Cube:
        """Keep the facts of any of the members given for each level."""
        filters = tuple(Filter(level, _texts(chosen)) for level, chosen in members.items())
        return replace(self, filters=self.filters + filters)

    def drill_down(self, dimension: str) -> Cube:
        """Group by the next finer level of a dimension."""
        return self._stepped(dimension, 1)

    def roll_up(self, dimension: str) -> Cube:
        """Group by the next coarser level of a dimension, or not by it at all."""
        return self._stepped(dimension, -1)

    def _stepped(self, dimension: str, step: int) -> Cube:
        levels = Levels(self.star, self.star.fact(self.fact))
        grouped = [levels.find(name) for name in self.levels]
        hierarchies = levels.hierarchies_of(dimension)
        hierarchy = next((each for each in hierarchies if set(each) & set(grouped)), hierarchies[0])
        depth = max((hierarchy.index(level) for level in grouped if level in hierarchy), default=-1)
        if not -1 <= depth + step < len(hierarchy):
            where = f"at its finest level, {hierarchy[-1].field}" if step > 0 else "rolled up fully"
            raise QueryError(f"Dimension {dimension!r} is already {where}.")
        target = [hierarchy[depth + step].field] if depth + step >= 0 else []
        if depth < 0:
            return self.by(*target)
        position = grouped.index(hierarchy[depth])
        return replace(self, levels=()).by(*self.levels[:position], *target, *self.levels[position + 1 :])

    @contextmanager
    def open(self) -> Iterator[BoundCube]:
        """Bind the cube to the warehouse's newest state, for any number of statements."""
        with self.warehouse.snapshot() as snapshot:
            yield BoundCube(snapshot, self.fact, self.filters)

    def _statement(self, bound: BoundCube) -> str:
        levels = list(dict.fromkeys(map(bound.levels.find, self.levels)))
        return bound.named(levels, self.measures or tuple(bound.fact.measures))

    def sql(self) -> str:
        with self.open() as bound:
            return self._statement(bound)

    def to_arrow(self) -> pa.Table:
        with self.open() as bound:
            return bound.engine.arrow(self._statement(bound))

    def fetch(self, limit: int | None = None) -> Rows:
        with self.open() as bound:
            statement = self._statement(bound)
            rows = bound.engine.rows(statement)
            return Rows(tuple(bound.engine.types(statement)), rows[:limit], len(rows))


def _texts(members: object) -> tuple[str, ...]:
    several = isinstance(members, Iterable) and not isinstance(members, str)
    chosen = members if several and isinstance(members, Iterable) else [members]
    return tuple("" if member is None else str(member) for member in chosen)
