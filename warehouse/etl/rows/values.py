"""The SQL for one value of a row, with what can be wrong with it."""

from __future__ import annotations

from dataclasses import dataclass

from sqlglot import exp

from cubemine.sql import literal
from cubemine.warehouse.etl.rows.columns import InputColumns
from cubemine.warehouse.etl.rows.exact import Size
from cubemine.warehouse.etl.rows.expressions import DIALECT


@dataclass(frozen=True)
class Problem:
    """A reason for a row to be bad: a condition, and SQL for the message."""

    condition: str
    message: str


@dataclass(frozen=True)
class Cell:
    """A column of the inner layer, and the source column that it is read from."""

    sql: str
    origin: InputColumns
    column: str
    sql_type: str
    size: Size | None = None
    problem: Problem | None = None


@dataclass(frozen=True)
class Expression:
    tree: exp.Expr
    sql_type: str
    cells: tuple[Cell, ...]

    @property
    def sql(self) -> str:
        return self.tree.sql(DIALECT)

    @property
    def is_number(self) -> bool:
        return self.sql_type in ("DOUBLE", "FLOAT") or Size.of_type(self.sql_type) is not None

    def cast(self, sql_type: str) -> Expression:
        return Expression(cast_to(self.tree, sql_type), sql_type, self.cells)

    @property
    def problems(self) -> list[Problem]:
        return [cell.problem for cell in self.cells if cell.problem]


def cast_to(node: exp.Expr, sql_type: str) -> exp.Cast:
    """Unlike `exp.cast`, this does not take a cast to one decimal type as good for another."""
    return exp.Cast(this=node.copy(), to=exp.DataType.build(sql_type, dialect=DIALECT))


def described(column: str, value: str, complaint: str) -> str:
    """SQL for a message about one cell."""
    before, after = f"column {column!r}: '", f"'{complaint}"
    return f"concat({literal(before)}, left({value}, 80), {literal(after)})"
