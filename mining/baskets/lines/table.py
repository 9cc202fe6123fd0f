"""The lines of a plain table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from cubemine.cubes.arguments import Names, names_in
from cubemine.mining.baskets.lines.base import Lines
from cubemine.sql import quote
from cubemine.sql.errors import QueryError, suggest
from cubemine.warehouse.sources.parts import folded

VIEW = "given_lines"

_FROM_DAY = {
    "year": "strftime({0}, '%Y')",
    "quarter": "concat(year({0}), '-Q', quarter({0}))",
    "month": "strftime({0}, '%Y-%m')",
    "week": "strftime({0}, '%G-W%V')",
    "weekday": "dayname({0})",
}
# Floats become decimals, so that sums are exact and do not vary between runs.
_NUMBER = "DECIMAL(38, 9)"
_MOMENT = "TIMESTAMP"


@dataclass(frozen=True, eq=False)
class Transactions:
    """Sales lines outside a cube, with one row for each item in a basket. Any column can be a level.

    `source` is a DataFrame, an Arrow table, any file that a load reads, or a DuckDB file with its `table`.
    The other settings name columns; each defaults to a column of its own name.
    """

    source: Any
    basket: Names = ()
    item: str = "item"
    customer: str | None = None
    time: str | None = None
    quantity: str | None = None
    table: str | None = None


@dataclass
class TableLines(Lines):
    codes_are_names = True
    given: Transactions
    problems: Mapping[str, str] = field(default_factory=dict)
    """Why a file's column cannot be used. It matters only if the column is."""

    def __post_init__(self) -> None:
        self._types = self.scratch.engine.types(f"FROM {VIEW}")
        self._unchecked: dict[str, tuple[str, str]] = {}
        """For each field that is converted: its column, and the type that it becomes."""
        self._parts["basket"] = [self._key(name) for name in self._chosen("basket", self.given.basket)]
        self._parts["customer"] = [self._key(name) for name in self._chosen("customer", self.given.customer)]
        for name in self._chosen("quantity", self.given.quantity):
            self._parts["quantity"] = [self._converted("quantity", name, _NUMBER)]
        for name in self._chosen("time", self.given.time):
            moment = self._converted("day", name, _MOMENT)
            self._parts["day"] = [f"CAST({moment} AS DATE)"]
            self._parts["second"] = [f"CAST(floor(epoch(CAST({moment} AS TIME))) AS INTEGER)"]

    def _column(self, name: str) -> str | None:
        """As in a model, case and spacing in a header do not count."""
        alike = (each for each in self._types if folded(each) == folded(name))
        return name if name in self._types else next(alike, None)

    def _named(self, name: str) -> str:
        if column := self._column(name):
            return column
        raise QueryError(f"The table has no column {name!r}. {suggest(name, self._types)}")

    def _chosen(self, setting: str, given: Names | None) -> list[str]:
        return list(map(self._named, names_in(given))) or list(filter(None, [self._column(setting)]))

    def _key(self, name: str) -> str:
        """Empty text and NaN are missing, and a whole number is one though pandas holds it as a float."""
        column, kind = quote(name), self._types[name]
        if kind in ("DOUBLE", "FLOAT"):
            return rf"nullif(regexp_replace(CAST({column} AS VARCHAR), '\.0$', ''), 'nan')"
        if kind.endswith("]"):
            raise QueryError(
                f"Column {name!r} holds lists. Give the lists themselves, or one row for each item."
            )
        return column if "INT" in kind else f"nullif(CAST({column} AS VARCHAR), '')"

    def _converted(self, role: str, name: str, kind: str) -> str:
        self._unchecked[role] = name, kind
        return f"TRY_CAST({quote(name)} AS {kind})"

    def _check(self, role: str) -> None:
        """Refuse a value that converting would lose, once a miner needs the field."""
        name, kind = self._unchecked.pop(role)
        if name in self.problems:
            raise QueryError(self.problems[name])
        text = f"CAST({quote(name)} AS VARCHAR)"
        lost = f"CASE WHEN TRY_CAST({quote(name)} AS {kind}) IS NULL THEN trim({text}) NOT IN ('', 'nan') END"
        if odd := self.scratch.engine.column(f"SELECT {text} FROM {VIEW} WHERE {lost} LIMIT 1"):
            what = "a date such as 2024-03-01" if kind == _MOMENT else "a number"
            raise QueryError(f"Column {name!r} holds {odd[0]!r}, which is not {what}. Correct or convert it.")

    def _is_of_day(self, level: str) -> bool:
        return level in _FROM_DAY and not self._column(level) and self.has("day")

    def _code(self, level: str) -> str:
        if self._is_of_day(level):
            return _FROM_DAY[level].format(self._parts["day"][0])
        return self._key(self._named(level))

    def select(self, levels: Mapping[str, str], *fields: str) -> str:
        used = [*fields, "day"] if any(map(self._is_of_day, levels.values())) else fields
        for name in used:
            if name in self._unchecked:
                self._check(name)
        columns = [f"{self._code(level)} AS {name}" for name, level in levels.items()] + self._columns(fields)
        # Inside, a name is the table's own column, whatever the fields are called.
        rows = f"SELECT {', '.join(columns)} FROM {VIEW}"
        return f"SELECT * FROM ({rows}) WHERE code IS NOT NULL" if "code" in levels else rows

    def members(self, level: str) -> str:
        codes = f"SELECT DISTINCT code, CAST(code AS VARCHAR) AS name FROM ({self.select({'code': level})})"
        return f"SELECT code, name, name AS id, '' AS ancestors, name AS lineage FROM ({codes})"

    def default_level(self) -> str:
        if not self._column(self.given.item):
            raise QueryError(f"Say which column holds the items (--level). {suggest('', self._types)}")
        return self.given.item

    def use_revenue(self, name: str | None) -> None:
        for each in self._chosen("revenue", name):
            self._parts["revenue"] = [self._converted("revenue", each, _NUMBER)]

    def is_period(self, level: str) -> bool:
        return self._is_of_day(level) and level != "weekday"

    def relation(self, level: str, other: str) -> str | None:
        rows = self.select({"code": level, "other": other})
        varying = f"SELECT 1 FROM ({rows}) GROUP BY code HAVING min(other) <> max(other) LIMIT 1"
        return None if self.scratch.engine.rows(varying) else "nested"

    def _lacking(self, setting: str) -> str:
        return (
            f"The table has no column {setting!r}. Name the one to use, with "
            f"mining.Transactions(table, {setting}=...) or --{setting}-column. {suggest('', self._types)}"
        )
