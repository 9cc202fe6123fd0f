"""An answer's rows as Python values, with what it takes to show them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from operator import itemgetter
from typing import Any

from cubemine.sql.errors import QueryError
from cubemine.warehouse.model.number_formats import NumberFormat

Convert = Callable[[Any], Any]


@dataclass(frozen=True)
class Rows:
    columns: tuple[str, ...]
    values: list[tuple[Any, ...]]
    count: int
    """How many rows there are, of which `values` may be only the first."""
    notes: tuple[str, ...] = ()
    formats: tuple[str | None, ...] = ()
    """Each column's display format, if any have one."""
    headings: tuple[tuple[str, ...], ...] = ()
    """Lines that people read in place of the columns' names."""
    totals: Mapping[int, int] = field(default_factory=dict)
    """The positions of the rows that total others, each with how many levels it still names."""
    label_count: int = 0
    """How many of the leading columns hold members."""
    ranked_column: int | None = None
    """Where a row totals those left out of the top: the column that calls it "Other"."""

    def number_formats(self) -> list[NumberFormat | None]:
        return [
            NumberFormat.parse(text) if text else None for text in self.formats or [None] * len(self.columns)
        ]

    def column(self, place: int) -> list[Any]:
        return list(map(itemgetter(place), self.values))

    def numeric(self) -> list[bool]:
        """Whether each column holds any number."""
        return [holds_numbers(self.column(place)) for place in range(len(self.columns))]


def row_count(number: int) -> int:
    """A limit or an offset that a user gave."""
    if not (hasattr(number, "__index__") and 0 <= number < 2**62):
        raise QueryError(f"{number!r} is not a count of rows. Give a whole number from 0.")
    return int(number)


def holds_numbers(values: list[Any]) -> bool:
    return any(issubclass(kind, int | float | Decimal) for kind in set(map(type, values)))


def converted(values: list[Any], by_type: Mapping[type, Convert], otherwise: Convert) -> list[Any]:
    """Convert a column. Most hold one type, and then no Python need run for each value."""
    ways = {kind: by_type.get(kind, otherwise) for kind in set(map(type, values))}
    if len(ways) == 1:
        return list(map(ways[type(values[0])], values))
    return [ways[type(value)](value) for value in values]
