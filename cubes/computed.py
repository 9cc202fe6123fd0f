"""A view that has been run once, and is held for printing, saving and drawing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.compiler.statement import Statement
from cubemine.cubes.levels import Level
from cubemine.cubes.results import FetchedResult, Result, Rows
from cubemine.cubes.results.result import ArrowRows
from cubemine.sql.errors import QueryError
from cubemine.warehouse.periods import Calendar
from cubemine.warehouse.star import StoredFact

if TYPE_CHECKING:
    import pyarrow as pa

    from cubemine.cubes.charts import Spec

MOST_ROWS_DRAWN_FROM = 2_000_000


@dataclass(frozen=True, repr=False, eq=False)
class ComputedView(Result):
    answer: Result
    cells: Callable[[], Rows]
    """What is drawn: a column for each of `levels`, and then the measures. A pivot's has no totals."""
    levels: Sequence[Level]
    calendar: Calendar
    fact: StoredFact

    def to_arrow(self) -> pa.Table:
        return self.answer.to_arrow()

    def fetch(self, limit: int | None = None) -> Rows:
        return self.answer.fetch(limit)

    def chart(self) -> Spec:
        from cubemine.cubes.charts import view_chart

        rows = self.cells()
        if rows.count > MOST_ROWS_DRAWN_FROM:
            raise QueryError(
                f"{rows.count:,} rows are too many to draw. Use a coarser level, a filter or `top`."
            )
        return view_chart(self.calendar, self.levels, rows, self.fact)


def heading_of(statement: Statement) -> Rows:
    """All that is known of a statement's rows before it runs."""
    levels = len(statement.levels)
    rows = Rows(statement.columns, [], 0, statement.notes, statement.formats, label_count=levels)
    return replace(rows, ranked_column=levels - 1) if statement.has_other else rows


def rows_of(bound: BoundCube, statement: Statement) -> Rows:
    values = bound.engine.rows(statement.sql)
    if not (statement.is_counted and values):
        return replace(heading_of(statement), values=values, count=len(values))
    return replace(heading_of(statement), values=[row[:-1] for row in values], count=values[0][-1])


def computed_view(bound: BoundCube, statement: Statement, *, typed: bool = False) -> ComputedView:
    answer = (
        ArrowRows.of(bound.engine.arrow(statement.sql), heading_of(statement))
        if typed
        else FetchedResult(rows_of(bound, statement))
    )
    cells = partial(answer.fetch, MOST_ROWS_DRAWN_FROM)
    return ComputedView(answer, cells, statement.levels, bound.star.calendar, bound.fact)
