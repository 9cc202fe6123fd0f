"""A view that has been run once, and is held for printing, saving and drawing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.compiler.statement import Statement
from cubemine.cubes.levels import Level
from cubemine.cubes.results import FetchedResult, Result, Rows, TableResult
from cubemine.cubes.results.result import with_whole_numbers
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
    formats: tuple[str | None, ...]
    calendar: Calendar
    fact: StoredFact
    levels: Sequence[Level]
    cells: Callable[[], Rows] | None = None
    """For a pivot, its cells as rows, without the totals."""

    def to_arrow(self) -> pa.Table:
        return self.answer.to_arrow()

    def fetch(self, limit: int | None = None) -> Rows:
        rows = self.answer.fetch(limit)
        return replace(
            rows, formats=self.formats, label_count=rows.label_count if self.cells else len(self.levels)
        )

    def chart(self) -> Spec:
        from cubemine.cubes.charts import view_chart

        rows = self.cells() if self.cells else self.fetch(MOST_ROWS_DRAWN_FROM)
        if rows.count > MOST_ROWS_DRAWN_FROM:
            raise QueryError(
                f"{rows.count:,} rows are too many to draw. Use a coarser level, a filter or `top`."
            )
        return view_chart(self.calendar, self.levels, rows, self.fact)


def table_of(bound: BoundCube, statement: Statement) -> pa.Table:
    return with_whole_numbers(bound.engine.arrow(statement.sql).rename_columns(statement.columns))


def rows_of(bound: BoundCube, statement: Statement, limit: int | None) -> Rows:
    values, count = bound.first_rows(statement.sql, limit)
    return Rows(
        statement.columns,
        values,
        count,
        statement.notes,
        statement.formats,
        label_count=len(statement.levels),
    )


def computed_view(
    bound: BoundCube, statement: Statement, *, typed: bool = False, limit: int | None = None
) -> ComputedView:
    answer = (
        TableResult(table_of(bound, statement), statement.notes)
        if typed
        else FetchedResult(rows_of(bound, statement, limit))
    )
    return ComputedView(answer, statement.formats, bound.star.calendar, bound.fact, statement.levels)
