"""A cube bound to one state of the warehouse: how miners, and the cube itself, reach the facts."""

import copy
from collections.abc import Iterable, Mapping
from typing import Self

from sqlglot import exp

from cubemine.cubes import trees
from cubemine.cubes.compiler.cells import Compilation
from cubemine.cubes.compiler.member_names import select_members
from cubemine.cubes.compiler.scans import FACT, Scan
from cubemine.cubes.compiler.view import Slice
from cubemine.cubes.filters import BoundFilter, Filter, bind_filters
from cubemine.cubes.levels import Level, Levels
from cubemine.cubes.lookup import Lookup
from cubemine.warehouse.access import Snapshot


class BoundCube:
    """Its methods return SQL to run on `engine`. Each applies the cube's slice."""

    def __init__(
        self, snapshot: Snapshot, fact: str, filters: tuple[Filter, ...], *, use_aggregates: bool = True
    ) -> None:
        self.engine = snapshot.engine
        self.star = snapshot.star
        self.fact = snapshot.star.fact(fact)
        self.levels = Levels.of(self.star, self.fact)
        self.lookup = Lookup(snapshot)
        self.filters = bind_filters(self.star, self.fact, filters, self.lookup)
        self._use_aggregates = use_aggregates

    @property
    def slice(self) -> Slice:
        return Slice(self.star, self.fact, self.filters, self.lookup.loaded_days, self._use_aggregates)

    @property
    def is_limited(self) -> bool:
        """Whether a role limits it. If so, `engine` finds only that role's views of the star's tables."""
        return self.star.is_limited

    def refuse_if_limited(self, what: str) -> None:
        self.star.refuse_if_limited(what)

    def refiltered(self, filters: Iterable[BoundFilter]) -> Self:
        """The same state of the warehouse under other filters."""
        other = copy.copy(self)
        other.filters = list(filters)
        return other

    def facts(self, columns: Mapping[str, Level | str]) -> str:
        """One row per fact. Each value is a level, for its code, or a column of the fact table."""
        scan = Scan(self.fact)
        levels = [value for value in columns.values() if isinstance(value, Level)]
        self.levels.refuse_too_fine(levels)
        selected: dict[str, exp.Expr] = {
            name: scan.code(value) if isinstance(value, Level) else trees.column(FACT, value)
            for name, value in columns.items()
        }
        return scan.select(selected, levels, self.filters).sql(trees.DIALECT, copy=False)

    def cells(self, levels: Mapping[str, Level], measures: Mapping[str, str]) -> str:
        """One row per combination of the levels' codes that has facts. The keys name the columns.

        A measure is anything that a query can select: a name, a suffix, or a formula over measures and
        aggregates of the fact's columns. A time level's code is its period's number in `star.calendar`.
        """
        compilation = Compilation(self.slice)
        return compilation.steps.before(compilation.cells(levels, measures)).sql(trees.DIALECT, copy=False)

    def members(self, level: Level) -> str:
        """Each member's `code`, then `name_N` and `id_N` for the Nth level of `level.path`."""
        return select_members(self.star.calendar, level).sql(trees.DIALECT, copy=False)
