"""Cross tables. Every subtotal is its own query, so it is right for ratios, distinct counts and balances."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.compiler.member_names import id_name
from cubemine.cubes.compiler.statement import Statement, View, compile_view, heading_columns
from cubemine.cubes.computed import ComputedView
from cubemine.cubes.describing import explained
from cubemine.cubes.levels import Level, with_paths
from cubemine.cubes.results import FetchedResult, Result, Rows
from cubemine.sql.errors import QueryError

if TYPE_CHECKING:
    import pyarrow as pa

    from cubemine.cubes.charts import Spec
    from cubemine.cubes.cube import Cube
    from cubemine.warehouse.access import Warehouse

TOTAL = "Total"
MOST_COLUMNS = 16_000
MOST_CELLS = 5_000_000

Member = tuple[str, object]
"""A name and an id. The id of "Other" is None."""
Key = tuple[Member, ...]
"""A row or a column. One that is shorter than its axis is a total."""
Cells = dict[tuple[Key, Key], tuple[Any, ...]]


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

    def save_in(self, warehouse: Warehouse, name: str) -> None:
        self.cube.refuse_if_limited("saving")
        super().save_in(warehouse, name)

    def computed(self, *, typed: bool = False) -> Result:
        with self.cube.open() as bound:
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
        view = pivot.cube.view_in(bound)
        across = [bound.levels.find(name) for name in pivot.columns]
        self._view = replace(view, levels=[level for level in view.levels if level not in across])
        self._column_order = [each for each in view.order if bound.levels.get(each[0]) in with_paths(across)]
        self._view = replace(
            self._view, order=[each for each in view.order if each not in self._column_order]
        )
        # Without its columns a row is a total, where a time calculation may lack its period.
        self._main = self._compile(replace(self._view, is_total=bool(across)), ())
        self._down = list(self._main.levels)
        self._across = with_paths(across)
        if across and set(across) <= set(self._down):
            raise QueryError(
                "The rows already show the levels of the columns. Choose others for the columns."
            )
        # Rows that are ranked against each other are not gathered under subtotals.
        within = with_paths(map(bound.levels.find, view.top.within)) if view.top else None
        self._row_depths = self._depths(self._down, len(self._down) if within is None else len(within) + 1)
        self._column_depths = self._depths(self._across, len(self._across))
        self.statements = {
            (rows, columns): self._statement(rows, columns)
            for rows in self._row_depths
            for columns in dict.fromkeys([0, *self._column_depths])
        }

    def _depths(self, axis: list[Level], stop: int) -> list[int]:
        """How many levels each kind of row or column names: all, and then fewer for each kind of total."""
        depths = [0] * self._pivot.totals + list(range(1, stop)) * self._pivot.subtotals
        return list(dict.fromkeys([len(axis), *depths]))

    def _compile(self, view: View, across: Sequence[Level]) -> Statement:
        return compile_view(self._bound.slice, view, across=across, with_keys=True)

    def _statement(self, rows: int, columns: int) -> Statement:
        view = replace(self._view, is_total=columns < len(self._across))
        if rows == len(self._down):
            return self._compile(view, self._across[:columns])
        # A total is of the whole slice, whichever of its rows are shown.
        shown = {level.field for level in self._down[:rows]}
        order = [(key, sign) for key, sign in view.order if key in shown or not self._bound.levels.get(key)]
        total = View(self._down[:rows], view.measures, order=order, is_total=True)
        return self._compile(total, self._across[:columns])

    def computed(self) -> ComputedView:
        cells: Cells = {}
        for (_, depth), statement in self.statements.items():
            found = self._bound.engine.rows(statement.sql)
            sides = statement.levels, self._across[:depth]
            cells |= read_cells(statement.tree.named_selects, found, *sides, self._view.measures)
        rows = list(_outlined(self._row_keys(cells), self._row_depths, self._row_places(cells)))
        columns = list(_outlined(self._column_keys(cells), self._column_depths, {}))
        notes = tuple(dict.fromkeys(note for each in self.statements.values() for note in each.notes))
        measures, formats = list(self._view.measures), self._main.formats[len(self._down) :]
        table = cross_table(self._down, self._across, rows, columns, cells, measures, formats, notes)
        levels = list(dict.fromkeys([*self._down, *self._across]))

        def without_totals() -> Rows:
            values = [
                (*names_of_cell(self._down, row, self._across, column), *cells[row, column])
                for row in rows
                for column in columns
                if (len(row), len(column)) == (len(self._down), len(self._across)) and (row, column) in cells
            ]
            names = (*(level.field for level in levels), *measures)
            return Rows(names, values, len(values), notes, (*[None] * len(levels), *formats))

        return ComputedView(
            FetchedResult(table),
            table.formats,
            self._bound.star.calendar,
            self._bound.fact,
            levels,
            without_totals,
        )

    def _row_keys(self, cells: Cells) -> list[Key]:
        full = [(row, column) for row, column in cells if len(row) == len(self._down)]
        totalled = [row for row, column in full if not column]
        # A row may have cells and yet no total, as a product whose stock ran out before the last period.
        others = {row for row, _ in full}.difference(totalled)
        if not others:
            return totalled
        if self._view.top or not all(self._bound.levels.get(key) for key, _ in self._view.order):
            return [*totalled, *self._sorted_rows(others)]
        return self._sorted_rows(others.union(totalled))

    def _sorted_rows(self, rows: Iterable[Key]) -> list[Key]:
        """By the levels that are sorted on, and then by path."""
        asked = [(self._bound.levels.get(key), descends) for key, descends in self._view.order]
        order = [(each, descends) for level, descends in asked if level for each in level.path]
        keys = list(rows)
        for level, descends in reversed([*order, *((level, False) for level in self._down)]):
            depth = self._down.index(level)
            keys.sort(key=lambda key: _sort_key(level, key[depth]), reverse=descends)
        return keys

    def _row_places(self, cells: Cells) -> dict[Key, int]:
        """When rows are sorted by a measure, so are the subtotals that hold them."""
        subtotals = [row for row, column in cells if len(row) < len(self._down) and not column]
        return {row: place for place, row in enumerate(subtotals)} if self._view.order else {}

    def _column_keys(self, cells: Cells) -> list[Key]:
        keys = list({column for _, column in cells if len(column) == len(self._across)})
        descending = {self._bound.levels.find(name) for name, descends in self._column_order if descends}
        for depth, level in reversed(list(enumerate(self._across))):
            keys.sort(key=lambda key: _sort_key(level, key[depth]), reverse=level in descending)
        return keys


def read_cells(
    columns: Sequence[str],
    rows: Iterable[tuple[Any, ...]],
    down: Sequence[Level],
    across: Sequence[Level],
    measures: Iterable[str],
) -> Cells:
    """The rows of a view that was compiled `with_keys`, in their order."""
    place = {name: number for number, name in enumerate(columns)}
    sides = [(level.field, id_name(level)) for level in down], map(heading_columns, across)
    row_places, column_places = ([(place[name], place[key]) for name, key in side] for side in sides)
    values = [place[name] for name in measures]

    def key_of(row: tuple[Any, ...], places: list[tuple[int, int]]) -> Key:
        return tuple((row[name], row[key]) for name, key in places)

    return {
        (key_of(row, row_places), key_of(row, column_places)): tuple(row[each] for each in values)
        for row in rows
    }


def names_of_cell(down: Sequence[Level], row: Key, across: Sequence[Level], column: Key) -> list[str]:
    """A name for each level. One that is on both sides takes the column's, as the row's may be "Other"."""
    members = dict(zip((*down, *across), (*row, *column), strict=True))
    return [name for name, _ in members.values()]


def cross_table(
    down: list[Level],
    across: list[Level],
    rows: list[Key],
    columns: list[Key],
    cells: Cells,
    measures: list[str],
    formats: Sequence[str | None],
    notes: tuple[str, ...],
) -> Rows:
    """Lay the cells out under their headings. `formats` has one for each measure."""
    width = len(columns) * len(measures)
    if width > MOST_COLUMNS or width * len(rows) > MOST_CELLS:
        raise QueryError(
            f"The pivot would have {len(rows):,} rows of {width:,} columns. Use a coarser level, "
            "a filter or `top`; or group by the levels without a pivot."
        )
    empty = (None,) * len(measures)
    values = [
        (*label, *(value for column in columns for value in cells.get((row, column), empty)))
        for row, label in zip(rows, _labels(rows, len(down)), strict=True)
    ]
    headings = _headings(down, across, columns, measures)
    styles = (*[None] * len(down), *tuple(formats) * len(columns))
    totals = {place: len(row) for place, row in enumerate(rows) if len(row) < len(down)}
    return Rows(_column_names(headings), values, len(values), notes, styles, headings, totals, len(down))


def _headings(
    down: list[Level], across: list[Level], columns: list[Key], measures: list[str]
) -> tuple[tuple[str, ...], ...]:
    labels = _labels(columns, len(across))
    tops = [tuple("(empty)" if name == "" else name or "" for name in label) for label in labels]
    if measures[1:] or not across:
        tops = [(*top, measure) for top in tops for measure in measures]
    height = len(across) + bool(measures[1:] or not across)
    sides = [(*[""] * (height - 1), level.field) for level in down]
    return tuple(zip(*sides, *tops, strict=True))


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


def _sort_key(level: Level, member: Member) -> tuple[Any, ...]:
    name, key = member
    return (key is not None, key) if level.is_time else (name, key is None, key)


def _labels(keys: list[Key], length: int) -> list[tuple[str | None, ...]]:
    """Each key's names. A total says so at the first level that it rolls up, and is empty below that."""
    is_taken = any(name == TOTAL for key in keys for name, _ in key)
    rest = (f"({TOTAL})" if is_taken else TOTAL, *[None] * length)
    return [(*(name for name, _ in key), *rest)[:length] for key in keys]


def _column_names(headings: tuple[tuple[str, ...], ...]) -> tuple[str, ...]:
    """One name for each column. Two members can share a name, but two columns cannot."""
    seen: Counter[str] = Counter()
    names = []
    for lines in zip(*headings, strict=True):
        name = " / ".join(filter(None, lines))
        seen[name.lower()] += 1
        names.append(name if seen[name.lower()] == 1 else f"{name} ({seen[name.lower()]})")
    return tuple(names)
