"""Cross tables. Every subtotal is its own query, so it is right for ratios, distinct counts and balances."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.compiler.member_names import coded
from cubemine.cubes.compiler.statement import Statement, compile_cross
from cubemine.cubes.compiler.view import View
from cubemine.cubes.computed import ComputedView, heading_of
from cubemine.cubes.describing import explained
from cubemine.cubes.levels import Level, finest, with_paths
from cubemine.cubes.pivots.cells import Cells, Key, Member, names_of_cell, read_cells
from cubemine.cubes.pivots.cross_table import cross_table, refuse_too_large
from cubemine.cubes.results import FetchedResult, Result, Rows
from cubemine.sql.errors import QueryError
from cubemine.sql.garbage import collector_paused

if TYPE_CHECKING:
    import pyarrow as pa

    from cubemine.cubes.charts import Spec
    from cubemine.cubes.cube import Cube
    from cubemine.warehouse.access import Warehouse

_FEW_ROWS = 1_000


@dataclass(frozen=True, repr=False)
class Pivot(Result):
    cube: Cube
    columns: tuple[str, ...]
    subtotals: bool
    totals: bool

    def sql(self) -> str:
        with self.cube.open() as bound:
            return ";\n\n".join(each.readable() for each in _Layout(self, bound).statements.values())

    def explain(self) -> str:
        with self.cube.open() as bound:
            return ";\n\n".join(map(explained, _Layout(self, bound).statements.values()))

    @property
    def notes(self) -> tuple[str, ...]:
        with self.cube.open() as bound:
            return _Layout(self, bound).notes

    def save_in(self, warehouse: Warehouse, name: str) -> None:
        self.cube.refuse_if_limited("saving")
        super().save_in(warehouse, name)

    def computed(self, *, typed: bool = False) -> Result:
        with self.cube.open() as bound, collector_paused():
            return _Layout(self, bound).computed()

    def chart(self) -> Spec:
        """The cells without their totals: lines where an axis has periods, and otherwise a heat map."""
        return self.computed().chart()

    def fetch(self, limit: int | None = None) -> Rows:
        return self.computed().fetch(limit)

    def to_arrow(self) -> pa.Table:
        return self.computed().to_arrow()


class _Layout:
    def __init__(self, pivot: Pivot, bound: BoundCube) -> None:
        self._pivot = pivot
        self._bound = bound
        view, find = pivot.cube.view_in(bound), bound.levels.find
        across = list(map(find, pivot.columns))
        self._across = with_paths(across)
        self._column_order = [each for each in view.order if bound.levels.get(each[0]) in self._across]
        self._view = replace(
            view,
            levels=[level for level in view.levels if level not in across],
            order=[each for each in view.order if each not in self._column_order],
        )
        within = with_paths(map(find, view.top.within)) if view.top else []
        self._down = with_paths([*within, *self._view.levels])
        if across and set(across) <= set(self._down):
            raise QueryError(
                "The rows already show the levels of the columns. Choose others for the columns."
            )
        # Rows that are ranked against each other are not gathered under subtotals.
        self._row_depths = self._depths(self._down, len(within) + 1 if view.top else len(self._down))
        self._column_depths = self._depths(self._across, len(self._across))
        # Each row's total comes first, whether or not it is shown, since the rows are ordered by it.
        self.statements = {
            (rows, columns): self._statement(rows, columns)
            for rows in self._row_depths
            for columns in dict.fromkeys([0, *self._column_depths])
        }
        self.notes = tuple(dict.fromkeys(note for each in self.statements.values() for note in each.notes))

    def _depths(self, axis: list[Level], stop: int) -> list[int]:
        """How many levels each kind of row or column names: all, and then fewer for each kind of total."""
        depths = [0] * self._pivot.totals + list(range(1, stop)) * self._pivot.subtotals
        return list(dict.fromkeys([len(axis), *depths]))

    def _statement(self, rows: int, columns: int) -> Statement:
        is_total = columns < len(self._across)
        view = replace(self._view, is_total=is_total, stands_alone=is_total and not (rows or columns))
        if rows < len(self._down):
            # A total is of the whole slice, whichever of its rows are shown.
            hidden = self._down[rows:]
            order = [each for each in view.order if self._bound.levels.get(each[0]) not in hidden]
            view = View(self._down[:rows], view.measures, order=order, is_total=True, stands_alone=not rows)
        return compile_cross(self._bound.slice, view, self._across[:columns])

    def computed(self) -> ComputedView:
        cells = self._cells()
        rows = list(_outlined(self._row_keys(cells), self._row_depths, self._row_places(cells)))
        columns = list(_outlined(self._column_keys(cells), self._column_depths, {}))
        main = self.statements[len(self._down), 0]
        measures, formats = list(self._view.measures), main.formats[len(self._down) :]
        table = cross_table(self._down, self._across, rows, columns, cells, measures, formats, self.notes)
        levels = list(dict.fromkeys([*self._down, *self._across]))

        def without_totals() -> Rows:
            values = [
                (*names_of_cell(self._down, row, self._across, column), *cells[row][column])
                for row in rows
                for column in columns
                if (len(row), len(column)) == (len(self._down), len(self._across)) and column in cells[row]
            ]
            names = (*(level.field for level in levels), *measures)
            styles, ranked = (*[None] * len(levels), *formats), heading_of(main).ranked_column
            return Rows(names, values, len(values), self.notes, styles, ranked_column=ranked)

        bound = self._bound
        return ComputedView(FetchedResult(table), without_totals, levels, bound.star.calendar, bound.fact)

    def _cells(self) -> Cells:
        cells: Cells = {}
        for (_, depth), statement in self.statements.items():
            found = self._bound.engine.rows(statement.sql)
            if not cells and len(found) > _FEW_ROWS and self._across:
                refuse_too_large(len(found), self._column_count())
            sides = statement.levels, self._across[:depth]
            read_cells(cells, found, statement.tree.named_selects, *sides, self._view.measures)
        return cells

    def _column_count(self) -> int:
        """To refuse a pivot without first fetching its cells."""
        columns = self._bound.cells(coded(finest(self._across)), {})
        return len(self._view.measures) * int(self._bound.engine.value(f"SELECT count(*) FROM ({columns})"))

    def _row_keys(self, cells: Cells) -> list[Key]:
        keys = [row for row in cells if len(row) == len(self._down)]
        # A row may have cells and yet no total, as a product whose stock ran out before the last period.
        others = [row for row in keys if () not in cells[row]]
        if not others:
            return keys
        if self._view.top or not all(self._bound.levels.get(key) for key, _ in self._view.order):
            return [*keys[: -len(others)], *self._sorted_rows(others)]
        return self._sorted_rows(keys)

    def _sorted_rows(self, rows: Iterable[Key]) -> list[Key]:
        """By the levels that are sorted on, and then by path."""
        asked = [(self._bound.levels.get(key), descends) for key, descends in self._view.order]
        order = [(each, descends) for level, descends in asked if level for each in level.path]
        return _sorted(rows, self._down, [*order, *((level, False) for level in self._down)])

    def _row_places(self, cells: Cells) -> dict[Key, int]:
        """When rows are sorted by a measure, so are the subtotals that hold them."""
        subtotals = [row for row in cells if len(row) < len(self._down)] if self._view.order else []
        return {row: place for place, row in enumerate(subtotals)}

    def _column_keys(self, cells: Cells) -> list[Key]:
        keys = (column for column in set().union(*cells.values()) if len(column) == len(self._across))
        descending = {self._bound.levels.find(name) for name, descends in self._column_order if descends}
        return _sorted(keys, self._across, [(level, level in descending) for level in self._across])


def _outlined(keys: list[Key], depths: list[int], places: dict[Key, int], above: Key = ()) -> Iterator[Key]:
    """The keys, gathered under their parents, with each total after what it totals."""
    depth, (full, *totalled) = len(above), depths
    if depth + 1 in totalled:
        groups: dict[Key, list[Key]] = {}
        for key in keys:
            groups.setdefault(key[: depth + 1], []).append(key)
        for parent in sorted(groups, key=lambda each: places.get(each, len(places))):
            yield from _outlined(groups[parent], depths, places, parent)
    else:
        yield from keys
    if keys and depth < full and depth in totalled:
        yield above


def _sorted(keys: Iterable[Key], axis: list[Level], order: list[tuple[Level, bool]]) -> list[Key]:
    """`order` has levels of the axis, each with whether it descends."""
    found = list(keys)
    for level, descends in reversed(order):
        depth = axis.index(level)
        found.sort(key=lambda key: _sort_key(level, key[depth]), reverse=descends)
    return found


def _sort_key(level: Level, member: Member) -> tuple[Any, ...]:
    name, key = member
    return (key is not None, key) if level.is_time else (name, key is None, key)
