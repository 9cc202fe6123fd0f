"""The lines of a plain table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cubemine.mining.baskets.items import Names, as_names
from cubemine.mining.baskets.lines.base import Lines
from cubemine.sql import quote
from cubemine.sql.errors import QueryError, suggest

VIEW = "given_lines"

_FROM_DAY = {
    "year": "strftime({0}, '%Y')",
    "quarter": "concat(year({0}), '-Q', quarter({0}))",
    "month": "strftime({0}, '%Y-%m')",
    "week": "strftime({0}, '%G-W%V')",
    "weekday": "dayname({0})",
}
_NUMBER = "DECIMAL(38, 9)"


@dataclass(frozen=True, eq=False)
class Transactions:
    """Sales lines outside a cube, with one row for each item in a basket. Any column can be a level.

    `source` is a DataFrame, an Arrow table, a CSV or Parquet file, or a DuckDB file with its `table`.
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
    given: Transactions

    def __post_init__(self) -> None:
        self._types = self.scratch.engine.types(f"FROM {VIEW}")
        self._parts["basket"] = [self._key(name) for name in self._chosen("basket", self.given.basket)]
        self._parts["customer"] = [self._key(name) for name in self._chosen("customer", self.given.customer)]
        self._parts["quantity"] = [
            self._number(name) for name in self._chosen("quantity", self.given.quantity)
        ]
        for name in self._chosen("time", self.given.time):
            moment = f"CAST({quote(name)} AS TIMESTAMP)"
            self._parts["day"] = [f"CAST({moment} AS DATE)"]
            self._parts["second"] = [f"CAST(floor(epoch(CAST({moment} AS TIME))) AS INTEGER)"]

    def _chosen(self, setting: str, given: Names | None) -> tuple[str, ...]:
        for name in as_names(given):
            if name not in self._types:
                raise QueryError(f"The table has no column {name!r}. {suggest(name, self._types)}")
        return as_names(given) or ((setting,) if setting in self._types else ())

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

    def _number(self, name: str) -> str:
        """Floats become decimals, so that sums are exact and do not vary between runs."""
        column = quote(name)
        is_float = self._types[name] in ("DOUBLE", "FLOAT")
        return (
            f"CAST({f'CASE WHEN NOT isnan({column}) THEN {column} END' if is_float else column} AS {_NUMBER})"
        )

    def _code(self, level: str) -> str:
        if level in _FROM_DAY and level not in self._types and self.has("day"):
            return _FROM_DAY[level].format(self._parts["day"][0])
        return self._key(*self._chosen("", level))

    def select(self, levels: Mapping[str, str], *fields: str) -> str:
        columns = [f"{self._code(level)} AS {name}" for name, level in levels.items()] + self._columns(fields)
        # Inside, a name is the table's own column, whatever the fields are called.
        rows = f"SELECT {', '.join(columns)} FROM {VIEW}"
        return f"SELECT * FROM ({rows}) WHERE code IS NOT NULL" if "code" in levels else rows

    def members(self, level: str) -> str:
        codes = f"SELECT DISTINCT code, CAST(code AS VARCHAR) AS name FROM ({self.select({'code': level})})"
        return f"SELECT code, name, name AS id, '' AS ancestors, name AS lineage FROM ({codes})"

    def default_level(self) -> str:
        if self.given.item not in self._types:
            raise QueryError(f"Say which column holds the items (--level). {suggest('', self._types)}")
        return self.given.item

    def use_revenue(self, name: str | None) -> None:
        self._parts["revenue"] = [self._number(each) for each in self._chosen("revenue", name)]

    def is_period(self, level: str) -> bool:
        return level in _FROM_DAY and level != "weekday" and level not in self._types

    def relation(self, level: str, other: str) -> str | None:
        rows = self.select({"code": level, "other": other})
        varying = f"SELECT 1 FROM ({rows}) GROUP BY code HAVING min(other) <> max(other) LIMIT 1"
        return None if self.scratch.engine.rows(varying) else "nested"

    def _lacking(self, setting: str) -> str:
        return (
            f"The table has no column {setting!r}. Name the one to use, with "
            f"mining.Transactions(table, {setting}=...) or --{setting}-column."
        )
