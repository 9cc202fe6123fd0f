"""A pivot whose headings open in place and whose large levels are paged.

Each depth of the rows with each depth of the columns is one query, so subtotals are right for any measure.
A query reads only the facts under the open headings, and returns only the cells that are shown.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from cubemine.cubes import trees
from cubemine.cubes.bound import BoundCube
from cubemine.cubes.compiler.member_names import code_name, id_name
from cubemine.cubes.compiler.statement import compile_cross
from cubemine.cubes.compiler.view import Top, View
from cubemine.cubes.filters import BoundFilter
from cubemine.cubes.formulas.expansion import Formulas
from cubemine.cubes.levels import Level, with_paths
from cubemine.cubes.pivots.axis import Axis, Heading, Path
from cubemine.cubes.pivots.cells import Cells, read_cells
from cubemine.cubes.pivots.cross_table import MOST_CELLS, cross_table
from cubemine.cubes.pivots.listing import LISTED, among, by_name, filters_for, listed
from cubemine.cubes.results import Rows
from cubemine.sql.errors import QueryError
from cubemine.warehouse.model.suffixes import CLOSING

Fetch = Callable[[str], Sequence[tuple[Any, ...]]]
_SORTER = "sorter"


@dataclass(frozen=True)
class Sort:
    measure: str | None
    """None sorts by name, and time by the calendar."""
    descending: bool = False
    column: Path = ()
    """The column whose figures decide. The empty path is the total."""


class Outline:
    def __init__(
        self,
        bound: BoundCube,
        measures: Sequence[str],
        down: Axis,
        across: Axis,
        *,
        sort: Sort | None = None,
        top: int | None = None,
        most_cells: int = MOST_CELLS,
        fetch: Fetch | None = None,
    ) -> None:
        """Without `sort`, the largest rows come first and time keeps its order.

        `top` keeps that many rows under each heading, and totals the rest. `fetch` runs each statement.
        """
        self.measures = list(measures)
        self.row_levels, self.column_levels = down.chain(bound.levels), across.chain(bound.levels)
        self.rows, self.columns = Heading(), Heading()
        self.cells: Cells = {}
        self.notes: dict[str, None] = {}
        self.statements: list[exp.Select] = []
        self._bound, self._sort, self._top, self._most_cells = bound, sort, top, most_cells
        self._fetch = fetch or bound.engine.rows
        self._asked = (
            min(len(down.levels), len(self.row_levels)),
            min(len(across.levels), len(self.column_levels)),
        )
        if sort and sort.measure and sort.measure not in measures:
            raise QueryError(f"Cannot sort by {sort.measure!r}, which is not among the measures shown.")

        formulas = Formulas(bound.star, bound.fact, {})
        for measure in measures:
            formulas.tree(measure)
        self.formats = [formulas.format_of(measure) for measure in measures]
        self._sees_other_rows = bool(formulas.scopes)
        self._has_balance = any(step.kind == CLOSING for term in formulas.terms for step in term.steps)

        self._fill([self.rows], [self.columns])
        self._grow(self.columns, across, self.column_levels)
        self._grow(self.rows, down, self.row_levels)
        for rows in list(self.rows.generations())[1:]:
            for columns in list(self.columns.generations())[1:]:
                self._fill(rows, columns)

    def values(self, row: Heading, column: Heading) -> tuple[Any, ...]:
        return self.cells.get(row.key, {}).get(column.key) or (None,) * len(self.measures)

    def sql(self) -> str:
        return ";\n\n".join(
            trees.readable(each, hide_codes=self._bound.is_limited) for each in self.statements
        )

    def to_rows(self) -> Rows:
        """As a spreadsheet has it, with each total after what it totals."""
        rows, columns = list(self.rows.bottom_up()), list(self.columns.bottom_up())
        down, across = (list(max(side, key=lambda each: each.depth).levels) for side in (rows, columns))
        row_keys, column_keys = ([each.key for each in side] for side in (rows, columns))
        return cross_table(
            down, across, row_keys, column_keys, self.cells, self.measures, self.formats, tuple(self.notes)
        )

    def _grow(self, root: Heading, axis: Axis, chain: list[Level]) -> None:
        """List the members under each open heading, a depth at a time, with their totals."""
        parents, is_rows = [root], root is self.rows
        for depth, level in enumerate(chain, 1):
            pages = {each.key: max(axis.page, axis.longer.get(each.path, 0)) for each in parents}
            by_key, named = {each.key: each for each in parents}, with_paths(chain[:depth])
            listing = self._listing(parents, chain[:depth], max(pages.values()) + 1, is_rows=is_rows)
            for key, cells in self._read({}, listing, named, [], code_name(level)).items():
                *values, code = cells[()]
                parent = by_key.get(key[: len(parents[0].key)])
                if parent and len(parent.children) == pages[parent.key]:
                    parent.has_more = True
                elif parent:
                    child = Heading(named, key, {**parent.codes, level: code})
                    child.can_open = depth < len(chain) and not child.is_other
                    parent.children.append(child)
                    row, column = (key, ()) if is_rows else ((), key)
                    self.cells.setdefault(row, {})[column] = tuple(values)
            self._refuse_too_many()
            children = (child for each in parents for child in each.children)
            if not (parents := [each for each in children if each.can_open and each.path in axis.opened]):
                return

    def _refuse_too_many(self) -> None:
        rows, columns = (sum(1 for _ in side.top_down()) for side in (self.rows, self.columns))
        if rows * columns * len(self.measures) > self._most_cells:
            raise QueryError(
                f"The table would have more than {self._most_cells:,} figures. "
                "Close some headings, filter, or keep only the top few."
            )

    def _listing(
        self, parents: list[Heading], levels: list[Level], most: int, *, is_rows: bool
    ) -> exp.Select:
        cells = self._statement(levels, [], self._narrowing(parents), is_turned=not is_rows)
        cells.append("expressions", trees.ref(code_name(levels[-1])))
        listing = listed(cells, among(parents))
        order = self._row_order(listing, parents, levels) if is_rows else by_name(levels)
        if parents[1:]:
            siblings = [trees.column(LISTED, id_name(level)) for level in parents[0].levels]
            place = trees.over(exp.RowNumber(), siblings, [each.copy() for each in order])
            trees.keep_first(listing, most, place)
        else:
            listing.set("limit", exp.Limit(expression=trees.number(most)))
        listing.set("order", exp.Order(expressions=order))
        return listing

    def _row_order(
        self, listing: exp.Select, parents: list[Heading], levels: list[Level]
    ) -> list[exp.Ordered]:
        own = levels[-1]
        sort = self._sort or (Sort(None) if own.is_time else Sort(self.measures[0], descending=True))
        is_other = [trees.is_null(trees.column(LISTED, id_name(own)))] if self._top_of(levels) else []
        order = list(map(trees.ordered, is_other))
        if not sort.measure:
            return [*order, *by_name(levels, descending=sort.descending)]
        column = next((each for each in self.columns.top_down() if each.path == sort.column), self.columns)
        if column.depth:
            cells = self._statement(
                levels, list(column.codes), self._narrowing_both(parents, [column], levels)
            )
            sorter = trees.subquery(listed(cells, among([column], across=True)), _SORTER)
            same = trees.same_columns(LISTED, _SORTER, map(id_name, with_paths(levels)))
            listing.set("joins", [trees.join(sorter, same, "LEFT")])
        value = trees.column(_SORTER if column.depth else LISTED, sort.measure)
        return [*order, trees.ordered(value, descending=sort.descending), *by_name(levels)]

    def _top_of(self, levels: list[Level]) -> Top | None:
        """Periods are ranked only where they are sorted by a measure."""
        measure = self._sort.measure if self._sort else None
        if not (self._top and levels) or (levels[-1].is_time and not measure):
            return None
        largest = not (self._sort and measure) or self._sort.descending
        return Top(self._top, measure, tuple(level.field for level in levels[:-1]), largest=largest)

    def _fill(self, rows: list[Heading], columns: list[Heading]) -> None:
        down, across = list(rows[0].codes), list(columns[0].codes)
        narrowing = self._narrowing_both(
            self._bounding(self.rows, rows), self._bounding(self.columns, columns), down
        )
        if self._top_of(down):
            narrowing = self._narrowing(_parents_of(self.rows, rows))
        shown = [*among(rows), *among(columns, across=True)]
        cells = listed(self._statement(down, across, narrowing), shown)
        self._read(self.cells, cells, rows[0].levels, columns[0].levels)

    def _bounding(self, root: Heading, headings: list[Heading]) -> list[Heading]:
        """The headings' parents hold the same facts and make a shorter filter, unless some are unlisted."""
        parents = _parents_of(root, headings)
        return headings if any(each.has_more for each in parents) else parents

    def _narrowing_both(
        self, rows: list[Heading], columns: list[Heading], down: list[Level]
    ) -> list[BoundFilter]:
        """The top rows are chosen by their totals, which take every column."""
        return self._narrowing(rows) + ([] if self._top_of(down) else self._narrowing(columns))

    def _narrowing(self, headings: list[Heading]) -> list[BoundFilter]:
        """Filters that keep the headings' facts, and change none of their figures."""
        return [] if self._sees_other_rows else filters_for(self._bound.star.calendar, headings)

    def _statement(
        self, down: list[Level], across: list[Level], narrowing: list[BoundFilter], *, is_turned: bool = False
    ) -> exp.Select:
        """Each shown level's name and id, and each measure, in no order. Turned, `down` lists columns."""
        measures = {name: name for name in self.measures}
        if self._has_balance and self.column_levels:
            # A product whose stock ran out has no closing total, yet has figures in earlier columns.
            measures["fact__rows"] = "count(*)"
        depths = (0, len(down)) if is_turned else (len(down), len(across))
        is_total = depths[0] < self._asked[0] or depths[1] < self._asked[1]
        top, stands_alone = None if is_turned else self._top_of(down), bool(self.row_levels) and not depths[0]
        view = View(down, measures, top=top, is_total=is_total, stands_alone=stands_alone or not any(depths))
        narrowed = self._bound.refiltered([*self._bound.filters, *narrowing])
        statement = compile_cross(narrowed.slice, view, across)
        self.notes |= dict.fromkeys(statement.notes)
        statement.tree.set("order", None)
        return statement.tree

    def _read(
        self, into: Cells, query: exp.Select, down: Sequence[Level], across: Sequence[Level], *more: str
    ) -> Cells:
        """`more` names columns to give after the measures."""
        self.statements.append(query)
        rows = self._fetch(query.sql(trees.DIALECT, copy=False))
        columns = query.args["from_"].this.this.named_selects
        return read_cells(into, rows, columns, down, across, [*self.measures, *more])


def _parents_of(root: Heading, headings: list[Heading]) -> list[Heading]:
    depth = headings[0].depth - 1
    return [each for each in root.top_down() if each.children and each.depth == depth] or [root]
