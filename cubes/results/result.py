"""What every answer can do: become a DataFrame or an Arrow table, and show itself."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from cubemine.cubes.results.notebook import html_table
from cubemine.cubes.results.rows import Rows
from cubemine.cubes.results.text import text_table

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd
    import pyarrow as pa

    from cubemine.cubes.charts import Spec
    from cubemine.warehouse.access import Warehouse
    from cubemine.warehouse.origin import Origin

PREVIEW_ROWS = 30


class Result(ABC):
    origin: Origin | None = None
    """Set on what a miner found in a cube."""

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

    def computed(self, *, typed: bool = False) -> Result:
        """The same answer, run once and held, for a caller that will ask for it several times.

        `typed` holds it as Arrow, which keeps the columns' exact types but takes a moment to import.
        """
        return self

    def chart(self) -> Spec:
        """A fitting chart as a Vega-Lite specification, with a bounded part of the data in it."""
        from cubemine.cubes.charts import table_chart

        return table_chart(self.fetch(PREVIEW_ROWS))

    def plot(self, *arguments: Any, **options: Any) -> alt.TopLevelMixin:
        """The chart for Altair, which notebooks draw. Some results' charts take options."""
        from cubemine.cubes.charts.saving import for_altair

        return for_altair(self.chart(*arguments, **options))

    def save_chart(self, path: str | os.PathLike[str]) -> None:
        """Write the chart as png, svg, pdf, html or json, as the name ends."""
        from cubemine.cubes.charts.saving import chart_bytes, chart_format
        from cubemine.cubes.results.files import replacing

        format = chart_format(Path(path))
        with replacing(Path(path)) as file:
            file.write(chart_bytes(self.chart(), format))

    def write(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Write a file: csv, json, parquet, xlsx or table. The name's ending gives the default format."""
        from cubemine.cubes.results.files import write_file

        write_file(self, Path(path), format)

    def coming_from(self, origin: Origin | None) -> Self:
        """Note the origin, here and on the tables that this holds, such as `details`."""
        for each in (self, *(part for part in vars(self).values() if isinstance(part, TableResult))):
            # Results are frozen.
            object.__setattr__(each, "origin", origin)
        return self

    def save_in(self, warehouse: Warehouse, name: str) -> None:
        """What `cubemine.save` does. A result that is more than its rows keeps the rest too."""
        from cubemine.warehouse.saved import save_table

        save_table(warehouse, name, self.to_arrow(), self.origin)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        self.write(path, "csv")

    def to_parquet(self, path: str | os.PathLike[str]) -> None:
        self.write(path, "parquet")

    def to_excel(self, path: str | os.PathLike[str]) -> None:
        self.write(path, "xlsx")

    def to_text(self, limit: int | None = None) -> str:
        """What a person reads: the table, or a summary where that says more. Notes are left out."""
        return text_table(self.fetch(limit))

    def __repr__(self) -> str:
        rows = self.fetch(PREVIEW_ROWS)
        return "\n".join([text_table(rows), *rows.notes])

    def _repr_html_(self) -> str:
        return html_table(self.fetch(PREVIEW_ROWS))


@dataclass(frozen=True, repr=False, eq=False)
class FetchedResult(Result):
    """An answer held as Python values."""

    rows: Rows

    def fetch(self, limit: int | None = None) -> Rows:
        return replace(self.rows, values=self.rows.values[:limit])

    def to_arrow(self) -> pa.Table:
        import pyarrow as pa

        columns = [_arrow_array(self.rows.column(place)) for place in range(len(self.rows.columns))]
        return pa.table(columns, names=list(self.rows.columns))

    def __len__(self) -> int:
        return len(self.rows.values)


def _python_values(column: pa.ChunkedArray) -> list[Any]:
    import pyarrow as pa

    if not pa.types.is_decimal(column.type):
        return list(column.to_pylist())
    # Three times as fast as Arrow's own way.
    return [text and Decimal(text) for text in column.cast(pa.string()).to_pylist()]


def _arrow_array(values: list[Any]) -> pa.Array:
    import pyarrow as pa

    if set(map(type, values)) - {type(None)} == {Decimal}:
        # A column's decimals all have one scale, and Arrow reads their text much faster than themselves.
        exponent = next(each for each in values if each is not None).as_tuple().exponent
        with suppress(pa.ArrowInvalid):
            texts = pa.array([None if each is None else str(each) for each in values])
            return texts.cast(pa.decimal128(38, max(-exponent, 0)))
    try:
        return pa.array(values)
    except OverflowError:
        return pa.array(values, pa.decimal128(38, 0))


@dataclass(frozen=True, repr=False, eq=False)
class TableResult(Result):
    """An answer that has been computed."""

    table: pa.Table
    notes: tuple[str, ...] = ()

    def to_arrow(self) -> pa.Table:
        return self.table

    def fetch(self, limit: int | None = None) -> Rows:
        columns = map(_python_values, self.table.slice(0, limit).columns)
        return Rows(
            tuple(self.table.column_names), list(zip(*columns, strict=True)), len(self.table), self.notes
        )

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return "\n".join([self.to_text(PREVIEW_ROWS), *self.notes])


@dataclass(frozen=True, repr=False, eq=False)
class ArrowRows(Result):
    """The engine's own rows, which never become Python values unless they are shown."""

    table: pa.Table
    heading: Rows
    """Their names, formats and notes, without values."""

    @classmethod
    def of(cls, table: pa.Table, heading: Rows) -> ArrowRows:
        """DuckDB sums integers in 128 bits, which Arrow holds as decimals. Those that fit become integers."""
        import pyarrow as pa

        for position, field in enumerate(table.schema):
            if pa.types.is_decimal(field.type) and not field.type.scale:
                with suppress(pa.ArrowInvalid):
                    table = table.set_column(position, field.name, table[position].cast(pa.int64()))
        heading = replace(heading, count=max(heading.count, len(table)))
        return cls(table.rename_columns(heading.columns), heading)

    def to_arrow(self) -> pa.Table:
        return self.table

    def fetch(self, limit: int | None = None) -> Rows:
        return replace(self.heading, values=TableResult(self.table).fetch(limit).values)

    def __len__(self) -> int:
        return len(self.table)
