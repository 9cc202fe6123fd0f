"""The cube as a value: each step returns a new one and runs nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING

from cubemine.cubes import drilling
from cubemine.cubes.arguments import Names, names_in, whole
from cubemine.cubes.bound import BoundCube
from cubemine.cubes.compiler.statement import Statement, compile_view
from cubemine.cubes.compiler.view import Top, View
from cubemine.cubes.computed import MOST_ROWS_DRAWN_FROM, computed_view, rows_of
from cubemine.cubes.filters import Filter
from cubemine.cubes.formulas.checks import blaming_formulas
from cubemine.cubes.formulas.parsing import named_formulas, plain_measures
from cubemine.cubes.levels import Level, Levels
from cubemine.cubes.lookup import remembered
from cubemine.cubes.results import Result, Rows
from cubemine.cubes.results.rows import row_count
from cubemine.cubes.roles.restricting import as_seen_by, newest_star
from cubemine.sql import quote
from cubemine.sql.errors import QueryError, RoleError
from cubemine.warehouse.access import Warehouse
from cubemine.warehouse.model import TIME
from cubemine.warehouse.star import Star

if TYPE_CHECKING:
    import pyarrow as pa

    from cubemine.cubes.charts import Spec
    from cubemine.cubes.pivots.pivot import Pivot


@dataclass(frozen=True, repr=False)
class Cube(Result):
    warehouse: Warehouse
    fact: str
    star: Star = field(compare=False)
    """The star as it was on opening, to find the next level by. Queries use the newest one."""
    measures: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()
    filters: tuple[Filter, ...] = ()
    conditions: tuple[str, ...] = ()
    order: tuple[tuple[str, bool], ...] = ()
    cut: Top | None = None
    drilled: str | None = None
    """A level that gives way to the next one below while a ragged hierarchy has only gaps at it."""
    use_aggregates: bool = True
    role: str | None = None

    def as_role(self, name: str) -> Cube:
        """See only what one of the model's `roles` may. No later step can widen that."""
        if not isinstance(name, str):
            raise RoleError(f"{name!r} is not the name of a role. Give one of the model's `roles`.")
        if self.role not in (None, name):
            raise RoleError(f"This cube is already seen as role {self.role!r}. Open it again for another.")
        star = newest_star(self.warehouse, name)
        return replace(self, fact=star.fact(self.fact).name, star=star, role=name)

    @property
    def is_limited(self) -> bool:
        """A load may have changed the role since the cube was opened, so this looks again."""
        return newest_star(self.warehouse, self.role).is_limited

    def refuse_if_limited(self, what: str) -> None:
        newest_star(self.warehouse, self.role).refuse_if_limited(what)

    def save_in(self, warehouse: Warehouse, name: str) -> None:
        self.refuse_if_limited("saving")
        super().save_in(warehouse, name)

    def select(self, /, *measures: Names, **formulas: str) -> Cube:
        """Choose the columns: measures, measures with suffixes, and formulas, which keywords name."""
        named = [f"{text} AS {quote(name)}" for name, text in formulas.items()]
        return replace(self, measures=names_in(*measures, named))

    def by(self, *levels: Names) -> Cube:
        return replace(self, levels=names_in(self.levels, *levels))

    def slice(self, /, **members: object) -> Cube:
        """Keep the facts of one member of each level."""
        return self.dice(**members)

    def dice(self, /, **members: object) -> Cube:
        """Keep the facts of any of the members given for each level. `"a..b"` is a range."""
        return self.filtered(Filter(level, _texts(chosen)) for level, chosen in members.items())

    def exclude(self, /, **members: object) -> Cube:
        """Leave out the facts of these members."""
        return self.filtered(
            Filter(level, _texts(chosen), excluded=True) for level, chosen in members.items()
        )

    def last(self, count: int, level: str) -> Cube:
        """Keep the last few periods of the data, as in `last(3, "months")`."""
        return self.filtered([Filter(TIME, (f"last {whole('count', count)} {level}",))])

    def filtered(self, filters: Iterable[Filter]) -> Cube:
        """What `dice` and `exclude` come to."""
        return replace(self, filters=(*self.filters, *filters))

    def having(self, *conditions: str) -> Cube:
        """Keep the rows that meet conditions on measures, such as `"margin < 0"`."""
        return replace(self, conditions=self.conditions + conditions)

    def sort(self, *keys: Names, descending: bool = False) -> Cube:
        """Order the rows by measures or levels. A key that starts with `-` descends."""
        order = tuple((key.removeprefix("-"), descending or key.startswith("-")) for key in names_in(*keys))
        return replace(self, order=order)

    def top(self, count: int, by: str | None = None, *, within: Names = (), other: bool = True) -> Cube:
        """Keep the largest rows, overall or within each member of some levels, and total the rest."""
        return replace(self, cut=Top(whole("count", count), by, names_in(within), other))

    def bottom(self, count: int, by: str | None = None, *, within: Names = (), other: bool = True) -> Cube:
        return replace(self, cut=Top(whole("count", count), by, names_in(within), other, largest=False))

    def without_aggregates(self) -> Cube:
        """Read the facts themselves. The answers are the same."""
        return replace(self, use_aggregates=False)

    def drill_down(self, dimension: str) -> Cube:
        """Group by the next finer level of a dimension or of a named hierarchy."""
        return replace(self, levels=drilling.stepped(self._known_levels, self.levels, dimension, 1))

    def roll_up(self, dimension: str) -> Cube:
        """Group by the next coarser level of a dimension, or not by it at all."""
        return replace(self, levels=drilling.stepped(self._known_levels, self.levels, dimension, -1))

    def drill_into(self, /, **member: object) -> Cube:
        """Keep the facts of one member, and group them by its children."""
        if not member:
            raise QueryError('Name a member to drill into, as in drill_into(region="West").')
        known = self._known_levels
        levels, child = drilling.opened(known, self.levels, known.find(list(member)[-1]))
        return replace(self.dice(**member), levels=levels, drilled=child)

    @property
    def _known_levels(self) -> Levels:
        return Levels.of(self.star, self.star.fact(self.fact))

    def pivot(
        self, rows: Names = (), columns: Names = (), *, subtotals: bool = True, totals: bool = True
    ) -> Pivot:
        """A cross table. The levels that the cube is grouped by go on the rows, unless `columns` has them."""
        from cubemine.cubes.pivots.pivot import Pivot

        return Pivot(self.by(rows), names_in(columns), subtotals, totals)

    def members(
        self, level: str, search: str | None = None, *, limit: int | None = None, offset: int = 0
    ) -> Result:
        """A level's members, or those whose name or key holds `search`. In a slice, those with facts."""
        from cubemine.cubes.browsing import list_members

        with self.open() as bound:
            return list_members(bound, bound.levels.find(level), search, limit, offset)

    def facts(self, limit: int | None = None, *, source: bool = False, offset: int = 0) -> Result:
        """Drill through to the slice's fact rows; with `source`, to the cells that they were loaded from."""
        from cubemine.cubes.browsing import list_facts

        with self.open() as bound:
            return list_facts(bound, limit, offset, source=source)

    def describe(self) -> Result:
        """The cube's measures, levels and aggregate tables."""
        from cubemine.cubes.describing import describe

        with self.open() as bound:
            return describe(bound)

    @contextmanager
    def open(self) -> Iterator[BoundCube]:
        """Bind the cube to the warehouse's newest state, for any number of statements."""
        with self.warehouse.snapshot() as snapshot:
            seen = as_seen_by(snapshot, self.role)
            with blaming_formulas():
                yield BoundCube(seen, self.fact, self.filters, use_aggregates=self.use_aggregates)

    def view_in(self, bound: BoundCube) -> View:
        """What the cube asks for, in the terms of one state of the warehouse."""
        levels = list(dict.fromkeys(self._past_gaps(bound, name) for name in self.levels))
        measures = named_formulas(self.measures) or {name: name for name in plain_measures(bound.fact)}
        return View(levels, measures, self.conditions, self.order, self.cut)

    def _past_gaps(self, bound: BoundCube, name: str) -> Level:
        level = bound.levels.find(name)
        while name == self.drilled and level.parent and not level.is_time:
            child = drilling.child_of(bound.levels, level)
            if not child or bound.lookup.has_own_members(level, bound.filters):
                break
            level = child
        return level

    def _statement(self, bound: BoundCube, limit: int | None = None) -> Statement:
        key = (*(value for name, value in vars(self).items() if name != "star"), limit)
        return remembered(bound.star, key, lambda: compile_view(bound.slice, self.view_in(bound), limit))

    def sql(self) -> str:
        with self.open() as bound:
            return self._statement(bound).readable()

    def explain(self) -> str:
        """The tables that would be read, as comments, and then the statement."""
        from cubemine.cubes.describing import explained

        with self.open() as bound:
            return explained(self._statement(bound))

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of the figures should know, such as that the last year is unfinished."""
        with self.open() as bound:
            return self._statement(bound).notes

    def to_arrow(self) -> pa.Table:
        return self.computed(typed=True).to_arrow()

    def fetch(self, limit: int | None = None) -> Rows:
        # It takes a row to carry the count.
        first = None if limit is None else max(row_count(limit), 1)
        with self.open() as bound:
            rows = rows_of(bound, self._statement(bound, first))
        return replace(rows, values=[]) if limit == 0 else rows

    def computed(self, *, typed: bool = False) -> Result:
        with self.open() as bound:
            return computed_view(bound, self._statement(bound), typed=typed)

    def chart(self) -> Spec:
        """Figures, bars, lines over time, small multiples or a heat map, as the levels suggest."""
        with self.open() as bound:
            return computed_view(bound, self._statement(bound, MOST_ROWS_DRAWN_FROM)).chart()


def _texts(members: object) -> tuple[str, ...]:
    several = isinstance(members, Iterable) and not isinstance(members, str)
    return tuple(map(_text, members if several and isinstance(members, Iterable) else [members]))


def _text(member: object) -> str:
    """Values from a DataFrame name members too: 7.0 is 7, NaN is empty, and midnight is a day."""
    if isinstance(member, float):
        return "" if member != member else str(member).removesuffix(".0")
    if isinstance(member, datetime):
        return member.isoformat(" ").removesuffix(" 00:00:00")
    return "" if member is None else str(member)
