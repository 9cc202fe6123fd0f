"""An answer's rows as Python values, with what it takes to show them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from cubemine.warehouse.model.number_formats import NumberFormat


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

    def number_formats(self) -> list[NumberFormat | None]:
        return [
            NumberFormat.parse(text) if text else None for text in self.formats or [None] * len(self.columns)
        ]
