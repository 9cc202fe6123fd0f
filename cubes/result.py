"""What every answer can do: become a DataFrame or an Arrow table, and show itself."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cubemine.cubes.output import Rows, html_table, text_table

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

PREVIEW_ROWS = 30

__all__ = ["Result", "Rows", "TableResult"]


class Result(ABC):
    @abstractmethod
    def to_arrow(self) -> pa.Table:
        """The rows, with sums of money as exact decimals."""

    @abstractmethod
    def fetch(self, limit: int | None = None) -> Rows:
        """The rows as Python values, with any notes on them."""

    def to_pandas(self) -> pd.DataFrame:
        """The rows as a DataFrame, where a decimal becomes the nearest float."""
        import pyarrow as pa

        table = self.to_arrow()
        for position, field in enumerate(table.schema):
            if pa.types.is_decimal(field.type):
                # Arrow's direct cast can land on a neighbouring float; going by way of text cannot.
                values = table[position].cast(pa.string()).cast(pa.float64())
                table = table.set_column(position, field.name, values)
        frame: pd.DataFrame = table.to_pandas()
        return frame

    def to_text(self, limit: int | None = None) -> str:
        """What a person reads: the table, or a summary where that says more. Notes are left out."""
        return text_table(self.fetch(limit))

    def __repr__(self) -> str:
        rows = self.fetch(PREVIEW_ROWS)
        return "\n".join([text_table(rows), *rows.notes])

    def _repr_html_(self) -> str:
        return html_table(self.fetch(PREVIEW_ROWS))


@dataclass(frozen=True, repr=False, eq=False)
class TableResult(Result):
    """An answer that has been computed."""

    table: pa.Table
    notes: tuple[str, ...] = ()

    def to_arrow(self) -> pa.Table:
        return self.table

    def fetch(self, limit: int | None = None) -> Rows:
        columns = [column.to_pylist() for column in self.table.slice(0, limit).columns]
        return Rows(
            tuple(self.table.column_names), list(zip(*columns, strict=True)), len(self.table), self.notes
        )

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return "\n".join([self.to_text(PREVIEW_ROWS), *self.notes])
