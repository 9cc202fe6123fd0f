"""A cube bound to one state of the warehouse: how miners, and the cube itself, reach the facts."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from cubemine.cubes import compiler
from cubemine.cubes.filters import Filter, bind_filters
from cubemine.cubes.levels import Level, Levels
from cubemine.warehouse.access import Snapshot


class BoundCube:
    """Its methods return SQL to run on `engine`. Each applies the cube's slice."""

    def __init__(self, snapshot: Snapshot, fact: str, filters: tuple[Filter, ...]) -> None:
        self.engine = snapshot.engine
        self.star = snapshot.star
        self.fact = snapshot.star.fact(fact)
        self.levels = Levels(self.star, self.fact)
        self.filters = bind_filters(snapshot, self.levels, filters)

    def facts(self, columns: Mapping[str, Level | str]) -> str:
        """One row per fact. Each value is a level, for its code, or a column of the fact table."""
        levels = [value for value in columns.values() if isinstance(value, Level)]
        selected: dict[str, exp.Expr] = {
            name: compiler.code(value) if isinstance(value, Level) else compiler.column(compiler.FACT, value)
            for name, value in columns.items()
        }
        return compiler.select_facts(self.fact, self.filters, levels, selected).sql(compiler.DIALECT)

    def cells(self, levels: Mapping[str, Level], measures: Mapping[str, str]) -> str:
        """One row per combination of the levels' codes that has facts. The keys name the columns.

        A time level's code is its period's number in `star.calendar`.
        """
        return compiler.select_cells(self.fact, self.filters, levels, measures).sql(compiler.DIALECT)

    def members(self, level: Level) -> str:
        """Each member's `code`, then `name_N` and `id_N` for the Nth level of `level.path`."""
        return compiler.select_members(level).sql(compiler.DIALECT)

    def named(self, levels: Sequence[Level], measures: Sequence[str]) -> str:
        return compiler.select_named(self.fact, self.filters, levels, measures).sql(compiler.DIALECT)
